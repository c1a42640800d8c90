"""Dotted version numbers, and the symbol version names that carry them."""

import re
from functools import lru_cache

from packaging.version import Version

VersionNumber = tuple[int, ...]

LIBRARY_OF_FAMILY = {
    "GLIBCXX": "libstdc++.so.6",
    "CXXABI": "libstdc++.so.6",
    "GCC": "libgcc_s.so.1",
    "ZLIB": "libz.so.1",
    "LIBATOMIC": "libatomic.so.1",
}
FAMILIES = ("GLIBC", *LIBRARY_OF_FAMILY)
_DOTTED = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})*")


def parse_version(text: str) -> VersionNumber:
    return tuple(map(int, text.split(".")))


def dotted(version: VersionNumber) -> str:
    return ".".join(map(str, version))


def release_order(version: str) -> Version:
    """A project's version without its local part. One that cannot be read comes first."""
    try:
        return Version(Version(version).public)
    except ValueError:
        return Version("0")


@lru_cache(maxsize=1024)
def split_version(name: str) -> tuple[str, VersionNumber | None]:
    """`GLIBC_2.17` gives ("GLIBC", (2, 17)); `GLIBC_PRIVATE` gives ("GLIBC", None)."""
    family, _, rest = name.partition("_")
    return family, parse_version(rest) if _DOTTED.fullmatch(rest) else None


def version_order(name: str) -> tuple[str, VersionNumber, str]:
    """A sort key: by family, named versions first, then by number."""
    family, version = split_version(name)
    return family, version or (), name
