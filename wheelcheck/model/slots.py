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
_BUILT_ON = {"i686": "x86_64", "armv7l": "aarch64"}


class Slot(NamedTuple):
    python: str  # Such as `cp312`, `cp313t`, `cp39-abi3` or `py3`. Empty for the sdist.
    platform: str  # A tag without its release, such as `macosx_arm64`; or `ANY` or `SDIST`.
    floor: VersionNumber = ()  # The release that the tag names.

    @property
    def platform_tag(self) -> str:
        family, _, arch = self.platform.partition("_")
        return "_".join(filter(None, [family, *map(str, self.floor), arch]))

    def floor_on(self, machine: str) -> VersionNumber:
        """No Mac with an Arm CPU runs a macOS before 11, whatever a universal2 tag says."""
        return max(self.floor, (11, 0)) if machine == "macosx_arm64" else self.floor

    def __str__(self) -> str:
        """Such as `cp312-manylinux_2_28_x86_64`, which `parse_slot` reads."""
        return "-".join(filter(None, [self.python, self.platform_tag]))


SDIST_SLOT = Slot("", SDIST)


def parse_slot(text: str) -> Slot:
    python, _, platform = text.rpartition("-")
    return Slot(python, *split_platform(platform))


def slots_of(package: Package) -> frozenset[Slot]:
    """Only a wheel or an sdist is part of a release."""
    if package.form is PackageForm.SDIST:
        return frozenset([SDIST_SLOT])
    slots = slots_of_tags(package.tags if package.form is PackageForm.WHEEL else frozenset())
    # Until it is repaired, only a wheel's code tells that it is for musl.
    return frozenset(
        slot._replace(platform=f"musl{slot.platform}")
        if slot.platform.startswith("linux_") and package.libc == "musl"
        else slot
        for slot in slots
    )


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
        family = linux.policy.partition("_")[0]
        return family + linux.name.removeprefix(linux.policy), linux.libc_version
    if match := _NUMBERED.fullmatch(tag):
        return f"{match[1]}_{match[3]}", tuple(map(int, match[2].split("_")[1:]))
    return tag, ()


def machines_of(platform: str) -> frozenset[str]:
    """The platforms of one architecture that it serves. An unrepaired wheel counts as built."""
    if platform in _FAT_MACS:
        return frozenset(f"macosx_{arch}" for arch in _FAT_MACS[platform])
    return frozenset([f"many{platform}" if platform.startswith("linux_") else platform])


def build_architectures(slots: Iterable[Slot]) -> set[str]:
    """The kinds of machine that build these."""
    platforms = {slot.platform for slot in slots} - {ANY, SDIST}
    names = (machine.partition("_")[2] for p in platforms for machine in machines_of(p))
    return {_BUILT_ON.get(name, name) for name in names}


def platforms_meeting(platform: str) -> list[str]:
    """Those that serve some of the same machines."""
    machines = machines_of(platform)
    return [*sorted(machines), *(fat for fat in _FAT_MACS if machines & machines_of(fat))]


def is_for_other_system(platform: str) -> bool:
    """Android counts as one, because its wheels never stand in for those of Linux."""
    return platform.startswith("android_") or system_of(platform) is not None


@cache
def interpreters_served(python: str) -> frozenset[Interpreter]:
    if not (match := _PYTHON.fullmatch(python)):
        return frozenset([(python, 0, 0)])
    interpreter = "".join(match.group(1, 2, 3))
    tags = frozenset([Tag(interpreter, match[5] or interpreter + match[4], ANY)])
    return interpreters_of(tags) or frozenset([(python, 0, 0)])


def sorted_pythons(pythons: Iterable[str]) -> list[str]:
    return sorted(set(pythons), key=_python_order)


def sorted_platforms(platforms: Iterable[str]) -> list[str]:
    return sorted(set(platforms), key=_platform_order)


def sorted_slots(slots: Iterable[Slot]) -> list[Slot]:
    return sorted(slots, key=lambda s: (_platform_order(s.platform), _python_order(s.python), s))


def _python_order(python: str) -> tuple[object, ...]:
    """CPython first, and 3.9 before 3.10."""
    match = _PYTHON.fullmatch(python)
    kind, major, minor = match.group(1, 2, 3) if match else (python, "", "")
    return kind != "cp", kind == "py", kind, major, int(minor or 0), python


def _platform_order(platform: str) -> tuple[object, ...]:
    """Linux first, and the files for no one platform last."""
    return platform in (ANY, SDIST), "linux_" not in platform, platform
