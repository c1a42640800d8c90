"""Packages as the loader sees them once they are installed together."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from packaging.utils import canonicalize_name

from wheelcheck.formats.elf.facts import ElfKind
from wheelcheck.loader.outside import FileIdentity, identity_of
from wheelcheck.loader.search import ORIGIN
from wheelcheck.scan.facts import Binary, Member, Package
from wheelcheck.sources.layout import PREFIX, SITE_PACKAGES

_PYTHON_FOLDER = re.compile(rf"{PREFIX}/lib(?:64)?/python3\.([0-9]+)t?")


class Installation:
    """One `site-packages` and the folders around it, as a `FileSystem` with nothing else in it."""

    def __init__(self, packages: Sequence[Package]) -> None:
        self.packages = packages
        self.environment = next((p.environment for p in packages if p.environment), None)
        self.owners: dict[Binary, Package] = {b: p for p in packages for b in p.binaries}
        self.binaries: dict[str, Binary] = {b.member.installed: b for b in self.owners}
        self.files: dict[str, Member] = {}
        self.folders: set[str] = set()
        for package in packages:
            for member in package.files:
                self.files[member.installed] = member
                self._add_folders(member.installed)

    def _add_folders(self, path: str) -> None:
        while (path := posixpath.dirname(path)) not in self.folders:
            self.folders.add(path)

    @cached_property
    def libraries_by_name(self) -> dict[str, list[Binary]]:
        named: dict[str, list[Binary]] = {}
        for binary in self.owners:
            if binary.elf.kind is ElfKind.LIBRARY:
                for name in {binary.base_name, binary.elf.soname or binary.base_name}:
                    named.setdefault(name, []).append(binary)
        return named

    @cached_property
    def exporters(self) -> Mapping[str, Sequence[Binary]]:
        """For each symbol that some file requires, the files that export it."""
        wanted = {s.name for binary in self.owners for s in binary.elf.imports if s.required}
        exporters: dict[str, list[Binary]] = {}
        for binary in self.owners:
            alone = [binary]  # Most symbols have one exporter, and share this list.
            for name in filter(wanted.__contains__, binary.elf.exports):
                if (earlier := exporters.setdefault(name, alone)) is alone:
                    continue
                if earlier[1:2]:
                    earlier.append(binary)
                else:
                    exporters[name] = [*earlier, binary]
        return exporters

    @cached_property
    def files_on_disk(self) -> dict[FileIdentity, Binary | Member]:
        """The binaries of an environment, and each file outside them that a loader has reached."""
        if self.environment is None:
            return {}
        paths = {self.environment.real_path(path): b for path, b in self.binaries.items()}
        tree = self.environment.tree
        return {found: b for path, b in paths.items() if (found := identity_of(tree, path))}

    def package_named(self, project: str) -> Package | None:
        return next(iter(self.packages_named(project)), None)

    def packages_named(self, project: str) -> Sequence[Package]:
        return self._by_project.get(canonicalize_name(project), ())

    def packages_that_pin(self, project: str | None) -> Sequence[Package]:
        """Those that require exactly one version of the project, whichever that is."""
        return self._by_pinned_project.get(project, ())

    @cached_property
    def _by_project(self) -> dict[str | None, list[Package]]:
        named: dict[str | None, list[Package]] = {}
        for package in self.packages:
            named.setdefault(package.project, []).append(package)
        return named

    @cached_property
    def _by_pinned_project(self) -> dict[str | None, list[Package]]:
        pinning: dict[str | None, list[Package]] = {}
        for package in self.packages:
            for project in package.pinned:
                pinning.setdefault(project, []).append(package)
        return pinning

    def file_at(self, path: str) -> Binary | Member | None:
        return self.binaries.get(path) or self.files.get(path)

    def system_folders(self, libc: str, arch: str) -> Sequence[str]:
        return ()

    def expand(self, entry: str, owner: Binary) -> Sequence[str]:
        """Only a path that starts with `$ORIGIN` stays inside the installation."""
        if not (origin := ORIGIN.match(entry.lstrip("/"))):
            return ()
        glued, *parts = entry.lstrip("/")[origin.end() :].split("/")
        path = posixpath.dirname(owner.member.installed) + glued
        for index, part in enumerate(parts):
            if part == "..":
                if path not in self.folders:  # The kernel cannot back out of a missing folder.
                    return ["/".join([path, *parts[index:]])]
                path = posixpath.dirname(path)
            elif part not in ("", "."):
                path = self._follow_python_folder(posixpath.join(path, part), owner)
        return [path]

    def _follow_python_folder(self, path: str, owner: Binary) -> str:
        """`lib/python3.11` is the installation's own folder if the wheel is for that Python."""
        if match := _PYTHON_FOLDER.fullmatch(path):
            tags = self.owners[owner].tags
            if any(not t.abi.startswith("cp") or t.interpreter == f"cp3{match[1]}" for t in tags):
                return posixpath.dirname(SITE_PACKAGES)
        return path
