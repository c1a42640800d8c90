"""The tables behind PT_DYNAMIC: needed libraries, versions, symbols and relocations."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

from wheelcheck.formats.elf.android_relocations import read_android_table
from wheelcheck.formats.elf.constants import LibraryNames, library_names
from wheelcheck.formats.elf.image import ElfImage, MalformedElf
from wheelcheck.formats.elf.relocations import (
    PackedRun,
    RelocationTable,
    distinct_uses,
    read_packed_runs,
)
from wheelcheck.formats.elf.strings import StringTable
from wheelcheck.formats.elf.symbols import VERSION_HIDDEN, DynamicSymbols, Symbol, entry_size


class DynamicTag(IntEnum):
    NEEDED = 1
    PLTRELSZ = 2
    HASH = 4
    STRTAB = 5
    SYMTAB = 6
    RELA = 7
    RELASZ = 8
    RELAENT = 9
    STRSZ = 10
    INIT = 12
    FINI = 13
    SONAME = 14
    RPATH = 15
    REL = 17
    RELSZ = 18
    RELENT = 19
    PLTREL = 20
    DEBUG = 21
    TEXTREL = 22
    JMPREL = 23
    INIT_ARRAY = 25
    FINI_ARRAY = 26
    INIT_ARRAYSZ = 27
    FINI_ARRAYSZ = 28
    RUNPATH = 29
    FLAGS = 30
    PREINIT_ARRAY = 32
    PREINIT_ARRAYSZ = 33
    RELRSZ = 35
    RELR = 36
    RELRENT = 37
    ANDROID_REL = 0x6000000F
    ANDROID_RELSZ = 0x60000010
    ANDROID_RELA = 0x60000011
    ANDROID_RELASZ = 0x60000012
    ANDROID_RELR = 0x6FFFE000
    ANDROID_RELRSZ = 0x6FFFE001
    GNU_HASH = 0x6FFFFEF5
    VERSYM = 0x6FFFFFF0
    RELACOUNT = 0x6FFFFFF9
    FLAGS_1 = 0x6FFFFFFB
    VERDEF = 0x6FFFFFFC
    VERNEED = 0x6FFFFFFE
    VERNEEDNUM = 0x6FFFFFFF
    X86_64_PLT = 0x70000000
    AUXILIARY = 0x7FFFFFFD
    FILTER = 0x7FFFFFFF


_VER_FLG_BASE, _VER_FLG_WEAK = 1, 2
_MAX_VERSIONS = 0x8000  # A symbol's version index has 15 bits.
_SYMBOL_TABLE = "the symbol table"


class VersionNeed(NamedTuple):
    library: str
    version: str
    weak: bool


class Dynamic:
    """The dynamic segment of an image; empty when it has none."""

    def __init__(self, image: ElfImage) -> None:
        self.image = image
        self.entries = list(self._read_entries())
        self.values = dict(self.entries)
        self._strings = self._string_table()

    def _read_entries(self) -> Iterator[tuple[int, int]]:
        image, what = self.image, "the dynamic segment"
        segment = image.segment("PT_DYNAMIC")
        if segment is None or not segment.file_size:
            return
        layout, size = ("qQ", 16) if image.bits == 64 else ("iI", 8)
        start = image.mapped_bytes(segment.address, what).start
        for at in range(start, start + size * (1 << 20), size):
            tag, value = image.unpack(layout, at, what)
            if tag == 0:
                return
            yield tag, value
        raise MalformedElf(f"{what} has no end")

    def offset(self, tag: DynamicTag) -> int:
        """Where in the file the table that `tag` points at starts."""
        if tag not in self.values:
            raise MalformedElf(f"DT_{tag.name} is missing")
        return self.image.offset_of(self.values[tag], f"DT_{tag.name}")

    @cached_property
    def library_names(self) -> LibraryNames:
        """Those among its constants, if it can open libraries itself."""
        can_open = not self.symbols.undefined_names.isdisjoint(("dlopen", "dlmopen"))
        return library_names(self.image) if can_open else LibraryNames()

    def _string_table(self) -> StringTable:
        if DynamicTag.STRTAB not in self.values:
            return StringTable(self.image, 0, 0)
        start = self.offset(DynamicTag.STRTAB)
        available = len(self.image.mapped_bytes(self.values[DynamicTag.STRTAB], "DT_STRTAB"))
        # The loader ignores DT_STRSZ, so a wrong value does not make the file malformed.
        size = min(self.values.get(DynamicTag.STRSZ) or available, available)
        self.image.require(start, size, "DT_STRTAB")
        return StringTable(self.image, start, size)

    def string(self, index: int) -> str:
        return self._strings[index]

    def text(self, tag: DynamicTag) -> str | None:
        return self.string(self.values[tag]) if tag in self.values else None

    @cached_property
    def needed(self) -> tuple[str, ...]:
        return tuple(self.string(value) for tag, value in self.entries if tag == DynamicTag.NEEDED)

    def linked_records(
        self, start: int, layout: str, what: str
    ) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Records linked by their last field. Like the loader, ignore the stated count."""
        for _ in range(_MAX_VERSIONS):
            record = self.image.unpack(layout, start, what)
            yield start, record
            if not record[-1]:
                return
            start += record[-1]
        raise MalformedElf(f"{what} has no end")

    @cached_property
    def version_needs(self) -> dict[int, VersionNeed]:
        """The versions needed from other libraries, by version index."""
        needs: dict[int, VersionNeed] = {}
        if DynamicTag.VERNEED not in self.values:
            return needs
        what, seen = "the version need table", 0
        for at, (_, _, file, first, _) in self.linked_records(
            self.offset(DynamicTag.VERNEED), "HHIII", what
        ):
            library = self.string(file)
            for _, (_, flags, index, name, _) in self.linked_records(at + first, "IHHII", what):
                if (seen := seen + 1) > _MAX_VERSIONS:
                    raise MalformedElf(f"{what} has no end")
                need = VersionNeed(library, self.string(name), bool(flags & _VER_FLG_WEAK))
                # The loader checks a need even if another has the same index, so such a need
                # is kept under a negative key.
                index &= ~VERSION_HIDDEN
                needs[-seen if index in needs else index] = need
        return needs

    def needed_version(self, symbol: Symbol) -> str:
        """The version that a reference asks for; empty if it asks for none."""
        need = self.version_needs.get(symbol.version & ~VERSION_HIDDEN)
        return need.version if need else ""

    def version_definition_records(self) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Each record's offset in the file, with its fields."""
        what = "the version definition table"
        return self.linked_records(self.offset(DynamicTag.VERDEF), "HHHHIII", what)

    @cached_property
    def version_definitions(self) -> dict[int, str]:
        """The versions that this file defines, by version index, without the file's own name."""
        if DynamicTag.VERDEF not in self.values:
            return {}
        what = "the version definition table"
        return {
            index: self.string(self.image.unpack("I", at + first, what)[0])
            for at, (_, flags, index, _, _, first, _) in self.version_definition_records()
            if not flags & _VER_FLG_BASE
        }

    @cached_property
    def relocations(self) -> tuple[RelocationTable, ...]:
        values = self.values
        plt_has_addends = values.get(DynamicTag.PLTREL) == DynamicTag.RELA
        return tuple(
            read(self.image, values[start], values[size], with_addends)
            for read, start, size, with_addends in (
                (RelocationTable.at, DynamicTag.RELA, DynamicTag.RELASZ, True),
                (RelocationTable.at, DynamicTag.REL, DynamicTag.RELSZ, False),
                (RelocationTable.at, DynamicTag.JMPREL, DynamicTag.PLTRELSZ, plt_has_addends),
                (read_android_table, DynamicTag.ANDROID_RELA, DynamicTag.ANDROID_RELASZ, True),
                (read_android_table, DynamicTag.ANDROID_REL, DynamicTag.ANDROID_RELSZ, False),
            )
            if start in values and values.get(size)
        )

    @cached_property
    def packed_relocations(self) -> list[PackedRun]:
        """What DT_RELR relocates, or the same table under Android's earlier tags."""
        values = self.values
        address = values.get(DynamicTag.RELR, values.get(DynamicTag.ANDROID_RELR))
        size = values.get(DynamicTag.RELRSZ, values.get(DynamicTag.ANDROID_RELRSZ))
        return read_packed_runs(self.image, address, size) if address is not None and size else []

    @property
    def has_split_relocations(self) -> bool:
        """Whether the PLT's relocations do not follow the others, as glibc 2.16 to 2.22 assume."""
        values = self.values
        size, plt_size = values.get(DynamicTag.RELASZ), values.get(DynamicTag.PLTRELSZ)
        if not (size and plt_size):
            return False
        gap = values.get(DynamicTag.JMPREL, 0) - values.get(DynamicTag.RELA, 0) - size
        return gap not in (0, -plt_size)

    @cached_property
    def relocation_uses(self) -> Mapping[int, Sequence[int]]:
        """For each type of relocation, the distinct indexes of the symbols that it takes."""
        uses: dict[int, array[int]] = defaultdict(partial(array, "I"))
        for index, type in distinct_uses(self.relocations):
            uses[type].append(index)
        return dict(uses)

    def symbols_taken_by(self, types: Iterable[int]) -> Iterator[int]:
        return chain.from_iterable(self.relocation_uses.get(type, ()) for type in types)

    @cached_property
    def is_used(self) -> bytearray:
        """For each symbol, whether a relocation takes it."""
        marks = bytearray(len(self.symbols))
        for index in self.symbols_taken_by(self.relocation_uses if marks else ()):
            marks[index] = True
        return marks

    @cached_property
    def hashed(self) -> range:
        """The indexes of the symbols that other files can look up."""
        if DynamicTag.GNU_HASH in self.values:
            return self._gnu_hash_indexes()
        if DynamicTag.HASH in self.values:
            wide = self.image.machine == "EM_S390" and self.image.bits == 64
            return range(self.image.unpack("QQ" if wide else "II", self.offset(DynamicTag.HASH))[1])
        return range(0)

    def _gnu_hash_indexes(self) -> range:
        image, what = self.image, "the symbol hash table"
        start = self.offset(DynamicTag.GNU_HASH)
        bucket_count, first, bloom_words, _ = image.unpack("IIII", start, what)
        buckets = start + 16 + bloom_words * image.bits // 8
        last = max(image.integers("I", image.table(buckets, bucket_count, 4, what)), default=0)
        if last < max(first, 1):
            return range(first, first)
        chains = buckets + 4 * (bucket_count - first)
        for index in range(last, last + (1 << 20)):
            if image.unpack("I", chains + 4 * index, what)[0] & 1:
                return range(first, index + 1)
        raise MalformedElf(f"{what} has no end")

    @cached_property
    def symbol_count(self) -> int:
        """It is inferred from the hash table and the relocations."""
        if DynamicTag.SYMTAB not in self.values:
            return 0
        last_used = max(map(max, self.relocation_uses.values()), default=0)
        count, start = max(self.hashed.stop, last_used + 1), self.offset(DynamicTag.SYMTAB)
        self.image.require(start, count * entry_size(self.image), _SYMBOL_TABLE)
        return count

    @cached_property
    def symbols(self) -> DynamicSymbols:
        image, count = self.image, self.symbol_count
        if not count:
            return DynamicSymbols(image, b"", b"", self._strings)
        raw = image.table(self.offset(DynamicTag.SYMTAB), count, entry_size(image), _SYMBOL_TABLE)
        versions = bytes(2 * count)
        if DynamicTag.VERSYM in self.values:
            versions = image.read(
                self.offset(DynamicTag.VERSYM), 2 * count, "the symbol version table"
            )
        image.release()
        return DynamicSymbols(image, raw, versions, self._strings)

    def pointers(self, address: int, count: int) -> list[int | None]:
        """The words at `address` once relocated for base 0; None for another file's symbol."""
        image, size = self.image, self.image.bits // 8
        raw = image.table(image.offset_of(address, "a pointer table"), count, size, "pointers")
        stored = image.integers("Q" if size == 8 else "I", raw)
        pointers: list[int | None] = list(stored)
        for table in self.relocations:
            for relocation in table.between(address, address + count * size):
                slot = (relocation.address - address) // size
                addend = stored[slot] if relocation.addend is None else relocation.addend
                if not relocation.symbol:
                    pointers[slot] = addend
                elif relocation.symbol < len(self.symbols):
                    symbol = self.symbols[relocation.symbol]
                    pointers[slot] = symbol.value + addend if symbol.defined else None
        return pointers

    @cached_property
    def initialisers(self) -> list[int]:
        """The addresses of the functions in this file that the loader calls when it loads it."""
        found: list[int | None] = [self.values.get(DynamicTag.INIT)]
        for start, size in (
            (DynamicTag.PREINIT_ARRAY, DynamicTag.PREINIT_ARRAYSZ),
            (DynamicTag.INIT_ARRAY, DynamicTag.INIT_ARRAYSZ),
        ):
            if start in self.values and (count := self.values.get(size, 0) * 8 // self.image.bits):
                found += self.pointers(self.values[start], count)
        return [address for address in found if address and self.image.load_at(address)]
