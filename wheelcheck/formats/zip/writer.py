"""Write a ZIP archive whose bytes depend on nothing but its members.

It has no data descriptors and no extra fields other than ZIP64's, which is what PyPI asks for.
"""

import struct
from collections import deque
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple
from zipfile import ZIP_DEFLATED, ZipInfo

from zlib_ng import zlib_ng

from wheelcheck.formats.zip.framing import LOCAL_HEADER, UTF8_NAME

BLOCK = 1 << 20
UNIX = 3
Timestamp = tuple[int, int, int, int, int, int]

_WINDOW = 32 << 10
_OVERFLOW = 0xFFFFFFFF
# A header is written before its data, so this leaves room for data that grows when deflated.
_ZIP64_THRESHOLD = 0xF0000000
_PLAIN_VERSION, _ZIP64_VERSION = 20, 45


class Header(NamedTuple):
    name: str
    time: Timestamp
    attributes: int
    system: int = UNIX


class _WrittenMember(NamedTuple):
    header: Header
    offset: int
    method: int
    size: int
    stored_size: int = 0
    checksum: int = 0

    @property
    def needs_zip64(self) -> bool:
        return self.size >= _ZIP64_THRESHOLD or self.stored_size >= _OVERFLOW


class ArchiveWriter:
    def __init__(self, file: BinaryIO, level: int, jobs: int) -> None:
        self._file = file
        self._level = level
        self._jobs = jobs
        self._entries: list[_WrittenMember] = []

    def copy(self, header: Header, source: ZipInfo, stored: Iterable[bytes]) -> None:
        """Add a member of another archive, given its bytes as they are stored there."""
        sizes = source.file_size, source.compress_size
        entry = _WrittenMember(header, self._file.tell(), source.compress_type, *sizes, source.CRC)
        self._file.write(_local_header(entry))
        self._file.writelines(stored)
        self._entries.append(entry)

    def add(self, header: Header, size: int, chunks: Iterable[bytes]) -> None:
        """Deflate `size` bytes into a new member."""
        file, checksum = self._file, 0

        def checksummed() -> Iterator[bytes]:
            nonlocal checksum
            for block in _blocks(chunks):
                checksum = zlib_ng.crc32(block, checksum)
                yield block

        entry = _WrittenMember(header, file.tell(), ZIP_DEFLATED, size)
        start = entry.offset + file.write(_local_header(entry))
        file.writelines(_deflate(checksummed(), self._level, self._jobs if size > BLOCK else 1))
        end = file.tell()
        entry = entry._replace(stored_size=end - start, checksum=checksum)
        file.seek(entry.offset)
        file.write(_local_header(entry))
        file.seek(end)
        self._entries.append(entry)

    def finish(self) -> None:
        file, count = self._file, len(self._entries)
        start = file.tell()
        file.writelines(map(_directory_record, self._entries))
        end = file.tell()
        size = end - start
        if count >= 0xFFFF or max(start, size) >= _OVERFLOW:
            fields = (44, _ZIP64_VERSION, _ZIP64_VERSION, 0, 0, count, count, size, start)
            file.write(struct.pack("<4sQHHIIQQQQ", b"PK\6\6", *fields))
            file.write(struct.pack("<4sIQI", b"PK\6\7", 0, end, 1))
        count, size, start = min(count, 0xFFFF), min(size, _OVERFLOW), min(start, _OVERFLOW)
        file.write(struct.pack("<4sHHHHIIH", b"PK\5\6", 0, 0, count, count, size, start, 0))
        file.flush()


def _shared_fields(entry: _WrittenMember) -> tuple[int, ...]:
    """The fields that a local header and a directory record have in common, in their order."""
    name, (year, month, day, hour, minute, second) = entry.header[:2]
    return (
        _ZIP64_VERSION if entry.needs_zip64 or entry.offset >= _OVERFLOW else _PLAIN_VERSION,
        0 if name.isascii() else UTF8_NAME,
        entry.method,
        hour << 11 | minute << 5 | second // 2,
        (year - 1980) << 9 | month << 5 | day,
        entry.checksum,
        *((_OVERFLOW, _OVERFLOW) if entry.needs_zip64 else (entry.stored_size, entry.size)),
        len(name.encode()),
    )


def _zip64_field(values: list[int]) -> bytes:
    return struct.pack(f"<HH{len(values)}Q", 1, 8 * len(values), *values) if values else b""


def _local_header(entry: _WrittenMember) -> bytes:
    extra = _zip64_field([entry.size, entry.stored_size] if entry.needs_zip64 else [])
    fixed = LOCAL_HEADER.pack(b"PK\3\4", *_shared_fields(entry), len(extra))
    return fixed + entry.header.name.encode() + extra


def _directory_record(entry: _WrittenMember) -> bytes:
    header, shared = entry.header, _shared_fields(entry)
    large_sizes = [entry.size, entry.stored_size] if entry.needs_zip64 else []
    extra = _zip64_field(large_sizes + ([entry.offset] if entry.offset >= _OVERFLOW else []))
    made_by = header.system << 8 | shared[0]
    place = len(extra), 0, 0, 0, header.attributes, min(entry.offset, _OVERFLOW)
    fixed = struct.pack("<4sHHHHHHIIIHHHHHII", b"PK\1\2", made_by, *shared, *place)
    return fixed + header.name.encode() + extra


def _blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Regroup the bytes into pieces of BLOCK bytes, of which only the last may be shorter."""
    held = b""
    for chunk in chunks:
        held += chunk
        whole = len(held) - len(held) % BLOCK
        yield from (held[at : at + BLOCK] for at in range(0, whole, BLOCK))
        held = held[whole:]
    if held:
        yield held


def _deflate(blocks: Iterator[bytes], level: int, jobs: int) -> Iterator[bytes]:
    """Each block gets a new compressor, so the output is the same for any number of threads."""

    def compress(block: bytes, before: bytes) -> bytes:
        deflater = zlib_ng.compressobj(level, wbits=-15, zdict=before)
        return deflater.compress(block) + deflater.flush(zlib_ng.Z_SYNC_FLUSH)

    def with_window() -> Iterator[tuple[bytes, bytes]]:
        """Each block, with the bytes before it that deflate may refer back to."""
        before = b""
        for block in blocks:
            yield block, before
            before = block[-_WINDOW:]

    if jobs < 2:
        yield from (compress(*work) for work in with_window())
    else:
        from concurrent.futures import Future, ThreadPoolExecutor

        with ThreadPoolExecutor(jobs) as threads:
            waiting: deque[Future[bytes]] = deque()
            for work in with_window():
                waiting.append(threads.submit(compress, *work))
                if len(waiting) > 2 * jobs:
                    yield waiting.popleft().result()
            yield from (future.result() for future in waiting)
    yield b"\3\0"  # An empty final block.
