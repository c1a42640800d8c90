"""Add to a plan the licence of each library that it bundles, and the texts to carry."""

import hashlib
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from wheelcheck import __version__
from wheelcheck.repair.licences.databases import owners_of
from wheelcheck.repair.licences.names import is_copyleft, spdx_expression
from wheelcheck.repair.licences.owner import Owner
from wheelcheck.repair.model import Backport, EditedFile, Plan, Provenance
from wheelcheck.scan.facts import Package
from wheelcheck.scan.members import encode_digest
from wheelcheck.support.data import data_path
from wheelcheck.support.wording import listed, quoted

_BUNDLED = "bundled-libraries"  # Keeps their texts apart from the project's own.
_GCC_LICENCE = "GPL-3.0-or-later WITH GCC-exception-3.1"
_GCC_TEXTS = ("GPL-3.0.txt", "GCC-exception-3.1.txt")
_UNOWNED = "no dpkg, rpm, apk or conda package was found to own it"


def with_licences(plan: Plan, package: Package) -> Plan:
    sources = {file: file.bundled_from for file in plan.files if file.bundled_from}
    owners, folder = owners_of(set(sources.values())), _LicenceFolder(package)
    entries, gaps = [], dict[tuple[bool, str], list[str]]()
    for file, path in sources.items():
        owner = _as_carried(posixpath.basename(file.name), owners.get(path), plan.backport)
        members = tuple(folder.add(name, text) for name, text in owner.texts.items())
        entries.append(_provenance(file, owner, members))
        if gap := owner.gap or ("" if members else "its package has none"):
            gaps.setdefault((bool(members), gap), []).append(file.before.base_name)
    notes = (*plan.notes, *_notes_on_gaps(gaps), *_notes_on_copyleft(entries))
    return replace(plan, provenance=tuple(entries), licence_texts=folder.added, notes=notes)


class _LicenceFolder:
    """`.dist-info/licenses`, in which no text that the wheel has already is replaced."""

    def __init__(self, package: Package) -> None:
        assert package.metadata is not None
        self._folder = f"{package.metadata.folder}/licenses"
        self._digests = {member.name: member.digest for member in package.members}
        self.added: dict[str, bytes] = {}

    def add(self, name: str, text: bytes) -> str:
        """Return the member's name."""
        parts = (re.sub(r"[^\w.+-]|^\.|^$", "_", part, flags=re.ASCII) for part in name.split("/"))
        member, sha256 = posixpath.join(self._folder, *parts), hashlib.sha256(text)
        digest = encode_digest(sha256.digest())
        if self._digests.get(member, digest) != digest:
            member += f"-{sha256.hexdigest()[:8]}"
        if member not in self._digests:
            self._digests[member], self.added[member] = digest, text
        return member


def _as_carried(library: str, owner: Owner | None, backport: Backport | None) -> Owner:
    """The owner, with its texts named as in `licenses/`, and with those that wheelcheck ships."""
    if backport and library == backport.compat:
        name = "wheelcheck-compat"
        return Owner(name, __version__, "", "MIT", _shipped(name, ["MIT.txt"]))
    owner = owner or Owner("", "", "", "", {}, _UNOWNED)
    texts = {f"{_BUNDLED}/{name}": text for name, text in owner.texts.items()}
    if backport and library == backport.runtime:
        texts = _shipped("libstdc++", _GCC_TEXTS) | texts
        return Owner(owner.name or "libstdc++", owner.version, owner.purl, _GCC_LICENCE, texts)
    # conda-forge's builds of GCC's libraries hold the exception, but not the GPL itself.
    has_gpl = any(b"GNU GENERAL PUBLIC LICENSE" in text for text in texts.values())
    if re.fullmatch(r"GPL-3\.0\S* WITH GCC-exception-3\.1", owner.licence) and not has_gpl:
        texts |= _shipped(f"{_BUNDLED}/{owner.name}", _GCC_TEXTS)
    return owner._replace(texts=texts)


def _shipped(project: str, names: Sequence[str]) -> dict[str, bytes]:
    return {f"{project}/{name}": data_path("licences", name).read_bytes() for name in names}


def _provenance(file: EditedFile, owner: Owner, texts: tuple[str, ...]) -> Provenance:
    mentions_copyleft = any(map(is_copyleft, owner.mentioned))
    return Provenance(
        file.name,
        owner.name or None,
        owner.version or None,
        owner.purl or None,
        owner.licence or None,
        spdx_expression(owner.licence),
        owner.mentioned,
        "stated" if is_copyleft(owner.licence) else "mentioned" if mentions_copyleft else None,
        texts,
    )


def _notes_on_gaps(gaps: Mapping[tuple[bool, str], list[str]]) -> Iterator[str]:
    for (has_some, cause), libraries in gaps.items():
        names = list(dict.fromkeys(libraries))
        extent = "a licence text may be missing" if has_some else "no licence text was found"
        yield f"{extent} for {quoted(names, len(names))}: {cause}"


def _notes_on_copyleft(entries: Sequence[Provenance]) -> Iterator[str]:
    stated = {f"`{e.package}` ({e.licence})" for e in entries if e.copyleft == "stated"}
    if stated:
        yield (
            f"a copyleft licence is stated for {listed(sorted(stated), len(stated))}; "
            "a package's licence may offer a choice, or differ from its library's"
        )
    if mentioned := {entry.package or "" for entry in entries if entry.copyleft == "mentioned"}:
        yield (
            f"a copyleft licence is mentioned for {quoted(sorted(mentioned), len(mentioned))}; "
            "the copyright file says whether that covers the library or only other files"
        )
