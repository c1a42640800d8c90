"""Stream the members of a ZIP archive, from any number of threads or forked processes.

`zipfile` reads the directory. The members are read here, because that is faster (see
docs/internals/figures.md) and because a repair copies them without inflating them.
"""

import struct
import zipfile
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from zlib_ng import zlib_ng

from wheelcheck.formats.random_access import RandomAccess, SeekableReader
from wheelcheck.formats.zip.framing import (
    DATA_DESCRIPTOR,
    LOCAL_HEADER,
    UTF8_NAME,
    Oddity,
    oddities,
)
from wheelcheck.formats.zip.identify import describe_non_archive
from wheelcheck.formats.zip.limits import RATIO_APPLIES_ABOVE, Limits
from wheelcheck.support.errors import InputError

CHUNK = 1 << 20
_ENCRYPTED, _PATCH = 0x41, 0x20
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_TAIL_SIZE = 1 << 17  # Holds the end records and the longest comment.


class DamagedMember(Exception):
    """A member's contents cannot be read, or are not what the archive's directory says."""


class ArchiveFacts(NamedTuple):
    """What is known of the ZIP file itself, apart from its members."""

    size: int
    data_descriptors: tuple[str, ...]  # The members that have one.
    stray_bytes: int  # Before the first member, and after the end record.
    oddities: tuple[Oddity, ...] = ()  # Other forms that installers bear with, but PyPI does not.


class Archive:
    def __init__(self, data: RandomAccess, name: str, limits: Limits) -> None:
        self._data = data
        self.size = data.size
        _refuse_huge_directory(data, limits)
        try:
            self.entries = zipfile.ZipFile(SeekableReader(data)).infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError):
            raise InputError(describe_non_archive(data.read_at(0, 512), name)) from None
        count, inflated = len(self.entries), sum(entry.file_size for entry in self.entries)
        limits.enforce("members", count, f"it has {count:,} members")
        limits.enforce("size", inflated, f"it inflates to {inflated:,} bytes")
        if inflated > RATIO_APPLIES_ABOVE:
            ratio = inflated / self.size
            limits.enforce("ratio", ratio, f"it inflates to {ratio:,.0f} times its size")
        if sum(entry.compress_size for entry in self.entries) > self.size:
            raise InputError("its members overlap or run past its end: it is damaged")
        self._starts = sorted([*(entry.header_offset for entry in self.entries), self.size])

    def facts(self) -> ArchiveFacts:
        tail = _tail(self._data)
        end = tail.rfind(b"PK\5\6")
        comment = int.from_bytes(tail[end + 20 : end + 22], "little")
        before = min((entry.header_offset for entry in self.entries), default=0)
        descriptors = (e.filename for e in self.entries if e.flag_bits & DATA_DESCRIPTOR)
        stray_bytes = before + len(tail) - end - 22 - comment
        odd = oddities(self._data, self.entries, self.size - len(tail) + end)
        return ArchiveFacts(self.size, tuple(descriptors), stray_bytes, odd)

    def stored_chunks(self, entry: zipfile.ZipInfo) -> Iterator[bytes]:
        """The member's bytes as the archive stores them, still compressed."""
        start = self._data_offset(entry)
        end = start + entry.compress_size
        if end > self.size:
            raise DamagedMember("it runs past the end of the archive")
        if end > self._starts[bisect_right(self._starts, entry.header_offset)]:
            raise DamagedMember("it overlaps the next member")
        for at in range(start, end, CHUNK // 4):
            yield self._data.read_at(at, min(CHUNK // 4, end - at))

    def chunks(self, entry: zipfile.ZipInfo) -> Iterator[bytes]:
        """The member's contents, checked against its size and checksum."""
        if entry.flag_bits & _ENCRYPTED:
            raise DamagedMember("it is encrypted")
        if entry.compress_type not in _METHODS or entry.flag_bits & _PATCH:
            raise DamagedMember("it is compressed with a method other than deflate")
        stored = self.stored_chunks(entry)
        size = checksum = 0
        for chunk in _inflate(stored) if entry.compress_type else stored:
            if (size := size + len(chunk)) > entry.file_size:
                raise DamagedMember("it inflates to more than its stated size")
            checksum = zlib_ng.crc32(chunk, checksum)
            yield chunk
        if (size, checksum) != (entry.file_size, entry.CRC):
            raise DamagedMember("its contents do not match the archive's checksum")

    def _data_offset(self, entry: zipfile.ZipInfo) -> int:
        name_offset = entry.header_offset + LOCAL_HEADER.size
        if entry.header_offset < 0 or name_offset > self.size:
            raise DamagedMember("it lies outside the archive")
        header = self._data.read_at(entry.header_offset, LOCAL_HEADER.size)
        magic, _, flags, *_, name_size, extra_size = LOCAL_HEADER.unpack(header)
        encoding = "utf-8" if flags & UTF8_NAME else "cp437"
        name = self._data.read_at(name_offset, name_size).decode(encoding, "surrogateescape")
        if magic != b"PK\3\4" or name != entry.orig_filename:
            raise DamagedMember("its header disagrees with the archive's directory")
        return int(name_offset + name_size + extra_size)


def _inflate(stored: Iterator[bytes]) -> Iterator[bytes]:
    inflater = zlib_ng.decompressobj(-15)
    try:
        for data in stored:
            while not inflater.eof and (chunk := inflater.decompress(data, CHUNK)):
                yield chunk
                data = inflater.unconsumed_tail
    except zlib_ng.error:  # type: ignore[misc]  # Its stub declares an instance.
        raise DamagedMember("its compressed data is corrupt") from None


def _tail(data: RandomAccess) -> bytes:
    return data.read_at(max(0, data.size - _TAIL_SIZE), _TAIL_SIZE)


def _refuse_huge_directory(data: RandomAccess, limits: Limits) -> None:
    """Check the count in the ZIP64 end record before `zipfile` builds an object per member."""
    tail = _tail(data)
    locator = tail.rfind(b"PK\5\6") - 20
    if locator >= 56 and tail.startswith(b"PK\6\7", locator):
        (count,) = struct.unpack_from("<Q", tail, locator - 24)
        limits.enforce("members", count, f"it has {count:,} members")
