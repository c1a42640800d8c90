"""The files of a project's releases, and which of them a Python would install."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.wheel.file_name import parse_wheel_name
from wheelcheck.support.versions import VersionNumber, dotted
from wheelcheck.targets.installing import refusal
from wheelcheck.targets.interpreter import Interpreter
from wheelcheck.targets.machine import Machine
from wheelcheck.targets.policy.backporting import ARCHITECTURES
from wheelcheck.targets.policy.lowering import OLDEST_GLIBC
from wheelcheck.targets.policy.tags import parse_linux_tag

_PYTHON_TAG = re.compile(r"([a-z]+)3([0-9]*)")
_SOURCE_SUFFIX = re.compile(r"\.(tar(\.(gz|bz2|xz))?|tgz|zip)$")
_NEWEST_GLIBC = (2, 41)  # The compatibility library knows the symbols up to here.


@dataclass(frozen=True)
class IndexFile:
    """A wheel or a source archive, as an index or a lock file describes it."""

    name: str
    url: str = field(default="", repr=False)  # Poetry's locks have none.
    hashes: frozenset[str] = frozenset()  # As `sha256:...`. The file must have each one.
    size: int | None = None
    requires_python: str = ""
    yanked: bool = False
    has_metadata: bool = False  # The index serves its METADATA beside it.

    @property
    def sha256(self) -> str | None:
        return next((h[7:] for h in sorted(self.hashes) if h.startswith("sha256:")), None)

    @cached_property
    def tags(self) -> frozenset[Tag]:
        """None for a source archive, or for a variant, which pip does not install."""
        wheel = parse_wheel_name(self.name)
        return wheel.tags if wheel and not wheel.variant else frozenset()

    @property
    def is_source(self) -> bool:
        return bool(_SOURCE_SUFFIX.search(self.name))


class WrongHash(NamedTuple):
    expected: tuple[str, ...]
    found: tuple[str, ...]

    def describe(self, file: IndexFile) -> str:
        kind = self.expected[0].partition(":")[0]
        found = next(item for item in self.found if item.startswith(f"{kind}:"))
        stated = "any of those that are listed" if self.expected[1:] else self.expected[0]
        return f"`{file.name}` has the hash {found}, and not {stated}"


@dataclass(frozen=True, eq=False)
class Release:
    version: Version
    files: tuple[IndexFile, ...]

    @property
    def yanked(self) -> bool:
        return bool(self.files) and all(file.yanked for file in self.files)

    def without_yanked(self) -> "Release":
        return Release(self.version, tuple(file for file in self.files if not file.yanked))

    def has_source_for(self, interpreter: Interpreter) -> bool:
        return any(f.is_source and allows(f.requires_python, interpreter) for f in self.files)

    def best_wheel(self, interpreter: Interpreter) -> IndexFile | None:
        """The one that pip takes: the best tag, and then the highest build number."""
        ranked = [
            (not file.yanked, -rank, _build_number(file), -position, file)
            for position, file in enumerate(self.files)
            if (rank := interpreter.rank(file.tags)) is not None
            and allows(file.requires_python, interpreter)
        ]
        return max(ranked)[-1] if ranked else None

    def wheel_to_backport(self, interpreter: Interpreter) -> IndexFile | None:
        """The best wheel for the oldest of the newer glibcs, if a backport serves the machine."""
        glibc = interpreter.libc_version if interpreter.libc == "glibc" else None
        if glibc is None or glibc < OLDEST_GLIBC or interpreter.arch not in ARCHITECTURES:
            return None
        floors = {_libc_floor(tag) for file in self.files for tag in file.tags}
        newer = sorted(floor for floor in floors if glibc < floor <= _NEWEST_GLIBC)
        wheels = (self.best_wheel(interpreter._replace(libc_version=floor)) for floor in newer)
        return next(filter(None, wheels), None)

    def nearest_wheel(self, interpreter: Interpreter) -> IndexFile | None:
        """The Linux wheel for that architecture that comes closest to installing."""
        distances = [
            (_distance(tag, interpreter), position)
            for position, file in enumerate(self.files)
            for tag in _for_linux(file.tags, interpreter.arch)
            if _PYTHON_TAG.fullmatch(tag.interpreter)
        ]
        return self.files[min(distances)[1]] if distances else None

    def why_not_installable(self, interpreter: Interpreter) -> str:
        if not (wheels := [file for file in self.files if file.tags]):
            return "it has no wheel, only source" if self.files else "it has no files"
        if not any(allows(file.requires_python, interpreter) for file in wheels):
            return f"it requires Python {wheels[0].requires_python}"
        if not (tags := [t for file in wheels for t in _for_linux(file.tags, interpreter.arch)]):
            return f"it has no wheel for Linux on {interpreter.arch}"
        other_libc = "manylinux" if interpreter.libc == "musl" else "musllinux"
        nearest = [tag for tag in tags if not tag.platform.startswith(other_libc)] or tags
        machine = Machine("", **interpreter._asdict())
        return refusal(machine, nearest) or "pip does not take its wheels"


def releases_among(files: Iterable[IndexFile], project: str) -> dict[Version, Release]:
    """Newest first. Files of other projects, and names that pip cannot read, are left out."""
    by_version: dict[Version, list[IndexFile]] = {}
    for file in files:
        name, version = release_of(file.name)
        if name == project and version is not None:
            by_version.setdefault(version, []).append(file)
    return {v: Release(v, tuple(by_version[v])) for v in sorted(by_version, reverse=True)}


def release_of(file_name: str) -> tuple[str, Version | None]:
    """The project and the version in the name of a wheel or a source archive."""
    if file_name.endswith(".whl"):
        name, version, *_ = (*file_name.split("-"), "")
    elif _SOURCE_SUFFIX.search(file_name):
        name, _, version = _SOURCE_SUFFIX.sub("", file_name).rpartition("-")
    else:
        name = version = ""
    return canonicalize_name(name), parse_release(version)


def parse_release(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


@cache
def allows(requires_python: str, interpreter: Interpreter) -> bool:
    """Whether some patch release of the Python will do, since a target names none."""
    try:
        allowed = SpecifierSet(requires_python)
    except InvalidSpecifier:
        return True  # pip ignores it too.
    release = dotted(interpreter.python.version[:2])
    return any(allowed.contains(f"{release}.{patch}") for patch in (99, *range(40)))


def _for_linux(tags: Iterable[Tag], arch: str) -> list[Tag]:
    return [
        tag
        for tag in tags
        if tag.platform == "any"
        or (
            (linux := parse_linux_tag(tag.platform))
            and linux.arch == arch
            and linux.libc != ANDROID
        )
    ]


def _libc_floor(tag: Tag) -> VersionNumber:
    linux = parse_linux_tag(tag.platform)
    return linux.libc_version if linux else ()


def _build_number(file: IndexFile) -> tuple[int, str]:
    wheel = parse_wheel_name(file.name)
    match = re.fullmatch(r"([0-9]{1,30})(.*)", (wheel and wheel.build) or "")
    return (int(match[1]), match[2]) if match else (-1, "")


def _distance(tag: Tag, interpreter: Interpreter) -> tuple[bool, bool, int, bool, VersionNumber]:
    """A sort key: the lower it is, the closer the tag is to what the interpreter installs."""
    match, wanted = _PYTHON_TAG.fullmatch(tag.interpreter), interpreter.python
    assert match is not None
    linux = parse_linux_tag(tag.platform)
    return (
        bool(linux and linux.libc not in (None, interpreter.libc)),
        match[1] not in ("py", wanted.implementation),
        abs(int(match[2] or wanted.version[1]) - wanted.version[1]),
        tag.abi != wanted.abi,
        _libc_floor(tag),
    )
