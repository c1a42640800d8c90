"""What each API level of Android offers, beyond its policy's list of libraries."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from wheelcheck.support.data import data_path, read_toml

OLDEST_LEVEL = 21  # Where the policies and the table start. Older tags are judged as this one.
OLDEST_INSTALLABLE_LEVEL = 16  # As in `packaging.tags.android_platforms`.
RUNPATH_LEVEL = 24
PAGE_SIZE = 16384  # The largest that 64-bit devices have. 32-bit code never meets it.


class BionicSymbol(NamedTuple):
    library: str
    level: int  # The first that has it.


def ndk_libraries() -> Mapping[str, int]:
    """The system libraries that auditwheel's policies leave out, each with its first level."""
    levels: Mapping[str, int] = read_toml("android.toml")["libraries"]
    return levels


def baseline_cpu_features(arch: str) -> frozenset[str]:
    """What the Android ABI promises on top of the architecture's baseline."""
    return frozenset(read_toml("android.toml")["cpu-features"].get(arch, ()))


def newest_level() -> int:
    """The last level whose symbols are known."""
    return int(_table()[0][1])


@cache
def bionic_symbols(arch: str) -> Mapping[str, BionicSymbol]:
    _, (_, *arches), *rows = _table()
    if arch not in arches:
        return {}
    column = arches.index(arch)
    return {
        name: BionicSymbol(library, int(levels[column]))
        for name, library, *levels in rows
        if levels[column] != "."
    }


@cache
def _table() -> list[list[str]]:
    text = data_path("symbols", "bionic.txt").read_text(encoding="ascii")
    return [line.split() for line in text.splitlines() if line and not line.startswith("#")]
