"""The dynamic string table. It is never copied whole, since it may take 100 MB."""

from collections.abc import Sequence
from itertools import repeat

from wheelcheck.formats.elf.image import WINDOW, ElfImage, MalformedElf, text_of

_NAMES_IN_A_WINDOW = 4096
_NAMES_AT_A_TIME = 128
_OUTSIDE = "a name lies outside the string table"


class StringTable:
    def __init__(self, image: ElfImage, start: int, size: int) -> None:
        self._image, self._start, self._size = image, start, size
        # Names may overlap, so those in a crafted file could add up to far more text than the
        # table holds.
        self._budget = 8 * size + (1 << 20)

    def __getitem__(self, index: int) -> str:
        end = self._end_of(index)
        self._spend(end - index)
        return text_of(self._image.data[self._start + index : self._start + end])

    def all_at(self, indexes: Sequence[int]) -> list[str]:
        if self._size <= WINDOW:
            return self._neighbours(indexes)
        names = [""] * len(indexes)
        order = sorted(range(len(indexes)), key=indexes.__getitem__)
        for first in range(0, len(order), _NAMES_IN_A_WINDOW):
            places = order[first : first + _NAMES_IN_A_WINDOW]
            found = self._neighbours([indexes[place] for place in places])
            for place, name in zip(places, found, strict=True):
                names[place] = name
        return names

    def _neighbours(self, indexes: Sequence[int]) -> list[str]:
        """Slicing one text is several times as fast as decoding each name."""
        low, high = min(indexes), self._end_of(max(indexes)) + 1
        raw = self._image.read(self._start + low, high - low)
        self._image.release(self._start + low, self._start + high)
        if not raw.isascii():
            return list(map(self.__getitem__, indexes))
        text, names = raw.decode(), list[str]()
        for first in range(0, len(indexes), _NAMES_AT_A_TIME):
            starts = [index - low for index in indexes[first : first + _NAMES_AT_A_TIME]]
            ends = list(map(text.find, repeat("\0"), starts))
            self._spend(sum(ends) - sum(starts))
            names += [text[start:end] for start, end in zip(starts, ends, strict=True)]
        return names

    def _end_of(self, index: int) -> int:
        if index >= self._size:
            raise MalformedElf(_OUTSIDE)
        end = self._image.data.find(b"\0", self._start + index, self._start + self._size)
        if end < 0:
            raise MalformedElf(_OUTSIDE)
        return end - self._start

    def _spend(self, characters: int) -> None:
        self._budget -= characters
        if self._budget < 0:
            raise MalformedElf("names overlap far more than any linker makes them")
