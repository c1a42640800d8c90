"""The version tables, as glibc's elf/dl-version.c reads them. musl checks no versions."""

from collections.abc import Iterator
from functools import lru_cache

from wheelcheck.formats.elf.dynamic import DynamicTag
from wheelcheck.formats.elf.image import MalformedElf
from wheelcheck.formats.elf.symbols import VERSION_HIDDEN
from wheelcheck.formats.elf.validation.hashes import sysv_hash
from wheelcheck.formats.elf.validation.loaded_file import LoadedFile

_BASE, _WEAK = 1, 2
_UNVERSIONED = 1


def check_versions(file: LoadedFile) -> None:
    if not file.by_glibc or DynamicTag.VERSYM not in file.values:
        return
    versions: dict[int, set[str]] = {}
    for index, name in (*_needs(file), *_definitions(file)):
        versions.setdefault(index & ~VERSION_HIDDEN, set()).add(name)
    symbols, start = file.dynamic.symbols, file.values[DynamicTag.VERSYM]
    file.require_contents(start, start + 2 * len(symbols), "DT_VERSYM")
    # glibc takes the index of every relocation's symbol to an array of the versions.
    highest = max(versions, default=0)
    faults = {}
    for version in set(symbols.versions):
        index = version & ~VERSION_HIDDEN
        if index and not versions:
            faults[version] = "it has DT_VERSYM but no DT_VERNEED"
        elif index > highest:
            faults[version] = "a symbol has a version that the version tables lack"
        elif index > _UNVERSIONED and len(versions.get(index, ())) > 1:
            faults[version] = "two versions have the same index"
    for index, is_used in enumerate(file.dynamic.is_used) if faults else ():
        if index and is_used and (fault := faults.get(symbols.versions[index])):
            raise MalformedElf(fault)


def _needs(file: LoadedFile) -> Iterator[tuple[int, str]]:
    dynamic, what = file.dynamic, "the version need table"
    if DynamicTag.VERNEED not in file.values:
        return
    start = dynamic.offset(DynamicTag.VERNEED)
    for at, (revision, _, _, first, _) in dynamic.linked_records(start, "HHIII", what):
        if at == start and revision != 1:
            raise MalformedElf(f"{what} has an unknown format")
        for _, (stated, flags, index, name, _) in dynamic.linked_records(at + first, "IHHII", what):
            version = dynamic.string(name)
            if not flags & _WEAK:
                _check_hash(stated, version)
            yield index, version


def _definitions(file: LoadedFile) -> Iterator[tuple[int, str]]:
    dynamic, what = file.dynamic, "the version definition table"
    if DynamicTag.VERDEF not in file.values:
        return
    for at, (revision, flags, index, _, stated, first, _) in dynamic.version_definition_records():
        if revision != 1:
            raise MalformedElf(f"{what} has an unknown format")
        version = ""
        if not flags & _BASE:
            version = dynamic.string(file.image.unpack("I", at + first, what)[0])
            _check_hash(stated, version)
        yield index, version


@lru_cache(256)  # Most files need the same few versions.
def _check_hash(stated: int, version: str) -> None:
    """glibc compares the hashes of versions before their names."""
    if not version:
        raise MalformedElf("a version has no name")
    if "\\" not in version and stated != sysv_hash(version.encode()):
        raise MalformedElf(f"the version `{version}` is stored with a wrong hash")
