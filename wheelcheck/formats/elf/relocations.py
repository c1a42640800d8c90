"""Dynamic relocations, kept as columns because large files have a million of them."""

import sys
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple, Self

from wheelcheck.formats.elf.image import ElfImage, MalformedElf

_MOST_SEARCHES = 3
_BLOCK = 1024


class Relocation(NamedTuple):
    address: int
    type: int
    symbol: int
    addend: int | None  # None in a REL table, where it is stored at the address


class PackedRun(NamedTuple):
    """Neighbouring words that DT_RELR relocates."""

    address: int
    bitmap: int  # Bit n stands for the nth word from the address.

    def places(self, word: int) -> Iterator[int]:
        bits = range(self.bitmap.bit_length())
        return (self.address + n * word for n in bits if self.bitmap >> n & 1)


def read_packed_runs(image: ElfImage, address: int, size: int) -> list[PackedRun]:
    what, word = "the packed relocation table", image.bits // 8
    raw = image.table(image.offset_of(address, what), size // word, word, what)
    runs: list[PackedRun] = []
    at = None
    for entry in image.integers("Q" if word == 8 else "I", raw):
        if not entry & 1:
            runs.append(PackedRun(entry, 1))
            at = entry + word
        elif at is not None:
            runs.append(PackedRun(at, entry >> 1))
            at += (image.bits - 1) * word
        elif entry > 1:
            raise MalformedElf(f"{what} does not start with an address")
    return runs


class RelocationTable:
    def __init__(self, image: ElfImage, raw: bytes, with_addends: bool) -> None:
        code = "Q" if image.bits == 64 else "I"
        self._bits = image.bits
        self.type_bits = 32 if image.bits == 64 else 8
        self.addresses, self.infos = array(code), array(code)
        self.addends: array[int] | None = array(code) if with_addends else None
        self._by_prefix: dict[bytes, list[int]] = {}
        self._append(image, raw)

    def _append(self, image: ElfImage, raw: bytes) -> None:
        width = 2 if self.addends is None else 3
        words = image.integers(self.infos.typecode, raw)
        self.addresses += words[0::width]
        if image.machine == "EM_MIPS" and image.bits == 64:
            # Its info is a 32-bit symbol index and then four bytes of types, in either byte order.
            halves = image.integers("I", raw)
            symbols, types = halves[2 :: 2 * width], raw[15 :: 8 * width]
            self.infos.extend(s << 32 | t for s, t in zip(symbols, types, strict=True))
        else:
            self.infos += words[1::width]
        if self.addends is not None:
            self.addends += words[2::width]

    @classmethod
    def at(cls, image: ElfImage, address: int, size: int, with_addends: bool) -> Self:
        entry_size = (3 if with_addends else 2) * image.bits // 8
        what = "a relocation table"
        table = cls(image, b"", with_addends)
        start = image.offset_of(address, what)
        for raw in image.table_in_pieces(start, size // entry_size, entry_size, what):
            table._append(image, raw)
        return table

    def __getitem__(self, index: int) -> Relocation:
        symbol, type = divmod(self.infos[index], 1 << self.type_bits)
        addend = None
        if self.addends is not None:
            sign = 1 << (self._bits - 1)
            addend = (self.addends[index] ^ sign) - sign
        return Relocation(self.addresses[index], type, symbol, addend)

    def with_info(self, info: int) -> Iterator[Relocation]:
        """The relocations of one symbol index and type."""
        raw, width, at = self.infos.tobytes(), self.infos.itemsize, -1
        needle = info.to_bytes(width, sys.byteorder)
        while (at := raw.find(needle, at + 1)) >= 0:
            if at % width == 0:
                yield self[at // width]

    def between(self, start: int, end: int) -> Iterator[Relocation]:
        """The relocations that write to an address range."""
        addresses = self.addresses
        return (self[i] for i in self._near(start, end) if start <= addresses[i] < end)

    def _near(self, start: int, end: int) -> Sequence[int]:
        """Positions that include the range's. Searching bytes is far faster than comparing each."""
        width = self.addresses.itemsize
        for left_out in (1, 2) if start >= 0 and end <= 1 << self._bits else ():
            blocks = range(start >> 8 * left_out, ((end - 1) >> 8 * left_out) + 1)
            if blocks.stop - blocks.start <= _MOST_SEARCHES:
                prefixes = (block.to_bytes(width - left_out, sys.byteorder) for block in blocks)
                return sorted(chain.from_iterable(map(self._with_prefix, prefixes)))
        return range(len(self.addresses))

    def _with_prefix(self, prefix: bytes) -> list[int]:
        """The positions of the addresses whose highest bytes are these."""
        if prefix not in self._by_prefix:
            raw, width, at = self.addresses.tobytes(), self.addresses.itemsize, -1
            place = width - len(prefix) if sys.byteorder == "little" else 0
            found = self._by_prefix[prefix] = []
            while (at := raw.find(prefix, at + 1)) >= 0:
                if at % width == place:
                    found.append(at // width)
        return self._by_prefix[prefix]


def distinct_uses(tables: Sequence[RelocationTable]) -> Iterator[tuple[int, int]]:
    """Each distinct (symbol index, relocation type)."""
    infos: set[int] = set()
    for table in tables:
        for start in range(0, len(table.infos), _BLOCK):
            # Most blocks of a large table hold nothing but relative relocations.
            block = table.infos[start : start + _BLOCK]
            infos.update(block[:1] if block == block[:1] * len(block) else block)
    return map(divmod, infos, repeat(1 << tables[0].type_bits)) if tables else iter(())
