"""Symbol versions: the check that ld.so makes before it binds anything."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.dynamic import VersionNeed
from wheelcheck.formats.elf.facts import ElfKind
from wheelcheck.loader.links import Links
from wheelcheck.loader.system_symbols import system_scope
from wheelcheck.model.evidence import (
    Evidence,
    FileEvidence,
    NameEvidence,
    SymbolEvidence,
    VersionEvidence,
)
from wheelcheck.model.findings import Advice, Area, Breaks, Finding, Fix, Grouping, Severity
from wheelcheck.model.merging import files_need
from wheelcheck.model.rules import ANOTHER_WHEEL
from wheelcheck.rules.context import PackageContext, PlatformContext
from wheelcheck.rules.rule_set import PlatformRuleSet
from wheelcheck.scan.facts import Binary
from wheelcheck.support.versions import dotted, split_version, version_order
from wheelcheck.support.wording import listed
from wheelcheck.targets.policy.platform import Platform, Support

RULES = PlatformRuleSet("Symbol versions")

SYMBOL_TOO_NEW = RULES.declare(
    id="symbol-too-new",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.USER,
    breaks=Breaks.TAG,
    summary="A file needs a newer system library than the tag promises.",
    explanation="The linker binds each symbol to the newest version on the build machine, and the "
    "loader refuses the file wherever that version is missing. Needs on the loader itself count, "
    "as do named versions such as GLIBC_ABI_DT_RELR, and references without a version to symbols "
    "that came later than the tag. A version is judged by the library that must supply it, so "
    "those of bundled libraries never count. A tag that has no listed policy fixes only the glibc "
    "release: a need on another library that the neighbouring policies disagree on is a warning.",
    remedy="build in the tag's manylinux image, or let `wheelcheck retag` write the tag that it "
    "earns",
    remedy_for_users="install it or load a module that has it; LD_LIBRARY_PATH must reach it",
)
PRIVATE_SYMBOL = RULES.declare(
    id="private-symbol",
    severity=Severity.ERROR,
    area=Area.LIBC,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.TAG,
    summary="A file uses glibc's private interface.",
    explanation="GLIBC_PRIVATE symbols join the parts of one glibc build and change without "
    "notice, so no tag allows them. They mostly come from bundling a part of glibc, such as libnsl "
    "or librt.",
    remedy="use the public function instead, and do not bundle parts of glibc",
)
VERSION_NOT_DEFINED = RULES.declare(
    id="version-not-defined",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.LINKS,
    summary="A bundled library lacks a symbol version that a file needs from it.",
    explanation="The file was linked against another release of the library than the one that the "
    "loader finds after installation, and the loader refuses the pair. A library that defines no "
    "version at all is accepted, unless it needs none either: then some glibc releases abort.",
    remedy="ship the release of the library that the file was linked against",
)
VERSION_WITHOUT_LIBRARY = RULES.declare(
    id="version-without-library",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.LINKS,
    summary="A file needs a symbol version from a library that nothing loads.",
    explanation="Removing or renaming a DT_NEEDED entry leaves the version need under the old "
    "name. glibc then aborts the whole process with `Inconsistency detected by ld.so`.",
    remedy="link again without the library, or rename it with `patchelf --replace-needed`",
)
PACKED_RELOCATIONS = RULES.declare(
    id="packed-relocations",
    severity=Severity.ERROR,
    area=Area.LIBC,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.TAG,
    summary="A file uses DT_RELR, which older loaders skip without a word.",
    explanation="glibc before 2.36 ignores packed relocations, so the file loads and then crashes. "
    "Linkers normally add a need on GLIBC_ABI_DT_RELR to make that a clean refusal, and newer "
    "glibc refuses a versioned user of libc that lacks it. musl has no such marker and reads "
    "DT_RELR from 1.2.4: that is a note under musllinux_1_2 and a warning under older tags. "
    "Alpine backported it to older packages, so on an Alpine target with 1.2 it is a warning too.",
    remedy="link without `-z pack-relative-relocs` or `--pack-dyn-relocs=relr`",
)

_COMPILER_FAMILIES = {"GLIBCXX": "libstdc++", "CXXABI": "libstdc++", "GCC": "libgcc_s"}
_RELR_MARKER = "GLIBC_ABI_DT_RELR"
_OTHER_RELEASE = Advice(
    Area.LIBRARIES,
    Fix.USER,
    "load the module with the release of that library that the package was built against, "
    "or build the package again",
)


def advice_on_family(family: str) -> Advice | None:
    """What a user can do about a version that is too new depends on the library that lacks it."""
    if family == "GLIBC":
        hint = f"glibc cannot be swapped: {ANOTHER_WHEEL}, or run in a container"
        return Advice(Area.LIBC, Fix.WHEEL, hint)
    if family in _COMPILER_FAMILIES:
        hint = (
            "load a newer libstdc++ and libgcc_s: `module load gcc`, "
            "or `conda install libstdcxx-ng` in a conda environment"
        )
        return Advice(Area.CXX, Fix.USER, hint)
    return None


def system_needs(binary: Binary, links: Links, platform: Platform) -> Iterator[VersionNeed]:
    """The versions without which the platform's own libraries cannot load `binary`."""
    for need in binary.elf.version_needs:
        if need.weak and not any(
            s.required and s.version == need.version for s in binary.elf.imports
        ):
            continue
        if platform.supplies(need.library) and links.left_to_system(binary, need.library):
            yield need


