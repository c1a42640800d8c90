"""Functions as the symbol tables describe them."""

import struct
from collections.abc import Iterator
from itertools import compress

from wheelcheck.formats.elf.dynamic import Dynamic
from wheelcheck.formats.elf.image import WINDOW, ElfImage, Section, text_of
from wheelcheck.formats.elf.symbols import STT_FUNC

_SYMBOL = struct.Struct("<IBBHQQ")
_VALUE_FIELD = 8
_LONGEST_NAME = 4096


def sized_functions(dynamic: Dynamic) -> Iterator[tuple[int, int]]:
    """Each (start, length) that a symbol gives."""
    yield from ((s.value, s.size) for s in dynamic.symbols if s.defined and s.type == STT_FUNC)
    image = dynamic.image
    if table := _static_table(image):
        end = table.offset + table.size - table.size % _SYMBOL.size
        step = WINDOW - WINDOW % _SYMBOL.size
        for low in range(table.offset, end, step):
            rows = _SYMBOL.iter_unpack(image.read(low, min(step, end - low)))
            yield from ((at, size) for _, info, _, _, at, size in rows if info & 15 == STT_FUNC)
            image.release(low, low + step)


def function_names(dynamic: Dynamic, starts: set[int]) -> dict[int, str]:
    """The names of those functions at `starts` that have one."""
    if not starts:
        return {}
    symbols = dynamic.symbols
    there = compress(range(len(symbols)), map(starts.__contains__, symbols.values))
    names = {s.value: s.name for s in map(symbols.__getitem__, there) if s.type == STT_FUNC}
    image = dynamic.image
    if table := _static_table(image):
        strings = image.sections[table.link]
        for start in starts - names.keys():
            if name := _static_name(image, table, strings, start):
                names[start] = name
    return names


def _static_name(image: ElfImage, table: Section, strings: Section, start: int) -> str | None:
    # Searching for the address is far quicker than unpacking every symbol. Its high zero bytes are
    # dropped, because zeros are so common in the table that they slow the search down.
    end = table.offset + table.size
    needle = start.to_bytes(8, "little").rstrip(b"\0") or b"\0"
    for found in image.find_all(needle, table.offset + _VALUE_FIELD, end):
        at = found - _VALUE_FIELD
        if (at - table.offset) % _SYMBOL.size == 0 and at + _SYMBOL.size <= end:
            name, info, _, _, value, _ = _SYMBOL.unpack_from(image.data, at)
            if value == start and info & 15 == STT_FUNC and name < strings.size:
                at = strings.offset + name
                return text_of(image.data[at : at + _LONGEST_NAME].partition(b"\0")[0])
    return None


def _static_table(image: ElfImage) -> Section | None:
    table = next((section for section in image.sections if section.type == "SHT_SYMTAB"), None)
    if table and table.offset + table.size <= image.size and table.link < len(image.sections):
        return table
    return None
