"""Find what could make two ZIP readers disagree, or hide data from one.

A reader may follow the directory at the end, or the headers in front of the members. In a regular
archive both tell the same, and every byte belongs to one record.
"""

import re
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from zipfile import ZIP_STORED, ZipInfo

from wheelcheck.formats.random_access import RandomAccess

LOCAL_HEADER = struct.Struct("<4sHHHHHIIIHH")
UTF8_NAME, DATA_DESCRIPTOR = 0x800, 0x8
_END = struct.Struct("<4s4xHHII2x")
_END64 = struct.Struct("<4sQ12xQQQQ")
_EXTRA = struct.Struct("<HH")
_DIRECTORY_HEADER_SIZE, _LOCATOR_SIZE = 46, 20
_ZIP64, _UNICODE_PATH = 0x1, 0x7075
_IN_ZIP64 = 0xFFFFFFFF
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_UNLISTED = "data in the ZIP that belongs to no member"
_BAD_NAME = "a member's name that has a control character or is not marked as UTF-8"
_BAD_EXTRA = "a ZIP extra field that is malformed or repeated"


class Oddity(NamedTuple):
    form: str
    member: str = ""  # The first that has it, unless it is about the whole archive.


def oddities(data: RandomAccess, entries: Sequence[ZipInfo], end_at: int) -> tuple[Oddity, ...]:
    """Each kind once. `end_at` is where the end record starts."""
    first: dict[str, Oddity] = {}
    for oddity in (*_in_directory(entries), *_in_records(data, entries, end_at)):
        first.setdefault(oddity.form, oddity)
    return tuple(first.values())


def _in_directory(entries: Sequence[ZipInfo]) -> Iterator[Oddity]:
    for entry in entries:
        name = entry.orig_filename
        if entry.comment:
            yield Oddity("a comment on a ZIP member", name)
        if _CONTROL.search(name) or not (name.isascii() or entry.flag_bits & UTF8_NAME):
            yield Oddity(_BAD_NAME, name)
    # Files that are stored twice matter to installers too, and have a rule of their own.
    folders = Counter(entry.filename for entry in entries if entry.filename.endswith("/"))
    yield from (Oddity("a folder that is stored twice", n) for n in folders if folders[n] > 1)


def _in_records(data: RandomAccess, entries: Sequence[ZipInfo], end_at: int) -> Iterator[Oddity]:
    in_order = sorted(entries, key=lambda entry: entry.header_offset)
    position: int | None = None  # Where the next record must start, if that is known.
    directory_size = 0
    for entry in in_order:
        start = entry.header_offset
        header = data.read_at(start, LOCAL_HEADER.size) if 0 <= start < data.size else b""
        if len(header) < LOCAL_HEADER.size or not header.startswith(b"PK\3\4"):
            return  # Reading the member tells of the damage.
        if position not in (None, start):
            yield Oddity(_UNLISTED, entry.filename)
        _, _, flags, method, *_, stored, size, name_size, extra_size = LOCAL_HEADER.unpack(header)
        extra_at = start + LOCAL_HEADER.size + name_size
        position = extra_at + extra_size + entry.compress_size
        directory_size += _DIRECTORY_HEADER_SIZE + name_size + len(entry.extra) + len(entry.comment)
        if flags & DATA_DESCRIPTOR:
            position = None
            if not entry.flag_bits & DATA_DESCRIPTOR:
                yield Oddity("a ZIP data descriptor that the directory omits", entry.filename)
            continue
        extra = data.read_at(extra_at, extra_size) if extra_size else b""
        if fault := _header_fault(entry, extra, method, stored, size):
            yield Oddity(fault, entry.filename)
    if in_order and position is not None:
        stated = (len(entries), directory_size, position)
        # Offsets are shifted in an archive that has data in front, which is a fault by itself.
        if in_order[0].header_offset == 0 and (fault := _end_fault(data, end_at, *stated)):
            yield Oddity(fault)


def _header_fault(entry: ZipInfo, extra: bytes, method: int, stored: int, size: int) -> str | None:
    fields: dict[int, bytes] = {}
    at = 0
    while at < len(extra):
        if at + _EXTRA.size > len(extra):
            return _BAD_EXTRA
        kind, length = _EXTRA.unpack_from(extra, at)
        at += _EXTRA.size + length
        if at > len(extra) or (kind in fields and kind in (_ZIP64, _UNICODE_PATH)):
            return _BAD_EXTRA
        fields[kind] = extra[at - length : at]
    if path := fields.get(_UNICODE_PATH, b"")[5:]:
        text = path.decode(errors="replace")
        if _CONTROL.search(text) or text.encode() != path:
            return _BAD_NAME
    if large := fields.get(_ZIP64):
        if len(large) not in (16, 24, 28) and (len(large), method) != (8, ZIP_STORED):
            return _BAD_EXTRA
        size = int.from_bytes(large[:8], "little") if size == _IN_ZIP64 else size
        stored = int.from_bytes(large[8:16] or large, "little")
    if (stored, size) != (entry.compress_size, entry.file_size):
        return "a member whose header and directory entry give different sizes"
    return None


def _end_fault(data: RandomAccess, end_at: int, count: int, size: int, start: int) -> str | None:
    """The directory has `count` entries in `size` bytes, and should begin at `start`."""
    between = end_at - start - size
    if between == 0:
        _, *stated = _END.unpack(data.read_at(end_at, _END.size))
    elif between == _END64.size + _LOCATOR_SIZE:
        magic, _, *stated = _END64.unpack(data.read_at(start + size, _END64.size))
        if magic != b"PK\6\6":
            return _UNLISTED
    else:
        return _UNLISTED
    if stated != [count, count, size, start]:
        return "a ZIP end record that disagrees with the directory"
    return None
