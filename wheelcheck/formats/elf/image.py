"""The headers of an ELF file, and bounded access to its bytes."""

import mmap
import struct
import sys
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

from elftools.elf.enums import ENUM_P_TYPE_BASE, ENUM_SH_TYPE_BASE
from elftools.elf.structs import ELFStructs

MAGIC = b"\x7fELF"
DEFAULT_TABLE_LIMIT = 20_000_000
WINDOW = 8 << 20  # How many bytes of a mapped file a search keeps in memory at a time.

_ENTRIES_IN_A_PIECE = 1 << 16
_PAGE = 4096  # The smallest of any system.

PF_X, PF_W, PF_R = 1, 2, 4
SHF_EXECINSTR = 4
# `struct` reads these two tables, because pyelftools takes many times as long over them.
_SEGMENT_TYPES = {number: name for name, number in ENUM_P_TYPE_BASE.items()}
_SECTION_TYPES = {number: name for name, number in ENUM_SH_TYPE_BASE.items()}


class MalformedElf(Exception):
    """The file starts like ELF, but a part that the loader needs is cut off or impossible."""


class TableTooLarge(Exception):
    """A table has more entries than the caller allows."""


class Segment(NamedTuple):
    type: str  # "PT_LOAD", or the number in digits when it has no name
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int
    align: int


class Section(NamedTuple):
    name: str
    type: str  # "SHT_PROGBITS"
    flags: int
    address: int
    offset: int
    size: int
    link: int


class Note(NamedTuple):
    owner: str
    type: int
    payload: bytes


@cache
def _layouts(little_endian: bool, bits: int) -> Any:
    layouts: Any = ELFStructs(little_endian, bits)
    layouts.create_basic_structs()
    layouts.create_advanced_structs()
    return layouts


def text_of(raw: bytes) -> str:
    """A name from a file as text, with bytes that are not UTF-8 kept visible."""
    return raw.decode("utf-8", "backslashreplace")


