"""Which of the packages that were given can be installed together."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from packaging.tags import Tag
from packaging.utils import canonicalize_version

from wheelcheck.loader.installation import Installation
from wheelcheck.scan.facts import Package, PackageForm

_Releases = Mapping[str | None, Sequence[Package]]  # The packages given, by project.

_ALWAYS_ALONE = (PackageForm.JAR, PackageForm.SDIST)
_MINORS = range(40)
_PYTHON_TAG = re.compile(r"([a-z]+)([23])([0-9]{0,2})")


def installations(packages: Sequence[Package]) -> Iterator[tuple[Installation, list[Package]]]:
    """Each environment, with the packages to judge in it. Every package is judged once.

    A wheel for any Python also stands in the environments of the other Pythons, to supply them.
    """
    judged: set[Package] = set()
    releases: dict[str | None, list[Package]] = {}
    for package in packages:
        releases.setdefault(package.project, []).append(package)
    for first in packages:
        if first in judged:
            continue
        group = _CompatiblePackages(releases)
        group.add(first)
        others = () if first.form in _ALWAYS_ALONE else packages
        for other in sorted(others, key=lambda p: (not pins(first, p), p in judged)):
            if other is not first and group.admits(other):
                group.add(other)
        members = group.members
        yield Installation(members), [package for package in members if package not in judged]
        judged.update(members)


class _CompatiblePackages:
    """Packages that go together, indexed so that a newcomer need not meet each of them."""

    def __init__(self, releases: _Releases) -> None:
        self.members: list[Package] = []
        self._releases = releases
        self._by_tags: dict[frozenset[Tag], Package] = {}
        self._by_project: dict[str | None, Package] = {}
        self._pinning: dict[str | None, list[Package]] = {}

    def add(self, package: Package) -> None:
        self.members.append(package)
        self._by_tags.setdefault(package.tags, package)
        self._by_project.setdefault(package.project, package)
        for project in package.pinned:
            self._pinning.setdefault(project, []).append(package)

    def admits(self, package: Package) -> bool:
        project = package.project
        related = (self._by_project.get(name) for name in (project, *package.pinned))
        return all(
            _go_together(package, member) and not _pins_a_rival(package, member, self._releases)
            for member in (*self._by_tags.values(), *related, *self._pinning.get(project, ()))
            if member
        )


def pins(by: Package, package: Package) -> bool:
    """Whether one package requires exactly the version of the other."""
    versions, metadata = by.pinned.get(package.project or ""), package.metadata
    return bool(versions and metadata and canonicalize_version(metadata.version) in versions)


def _pins_a_rival(one: Package, other: Package, releases: _Releases) -> bool:
    """Whether either pins another version of the other that was also given, and belongs with it."""
    return any(
        pins(by, rival) and _go_together(by, rival)
        for by, package in ((one, other), (other, one))
        if package.form is PackageForm.WHEEL
        and package.project in by.pinned
        and not pins(by, package)
        for rival in releases[package.project]
    )


def pythons_of(package: Package) -> frozenset[tuple[str, int, int]]:
    return interpreters_of(package.tags)


def _go_together(one: Package, other: Package) -> bool:
    if one is other or one.form is not other.form or one.form in _ALWAYS_ALONE:
        return False
    if one.form is PackageForm.FILE:
        return True
    if one.form is PackageForm.INSTALLED:
        return one.path == other.path
    return (
        one.project != other.project
        and _same_system(one, other)
        and not interpreters_of(one.tags).isdisjoint(interpreters_of(other.tags))
    )


def _same_system(one: Package, other: Package) -> bool:
    if one.other_system or other.other_system:
        ours, theirs = (set(map(_without_release, p.platform_tags)) for p in (one, other))
        return "any" in ours | theirs or not ours.isdisjoint(theirs)
    if not one.linux_tags or not other.linux_tags:
        return True
    return any(
        a.arch == b.arch and (a.libc == b.libc or None in (a.libc, b.libc))
        for a in one.linux_tags
        for b in other.linux_tags
    )


def _without_release(platform: str) -> str:
    """Wheels for `macosx_11_0_arm64` and `macosx_14_0_arm64` meet on a recent Mac."""
    return re.sub(r"(_[0-9]+)+_(?=[a-z])", "_", platform, count=1)


@cache
def interpreters_of(tags: frozenset[Tag]) -> frozenset[tuple[str, int, int]]:
    """The (implementation, major, minor) that take a tag. `cpt` is free-threaded CPython."""
    found: set[tuple[str, int, int]] = set()
    for tag in tags:
        if not (match := _PYTHON_TAG.fullmatch(tag.interpreter)):
            continue
        kind, major, minor = match[1], int(match[2]), int(match[3] or 0)
        onwards = kind == "py" or tag.abi.startswith("abi3") or not match[3]
        kinds = {"py": ["cp", "cpt", "pp", "graalpy"]}.get(kind, [kind])
        if kind == "cp" and (tag.abi.endswith("t") or tag.abi == "none"):
            kinds = ["cpt", "cp"] if tag.abi == "none" else ["cpt"]
        found.update(
            (k, major, m) for k in kinds for m in (_MINORS[minor:] if onwards else [minor])
        )
    return frozenset(found)
