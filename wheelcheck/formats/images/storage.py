"""Where the bytes of an image are read from: the archive itself, or a temporary file."""

import io
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from wheelcheck.formats.images.identify import HEAD_SIZE, compression_of
from wheelcheck.formats.zip.limits import RATIO_APPLIES_ABOVE, Limits
from wheelcheck.support.errors import InputError, WheelcheckError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

CHUNK = 1 << 20


class OpenFile:
    """It stays open for as long as a tree needs it, since rules read files after the scan."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = os.dup(descriptor)
        weakref.finalize(self, os.close, self.descriptor)


class Span(NamedTuple):
    """A `RandomAccess` to a part of a file."""

    file: OpenFile
    start: int
    size: int

    @classmethod
    def of(cls, file: io.RawIOBase) -> "Span":
        if isinstance(file, SpanReader):
            return file.span
        return cls(OpenFile(file.fileno()), 0, os.fstat(file.fileno()).st_size)

    def read_at(self, offset: int, count: int) -> bytes:
        count = min(count, self.size - offset)
        return os.pread(self.file.descriptor, count, self.start + offset) if count > 0 else b""

    def chunks(self) -> Iterator[bytes]:
        return (self.read_at(offset, CHUNK) for offset in range(0, self.size, CHUNK))


class SpanReader(io.RawIOBase):
    def __init__(self, span: Span) -> None:
        self.span = span
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        start = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self.span.size}[whence]
        if start + offset < 0:
            raise OSError("cannot seek before the start")
        self._position = start + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        chunk = self.span.read_at(self._position, self.span.size if size < 0 else size)
        self._position += len(chunk)
        return chunk

    def readall(self) -> bytes:
        return self.read()

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        chunk = self.read(len(view))
        view[: len(chunk)] = chunk
        return len(chunk)


class Storage:
    """Holds what one input inflates to, and keeps that input within the limits."""

    def __init__(self, limits: Limits, stored_size: int = 0) -> None:
        self.limits = limits
        self.stored_size = stored_size
        self._entries = 0
        self._written = 0
        self._spool: OpenFile | None = None

    def count_entry(self) -> None:
        self._entries += 1
        if self._entries > self.limits.entries:
            raise self.limits.exceeded("entries", f"it has at least {self._entries:,} entries")

    def inflated(self, data: Span) -> Span:
        """The bytes themselves if they are not compressed. Media types are often wrong on that."""
        compression = compression_of(data.read_at(0, HEAD_SIZE))
        return self.keep(inflating(data, compression)) if compression else data

    def keep(self, chunks: Iterable[bytes]) -> Span:
        """The temporary file has no name, so it disappears even if the process is killed."""
        start = self._written
        try:
            if self._spool is None:
                with tempfile.TemporaryFile() as file:
                    self._spool = OpenFile(file.fileno())
            with open(self._spool.descriptor, "ab", closefd=False) as spool:
                for chunk in chunks:
                    self._make_room(len(chunk))
                    spool.write(chunk)
        except OSError as error:
            raise WheelcheckError(
                f"cannot inflate the archive into the temporary folder: {error.strerror}; "
                "set TMPDIR to a folder with room"
            ) from None
        return Span(self._spool, start, self._written - start)

    def _make_room(self, size: int) -> None:
        self._written += size
        self.limits.enforce(
            "size", self._written, f"it inflates to {self._written:,} bytes or more"
        )
        if self._written > RATIO_APPLIES_ABOVE:
            ratio = self._written / max(self.stored_size, 1)
            self.limits.enforce(
                "ratio", ratio, f"it inflates to {ratio:,.0f} times its size or more"
            )


def inflating(data: Span, compression: str, chunk_size: int = CHUNK) -> Iterator[bytes]:
    open_stream, damage = _decoder(compression)
    try:
        with open_stream(SpanReader(data)) as stream:
            while chunk := stream.read(chunk_size):
                yield chunk
    except EOFError:
        raise InputError(f"its {compression} stream is cut short") from None
    except (OSError, damage) as error:
        raise InputError(f"its {compression} stream is damaged: {error}") from None


def _decoder(compression: str) -> tuple[Callable[[Any], Any], type[Exception]]:
    if compression == "gzip":
        from zlib_ng import gzip_ng, zlib_ng

        return gzip_ng.open, zlib_ng.error  # type: ignore[return-value]  # Its stub is wrong.
    if compression == "zstd":
        import zstandard

        reader = zstandard.ZstdDecompressor().stream_reader
        return lambda file: reader(file, read_across_frames=True), zstandard.ZstdError
    try:
        if compression == "xz":
            import lzma

            return lzma.open, lzma.LZMAError
        import bz2
    except ImportError:
        raise InputError(f"this Python cannot read {compression}; decompress it first") from None
    return bz2.open, OSError
