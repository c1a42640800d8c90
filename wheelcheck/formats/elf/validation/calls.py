"""The addresses that the loader calls: initialisers, finalisers and IFUNC resolvers."""

from collections.abc import Iterator

from wheelcheck.formats.elf.dynamic import DynamicTag
from wheelcheck.formats.elf.image import PF_X, MalformedElf
from wheelcheck.formats.elf.symbols import STT_GNU_IFUNC
from wheelcheck.formats.elf.validation.entries import RELOCATION_TABLES
from wheelcheck.formats.elf.validation.loaded_file import NO_RELOCATION, LoadedFile
from wheelcheck.formats.elf.validation.ranges import AddressRanges

_HEADER_SIZE = 52  # In a 32-bit file, where it is shorter.
_ARRAYS = (
    (DynamicTag.PREINIT_ARRAY, DynamicTag.PREINIT_ARRAYSZ),
    (DynamicTag.INIT_ARRAY, DynamicTag.INIT_ARRAYSZ),
    (DynamicTag.FINI_ARRAY, DynamicTag.FINI_ARRAYSZ),
)


def check_calls(file: LoadedFile) -> None:
    if file.has_descriptors:
        return
    initialisers, finalisers = (file.table_span(*array) for array in _ARRAYS[1:])
    if AddressRanges([initialisers]).touches(*finalisers):
        raise MalformedElf("DT_INIT_ARRAY and DT_FINI_ARRAY overlap")
    tables = _tables(file)
    data_in_file = AddressRanges(
        (s.offset, s.offset + s.file_size) for s in file.image.loads if not s.flags & PF_X
    )
    for what, address in _called(file):
        if not file.code.holds(address, address + 1) or tables.holds(address, address + 1):
            raise MalformedElf(f"{what} points to {address:#x}, which is not in executable code")
        offset = file.image.offset_of(address)
        if data_in_file.holds(offset, offset + 1):
            raise MalformedElf(f"{what} points to {address:#x}, where data is mapped as code")


def _tables(file: LoadedFile) -> AddressRanges:
    """Some linkers put these into the segment of the code."""
    spans = [file.table_span(start, size) for start, size in RELOCATION_TABLES]
    spans += [
        (s.address, s.address + _HEADER_SIZE)
        for s in file.image.loads
        if not s.offset and s.file_size
    ]
    return AddressRanges([*spans, file.symbol_span])


def _called(file: LoadedFile) -> Iterator[tuple[str, int]]:
    values = file.values
    for tag in (DynamicTag.INIT, DynamicTag.FINI):
        # musl skips a zero, and on some architectures calls neither.
        if tag in values and (file.by_glibc or (values[tag] and file.facts.arch == "x86_64")):
            yield f"DT_{tag.name}", values[tag]
    for start, size in _ARRAYS:
        if start is not DynamicTag.PREINIT_ARRAY or file.by_glibc:
            what = f"an entry of DT_{start.name}"
            yield from ((what, address) for address in _array(file, start, size))
    if file.by_glibc:
        yield from _resolvers(file)


def _resolvers(file: LoadedFile) -> Iterator[tuple[str, int]]:
    dynamic, types = file.dynamic, file.relocation_types
    if types and 0 in dynamic.symbols_taken_by([types.indirect]):
        for table in dynamic.relocations:
            for relocation in table.with_info(types.indirect):
                yield "an IFUNC relocation", relocation.addend or 0
    for index in dynamic.symbols.indirect:
        if dynamic.is_used[index]:
            yield "an IFUNC symbol", dynamic.symbols.values[index]


def _array(file: LoadedFile, tag: DynamicTag, size: DynamicTag) -> list[int]:
    """The functions of this file that an array holds once it is relocated."""
    dynamic, image, word, what = file.dynamic, file.image, file.word, f"DT_{tag.name}"
    start, end = file.table_span(tag, size)
    if not (count := (end - start) // word):
        return []
    end = start + count * word
    if not file.readable.holds(start, end):
        raise MalformedElf(f"{what} lies outside the readable segments")
    raw = image.table(image.offset_of(start, what), count, word, what)
    words = image.integers("Q" if word == 8 else "I", raw)
    stored = dict(zip(range(start, end, word), words, strict=True))
    # Only a program at a fixed address can do without relocations. None stands for a function
    # that is not known until the file is loaded.
    targets: dict[int, int | None] = dict(stored) if image.type == "ET_EXEC" else {}
    for run in dynamic.packed_relocations:
        if start - image.bits * word < run.address < end:
            targets.update((at, stored[at]) for at in run.places(word) if at in stored)
    types = file.relocation_types
    indirect = types.indirect if types else None
    for table in dynamic.relocations:
        for at, type, index, addend in table.between(start - word + 1, end):
            if type == NO_RELOCATION:
                continue
            if at not in stored or (
                types and type not in (types.relative, types.absolute, indirect)
            ):
                raise MalformedElf(f"a relocation writes something other than a pointer to {what}")
            symbol = dynamic.symbols[index]
            addend = stored[at] if addend is None else addend
            if type == indirect or symbol.type == STT_GNU_IFUNC or (index and not symbol.defined):
                targets[at] = None
            else:
                targets[at] = addend + (symbol.value if index else 0)
    if len(targets) < count:
        raise MalformedElf(f"an entry of {what} is not relocated")
    return [address for address in targets.values() if address is not None]
