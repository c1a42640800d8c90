"""Rewrite a file's version needs, and the version of each symbol that refers to them."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count, groupby

from wheelcheck.elf.dynamic import VERSION_HIDDEN, Tag, VersionNeed
from wheelcheck.elf.image import Segment
from wheelcheck.elf.linkage import Import
from wheelcheck.repair.elf_file import ElfFile, part_of

_UNVERSIONED = 1
_RECORD = 16
_WEAK = 2


def set_version_needs(
    elf: ElfFile, needs: Sequence[VersionNeed], rebound: Mapping[Import, Import]
) -> None:
    """`needs` is sorted. A symbol whose need is gone loses its version, unless it is rebound."""
    dynamic = elf.dynamic
    indexes = {need: i for i, need in dynamic.version_needs.items() if i > 0 and need in needs}
    # The loader sizes its array by the highest index, so the lowest free ones will do.
    taken = {*indexes.values(), *dynamic.version_definitions}
    free = (index for index in count(_UNVERSIONED + 1) if index not in taken)
    indexes |= {need: next(free) for need in needs if need not in indexes}

    by_name = {need[:2]: index for need, index in indexes.items()}
    moves = {(old.name, old.library, old.version): new for old, new in rebound.items()}
    for number, symbol in enumerate(dynamic.symbols):
        if need := dynamic.version_needs.get(symbol.version & ~VERSION_HIDDEN):
            new = moves.get((symbol.name, *need[:2]))
            index = by_name.get((new.library, new.version) if new else need[:2], _UNVERSIONED)
            elf.write(dynamic.offset(Tag.VERSYM) + 2 * number, elf.pack("H", index))
    _store(elf, needs, indexes)


def _store(elf: ElfFile, needs: Sequence[VersionNeed], indexes: Mapping[VersionNeed, int]) -> None:
    """In the old table's place if it fits there, and else in a new segment."""
    dynamic, values = elf.dynamic, elf.dynamic.values
    old_strings = elf.image.read(dynamic.offset(Tag.STRTAB), values[Tag.STRSZ])
    strings = bytearray(old_strings)

    def string(text: str) -> int:
        if (ended := text.encode() + b"\0") not in strings:
            strings.extend(ended)
        return strings.index(ended)

    table, libraries = _table(elf, needs, indexes, string), len({need.library for need in needs})
    start, changes = dynamic.offset(Tag.VERNEED), dict[int, int | None]()
    place = Segment("", 0, start, values[Tag.VERNEED], len(table), len(table), 0)
    if strings == old_strings and len(table) <= _room(elf):
        elf.write(start, table)
    else:
        grown = b"" if strings == old_strings else bytes(strings)
        both = elf.append(table + grown)
        place = part_of(both, 0, len(table))
        if grown:
            moved = part_of(both, len(table), len(grown))
            elf.move_section(values[Tag.STRTAB], "SHT_STRTAB", moved)
            changes = {Tag.STRTAB: moved.address, Tag.STRSZ: len(grown)}
    elf.move_section(values[Tag.VERNEED], "SHT_GNU_verneed", place, libraries)
    if needs:
        changes |= {Tag.VERNEED: place.address, Tag.VERNEEDNUM: libraries}
    else:
        changes |= {Tag.VERNEED: None, Tag.VERNEEDNUM: None}
        if Tag.VERDEF not in values:
            changes[Tag.VERSYM] = None  # The loader would look each index up in no table.
    elf.set_values(changes)


def _table(
    elf: ElfFile,
    needs: Sequence[VersionNeed],
    indexes: Mapping[VersionNeed, int],
    string: Callable[[str], int],
) -> bytes:
    table = b""
    for library, found in groupby(needs, lambda need: need.library):
        group = list(found)
        onward = 0 if library == needs[-1].library else _RECORD * (len(group) + 1)
        table += elf.pack("HHIII", 1, len(group), string(library), _RECORD, onward)
        for need in group:
            fields = _elf_hash(need.version), _WEAK * need.weak, indexes[need], string(need.version)
            table += elf.pack("IHHII", *fields, 0 if need is group[-1] else _RECORD)
    return table


def _room(elf: ElfFile) -> int:
    """How many bytes from the table's start are surely its own."""
    records, at = set(), elf.dynamic.offset(Tag.VERNEED)
    start, onward = at, 1
    while onward:
        *_, step, onward = elf.image.unpack("HHIII", at)
        records.add(version := at)
        while step:
            records.add(version := version + step)
            step = elf.image.unpack("IHHII", version)[-1]
        at += onward
    return next(size for size in count(0, _RECORD) if start + size not in records)


def _elf_hash(name: str) -> int:
    value = 0
    for byte in name.encode():
        value = (value << 4) + byte
        value = (value ^ (value & 0xF0000000) >> 24) & 0x0FFFFFFF
    return value
