"""Decide where each library that a wheel lacks will come from, and what those need in turn."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.facts import ElfKind
from wheelcheck.gpu import catalogue
from wheelcheck.gpu.libraries import supply_of
from wheelcheck.loader.process import Load, Need
from wheelcheck.loader.system_symbols import LIBPYTHON
from wheelcheck.model.evidence import ChainEvidence, SearchStepEvidence
from wheelcheck.model.findings import Finding
from wheelcheck.repair.model import Refusal
from wheelcheck.repair.plan.host_libraries import Host
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.linking.android import first_android_level
from wheelcheck.rules.linking.gpu_libraries import GpuLibraryOrigin, gpu_supply
from wheelcheck.rules.linking.libraries import LIBRARY_NOT_ALLOWED
from wheelcheck.rules.linking.suppliers import possible_suppliers
from wheelcheck.scan.facts import Binary
from wheelcheck.sources.layout import SITE_PACKAGES
from wheelcheck.support.wording import quoted
from wheelcheck.targets.policy.platform import Platform
from wheelcheck.targets.policy.python_symbols import PYTHON_SYMBOL
from wheelcheck.targets.policy.symbols import is_part_of_glibc

_DRIVER = "it is part of the GPU driver"
_EXCLUDED = "it is excluded"


class Supply(NamedTuple):
    """How one need is met. With every field empty, the system meets it."""

    library: Binary | None = None  # In a wheel, or on this machine and to be bundled.
    drop: bool = False
    omitted_because: str = ""
    folders: tuple[str, ...] = ()  # Where another distribution installs it.
    keep: tuple[str, ...] = ()  # The absolute search path entries that users will find it by.


@dataclass
class Supplies:
    needs: dict[Binary, dict[str, Supply]] = field(default_factory=dict)
    included: dict[Binary, str] = field(default_factory=dict)  # With the name to store it under.
    for_backport: dict[Binary, str] = field(default_factory=dict)  # The same, with a new soname.
    excluded: set[str] = field(default_factory=set)  # By their path.
    missing: dict[str, Finding] = field(default_factory=dict)
    on_host: set[Binary] = field(default_factory=set)  # The libraries that are in no wheel.
    # The linked libraries that code also opens, with the name it uses, and the files that do so.
    opened: dict[Binary, str] = field(default_factory=dict)
    openers: dict[Binary, list[Binary]] = field(default_factory=dict)

    @property
    def usual_names(self) -> dict[Binary, str]:
        """The libraries that keep their soname, each with the name to store it under."""
        return self.opened | self.included


class _WantedLibrary(NamedTuple):
    name: str
    chain: tuple[Binary, ...]  # From the root of the load down to the file that needs it.
    start: tuple[Load, Need] | None = None  # The need of a wheel's file that led to this one.

    @property
    def in_wheel(self) -> tuple[Load, Need] | None:
        """The loader's own answer, if the file that needs the library is in a wheel."""
        return self.start if self.start and self.start[1].needer is self.chain[-1] else None


def find_supplies(
    context: PackageContext, platform: Platform, host: Host, include: Sequence[str]
) -> Supplies:
    planner, links = _SupplyPlanner(context, platform, host), context.links
    # A spare copy of a library is in no load, but stops being a copy once its twin is patched.
    spares = [links.load_alone(b) for b in planner.own if not links.loads_of(b)]
    for load in sorted([*links.loads, *spares], key=lambda load: not load.root.is_extension):
        pending = [
            _WantedLibrary(need.name, tuple(load.chain(binary)), (load, need))
            for binary, needs in load.needs.items()
            for need in needs
            if need.found is None and binary in planner.own
        ]
        planner.follow(pending, {name: found for name, found in load.names.items() if found})
    for name in include:
        planner.include(name)
    planner.supplies.on_host.update(host.files)
    return planner.supplies


