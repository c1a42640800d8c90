"""What the file name of a shared library tells."""

import re
from typing import NamedTuple

# auditwheel, maturin and wheelcheck put `-hash` before the first dot, and PyTorch's tools `.hash`.
_HASH = re.compile(r"[-.](?:[0-9a-f]{8}|[0-9a-f]{12})(?=[-.])")
_SUFFIX = re.compile(r"\.so(?:\.(.*))?\Z")
_NUMBER_IN_STEM = re.compile(r"(?:-[rv]?|\.)([0-9]+(?:\.[0-9]+)+(?:\.?[a-z]+[0-9]*)?)\Z")


class LibraryName(NamedTuple):
    name: str  # Such as `libssl`, which stays the same from one release to the next.
    release: str | None  # As in `libgeos-3.9.1.so`.
    abi: str | None  # Any other number, as in `libssl.so.1.1`. It need not be that of a release.


def parse_library_name(file_name: str) -> LibraryName:
    stem, abi = file_name, None
    if suffix := _SUFFIX.search(file_name):
        stem, abi = file_name[: suffix.start()], suffix[1] or None
    stem = _HASH.sub("", f"{stem}.")[:-1].removesuffix(".abi3") or stem
    number = _NUMBER_IN_STEM.search(stem, 1)
    if not number:
        return LibraryName(stem, None, abi)
    name = stem[: number.start()]
    if number[1].count(".") < 2:  # `libglib-2.0` has named one interface for twenty years.
        return LibraryName(name, None, "-".join(filter(None, [number[1], abi])))
    return LibraryName(name, number[1], abi)
