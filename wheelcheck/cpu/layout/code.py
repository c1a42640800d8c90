"""The executable bytes of a file, and the functions that they divide into."""

import operator
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from wheelcheck.cpu.layout.symbols import sized_functions
from wheelcheck.cpu.layout.unwind import FrameEntries, frames_in_section, indexed_frames
from wheelcheck.formats.elf.dynamic import Dynamic
from wheelcheck.formats.elf.image import PF_X, SHF_EXECINSTR, ElfImage

_LONGEST_FUNCTION = 4 << 20
_LONGEST_UNLISTED = 4096
_FEW_FUNCTIONS = 256
_PADDING = 15  # Functions are usually aligned to 16 bytes.
_PAGES_PER_READ = 128 << 10  # The kernel maps the neighbours of a page along with it.
_RESIDENT_LIMIT = 16 << 20


class Region(NamedTuple):
    address: int
    offset: int
    size: int


class MachineCode:
    """Functions are numbered in address order and never overlap."""

    def __init__(self, dynamic: Dynamic) -> None:
        self.image = dynamic.image
        self.regions = _executable_regions(self.image)
        self.size = sum(region.size for region in self.regions)
        self._region_starts = [region.address for region in self.regions]
        self._bytes_touched = 0
        self._lengths: dict[int, int] = {}
        # Starts are kept relative to `_base`, as the unwind table has them.
        self._base, starts, self._frames = indexed_frames(self.image)
        self._entries = FrameEntries(self.image, self._base)
        self._starts: Sequence[int] = starts
        self._read_lengths = array("Q", [0]) * len(starts)  # Most are asked for two or three times.
        if not all(map(operator.lt, starts, islice(starts, 1, None))) or self._mostly_unlisted():
            self._merge_other_sources(dynamic)
        self.count = len(self._starts)

    def _mostly_unlisted(self) -> bool:
        count = len(self._starts)
        return count < _FEW_FUNCTIONS and 2 * sum(map(self._length, range(count))) < self.size

    def _merge_other_sources(self, dynamic: Dynamic) -> None:
        lengths = dict(sized_functions(dynamic))
        if not self._starts:
            lengths.update(frames_in_section(self.image))
        lengths.update((self.start(i), self._length(i)) for i in range(len(self._starts)))
        self._lengths = {start: size for start, size in lengths.items() if size}
        self._base, self._starts, self._frames = 0, sorted(self._lengths), ()

    def _length(self, index: int) -> int:
        if not self._frames:
            return self._lengths[self._starts[index]]
        if not (length := self._read_lengths[index]):
            length = self._entries.length(self._starts[index], self._frames[index])
            self._read_lengths[index] = length
        return length

    def start(self, index: int) -> int:
        return self._base + self._starts[index]

    def function(self, index: int) -> bytes:
        size = min(self._length(index), _LONGEST_FUNCTION)
        if index + 1 < self.count:
            size = min(size, self._starts[index + 1] - self._starts[index])
        return self.read(self._base + self._starts[index], size)

    def index_before(self, address: int) -> int:
        """The last function that starts at or before `address`, or -1."""
        return bisect_right(self._starts, address - self._base) - 1

    def index_at(self, address: int) -> int | None:
        """The function that holds `address`."""
        index = self.index_before(address)
        if index >= 0 and address - self.start(index) < min(self._length(index), _LONGEST_FUNCTION):
            return index
        return None

    def around(self, address: int) -> tuple[int, bytes]:
        """The start and bytes of the function at `address`, or else of what follows it."""
        if (index := self.index_at(address)) is not None:
            return self.start(index), self.function(index)
        following = self.index_before(address) + 1
        room = self.start(following) - address if following < self.count else _LONGEST_UNLISTED
        return address, self.read(address, min(room, _LONGEST_UNLISTED))

    def gaps(self) -> Iterator[tuple[int, int]]:
        """The start and size of each run of bytes that is in no function, and more than padding."""
        for region in self.regions:
            at, end = region.address, region.address + region.size
            for index in range(self.index_before(at - 1) + 1, self.index_before(end - 1) + 1):
                start = self.start(index)
                if start - at > _PADDING:
                    yield at, start - at
                at = start + self._length(index)
            if end > at:
                yield at, end - at

    def holds(self, address: int) -> bool:
        position = bisect_right(self._region_starts, address)
        region = self.regions[position - 1] if position else None
        return region is not None and address < region.address + region.size

    def read(self, address: int, size: int) -> bytes:
        """Up to `size` bytes of code; none if `address` is not executable."""
        position = bisect_right(self._region_starts, address)
        if not position:
            return b""
        start, offset, room = self.regions[position - 1]
        self._bytes_touched += size + _PAGES_PER_READ
        if self._bytes_touched > _RESIDENT_LIMIT:
            self._bytes_touched = 0
            self.image.release()
        at = offset + address - start
        return self.image.data[at : min(at + size, offset + room)]

    def windows(self, start: int, end: int) -> Iterator[tuple[int, bytes]]:
        """The code in a range, in pieces that overlap by the length of an instruction."""
        step = 1 << 20
        for region in self.regions:
            high = min(end, region.address + region.size)
            for address in range(max(start, region.address), high, step):
                yield address, self.read(address, min(step + 15, high - address))


def _executable_regions(image: ElfImage) -> list[Region]:
    """The executable sections, or the executable segments if the file has no sections.

    Sections are preferred because older linkers also put constants into the code segment.
    """
    segments = [Region(s.address, s.offset, s.file_size) for s in image.loads if s.flags & PF_X]
    sections = [
        Region(section.address, image.offset_of(section.address), section.size)
        for section in image.sections
        if section.flags & SHF_EXECINSTR and (load := image.load_at(section.address))
        if load.flags & PF_X
    ]
    regions: list[Region] = []
    room = image.size  # Crafted headers could map the same bytes many times over.
    for address, offset, size in sorted(sections or segments):
        size = min(size, image.size - offset, room, (1 << 63) - address)
        if size > 0 and (not regions or address >= regions[-1].address + regions[-1].size):
            regions.append(Region(address, offset, size))
            room -= size
    return regions
