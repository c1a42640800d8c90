"""A file as one loader would map it."""

from functools import cached_property
from itertools import compress, repeat
from typing import NamedTuple

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.dynamic import Dynamic, DynamicTag
from wheelcheck.formats.elf.facts import ElfFacts, ElfKind
from wheelcheck.formats.elf.image import PF_R, PF_W, PF_X, MalformedElf
from wheelcheck.formats.elf.symbols import STB_LOCAL, entry_size
from wheelcheck.formats.elf.validation.ranges import (
    AddressRanges,
    Span,
    memory_with,
    page_end,
    page_start,
)

NO_RELOCATION = 0  # The type that the loader skips, on every architecture.


class RelocationTypes(NamedTuple):
    relative: int
    absolute: int  # A symbol's address, as a whole word.
    indirect: int  # The loader calls the function at the addend.
    copy: int
    slots: tuple[int, int]  # GLOB_DAT and JUMP_SLOT, which fill the global offset table.
    thread_local: tuple[int, ...]
    others: tuple[int, ...]

    @property
    def known(self) -> set[int]:
        single = (NO_RELOCATION, self.relative, self.absolute, self.indirect, self.copy)
        return {*single, *self.slots, *self.thread_local, *self.others}


# The cases of `elf_machine_rela` in glibc's sysdeps/*/dl-machine.h. musl knows no others.
_RELOCATION_TYPES = {
    "x86_64": RelocationTypes(8, 1, 37, 5, (6, 7), (16, 17, 18, 36), (2, 10, 32, 33, 38)),
    "aarch64": RelocationTypes(
        1027, 257, 1032, 1024, (1025, 1026), (1028, 1029, 1030, 1031), (258,)
    ),
}


def _types_for(arch: str, used: set[int]) -> RelocationTypes | None:
    """None if they are not listed, or if every relocation is another architecture's.

    Then it is the header's machine that is wrong, and the tables cannot be judged by it.
    """
    fitting = [name for name, types in _RELOCATION_TYPES.items() if used <= types.known]
    return None if fitting and arch not in fitting else _RELOCATION_TYPES.get(arch)


class LoadedFile:
    def __init__(self, dynamic: Dynamic, facts: ElfFacts) -> None:
        self.dynamic = dynamic
        self.facts = facts
        self.image = image = dynamic.image
        self.values = dynamic.values
        self.word = image.bits // 8
        self.is_library = facts.kind is ElfKind.LIBRARY
        # A file that names no C library is held to glibc's rules, which every linker meets.
        self.by_glibc = facts.libc not in ("musl", ANDROID)
        self.used_types = set(dynamic.relocation_uses)
        self.relocation_types = _types_for(facts.arch, self.used_types)
        # There, a pointer to a function leads to a descriptor, which is data.
        self.has_descriptors = facts.arch == "ppc64"
        self.code = AddressRanges(
            (s.address, s.address + s.file_size) for s in image.loads if s.flags & PF_X
        )
        self.readable = AddressRanges(
            (page_start(start), page_end(end)) for start, end in memory_with(image, PF_R | PF_W)
        )
        self.zeroed = AddressRanges(
            (s.address + s.file_size, s.address + s.memory_size) for s in image.loads
        )

    @property
    def dynamic_span(self) -> Span:
        segment = self.image.segment("PT_DYNAMIC")
        assert segment is not None
        return segment.address, segment.address + 2 * self.word * len(self.dynamic.entries)

    @property
    def symbol_span(self) -> Span:
        start = self.values[DynamicTag.SYMTAB]
        return start, start + len(self.dynamic.symbols) * entry_size(self.image)

    @cached_property
    def entry_points(self) -> list[int]:
        """The indexes of the exported symbols that Python might import the file through."""
        symbols, hashed = self.dynamic.symbols, self.dynamic.hashed
        names = symbols.names[hashed.start : hashed.stop]
        named = compress(hashed, map(str.startswith, names, repeat(("PyInit_", "PyInitU_"))))
        return [i for i in symbols.defined_among(named) if symbols.bindings[i] != STB_LOCAL]

    def table_span(self, start: DynamicTag, size: DynamicTag) -> Span:
        """Empty if the file has no such table."""
        if start not in self.values:
            return 0, 0
        return self.values[start], self.values[start] + self.values.get(size, 0)

    def require_contents(self, start: int, end: int, what: str) -> None:
        """The loader reads a range, and expects the file's bytes there."""
        if start < end and (not self.readable.holds(start, end) or self.zeroed.touches(start, end)):
            raise MalformedElf(f"{what} lies outside the readable segments")