def needed_symbols(
    context: PackageContext, platform: Platform | None
) -> dict[str, dict[str, set[str]]]:
    """For each version that the package needs of the system: each file's symbols bound to it."""
    found: dict[str, dict[str, set[str]]] = {}
    if platform is None:
        return found
    for binary in context.package.native_binaries:
        symbols = {
            (need.library, need.version): found.setdefault(need.version, {}).setdefault(
                binary.name, set()
            )
            for need in system_needs(binary, context.links, platform)
        }
        for symbol in binary.elf.imports:
            if (symbol.library, symbol.version) in symbols:
                symbols[symbol.library, symbol.version].add(symbol.name)
    return found


def bound_to(binary: Binary, needs: Iterable[VersionNeed]) -> list[Evidence]:
    """The symbols behind `needs`, newest first. A need that has no symbol stands for itself."""
    symbols: dict[tuple[str, str], list[Evidence]] = {(n.version, n.library): [] for n in needs}
    for symbol in binary.elf.imports:
        if (symbol.version, symbol.library) in symbols:
            symbols[symbol.version, symbol.library].append(SymbolEvidence.of(symbol))
    newest_first = sorted(symbols, key=lambda key: version_order(key[0]), reverse=True)
    return [item for key in newest_first for item in symbols[key] or [VersionEvidence(*key)]]


@RULES.for_each_platform
def check_system_versions(context: PlatformContext) -> Iterator[Finding]:
    for binary in context.binaries:
        unmet: dict[tuple[str, Support], list[VersionNeed]] = {}
        for need in system_needs(binary, context.links, context.platform):
            if (support := context.platform.supports(need.version)) is not Support.YES:
                private = need.version == "GLIBC_PRIVATE"
                family = need.version if private else split_version(need.version)[0]
                unmet.setdefault((family, support), []).append(need)
        for (family, support), needs in unmet.items():
            yield _unmet_versions(context, binary, family, support, needs)


def _unmet_versions(
    context: PlatformContext,
    binary: Binary,
    family: str,
    support: Support,
    needs: list[VersionNeed],
) -> Finding:
    platform, evidence = context.platform, bound_to(binary, needs)
    severity = Severity.WARNING if support is Support.UNSURE else None
    if family == "GLIBC_PRIVATE":
        message = f"`{binary.name}` needs GLIBC_PRIVATE, which differs from one glibc to the next"
        return PRIVATE_SYMBOL.finding(
            context.package, binary.name, message, evidence, severity=severity
        )
    versions = _worth_naming(need.version for need in needs)
    start = f"`{binary.name}` needs {listed(versions)}"
    grouping = Grouping(_library_of(family), start, _files_need_versions)
    hint = (
        PACKED_RELOCATIONS.remedy if versions == [_RELR_MARKER] else _hint(context, binary, needs)
    )
    if support is Support.UNSURE:
        message = f"{start}, and nothing tells whether {context.title} has it"
    elif split_version(versions[0])[1]:
        message = f"{start}, but {context.title} {platform.limit(family)}"
        grouping = too_old_library(context, family, message, has_short_cut=hint is not None)
    else:
        message = f"{start}, which {context.title} does not have"
    return SYMBOL_TOO_NEW.finding(
        context.package,
        binary.name,
        message,
        evidence,
        severity=severity,
        hint=hint,
        about=family,
        advice=advice_on_family(family),
        grouping=grouping,
    )


def too_old_library(
    context: PlatformContext, family: str, message: str, has_short_cut: bool = False
) -> Grouping:
    """A hint that is a short cut for one file gives way to the hint that serves for all."""
    platform = context.platform
    limits = {name: f"{name}_{dotted(version)}" for name, version in platform.highest.items()}
    holder = f"{context.title} {'has' if platform.machine else 'allows'}"
    summarise = partial(_versions_beyond_limits, holder, limits)
    kind = f"{holder} {_library_of(family)}"
    return Grouping(kind, message, summarise, hint_rank=0 if has_short_cut else 1)


def _library_of(family: str) -> str:
    """libstdc++ and libgcc_s come from one compiler, and are replaced together."""
    return "the C++ runtime" if family in _COMPILER_FAMILIES else family


def _worth_naming(versions: Iterable[str]) -> list[str]:
    """The newest version of each family, and then those that have no number."""
    ordered = sorted(set(versions), key=version_order)
    newest = {split_version(v)[0]: v for v in ordered if split_version(v)[1]}
    return [*newest.values(), *(v for v in ordered if not split_version(v)[1])]


def _versions_in(parts: Sequence[Finding]) -> list[str]:
    return _worth_naming(filter(None, (i.needed_version for part in parts for i in part.details)))


def _files_need_versions(parts: Sequence[Finding]) -> str:
    return f"{files_need(parts)} {listed(_versions_in(parts), 4)}"


