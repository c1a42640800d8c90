"""Which of the other wheels of a run bear on one wheel.

Each wheel is linked afresh for every tag that is tried, so it is linked with only these. Otherwise
the work would grow with the square of their number.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from packaging.utils import canonicalize_name

from wheelcheck.scan.facts import Package

_Key = tuple[str, str]  # "project", "library" or "symbol", and a name.


class Companions:
    def __init__(self, packages: Sequence[Package]) -> None:
        self._order = {package: index for index, package in enumerate(packages)}

    def of(self, given: Package, current: Package) -> list[Package]:
        """Those that use the given wheel or share a file with it, and all that any of them use.

        `current` is that wheel as it now stands. The order is the one they were given in.
        """
        if len(self._order) < 2:
            return []
        users = (user for key in self._offered_by(current) for user in self._users.get(key, ()))
        found = {given, *users, *self._sharing_files(current)}
        pending = [*_wanted_by(current), *(k for p in found - {given} for k in self._wants[p])]
        seen = set()
        while pending:
            if (key := pending.pop()) not in seen:
                seen.add(key)
                new = [
                    supplier for supplier in self._suppliers.get(key, ()) if supplier not in found
                ]
                found.update(new)
                pending += (wanted for supplier in new for wanted in self._wants[supplier])
        return sorted(found - {given}, key=self._order.__getitem__)

    @cached_property
    def _users(self) -> dict[_Key, list[Package]]:
        users: dict[_Key, list[Package]] = {}
        for package, wanted in self._wants.items():
            for key in wanted:
                users.setdefault(key, []).append(package)
        return users

    @cached_property
    def _wants(self) -> dict[Package, set[_Key]]:
        return {package: _wanted_by(package) for package in self._order}

    @cached_property
    def _symbols(self) -> set[str]:
        return {name for kind, name in self._users if kind == "symbol"}

    @cached_property
    def _suppliers(self) -> dict[_Key, list[Package]]:
        suppliers: dict[_Key, list[Package]] = {}
        for package in self._order:
            for key in set(self._offered_by(package)):
                suppliers.setdefault(key, []).append(package)
        return suppliers

    def _offered_by(self, package: Package) -> Iterator[_Key]:
        yield "project", package.project or ""
        yield from (("library", _stem(name)) for name in _library_names(package))
        for binary in package.binaries:
            yield from (("symbol", name) for name in binary.elf.exports if name in self._symbols)

    @cached_property
    def _installers(self) -> dict[str, dict[str | None, list[Package]]]:
        """For each installed path, the wheels of each project that hold it."""
        installers: dict[str, dict[str | None, list[Package]]] = {}
        for package in sorted(self._order, key=lambda package: package.name):
            project = package.project
            for member in package.files:
                installers.setdefault(member.installed, {}).setdefault(project, []).append(package)
        return installers

    def _sharing_files(self, package: Package) -> Iterator[Package]:
        """One other project for each file is enough to show a conflict."""
        own = package.project
        for member in package.files:
            holders = self._installers.get(member.installed, {}).items()
            yield from next((wheels for project, wheels in holders if project != own), ())


def _wanted_by(package: Package) -> set[_Key]:
    """What it asks for and does not hold. A symbol with a version comes from a needed library."""
    files = [binary.elf for binary in package.binaries]
    libraries = {name.rpartition("/")[2] for elf in files for name in (*elf.needed, *elf.opens)}
    libraries |= {name.rpartition("/")[2] for m in package.members for name in m.named_libraries}
    own = _library_names(package)
    stems = set(map(_stem, libraries - own)) | (package.opened_names - set(map(_stem, own)))
    symbols = {s.name for elf in files for s in elf.imports if not s.version}
    for elf in files:
        symbols -= symbols & elf.exports.keys()
    return {
        *(("project", canonicalize_name(r.name)) for r in package.requirements),
        *(("library", stem) for stem in stems),
        *(("symbol", name) for name in symbols),
    }


def _library_names(package: Package) -> set[str]:
    """A file that is no valid library counts too, since it can stand in the loader's way."""
    names = {m.name.rpartition("/")[2] for m in package.members if ".so" in m.name}
    return names | {name for b in package.binaries for name in (b.base_name, b.elf.soname) if name}


def _stem(name: str) -> str:
    return name.partition(".")[0]
