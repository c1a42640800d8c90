"""The file names of source distributions, and what marks an archive as one."""

import re
from collections.abc import Iterable
from typing import NamedTuple

BUILD_FILES = ("pyproject.toml", "setup.py")  # pip builds from either.

# PyPI takes only the first today, but pip installs from them all.
_SUFFIXES = r"\.tar\.gz|\.zip|\.tgz|\.tar\.bz2|\.tar\.xz|\.tar"
_NAME = re.compile(rf"(.+)-(v?[0-9].*?)({_SUFFIXES})", re.IGNORECASE | re.DOTALL)
_MARK = re.compile(r"(\./)?([^/]+/)?(PKG-INFO|pyproject\.toml|setup\.py)")


class SdistName(NamedTuple):
    project: str
    version: str
    suffix: str


def parse_sdist_name(name: str) -> SdistName | None:
    """Neither part need be valid or normalised, so that the rules can say what is wrong."""
    match = _NAME.fullmatch(name)
    return SdistName(*match.groups()) if match else None


def holds_a_project(member_names: Iterable[str]) -> bool:
    return any(map(_MARK.fullmatch, member_names))