class ElfImage:
    """An ELF file in memory or mapped from disk."""

    def __init__(self, data: bytes | mmap.mmap, table_limit: int = DEFAULT_TABLE_LIMIT) -> None:
        self.data = data
        self.size = len(data)
        self.table_limit = table_limit
        ident = self.read(0, 16, "the ELF header")
        if ident[:4] != MAGIC or ident[4] not in (1, 2) or ident[5] not in (1, 2):
            raise MalformedElf("the ELF header gives no valid word size and byte order")
        self.bits = 32 * ident[4]
        self.little_endian = ident[5] == 1
        self.order = "<" if self.little_endian else ">"
        layout = _layouts(self.little_endian, self.bits).Elf_Ehdr
        self._header = layout.parse(self.read(0, 64 if self.bits == 64 else 52, "the ELF header"))
        self.type = str(self._header.e_type)  # "ET_DYN"
        self.machine = str(self._header.e_machine)  # "EM_X86_64"
        self.os_abi = str(self._header.e_ident.EI_OSABI)
        self.flags: int = self._header.e_flags
        self.entry: int = self._header.e_entry

    def require(self, offset: int, size: int, what: str) -> None:
        if offset < 0 or size < 0 or offset + size > self.size:
            raise MalformedElf(f"{what} runs past the end of the file")

    def read(self, offset: int, size: int, what: str = "a table") -> bytes:
        self.require(offset, size, what)
        return self.data[offset : offset + size]

    def unpack(self, layout: str, offset: int, what: str = "a table") -> tuple[Any, ...]:
        """`struct.unpack` in the file's byte order."""
        layout = self.order + layout
        return struct.unpack(layout, self.read(offset, struct.calcsize(layout), what))

    def table(self, offset: int, count: int, entry_size: int, what: str) -> bytes:
        self._check_table(offset, count, entry_size, what)
        return self.data[offset : offset + count * entry_size]

    def table_in_pieces(
        self, offset: int, count: int, entry_size: int, what: str
    ) -> Iterator[bytes]:
        """Whole entries, with one piece resident at a time."""
        self._check_table(offset, count, entry_size, what)
        end, step = offset + count * entry_size, _ENTRIES_IN_A_PIECE * entry_size
        for low in range(offset, end, step):
            yield self.data[low : min(low + step, end)]
            self.release(low, low + step)

    def _check_table(self, offset: int, count: int, entry_size: int, what: str) -> None:
        self.require(offset, count * entry_size, what)
        if count > self.table_limit:
            raise TableTooLarge(f"{what} has {count:,} entries")

    def integers(self, code: str, raw: bytes) -> "array[int]":
        """`raw` as an array of the type `code`, in the file's byte order."""
        values = array(code, raw)
        if self.little_endian != (sys.byteorder == "little"):
            values.byteswap()
        return values

    @cached_property
    def segments(self) -> tuple[Segment, ...]:
        header = self._header
        layout, size = ("IIQQ8xQQQ", 56) if self.bits == 64 else ("III4xIIII", 32)
        if header.e_phnum and header.e_phentsize != size:
            raise MalformedElf(f"program headers are {header.e_phentsize} bytes long, not {size}")
        raw = self.read(header.e_phoff, header.e_phnum * size, "the program header table")
        rows: Iterator[tuple[int, ...]] = struct.iter_unpack(self.order + layout, raw)
        if self.bits == 32:
            rows = ((row[0], row[5], *row[1:5], row[6]) for row in rows)
        return tuple(Segment(_SEGMENT_TYPES.get(type) or str(type), *rest) for type, *rest in rows)

    @cached_property
    def loads(self) -> tuple[Segment, ...]:
        """The PT_LOAD segments, by address."""
        loads = (segment for segment in self.segments if segment.type == "PT_LOAD")
        return tuple(sorted(loads, key=lambda segment: segment.address))

    @cached_property
    def _load_addresses(self) -> list[int]:
        return [load.address for load in self.loads]

    def segment(self, type: str) -> Segment | None:
        """The last segment of a type, which is the one that the loader keeps."""
        return next((s for s in reversed(self.segments) if s.type == type), None)

    def load_at(self, address: int) -> Segment | None:
        """The PT_LOAD segment whose file bytes hold `address`."""
        index = bisect_right(self._load_addresses, address)
        if index and address < (load := self.loads[index - 1]).address + load.file_size:
            return load
        return None

    def offset_of(self, address: int, what: str = "an address") -> int:
        load = self.load_at(address)
        if load is None:
            raise MalformedElf(f"{what} lies outside the loaded segments")
        return address - load.address + load.offset

    def mapped_bytes(self, address: int, what: str) -> range:
        """The offsets of the file's bytes from an address to the end of what is mapped there.

        Whole pages are mapped, and patchelf has left tables in the rest of a segment's last one.
        """
        index = bisect_right(self._load_addresses, address)
        if index:
            load = self.loads[index - 1]
            end = load.address + load.file_size
            page_end = -(-end // _PAGE) * _PAGE
            is_alone = bisect_right(self._load_addresses, page_end - 1) == index
            if is_alone and load.file_size == load.memory_size:  # Or else the rest is zeroed.
                end = page_end
            if address < end:
                shift = load.offset - load.address
                return range(address + shift, min(end + shift, self.size))
        raise MalformedElf(f"{what} lies outside the loaded segments")

    @cached_property
    def sections(self) -> tuple[Section, ...]:
        """The section headers; none if they are absent or damaged, as the loader needs none."""
        header = self._header
        layout, size = ("IIQQQQI20x", 64) if self.bits == 64 else ("IIIIIII12x", 40)
        try:
            raw = self.read(header.e_shoff, header.e_shnum * size if header.e_shoff else 0)
            rows = list(struct.iter_unpack(self.order + layout, raw))
            *_, offset, length, _ = rows[header.e_shstrndx]
            names = self.read(offset, min(length, WINDOW))
        except (MalformedElf, IndexError):
            return ()
        return tuple(
            Section(
                text_of(names[name : name + 256].partition(b"\0")[0]),
                _SECTION_TYPES.get(type) or str(type),
                *rest,
            )
            for name, type, *rest in rows
        )

    def section(self, name: str) -> Section | None:
        return next((section for section in self.sections if section.name == name), None)

    def notes(self) -> Iterator[Note]:
        """The notes of the PT_NOTE segments, up to the first damaged one in each."""
        notes_left = 4096  # Real files have a handful.
        for segment in self.segments:
            if segment.type != "PT_NOTE":
                continue
            align = 8 if segment.align == 8 else 4
            at, end = segment.offset, min(segment.offset + segment.file_size, self.size)
            while at + 12 <= end and notes_left:
                notes_left -= 1
                name_size, payload_size, type = self.unpack("III", at)
                start = at + -(-(12 + name_size) // align) * align
                if start + payload_size > end or max(name_size, payload_size) > 1 << 16:
                    break
                owner = text_of(self.read(at + 12, name_size).rstrip(b"\0"))
                yield Note(owner, type, self.read(start, payload_size))
                at = start + -(-payload_size // align) * align

    def release(self, start: int = 0, end: int | None = None) -> None:
        """Drop mapped pages from resident memory. Reading them again is still fine."""
        if isinstance(self.data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            start -= start % mmap.PAGESIZE
            end = self.size if end is None else min(end, self.size)
            if start < end:
                self.data.madvise(mmap.MADV_DONTNEED, start, end - start)

    def find_all(self, needle: bytes, start: int, end: int) -> Iterator[int]:
        """The offsets of `needle` in a range, with one window resident at a time."""
        end = min(end, self.size)
        for low in range(start, end, WINDOW):
            high = min(low + WINDOW + len(needle) - 1, end)
            at = self.data.find(needle, low, high)
            while at >= 0:
                yield at
                at = self.data.find(needle, at + 1, high)
            self.release(low, high)
