"""What relocations do, and where they write."""

from array import array
from collections.abc import Iterator
from itertools import compress, islice
from operator import eq

from wheelcheck.formats.elf.architectures import ARCHITECTURES
from wheelcheck.formats.elf.dynamic import DynamicTag
from wheelcheck.formats.elf.image import PF_R, PF_W, PF_X, MalformedElf
from wheelcheck.formats.elf.relocations import Relocation, RelocationTable
from wheelcheck.formats.elf.validation.loaded_file import (
    NO_RELOCATION,
    LoadedFile,
    RelocationTypes,
)
from wheelcheck.formats.elf.validation.ranges import AddressRanges, memory_with

_BLOCK = 4096  # How many addresses are sorted at a time, which bounds the memory.
_RELA_SIZE = 24


def check_relocations(file: LoadedFile) -> None:
    if types := file.relocation_types:
        _check_types(file, types)
        _check_slots(file, types)
        _check_lengths(file, types)
        if file.by_glibc:
            _check_relative_count(file, types)
    for address in _stray_writes(file):
        raise MalformedElf(f"a relocation writes to {address:#x}, outside the writable data")


def _check_types(file: LoadedFile, types: RelocationTypes) -> None:
    used = file.used_types
    if unknown := used - types.known:
        raise MalformedElf(f"a relocation has the unknown type {min(unknown)}")
    # Linkers leave spare entries, but those name no symbol. Nor does an IFUNC relocation.
    for type in (NO_RELOCATION, types.indirect):
        if any(file.dynamic.symbols_taken_by([type])):
            raise MalformedElf(f"a relocation of type {type} names a symbol")
    for table in file.dynamic.relocations if NO_RELOCATION in used else ():
        for spare in table.with_info(NO_RELOCATION):
            # So the entries of a table look when it is read from the wrong place.
            if (
                spare.address
                and spare.addend
                and not file.readable.touches(spare.address, spare.address + 1)
            ):
                raise MalformedElf("a relocation table holds something other than relocations")
    if types.copy in used and file.is_library and not file.facts.interpreter:
        raise MalformedElf("it has a copy relocation, which only a program may have")


def _check_relative_count(file: LoadedFile, types: RelocationTypes) -> None:
    """glibc applies that many relocations as relative ones, whatever they say."""
    values = file.values
    count = values.get(DynamicTag.RELACOUNT, 0)
    if not count or not values.get(DynamicTag.RELA):
        return
    infos = file.dynamic.relocations[0].infos[:count] if values[DynamicTag.RELASZ] else None
    if (
        infos is None
        or len(infos) < count
        or infos[0] & 0xFFFFFFFF != types.relative
        or (infos != infos[:1] * count and len({info & 0xFFFFFFFF for info in infos}) > 1)
    ):
        raise MalformedElf("DT_RELA does not start with the relocations that DT_RELACOUNT counts")


def _check_slots(file: LoadedFile, types: RelocationTypes) -> None:
    """Code reads one symbol's address from each slot of the global offset table."""
    tables = file.dynamic.relocations
    counted = file.values.get(DynamicTag.RELACOUNT, 0) if file.values.get(DynamicTag.RELASZ) else 0
    firsts = [counted, 0, 0]  # The relative relocations, which are most of them, fill no slots.
    addresses, infos = array("Q"), array("Q")
    for table, first in zip(tables, firsts, strict=False):
        kinds = map((0xFFFFFFFF).__and__, table.infos[first:])
        fills_a_slot = bytes(map(types.slots.__contains__, kinds))
        addresses.extend(compress(table.addresses[first:], fills_a_slot))
        infos.extend(compress(table.infos[first:], fills_a_slot))
    in_order = sorted(addresses)
    repeated = compress(in_order, map(eq, in_order, islice(in_order, 1, None)))
    filled: dict[int, int | None] = dict.fromkeys(repeated)
    for address, info in zip(addresses, infos, strict=True) if filled else ():
        if address in filled:
            if filled[address] not in (None, info >> 32):
                raise MalformedElf(f"two relocations write different symbols to {address:#x}")
            filled[address] = info >> 32


def _check_lengths(file: LoadedFile, types: RelocationTypes) -> None:
    """Only a section header can show that a table was cut short, and such headers may be wrong.

    So the entry that was left out must also be one that makes sense and that nothing replaces.
    """
    image = file.image
    sections = {s.address: s for s in image.sections if s.type == "SHT_RELA" and s.size}
    writable = AddressRanges(memory_with(image, PF_W))
    for tag, size in (
        (DynamicTag.RELA, DynamicTag.RELASZ),
        (DynamicTag.JMPREL, DynamicTag.PLTRELSZ),
    ):
        start, end = file.table_span(tag, size)
        if not start or start not in sections or end + _RELA_SIZE > start + sections[start].size:
            continue
        address, type, _, _ = RelocationTable.at(image, end, _RELA_SIZE, with_addends=True)[0]
        is_sound = type in types.known - {NO_RELOCATION} and writable.holds(address, address + 8)
        if is_sound and not _is_relocated(file, address):
            raise MalformedElf(f"DT_{size.name} leaves out the relocation for {address:#x}")


def _is_relocated(file: LoadedFile, address: int) -> bool:
    return any(address in table.addresses for table in file.dynamic.relocations) or any(
        start <= address and bitmap >> (address - start) // file.word & 1
        for start, bitmap in file.dynamic.packed_relocations
    )


def _stray_writes(file: LoadedFile) -> Iterator[int]:
    # For text relocations, the loader makes every segment writable for a while.
    flags = PF_R | PF_W | PF_X if file.facts.demands.text_relocations else PF_W
    writable = AddressRanges(memory_with(file.image, flags)).without(*file.dynamic_span)
    copy = ARCHITECTURES[file.facts.arch].copy_relocation
    for table in file.dynamic.relocations:
        for address, type, _, _ in _outside(table, writable):
            # A program may copy a variable of no size to the very end of its data.
            is_at_end = type == copy and writable.holds(address - 1, address)
            if type != NO_RELOCATION and not is_at_end:
                yield address
    for run in file.dynamic.packed_relocations:
        if not writable.holds(run.address, run.address + run.bitmap.bit_length() * file.word):
            places = run.places(file.word)
            yield from (at for at in places if not writable.holds(at, at + file.word))


def _outside(table: RelocationTable, writable: AddressRanges) -> Iterator[Relocation]:
    """By the first byte that they write, since a copy relocation may write no more."""
    for first in range(0, len(table.addresses), _BLOCK):
        addresses = table.addresses[first : first + _BLOCK]
        block = sorted(addresses)  # Most are in order already, so this is as fast as min and max.
        if strays := set(writable.not_holding(block, 1)):
            for index, address in enumerate(addresses, first):
                if address in strays:
                    yield table[index]
