"""Who needs a symbol version, a library or a symbol?"""

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from wheelcheck.demangling import demangled
from wheelcheck.rules.case import Subject
from wheelcheck.rules.versions import bound_to
from wheelcheck.scan.facts import Binary
from wheelcheck.versions import FAMILIES, split_version, version_order


class Use(NamedTuple):
    """One file's need of the thing that was asked about."""

    wheel: str
    file: str
    needs: str
    evidence: tuple[str, ...]


def why(subject: Subject, thing: str) -> list[Use]:
    """The uses under the first reading of `thing` that has any."""
    readings: tuple[Callable[[Subject, Binary, str], Iterator[tuple[str, list[str]]]], ...]
    readings = (_as_version, _as_library, _as_symbol, _as_cxx_name)
    thing = _highest_of_family(subject, thing.strip())
    for reading in readings:
        uses = [
            Use(subject.package.name, binary.name, needs, tuple(evidence))
            for binary in subject.package.binaries
            for needs, evidence in reading(subject, binary, thing)
        ]
        if uses:
            return uses
    return []


def needed_names(subject: Subject) -> set[str]:
    """What `why` has an answer for, to suggest from."""
    return {
        name
        for binary in subject.package.binaries
        for name in (
            *binary.elf.needed,
            *(need.version for need in binary.elf.version_needs),
            *(symbol.name for symbol in binary.elf.imports if not symbol.name.startswith("_Z")),
        )
    }


def _highest_of_family(subject: Subject, thing: str) -> str:
    """`glibc` stands for the highest GLIBC version that is needed."""
    if thing.upper() not in FAMILIES:
        return thing
    needs = (need for binary in subject.package.binaries for need in binary.elf.version_needs)
    versions = [need.version for need in needs if split_version(need.version)[0] == thing.upper()]
    return max(versions, key=version_order, default=thing)


def _as_version(subject: Subject, binary: Binary, thing: str) -> Iterator[tuple[str, list[str]]]:
    spelt = re.sub(r"[ -]", "_", thing).upper()
    for need in binary.elf.version_needs:
        # NVIDIA names a version after its library, and then the library is meant.
        if need.version.upper() == spelt and need.version != need.library:
            yield f"{need.version} from {need.library}", bound_to(binary, [need])


def _as_library(subject: Subject, binary: Binary, thing: str) -> Iterator[tuple[str, list[str]]]:
    patterns = (thing, f"{thing}[.-]*", f"lib{thing}[.-]*")
    seen = set()
    for load, need in subject.links.needs_of(binary):
        if need.name not in seen and any(fnmatchcase(need.name, pattern) for pattern in patterns):
            seen.add(need.name)
            chain = " -> ".join([*(link.name for link in load.chain(binary)), need.name])
            where = f"{need.found.name} ({need.via})" if need.found else "outside the wheel"
            exports = need.found.elf.exports if need.found else {}
            used = [
                str(symbol)
                for symbol in binary.elf.imports
                if symbol.library == need.name or (not symbol.library and symbol.name in exports)
            ]
            yield need.name, [f"chain: {chain}", f"found: {where}", *used]


def _as_symbol(subject: Subject, binary: Binary, thing: str) -> Iterator[tuple[str, list[str]]]:
    for symbol in binary.elf.imports:
        if thing in (symbol.name, str(symbol)):
            sources = [definer.name for definer in subject.links.definers(symbol)]
            evidence = [
                f"defined in: {source}" for source in sources or filter(None, [symbol.library])
            ]
            yield str(symbol), evidence + ([] if symbol.required else ["optional: weak or unused"])


def _as_cxx_name(subject: Subject, binary: Binary, thing: str) -> Iterator[tuple[str, list[str]]]:
    # Demangling is slow, and mangling keeps most identifiers as they are.
    words = re.findall(r"\w+", thing.partition("(")[0].replace("std::", "").replace("operator", ""))
    hint = "" if thing.startswith("operator") else max(words, key=len, default="")
    found = [
        str(symbol)
        for symbol in binary.elf.imports
        if symbol.name.startswith("_Z")
        and hint in symbol.name
        and re.search(rf"(?<!\w){re.escape(thing)}(?!\w)", demangled(symbol.name))
    ]
    if found and thing:
        yield thing, found
