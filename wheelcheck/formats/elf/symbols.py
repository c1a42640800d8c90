"""The dynamic symbols, kept as columns because large files have half a million of them."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

from wheelcheck.formats.elf.image import ElfImage
from wheelcheck.formats.elf.strings import StringTable

STB_LOCAL, STB_GLOBAL, STB_WEAK, STB_GNU_UNIQUE = 0, 1, 2, 10
STT_FUNC, STT_TLS, STT_GNU_IFUNC = 2, 6, 10
VERSION_HIDDEN = 0x8000

# Tables for `bytes.translate`.
_LOW_HALF, _LOWEST_TWO_BITS = bytes(range(16)) * 16, bytes(range(4)) * 64
_HIGH_HALF = bytes(byte >> 4 for byte in range(256))


class Symbol(NamedTuple):
    name: str
    value: int
    size: int
    type: int  # STT_*
    binding: int  # STB_*
    visibility: int
    defined: bool
    version: int  # An index into the version tables, perhaps with VERSION_HIDDEN.


def entry_size(image: ElfImage) -> int:
    return 24 if image.bits == 64 else 16


class DynamicSymbols:
    """A `Symbol` is made when it is asked for, so a pass over all is faster on the columns."""

    def __init__(self, image: ElfImage, raw: bytes, versions: bytes, strings: StringTable) -> None:
        size, info_at = entry_size(image), 4 if image.bits == 64 else 12
        words = image.integers("Q" if image.bits == 64 else "I", raw)
        self.values, self.sizes = (words[n :: size // words.itemsize] for n in (1, 2))
        del words
        self.types = raw[info_at::size].translate(_LOW_HALF)
        self.bindings = raw[info_at::size].translate(_HIGH_HALF)
        self.visibilities = raw[info_at + 1 :: size].translate(_LOWEST_TWO_BITS)
        self.defined = bytes(map(bool, image.integers("H", raw)[info_at // 2 + 1 :: size // 2]))
        self.versions = image.integers("H", versions)
        self.names = strings.all_at(image.integers("I", raw)[:: size // 4]) if raw else []

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, at: int) -> Symbol:
        kind = self.types[at], self.bindings[at], self.visibilities[at], bool(self.defined[at])
        return Symbol(self.names[at], self.values[at], self.sizes[at], *kind, self.versions[at])

    def __iter__(self) -> Iterator[Symbol]:
        places = self.names, self.values, self.sizes
        kinds = self.types, self.bindings, self.visibilities, map(bool, self.defined)
        return map(tuple.__new__, repeat(Symbol), zip(*places, *kinds, self.versions, strict=True))

    @cached_property
    def undefined(self) -> list[int]:
        return list(places_of(0, self.defined))

    @cached_property
    def undefined_names(self) -> frozenset[str]:
        return frozenset(map(self.names.__getitem__, self.undefined))

    @cached_property
    def indirect(self) -> list[int]:
        """The definitions whose address an IFUNC resolver chooses."""
        return list(self.defined_among(places_of(STT_GNU_IFUNC, self.types)))

    def defined_among(self, indexes: Iterable[int]) -> Iterator[int]:
        return filter(self.defined.__getitem__, indexes)

    def definition(self, name: str) -> Symbol | None:
        """The first symbol of that name that is defined."""
        at = -1
        try:
            while not self.defined[at := self.names.index(name, at + 1)]:
                pass
        except ValueError:
            return None
        return self[at]


def places_of(value: int, column: bytes) -> Iterator[int]:
    at = -1
    while (at := column.find(value, at + 1)) >= 0:
        yield at
