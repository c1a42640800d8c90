"""The places that a file fills in a release's matrix of Pythons against platforms."""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from packaging.tags import Tag

from wheelcheck.formats.wheel.systems import system_of
from wheelcheck.loader.grouping import interpreters_of
from wheelcheck.scan.facts import Package, PackageForm
from wheelcheck.support.versions import VersionNumber
from wheelcheck.targets.policy.tags import parse_linux_tag

ANY, SDIST = "any", "sdist"

Interpreter = tuple[str, int, int]

_NUMBERED = re.compile(r"([a-z]+)((?:_[0-9]{1,9})+)_([a-z].*)")
_PYTHON = re.compile(r"([a-z]+)([0-9])([0-9]{0,2})(t?)(?:-(abi3t?))?")
# As in `packaging.tags.mac_platforms`.
_FAT_MACS = {
    "macosx_universal2": ("x86_64", "arm64"),
    "macosx_intel": ("x86_64", "i386"),
    "macosx_universal": ("x86_64", "i386", "ppc64", "ppc"),
}


class Slot(NamedTuple):
    python: str  # Such as `cp312`, `cp313t`, `cp39-abi3` or `py3`. Empty for the sdist.
    platform: str  # A tag without its release, such as `macosx_arm64`; or `ANY` or `SDIST`.
    floor: VersionNumber = ()  # The release that the tag names.

    @property
    def platform_tag(self) -> str:
        family, _, arch = self.platform.partition("_")
        return "_".join(filter(None, [family, *map(str, self.floor), arch]))


SDIST_SLOT = Slot("", SDIST)


def slots_of(package: Package) -> frozenset[Slot]:
    """Only a wheel or an sdist is part of a release."""
    if package.form is PackageForm.SDIST:
        return frozenset([SDIST_SLOT])
    return slots_of_tags(package.tags if package.form is PackageForm.WHEEL else frozenset())


@cache
def slots_of_tags(tags: frozenset[Tag]) -> frozenset[Slot]:
    """Tags that add nothing to another of the same wheel fill no place of their own."""
    pythons = set(map(_python_of, tags))
    pythons -= {"py2"} if "py3" in pythons else set()
    floors: dict[str, VersionNumber] = {}
    for platform, floor in sorted(map(split_platform, {tag.platform for tag in tags})):
        floors.setdefault(platform, floor)
    widest = [p for p in floors if not any(machines_of(p) < machines_of(other) for other in floors)]
    return frozenset(Slot(python, p, floors[p]) for python in pythons for p in widest)


def _python_of(tag: Tag) -> str:
    if tag.abi.startswith("abi3"):
        return f"{tag.interpreter}-{tag.abi}"
    is_free_threaded = re.fullmatch(r"cp[0-9]+td?", tag.abi)
    return f"{tag.interpreter}t" if is_free_threaded else tag.interpreter


def split_platform(tag: str) -> tuple[str, VersionNumber]:
    """`manylinux2014_x86_64` gives `manylinux_x86_64` and 2.17."""
    if (linux := parse_linux_tag(tag)) and linux.arch:
        return f"{linux.policy.partition('_')[0]}_{linux.arch}", linux.libc_version
    if match := _NUMBERED.fullmatch(tag):
        return f"{match[1]}_{match[3]}", tuple(map(int, match[2].split("_")[1:]))
    return tag, ()


def machines_of(platform: str) -> frozenset[str]:
    """The platforms of one architecture that it serves. An unrepaired wheel counts as built."""
    if platform in _FAT_MACS:
        return frozenset(f"macosx_{arch}" for arch in _FAT_MACS[platform])
    return frozenset([f"many{platform}" if platform.startswith("linux_") else platform])


def system_name(platform: str) -> str | None:
    """Such as "Linux" or "macOS". None for `ANY` and `SDIST`."""
    return "Linux" if "linux_" in platform else system_of(platform)


@cache
def interpreters_served(python: str) -> frozenset[Interpreter]:
    if not (match := _PYTHON.fullmatch(python)):
        return frozenset([(python, 0, 0)])
    interpreter = "".join(match.group(1, 2, 3))
    tags = frozenset([Tag(interpreter, match[5] or interpreter + match[4], ANY)])
    return interpreters_of(tags) or frozenset([(python, 0, 0)])


def python_name(interpreter: Interpreter) -> str:
    kind, major, minor = interpreter
    return f"cp{major}{minor}t" if kind == "cpt" else f"{kind}{major}{minor}"


def sorted_pythons(pythons: Iterable[str]) -> list[str]:
    """CPython first, and 3.9 before 3.10."""

    def order(python: str) -> tuple[object, ...]:
        match = _PYTHON.fullmatch(python)
        kind, major, minor = match.group(1, 2, 3) if match else (python, "", "")
        return kind != "cp", kind == "py", kind, major, int(minor or 0), python

    return sorted(set(pythons), key=order)


def sorted_platforms(platforms: Iterable[str]) -> list[str]:
    """Linux first, and the files for no one platform last."""
    return sorted(set(platforms), key=lambda p: (p in (ANY, SDIST), "linux_" not in p, p))
