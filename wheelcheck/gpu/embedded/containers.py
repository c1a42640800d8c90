"""What NVIDIA's fatbins and AMD's bundles share: finding them in a file and counting them."""

import re
import struct
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable

from wheelcheck.formats.elf.dynamic import Dynamic
from wheelcheck.formats.elf.image import PF_W, WINDOW, ElfImage, Section
from wheelcheck.gpu.facts import CodeGroup, KernelBuild

# Far above what real builds hold. They bound the work on a crafted file.
MOST_BUILDS = 128
_MAX_GROUPS = 512
_MAX_DAMAGE_REPORTS = 10

_NOT_PADDING = re.compile(rb"[^\0]")


class Damaged(Exception):
    """A container is cut or malformed. The message says how, as the end of a sentence."""


class ContainerReader(ABC):
    """Walks one vendor's containers and gathers the builds that each holds."""

    noun: str
    section_name: str
    most_containers: int
    magics: tuple[bytes, ...]
    wrapper_magics: tuple[bytes, ...]  # Of the records that register containers at start-up.

    def __init__(self, dynamic: Dynamic) -> None:
        self.dynamic = dynamic
        self.image: ElfImage = dynamic.image
        self.damage: list[str] = []
        self.unjudged: set[str] = set()
        self._groups: Counter[tuple[KernelBuild, ...]] = Counter()
        self._seen = 0

    @abstractmethod
    def read_container(self, start: int, limit: int) -> int:
        """Record the container at `start` and return where it ends, or raise Damaged."""

    def read(self) -> tuple[CodeGroup, ...]:
        if not self.image.sections:
            self._read_registered()
        elif section := self.image.section(self.section_name):
            self._read_section(section)
        return tuple(CodeGroup(*group) for group in sorted(self._groups.items()))

    def record(self, codes: Iterable[KernelBuild]) -> None:
        key = tuple(sorted(codes))
        if key in self._groups or len(self._groups) < _MAX_GROUPS:
            self._groups[key] += 1
        else:
            self.unjudged.add(f"{self.noun}s past the first {_MAX_GROUPS} sets of targets")

    def report(self, start: int, fault: object) -> None:
        if len(self.damage) < _MAX_DAMAGE_REPORTS:
            self.damage.append(f"the {self.noun} at offset {start:#x} {fault}")

    def unpack(self, layout: struct.Struct, at: int, limit: int) -> tuple[int, ...]:
        if at + layout.size > limit:
            raise Damaged("is cut off inside a header")
        return layout.unpack_from(self.image.data, at)

    def _read_section(self, section: Section) -> None:
        if section.type == "SHT_NOBITS":
            self.unjudged.add(f"`{section.name}`, whose contents are kept outside the file")
            return
        at, limit = section.offset, section.offset + section.size
        if limit > self.image.size:
            self.damage.append(f"`{section.name}` runs past the end of the file")
            limit = self.image.size
        while (at := self._skip_padding(at, limit)) < limit:
            if (end := self._read_one(at, limit)) is None:
                return
            at = end

    def _read_registered(self) -> None:
        done = 0
        for address in self._registered_addresses():
            if (load := self.image.load_at(address)) is None:
                continue
            start = self.image.offset_of(address)
            if start >= done and self.image.data[start : start + 24].startswith(self.magics):
                limit = min(load.offset + load.file_size, self.image.size)
                if (end := self._read_one(start, limit)) is None:
                    return
                done = end

    def _read_one(self, start: int, limit: int) -> int | None:
        """Where the container ends; None when nothing after it can be read."""
        self._seen += 1
        if self._seen > self.most_containers:
            self.unjudged.add(f"{self.noun}s past the first {self.most_containers:,}")
            return None
        try:
            end = self.read_container(start, limit)
        except Damaged as fault:
            self.report(start, fault)
            return None
        # The kernel maps pages on both sides of those that are read.
        self.image.release(max(start - WINDOW // 4, 0), end)
        return end

    def _skip_padding(self, at: int, limit: int) -> int:
        for low in range(at, limit, WINDOW):
            if match := _NOT_PADDING.search(self.image.data, low, min(low + WINDOW, limit)):
                return match.start()
            self.image.release(low, low + WINDOW)
        return limit

    def _registered_addresses(self) -> list[int]:
        """The addresses in the wrapper records, which locate containers without section headers."""
        image, done = self.image, 0
        pointers: dict[int, int] = {}
        if image.bits != 64:
            return []
        for load in sorted(image.loads, key=lambda load: load.offset):
            if not load.flags & PF_W:
                continue
            start, end = max(load.offset, done), min(load.offset + load.file_size, image.size)
            done = max(done, end)
            for magic in self.wrapper_magics:
                for at in image.find_all(magic, start, end - 8):
                    if len(pointers) <= self.most_containers:
                        slot = at + 8 - load.offset + load.address
                        pointers[slot] = image.unpack("Q", at + 8)[0]
        for table in self.dynamic.relocations if pointers else ():
            for address, _, symbol, addend in table.between(min(pointers), max(pointers) + 1):
                if address in pointers and addend is not None:
                    values = self.dynamic.symbols.values
                    pointers[address] = addend + (values[symbol] if 0 < symbol < len(values) else 0)
        return sorted(set(pointers.values()))