class _SupplyPlanner:
    def __init__(self, context: PackageContext, platform: Platform, host: Host) -> None:
        self._context = context
        self._platform = platform
        self._host = host
        self._found_before: dict[str, Binary] = {}
        self.own = dict.fromkeys(context.package.binaries_for(platform.arch, platform.libc))
        self.supplies = Supplies()

    def follow(self, pending: list[_WantedLibrary], loaded: dict[str, Binary]) -> None:
        """Work through one load, breadth first. `loaded` is what answers to each name so far."""
        followed = set()
        for wanted in pending:
            decided = self.supplies.needs.setdefault(wanted.chain[-1], {})
            if wanted.name not in decided:
                decided[wanted.name] = self._decide(wanted, loaded.get(wanted.name))
            if (library := decided[wanted.name].library) is None:
                continue
            loaded.setdefault(wanted.name, library)
            loaded.setdefault(library.elf.soname or wanted.name, library)
            if library in self._host.files and library not in followed:
                followed.add(library)
                self._found_before.setdefault(wanted.name, library)
                chain = (*wanted.chain, library)
                pending += [
                    _WantedLibrary(name, chain, wanted.start) for name in library.elf.needed
                ]

    def include(self, name: str) -> None:
        stored_as = posixpath.basename(name)
        if (
            self._platform.supplies(stored_as)
            or self._is_the_systems(stored_as)
            or _is_driver(stored_as)
        ):
            raise Refusal(f"`--include` cannot bundle `{name}`, which belongs to the system")
        if any(binary.base_name == stored_as for binary in self.own):
            return
        tried = []
        for chain in self._openers():
            library, folders = self._host.find(name, chain, self._platform)
            if library:
                self.supplies.included[library] = stored_as
                self.follow([_WantedLibrary(n, (*chain, library)) for n in library.elf.needed], {})
                return
            tried += folders
        self._report_missing(name, ["--include"], list(dict.fromkeys(tried)))

    def _openers(self) -> list[tuple[Binary, ...]]:
        files = dict.fromkeys([*self.own, *self.supplies.needs])
        return [(binary,) for binary in files if opens_libraries(binary)] or [()]

    def _decide(self, wanted: _WantedLibrary, loaded: Binary | None) -> Supply:
        name, needer = wanted.name, wanted.chain[-1]
        base = posixpath.basename(name)
        obstructed = wanted.in_wheel and wanted.in_wheel[1].obstacle
        promised = self._platform.supplies(name) and not obstructed
        if not loaded and (promised or self._is_the_systems(base)):
            return Supply()
        if supply := self._gpu_supply(wanted):
            return supply
        if self._context.settings.excludes(name):
            return Supply(omitted_because=_EXCLUDED, keep=self._entries_holding(wanted))
        if LIBPYTHON.fullmatch(base) and not self._packaged(wanted):
            # A program has no interpreter to fall back on, so its link stays and blocks the tag.
            embeds = wanted.chain[0].elf.kind is ElfKind.PROGRAM
            uses = any(s.required and PYTHON_SYMBOL.match(s.name) for s in needer.elf.imports)
            return Supply(drop=not (embeds and uses) and self._platform.libc != ANDROID)
        if loaded and loaded not in self._host.files:
            return Supply(loaded)
        outside, tried = self._host.find(name, wanted.chain, self._platform)
        if library := self._choose(wanted, loaded or self._packaged(wanted), outside, bool(loaded)):
            return self._bundle(wanted, library) if library in self._host.files else Supply(library)
        if suppliers := self._suppliers(wanted):
            return Supply(
                omitted_because=f"the dependency {quoted(suppliers, joint='or')} may supply it"
            )
        if name in self._found_before:
            return self._bundle(wanted, self._found_before[name])
        self._report_missing(name, [binary.name for binary in wanted.chain], tried)
        return Supply()

    def _choose(
        self, wanted: _WantedLibrary, at_hand: Binary | None, outside: Binary | None, loaded: bool
    ) -> Binary | None:
        """Avoid a second copy of a library, unless the one at hand only shares its name."""
        if at_hand is None or outside is None or at_hand is outside:
            return at_hand or outside
        needer = wanted.chain[-1]
        if not _serves(at_hand, needer, wanted.name, outside):
            return outside
        if loaded or at_hand.member.digest == outside.member.digest:
            return at_hand
        # One that other files already reach is theirs. One that none reaches is for this file.
        users = {
            need.needer
            for load in self._context.links.loads_of(at_hand)
            for needs in load.needs.values()
            for need in needs
            if need.found is at_hand
        }
        return outside if users and needer not in users else at_hand

    def _packaged(self, wanted: _WantedLibrary) -> Binary | None:
        """The nearest library of that name in the wheel, or in a given wheel that it requires."""
        links, needer = self._context.links, wanted.chain[-1]
        required = {canonicalize_name(r.name) for r in self._context.package.requirements}
        libraries = [
            library
            for library in links.libraries_named(wanted.name)
            if library.elf.arch == needer.elf.arch
            and (library in self.own or links.installation.owners[library].project in required)
        ]
        here = next(
            b for b in reversed(wanted.chain) if b not in self._host.files or b is wanted.chain[0]
        )
        return max(
            libraries,
            key=lambda library: (
                library.base_name == posixpath.basename(wanted.name),
                len(posixpath.commonprefix([library.member.installed, here.member.installed])),
            ),
            default=None,
        )

    def _bundle(self, wanted: _WantedLibrary, library: Binary) -> Supply:
        paths = self._host.files[library]
        if _is_driver(paths.real.name) or _is_driver(library.elf.soname or ""):
            return Supply(omitted_because=_DRIVER)
        if any(self._context.settings.excludes(str(path)) for path in paths):
            self.supplies.excluded.add(wanted.name)
            return Supply(omitted_because=_EXCLUDED, keep=self._entries_holding(wanted))
        _, installed, rest = str(paths.path).rpartition("/site-packages/")
        owner = canonicalize_name(rest.partition("/")[0].removesuffix(".libs"))
        if installed and owner in self._suppliers(wanted):
            folder = posixpath.normpath(f"{SITE_PACKAGES}/{posixpath.dirname(rest)}")
            return Supply(
                omitted_because=f"the dependency `{owner}` installs it", folders=(folder,)
            )
        return Supply(library)

    def _suppliers(self, wanted: _WantedLibrary) -> Sequence[str]:
        if wanted.start is None:
            return []
        load, need = wanted.start
        found = possible_suppliers(
            self._context, load, need._replace(name=wanted.name), by_name=True
        )
        return found.names if found else ()

    def _gpu_supply(self, wanted: _WantedLibrary) -> Supply | None:
        library = catalogue.library_named(wanted.name)
        if library is None or library.renamed:
            return None
        if library.kind is catalogue.GpuLibraryKind.DRIVER:
            return Supply(omitted_because=_DRIVER)
        if self._packaged(wanted):
            return None
        known = gpu_supply(self._context, *wanted.in_wheel) if wanted.in_wheel else None
        source = known.source if known else None
        # Users of ROCm wheels choose between pip's libraries and an installation on the machine.
        is_rocm = library.kind is catalogue.GpuLibraryKind.ROCM
        keep = tuple(
            entry for entry in self._absolute_entries(wanted) if is_rocm and "rocm" in entry
        )
        if supply := supply_of(library, self._context.requirements):
            folders = () if source is GpuLibraryOrigin.REQUIREMENT else supply.folders
            requirements = quoted(supply.requirements, joint="or")
            return Supply(
                omitted_because=f"the requirement {requirements} supplies it",
                folders=tuple(f"{SITE_PACKAGES}/{folder}" for folder in folders),
                keep=keep,
            )
        if source is GpuLibraryOrigin.SYSTEM_ROCM:
            return Supply(
                omitted_because="it comes from the machine's ROCm installation", keep=keep
            )
        if source is GpuLibraryOrigin.ALTERNATIVE:
            reason = "the build that needs it is chosen only where it is installed"
            return Supply(omitted_because=reason, keep=self._entries_holding(wanted))
        return None

    def _absolute_entries(self, wanted: _WantedLibrary) -> list[str]:
        places = self._context.links.own_folders(wanted.chain[-1])
        return [p.entry for p in places if p.folder is None and p.entry.startswith("/")]

    def _entries_holding(self, wanted: _WantedLibrary) -> tuple[str, ...]:
        entries = self._absolute_entries(wanted)
        return tuple(entry for entry in entries if posixpath.isfile(Path(entry, wanted.name)))

    def _is_the_systems(self, name: str) -> bool:
        """Whether a library is never bundled, even if the platform lacks it.

        A part of glibc works only with the rest of its own build, and the NDK's copies of Android's
        libraries are stubs without code.
        """
        if first_android_level(self._context, self._platform, name):
            return True
        return self._platform.libc == "glibc" and is_part_of_glibc(self._platform.arch, name)

    def _report_missing(self, name: str, chain: list[str], tried: list[SearchStepEvidence]) -> None:
        message = f"`{chain[-1]}` needs `{name}`, which is {self._host.absence}"
        evidence = [ChainEvidence(tuple(chain), name), *tried]
        hint = f"add its folder to {self._host.folder_options}, or pass `--exclude`"
        finding = LIBRARY_NOT_ALLOWED.finding(
            self._context.package, chain[0], message, evidence, hint=hint, about=name
        )
        self.supplies.missing.setdefault(name, finding)


def opens_libraries(binary: Binary) -> bool:
    return any(symbol.name in ("dlopen", "dlmopen") for symbol in binary.elf.imports)


def _is_driver(name: str) -> bool:
    library = catalogue.library_named(name)
    return library is not None and library.kind is catalogue.GpuLibraryKind.DRIVER


def _serves(library: Binary, needer: Binary, name: str, rival: Binary) -> bool:
    """Whether `library` has all that `needer` would take from `rival`."""
    versions = {need.version for need in needer.elf.version_needs if need.library == name}
    symbols = {symbol.name for symbol in needer.elf.imports if symbol.name in rival.elf.exports}
    return (
        versions & rival.elf.versions <= library.elf.versions
        and symbols <= library.elf.exports.keys()
    )