def _versions_beyond_limits(holder: str, limits: dict[str, str], parts: Sequence[Finding]) -> str:
    families = dict.fromkeys(split_version(version)[0] for version in _versions_in(parts))
    libraries = dict.fromkeys(filter(None, map(_COMPILER_FAMILIES.get, families)))
    source = f" from {listed(libraries)}" if libraries else ""
    known = [limits[family] for family in families if family in limits]
    limit = f"up to {listed(known)}" if known else "no such version"
    return f"{_files_need_versions(parts)}{source}, but {holder} {limit}"


def _hint(context: PlatformContext, binary: Binary, needs: list[VersionNeed]) -> str | None:
    """Offer `--rebind` where it would cure the finding whole."""
    from wheelcheck.targets.policy.rebinding import can_rebind

    unmet = {(need.library, need.version) for need in needs}
    symbols = [s for s in binary.elf.imports if (s.library, s.version) in unmet]
    covered = {(symbol.library, symbol.version) for symbol in symbols} == unmet
    if (
        binary.elf.kind is ElfKind.LIBRARY
        and covered
        and all(can_rebind(s, context.platform) for s in symbols)
    ):
        return "`wheelcheck repair --rebind` can bind these to older versions, with no rebuild"
    return None


@RULES.for_each_platform
def check_bundled_versions(context: PlatformContext) -> Iterator[Finding]:
    for binary in context.binaries if context.platform.libc == "glibc" else ():
        lacking: dict[Binary, set[VersionNeed]] = {}
        orphaned: dict[str, set[VersionNeed]] = {}
        for load in context.links.distinct_loads_of(binary):
            scope = system_scope(load, context.platform)
            for need in binary.elf.version_needs:
                if library := load.names.get(need.library):
                    # One that only needs versions draws a mere warning from the loader.
                    lenient = not library.elf.versions and library.elf.version_needs
                    if need.version not in library.elf.versions and not (need.weak or lenient):
                        lacking.setdefault(library, set()).add(need)
                elif not scope.may_hold(need.library):
                    orphaned.setdefault(need.library, set()).add(need)
        for library, needs in lacking.items():
            versions = sorted((need.version for need in needs), key=version_order)
            wanted, advice = listed(versions), None
            if library not in context.links.installation.owners:
                advice = advice_on_family(split_version(versions[-1])[0]) or _OTHER_RELEASE
            start = f"`{binary.name}` needs {wanted}"
            message = f"{start}, which `{library.name}` does not define"
            evidence = bound_to(binary, sorted(needs))
            yield VERSION_NOT_DEFINED.finding(
                context.package,
                binary.name,
                message,
                evidence,
                about=library.base_name,
                advice=advice,
                grouping=Grouping(library.name, start, _files_need_versions),
            )
        for name, needs in orphaned.items():
            message = (
                f"`{binary.name}` needs versions from `{name}`, but nothing loads that library"
            )
            evidence = bound_to(binary, sorted(needs))
            yield VERSION_WITHOUT_LIBRARY.finding(context.package, binary.name, message, evidence)


@RULES.for_each_platform
def check_packed_relocations(context: PlatformContext) -> Iterator[Finding]:
    # A static program applies its relocations itself.
    packed = [b for b in context.binaries if b.elf.packed_relocations and not b.elf.is_static]
    platform = context.platform
    if platform.libc == ANDROID:
        return  # There it is a matter of the API level.
    if platform.libc == "musl":
        if packed and not (platform.machine and platform.libc_version >= (1, 2, 4)):
            message = "packed relocations (DT_RELR) need musl 1.2.4 or later (Alpine 3.18)"
            severity = _packed_on_older_musl(platform)
            files = [FileEvidence(binary.name) for binary in packed]
            yield PACKED_RELOCATIONS.finding(
                context.package, None, message, files, severity=severity
            )
        return
    for binary in packed:
        needs = binary.elf.version_needs
        if any(need.version == _RELR_MARKER for need in needs):
            continue
        message = f"`{binary.name}` uses DT_RELR without its marker {_RELR_MARKER}, "
        if needs and "libc.so.6" in binary.elf.needed:
            message += "so it crashes before glibc 2.36 and is refused from then on"
        elif platform.libc_version < (2, 36):
            message += "so it crashes before glibc 2.36"
        else:
            continue
        yield PACKED_RELOCATIONS.finding(
            context.package, binary.name, message, [NameEvidence("DT_RELR")]
        )


def _packed_on_older_musl(platform: Platform) -> Severity:
    release, machine = platform.libc_version, platform.machine
    if machine is None:
        return Severity.WARNING if release < (1, 2) else Severity.NOTE
    # aports has `main/musl/relr-*.patch` for 1.2.2, so the release alone does not tell there.
    # A profile shows Alpine by the name that it gives its C library.
    names = (machine.distribution or "", *(machine.libraries or ()))
    is_alpine = any(name.startswith(("alpine-", "libc.musl-")) for name in names)
    is_open = release == (1, 2) or (is_alpine and release > (1, 2))
    return Severity.WARNING if is_open else Severity.ERROR
