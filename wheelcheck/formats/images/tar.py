"""List a tar file's entries, and where their contents lie."""

import stat
import tarfile
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from wheelcheck.formats.images.confined import LONGEST_PATH
from wheelcheck.formats.images.storage import CHUNK, Span, SpanReader, Storage
from wheelcheck.support.errors import InputError

_END = bytes(tarfile.BLOCKSIZE)
# `tarfile` lets other errors than its own through on a crafted header.
_DAMAGE = (tarfile.TarError, ValueError, IndexError, OverflowError, RecursionError)


class TarEntry(NamedTuple):
    name: str
    mode: int  # With the kind of file, which a hard link does not have.
    seconds: int  # When it was modified.
    target: str = ""  # Of a link.
    contents: Span | None = None
    is_sparse: bool = False


class _HeaderReader(SpanReader):
    """`tarfile` reads an extended header whole, whatever size it claims."""

    def read(self, size: int = -1) -> bytes:
        if not 0 <= size <= CHUNK:
            raise tarfile.ReadError("a header is too large")
        return super().read(size)


def tar_entries(data: Span, storage: Storage, is_verified: bool) -> Iterator[TarEntry]:
    """Some tools leave out the end marker, so bytes that match a digest may do without it."""
    end = 0
    try:
        if data.size:
            with tarfile.open(fileobj=_HeaderReader(data), mode="r:") as archive:
                while info := archive.next():
                    archive.members.clear()  # type: ignore[attr-defined]  # It would keep them all.
                    if info.size < 0 or archive.offset <= end:
                        raise tarfile.ReadError("an entry has a negative size")
                    storage.count_entry()
                    yield _entry(archive, info, data, storage)
                    if (end := archive.offset) >= data.size:
                        break
    except _DAMAGE as error:
        raise InputError(f"its tar data is damaged or cut short: {error}") from None
    # `tarfile` takes a damaged header for the end of the archive.
    if (rest := data.read_at(end, len(_END))) != _END and (any(rest) or not is_verified):
        fault = "damaged" if len(rest) == len(_END) else "cut short"
        raise InputError(f"its tar data is {fault} at byte {end:,}")


def _entry(
    archive: tarfile.TarFile, info: tarfile.TarInfo, data: Span, storage: Storage
) -> TarEntry:
    if max(len(info.name), len(info.linkname)) > LONGEST_PATH or "\0" in info.name + info.linkname:
        raise InputError(f"the entry `{info.name[:80]}` has a path that no system could create")
    permissions, seconds = info.mode & 0o7777, int(info.mtime)
    if info.issym() or info.islnk():
        kind = stat.S_IFLNK if info.issym() else 0
        return TarEntry(info.name, kind | permissions, seconds, info.linkname)
    if not info.isreg():  # A device or a pipe only hides what was there before.
        kind = stat.S_IFDIR if info.isdir() else stat.S_IFIFO
        return TarEntry(info.name, kind | permissions, seconds)
    if info.issparse() and (file := archive.extractfile(info)):
        contents = storage.keep(iter(partial(file.read, CHUNK), b""))
    elif info.offset_data + info.size > data.size:
        raise InputError(f"its tar data is cut short in `{info.name}`")
    else:
        contents = Span(data.file, data.start + info.offset_data, info.size)
    return TarEntry(info.name, stat.S_IFREG | permissions, seconds, "", contents, info.issparse())
