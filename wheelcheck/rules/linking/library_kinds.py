"""Libraries that are missing for one reason, and so make one finding."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import partial

from wheelcheck.model.evidence import LibraryEvidence
from wheelcheck.model.findings import Finding, Grouping
from wheelcheck.model.merging import files_need, names_in
from wheelcheck.scan.facts import Package
from wheelcheck.support.data import read_toml
from wheelcheck.support.wording import quoted

ANY_KIND = "libraries"
_MOST_NAMED = 3


def library_families(package: Package) -> set[str]:
    """The starts of names that several of the package's libraries share, such as `libQt6`."""
    sonames = {binary.elf.soname for binary in package.binaries if binary.elf.soname}
    counts = Counter(map(family_of, sonames))
    return {family for family, count in counts.items() if family and count > 1}


def kind_of_library(name: str, families: set[str]) -> str:
    """Words that follow a number, such as "desktop libraries"."""
    if (family := family_of(name)) in families:
        return f"further `{family}*` libraries"
    for kind, patterns in read_toml("libraries.toml")["kinds"].items():
        if any(fnmatchcase(name, pattern) for pattern in patterns):
            return str(kind)
    return ANY_KIND


def hint_on_kind(kind: str) -> str | None:
    """For libraries that are usually left out on purpose."""
    if kind == ANY_KIND:
        return None
    if kind in read_toml("libraries.toml")["kinds"]:
        return (
            f"{kind} usually come from the user's system: tell users what to install, and pass "
            "`--exclude`; or else bundle them with `wheelcheck repair`"
        )
    return (
        "the wheel has others of this family: require the wheel that has the rest, leave out the "
        "files that need them, or bundle them with `wheelcheck repair`"
    )


def libraries_needed(kind: str, own_words: str, then: str = "") -> Grouping:
    """`then` follows the libraries in the merged message."""
    return Grouping(
        kind + then, own_words, partial(_files_need_libraries, kind, then), list_parts=_libraries
    )


def _files_need_libraries(kind: str, then: str, parts: Sequence[Finding]) -> str:
    names = names_in(parts)
    if len(names) <= _MOST_NAMED:
        return f"{files_need(parts)} {quoted(names)}{then}"
    return f"{files_need(parts)} {len(names):,} {kind} such as `{parts[0].about}`{then}"


def _libraries(parts: Sequence[Finding]) -> list[LibraryEvidence]:
    return list(map(LibraryEvidence, names_in(parts)))


def family_of(name: str) -> str:
    """A version digit belongs to it, but the `3` of `libQt63DCore` does not."""
    start = re.match(r"lib[A-Za-z][a-z]+[0-9]?(?=[A-Z0-9_-])", name)
    return start[0] if start else ""
