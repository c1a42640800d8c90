"""What the file name of a shared library tells, on Linux, macOS and Windows."""

import re
from typing import NamedTuple

# auditwheel, maturin and wheelcheck put `-hash` before the first dot, and PyTorch's tools `.hash`.
# Rust's has 16 digits, and delvewheel's is the longest.
_HASH = re.compile(r"[-.](?:[0-9a-f]{8}|[0-9a-f]{12}|[0-9a-f]{16}|[0-9a-f]{32})(?=[-.])")
_SO = re.compile(r"(.+?)\.so(?:\.(.*))?")
_DYLIB = re.compile(r"(.+?)(?:[-.]([0-9].*))?\.dylib")
_DLL = re.compile(r"(.+?)(?:-([0-9][0-9_]*))?(?:-(?:x64|arm64))?\.dll", re.IGNORECASE)
_NUMBER_IN_STEM = re.compile(r"(-[rv]?|\.)([0-9]+(?:\.[0-9]+)+(?:\.?[a-z]+[0-9]*)?)\Z")
_LONGEST_NAME = 255  # No file system holds a longer one.


class LibraryName(NamedTuple):
    name: str  # Such as `libssl`, which stays the same from one release to the next.
    release: str | None  # As in `libgeos-3.9.1.so`.
    abi: str | None  # Any other number, as in `libssl.so.1.1`. It need not be that of a release.


def without_hash(file_name: str) -> str:
    """The name that the library had before a repair tool bundled it."""
    return _HASH.sub("", file_name)


def parse_library_name(file_name: str) -> LibraryName:
    stem, abi = without_hash(file_name[:_LONGEST_NAME]), None
    if parts := _SO.fullmatch(stem) or _DYLIB.fullmatch(stem) or _DLL.fullmatch(stem):
        stem, abi = parts[1].removesuffix(".abi3"), parts[2] or None
    number = _NUMBER_IN_STEM.search(stem, 1)
    if not number:
        return LibraryName(stem, None, abi)
    name = stem[: number.start()]
    # libtool puts a release after a dash, but `libglib-2.0` has named one interface for decades.
    if number[1] == "." or number[2].count(".") < 2:
        return LibraryName(name, None, "-".join(filter(None, [number[2], abi])))
    return LibraryName(name, number[2], abi)
