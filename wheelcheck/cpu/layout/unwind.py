"""Function boundaries from the unwind tables, which stripping leaves in place."""

import struct
from collections.abc import Iterator, Sequence

from wheelcheck.formats.elf.image import ElfImage, MalformedElf

# Version 1, then the encodings of the frame pointer, the count and the table.
_INDEX_HEADER = b"\x01\x1b\x03\x3b"
_NARROW, _WIDE = struct.Struct("<iI"), struct.Struct("<qQ")


def indexed_frames(image: ElfImage) -> tuple[int, Sequence[int], Sequence[int]]:
    """The address of `.eh_frame_hdr`, and from there each function's start and frame entry."""
    segment = image.segment("PT_GNU_EH_FRAME")
    if segment is None:
        return 0, (), ()
    try:
        offset = image.offset_of(segment.address)
        header, _, count = image.unpack("4siI", offset)
        if header != _INDEX_HEADER:
            return 0, (), ()
        pairs = image.integers("i", image.table(offset + 12, count, 8, "the unwind index"))
    except MalformedElf:
        return 0, (), ()
    return segment.address, pairs[0::2], pairs[1::2]


class FrameEntries:
    """Those that `indexed_frames` leads to, by their distance from `base`."""

    def __init__(self, image: ElfImage, base: int) -> None:
        self._image, self._base = image, base
        # The entries nearly always lie in one segment, so the last one is remembered.
        self._in_segment, self._shift = range(0), 0

    def length(self, start: int, frame: int) -> int:
        """A function's length, or 0 if its frame entry is damaged.

        The entry repeats the start, which shows the width of its fields without reading its CIE.
        """
        image = self._image
        if frame not in self._in_segment:
            if (load := image.load_at(self._base + frame)) is None:
                return 0
            first = load.address - self._base
            self._in_segment, self._shift = (
                range(first, first + load.file_size),
                load.offset - first,
            )
        at = frame + 8 + self._shift
        for layout in (_NARROW, _WIDE):
            if at + layout.size <= image.size:
                distance, length = layout.unpack_from(image.data, at)
                # Half of a wide, negative distance also reads as the narrow one.
                if frame + 8 + distance == start and (length != 0xFFFFFFFF or layout is _WIDE):
                    return int(length)
        return 0


def frames_in_section(image: ElfImage) -> Iterator[tuple[int, int]]:
    """Each (start, length) in `.eh_frame`, for files without an index, such as static programs."""
    section = image.section(".eh_frame")
    if section is None:
        return
    at, end = section.offset, min(section.offset + section.size, image.size)
    while at + 16 <= end:
        size, cie, distance, length = image.unpack("IIiI", at)
        if size < 12:
            return
        if cie:
            yield section.address + at - section.offset + 8 + distance, length
        at += 4 + size
