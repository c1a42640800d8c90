"""Android's packed relocation tables (APS2), which `--pack-dyn-relocs=android` writes."""

from array import array
from collections.abc import Iterator

from wheelcheck.formats.elf.image import ElfImage, MalformedElf, TableTooLarge
from wheelcheck.formats.elf.relocations import RelocationTable

_WHAT = "the Android relocation table"
# What the relocations of a group share, and whether they have addends at all.
_SAME_INFO, _SAME_STEP, _SAME_ADDEND, _HAS_ADDENDS = 1, 2, 4, 8


def read_android_table(
    image: ElfImage, address: int, size: int, with_addends: bool
) -> RelocationTable:
    raw = image.read(image.offset_of(address, _WHAT), size, _WHAT)
    if raw[:4] != b"APS2":
        raise MalformedElf(f"{_WHAT} does not start with `APS2`")
    mask = (1 << image.bits) - 1
    words = array("Q" if image.bits == 64 else "I")
    for row in _rows(image, _signed_numbers(raw[4:])):
        words.extend(word & mask for word in row[: 3 if with_addends else 2])
    # A second conversion between the file's byte order and ours gives the file's again.
    plain = image.integers(words.typecode, words.tobytes()).tobytes()
    return RelocationTable(image, plain, with_addends)


def _rows(image: ElfImage, numbers: Iterator[int]) -> Iterator[tuple[int, int, int]]:
    """The address, info and addend of each relocation."""
    left, address, addend = next(numbers), next(numbers), 0
    # A group takes a few bytes however large it is, but each relocation fills a word of the file.
    if not 0 <= left <= image.size * 8 // image.bits:
        raise MalformedElf(f"{_WHAT} has more entries than the file has room for")
    if left > image.table_limit:
        raise TableTooLarge(f"{_WHAT} has {left:,} entries")
    while left:
        count, flags = next(numbers), next(numbers)
        if not 0 < count <= left:
            raise MalformedElf(f"{_WHAT} has a group of an impossible size")
        left -= count
        step = next(numbers) if flags & _SAME_STEP else None
        info = next(numbers) if flags & _SAME_INFO else None
        if not flags & _HAS_ADDENDS:
            addend = 0
        elif flags & _SAME_ADDEND:
            addend += next(numbers)
        for _ in range(count):
            address += next(numbers) if step is None else step
            own_info = next(numbers) if info is None else info
            if flags & (_HAS_ADDENDS | _SAME_ADDEND) == _HAS_ADDENDS:
                addend += next(numbers)
            yield address, own_info, addend


def _signed_numbers(raw: bytes) -> Iterator[int]:
    """SLEB128. Asking for a number past the last one is an error."""
    value = shift = 0
    for byte in raw:
        value |= (byte & 0x7F) << shift
        shift += 7
        if not byte & 0x80:
            yield value - (1 << shift) if byte & 0x40 else value
            value = shift = 0
        elif shift > 64:
            raise MalformedElf(f"{_WHAT} has a number that is too long")
    raise MalformedElf(f"{_WHAT} is cut short")
