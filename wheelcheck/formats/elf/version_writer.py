"""Rewrite a file's version needs, the versions of its references, and its versions' names."""

from collections.abc import Mapping, Sequence
from itertools import count, groupby

from wheelcheck.formats.elf.dynamic import DynamicTag, VersionNeed
from wheelcheck.formats.elf.symbol_writer import Moves
from wheelcheck.formats.elf.symbols import VERSION_HIDDEN
from wheelcheck.formats.elf.writable_file import Extent, WritableElf, elf_hash

_UNVERSIONED = 1
_RECORD = 16
_WEAK = 2


def lacks_room(elf: WritableElf, needs: Sequence[VersionNeed]) -> bool:
    """Whether the new table is longer than the old one, or names a version that it did not."""
    size = _RECORD * (len(needs) + len({need.library for need in needs}))
    return size > _room(elf) or not all(elf.has_string(need.version) for need in needs)


def rename_version_definitions(elf: WritableElf, prefix: str) -> None:
    """The new names must be in the string table already."""
    dynamic = elf.dynamic
    for at, (_, _, index, _, _, first, _) in dynamic.version_definition_records():
        if index not in dynamic.version_definitions:
            continue  # It holds the file's own name.
        elf.write(at + 8, elf.pack("I", elf_hash(prefix + dynamic.version_definitions[index])))
        for place, (name, _) in dynamic.linked_records(at + first, "II", "a version's parents"):
            elf.write(place, elf.pack("I", elf.string_index(prefix + dynamic.string(name))))


def set_version_needs(elf: WritableElf, needs: Sequence[VersionNeed], moves: Moves) -> None:
    """`needs` is sorted. A symbol whose need is gone loses its version, unless it is moved."""
    dynamic = elf.dynamic
    indexes = {need: i for i, need in dynamic.version_needs.items() if i > 0 and need in needs}
    # The loader sizes its array by the highest index, so the lowest free ones will do.
    taken = {*indexes.values(), *dynamic.version_definitions}
    free = (index for index in count(_UNVERSIONED + 1) if index not in taken)
    indexes |= {need: next(free) for need in needs if need not in indexes}

    by_name = {need[:2]: index for need, index in indexes.items()}
    for number, symbol in enumerate(dynamic.symbols):
        need = dynamic.version_needs.get(symbol.version & ~VERSION_HIDDEN)
        is_reference = need or not symbol.defined
        new = moves.get((symbol.name, need.version if need else "")) if is_reference else None
        if wanted := new or need:
            index = by_name.get((wanted.library, wanted.version), _UNVERSIONED)
            elf.write(dynamic.offset(DynamicTag.VERSYM) + 2 * number, elf.pack("H", index))
    _store(elf, needs, indexes)


def _store(
    elf: WritableElf, needs: Sequence[VersionNeed], indexes: Mapping[VersionNeed, int]
) -> None:
    """In the old table's place if it fits there, and else at the end of the file."""
    dynamic, table = elf.dynamic, _table(elf, needs, indexes)
    start, address = dynamic.offset(DynamicTag.VERNEED), dynamic.values[DynamicTag.VERNEED]
    if len(table) <= _room(elf):
        elf.write(start, table)
        place = Extent(start, address, len(table))
    else:
        place = elf.append(table)
    libraries = len({need.library for need in needs})
    elf.move_section(address, "SHT_GNU_verneed", place, libraries)
    if needs:
        elf.set_values({DynamicTag.VERNEED: place.address, DynamicTag.VERNEEDNUM: libraries})
    else:
        # With no table left to look them up in, the symbols' indexes would crash the loader.
        indexed = [] if DynamicTag.VERDEF in dynamic.values else [DynamicTag.VERSYM]
        elf.set_values(dict.fromkeys([DynamicTag.VERNEED, DynamicTag.VERNEEDNUM, *indexed]))


def _table(
    elf: WritableElf, needs: Sequence[VersionNeed], indexes: Mapping[VersionNeed, int]
) -> bytes:
    table = b""
    for library, found in groupby(needs, lambda need: need.library):
        group = list(found)
        next_offset = 0 if library == needs[-1].library else _RECORD * (len(group) + 1)
        table += elf.pack("HHIII", 1, len(group), elf.string_index(library), _RECORD, next_offset)
        for need in group:
            name = elf.string_index(need.version)
            fields = elf_hash(need.version), _WEAK * need.weak, indexes[need], name
            table += elf.pack("IHHII", *fields, 0 if need is group[-1] else _RECORD)
    return table


def _room(elf: WritableElf) -> int:
    """How many bytes from the table's start are surely its own."""
    records, at = set(), elf.dynamic.offset(DynamicTag.VERNEED)
    start, next_offset = at, 1
    while next_offset:
        *_, step, next_offset = elf.image.unpack("HHIII", at)
        records.add(version := at)
        while step:
            records.add(version := version + step)
            step = elf.image.unpack("IHHII", version)[-1]
        at += next_offset
    return next(size for size in count(0, _RECORD) if start + size not in records)
