"""What the CycloneDX documents in a wheel's `sboms` folder say of its libraries."""

import hashlib
import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from wheelcheck.formats.library_names import parse_library_name, without_hash

_SBOM = re.compile(r"(?:\A|/)[^/]+\.dist-info/sboms/.+\.json\Z")
_SYSTEM_PACKAGES = ("pkg:deb/", "pkg:rpm/", "pkg:apk/", "pkg:alpm/")
_LANGUAGE_PACKAGES = ("pkg:pypi/", "pkg:cargo/", "pkg:npm/", "pkg:golang/")
_REPACKED = re.compile(r"\+.*|[.~](?:dfsg|ds|repack).*")
_LARGEST = 8 << 20
_LONGEST_FIELD = 1000


class Component(NamedTuple):
    name: str
    version: str
    purl: str
    reference: str

    @property
    def release(self) -> str:
        """The version without what a distribution adds, as in `1:1.2.13.dfsg-1`."""
        if not self.purl.startswith(_SYSTEM_PACKAGES):
            return self.version
        upstream = self.version.rpartition(":")[2].rsplit("-", 1)[0]
        return _REPACKED.sub("", upstream.rpartition("really")[2]) or self.version


def is_readable_sbom(path: str, size: int) -> bool:
    return "/sboms/" in path and size <= _LARGEST and _SBOM.search(path) is not None


def read_components(document: bytes) -> Iterator[Component]:
    """Those that have a version. A document in another format has none."""
    try:
        items = list(json.loads(document)["components"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return
    for item in items:
        if isinstance(item, dict):
            fields = (item.get(key) for key in ("name", "version", "purl", "bom-ref"))
            found = Component(*(f[:_LONGEST_FIELD] if isinstance(f, str) else "" for f in fields))
            if found.name and found.version and not found.purl.startswith(_LANGUAGE_PACKAGES):
                yield found


def components_by_file(
    components: Sequence[Component], files: Sequence[str], arch: str | None
) -> dict[str, Component]:
    """A component that does not say which file it is goes by its name, if that leaves no doubt."""
    by_reference = {component.reference.rpartition("#")[2]: component for component in components}
    found = {
        file: by_reference[reference]
        for file in files
        for reference in _references(file, arch)
        if reference in by_reference
    }
    taken = set(found.values())
    others: dict[str, dict[str, Component]] = {}
    for component in components:
        if component not in taken:
            others.setdefault(_plain(component.name), {})[component.release] = component
    unmatched: dict[str, list[str]] = {}
    for file in files:
        if file not in found:
            name = parse_library_name(posixpath.basename(file)).name
            unmatched.setdefault(_plain(name), []).append(file)
    for name, (file, *namesakes) in unmatched.items():
        if not namesakes and len(releases := others.get(name, {})) == 1:
            (found[file],) = releases.values()
    return found


def _references(file: str, arch: str | None) -> Iterable[str]:
    """wheelcheck's is the path in the wheel, and auditwheel's a hash of the path it came from."""
    name = without_hash(posixpath.basename(file))
    folders = ("lib64", "lib", f"lib/{arch}-linux-gnu")
    paths = (f"{root}/{folder}/{name}" for root in ("/usr", "") for folder in folders)
    return [*(hashlib.sha256(path.encode(errors="ignore")).hexdigest() for path in paths), file]


def _plain(name: str) -> str:
    return name.lower().removeprefix("lib").removesuffix("-libs")
