"""The facts about one input."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from wheelcheck.audit.summary.bundled import BundledLibrary, bundled_libraries
from wheelcheck.audit.summary.cpu import CpuSummary, cpu_facts
from wheelcheck.audit.summary.gpu import GpuSummary, gpu_facts
from wheelcheck.audit.summary.sizes import SizeSummary, size_facts
from wheelcheck.audit.summary.trees import Tree
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.linking.versions import needed_symbols
from wheelcheck.rules.wheel.earned_tag import best_tag, newest_policy
from wheelcheck.scan.facts import PackageForm
from wheelcheck.support.versions import FAMILIES, dotted, split_version, version_order


@dataclass(frozen=True)
class HighestVersion:
    """The newest version needed from one family, with the symbols and files bound to it."""

    highest: str | None  # None if only named versions are needed.
    symbols: tuple[str, ...]
    files: tuple[str, ...]
    named: tuple[str, ...]  # Versions without a number, such as GLIBC_ABI_DT_RELR.


class LibrarySupplier(StrEnum):
    SYSTEM = "system"  # A policy promises it.
    WHEEL = "wheel"  # Another of the wheels given has it.
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class OutsideLibrary:
    """A needed library that is not in the wheel."""

    name: str
    source: LibrarySupplier
    needed_by: tuple[str, ...]


@dataclass(frozen=True)
class WheelSummary:
    name: str
    path: str
    size: int  # In bytes, as stored.
    claimed_tags: tuple[str, ...]
    best_tag: str | None
    arch: str | None
    libc: str | None
    elf_files: tuple[str, ...]
    versions: Mapping[str, HighestVersion]
    libraries: tuple[OutsideLibrary, ...]
    compilers: Mapping[str, tuple[str, ...]]  # The files that each compiler had a part in.
    cpu: CpuSummary
    gpu: GpuSummary
    sizes: SizeSummary
    trees: tuple[Tree, ...] | None = None  # Only when asked for.
    other_system: str | None = None  # Such as "macOS", for a wheel that is not for Linux.
    is_sdist: bool = False
    bundled: tuple[BundledLibrary, ...] = ()

    @property
    def unread_kind(self) -> str | None:
        """What it is, if only its archive and metadata are judged."""
        return "sdist" if self.is_sdist else self.other_system and f"for {self.other_system}"


def summarise(context: PackageContext) -> WheelSummary:
    package = context.package
    compilers: dict[str, list[str]] = {}
    for binary in package.binaries:
        for compiler in binary.elf.compilers:
            compilers.setdefault(compiler, []).append(binary.name)
    bundled = bundled_libraries(package)
    return WheelSummary(
        name=package.name,
        path=str(package.path),
        size=package.size,
        claimed_tags=tuple(package.platform_tags),
        best_tag=best_tag(context),
        arch=package.arch,
        libc=package.libc if any(b.elf.libc for b in package.native_binaries) else None,
        elf_files=tuple(binary.name for binary in package.binaries),
        versions=_highest_versions(context),
        libraries=_outside_libraries(context),
        compilers={name: tuple(files) for name, files in sorted(compilers.items())},
        cpu=cpu_facts(context.cpu),
        gpu=gpu_facts(context.gpu),
        other_system=package.other_system,
        is_sdist=package.form is PackageForm.SDIST,
        sizes=size_facts(package, bundled),
        bundled=bundled,
    )


def _highest_versions(context: PackageContext) -> dict[str, HighestVersion]:
    needed = needed_symbols(context, newest_policy(context))
    summary = {}
    for family in FAMILIES:
        versions = sorted((v for v in needed if split_version(v)[0] == family), key=version_order)
        if not versions:
            continue
        highest = split_version(versions[-1])[1]
        behind = needed[versions[-1]] if highest else {}
        summary[family] = HighestVersion(
            highest=dotted(highest) if highest else None,
            symbols=tuple(sorted(set().union(*behind.values()))),
            files=tuple(sorted(behind)),
            named=tuple(version for version in versions if not split_version(version)[1]),
        )
    return summary


def _outside_libraries(context: PackageContext) -> tuple[OutsideLibrary, ...]:
    package, links = context.package, context.links
    newest = newest_policy(context)
    users: dict[tuple[str, LibrarySupplier], set[str]] = {}
    for binary in package.native_binaries:
        for _, need in links.needs_of(binary):
            if need.found is None and newest and newest.supplies(need.name):
                source = LibrarySupplier.SYSTEM
            elif found := need.found or next(iter(links.libraries_named(need.name)), None):
                if links.installation.owners[found] is package:
                    continue
                source = LibrarySupplier.WHEEL
            else:
                source = LibrarySupplier.UNKNOWN
            users.setdefault((need.name, source), set()).add(binary.name)
    return tuple(OutsideLibrary(*key, tuple(sorted(users[key]))) for key in sorted(users))
