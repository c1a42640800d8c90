"""What Android's loader refuses, or gained later than a tag says."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.facts import ElfKind
from wheelcheck.formats.elf.image import PF_W, PF_X
from wheelcheck.loader.search import FoundBy
from wheelcheck.loader.system_symbols import LIBPYTHON
from wheelcheck.model.evidence import FileEvidence, NameEvidence, SymbolEvidence
from wheelcheck.model.findings import Area, Breaks, Finding, Fix, Severity
from wheelcheck.rules.context import PackageContext, PlatformContext
from wheelcheck.rules.rule_set import PlatformRuleSet
from wheelcheck.scan.facts import Binary
from wheelcheck.support.wording import counted, listed
from wheelcheck.targets.policy.android import RUNPATH_LEVEL
from wheelcheck.targets.policy.platform import Platform

RULES = PlatformRuleSet("Android")

API_LEVEL_TOO_OLD = RULES.declare(
    id="android-api-level",
    severity=Severity.ERROR,
    area=Area.LIBC,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.TAG,
    summary="A file needs a later Android than the API level in the tag.",
    explanation="It uses a system library or a function of bionic that came later, or something "
    "that older loaders do not read: a GNU hash table alone or packed relocations (level 23), "
    "RUNPATH (24), ELF thread-local storage (29) or RELR (28 or 30). Weak references are fine. It "
    "is a warning if the file only says that it was compiled for a later level, since the symbols "
    "of libraries other than bionic are not known.",
    remedy="compile for the tag's API level, or let `wheelcheck retag` write the tag that it earns",
)
REFUSED_BY_ANDROID = RULES.declare(
    id="android-refuses-file",
    severity=Severity.ERROR,
    area=Area.LIBC,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A library has a layout that Linux accepts and Android refuses.",
    explanation="In an app that targets API level 26 or later, bionic refuses a segment that is "
    "both writable and executable, and section headers that are missing or disagree with the "
    "dynamic segment. Packers, `sstrip` and `-Wl,-N` cause these.",
    remedy="link with the NDK's defaults, and strip with `llvm-strip`",
)
WRONG_LIBPYTHON = RULES.declare(
    id="android-libpython",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.LINKS,
    summary="A file for Android does not link to the libpython of the wheel's Python.",
    explanation="Android takes no symbols from a library that was opened earlier, so each module "
    "must link to libpython, and an app holds only that of its own Python. It is a warning if the "
    "tag covers several Pythons, as `abi3` does, and a file links to the library of one of them.",
    remedy="link with `-lpython3.x` for the Python in the tag, or with `-lpython3` for `abi3`",
)


class _LaterFeature(NamedTuple):
    what: str
    level: int
    hint: str


@RULES.for_each_platform
def check_api_level(context: PlatformContext) -> Iterator[Finding]:
    if context.platform.libc != ANDROID:
        return
    (level,), package = context.platform.libc_version, context.package
    users: dict[_LaterFeature, list[str]] = {}
    for binary in context.binaries:
        for feature in _loader_features(context, binary):
            if feature.level > level:
                users.setdefault(feature, []).append(binary.name)
    for (what, since, hint), files in users.items():
        message = f"`{files[0]}` relies on {what}, {_came_later(context, since)}"
        hint = f"{hint}, or tag the wheel as android_{since}"
        yield API_LEVEL_TOO_OLD.finding(
            package, files[0], message, map(FileEvidence, files), hint=hint, about=what
        )
    built_for = {b.name: b.elf.android.api_level or 0 for b in context.binaries}
    if later := sorted((n for n in built_for if built_for[n] > level), key=lambda n: -built_for[n]):
        message = (
            f"`{later[0]}` was compiled for API level {built_for[later[0]]}, "
            f"but {context.title} includes older ones"
        )
        evidence = [FileEvidence(name, detail=f"API level {built_for[name]}") for name in later]
        yield API_LEVEL_TOO_OLD.finding(
            package, later[0], message, evidence, severity=Severity.WARNING
        )


def _loader_features(context: PlatformContext, binary: Binary) -> Iterator[_LaterFeature]:
    """The levels are from bionic's android-changes-for-ndk-developers.md."""
    elf, unpacked = binary.elf, "link with `-Wl,--pack-dyn-relocs=none`"
    if elf.is_static:
        return
    if elf.android.gnu_hash_only:
        yield _LaterFeature("a GNU hash table", 23, "link with `-Wl,--hash-style=both`")
    if elf.android.packed_table:
        yield _LaterFeature("packed relocations", 23, unpacked)
    if any(need.via is FoundBy.RUNPATH for _, need in context.links.needs_of(binary)):
        yield _LaterFeature("RUNPATH", RUNPATH_LEVEL, "link its libraries statically")
    if elf.android.early_relr:
        yield _LaterFeature("DT_ANDROID_RELR", 28, unpacked)
    if elf.demands.tls_size:
        yield _LaterFeature("ELF thread-local storage", 29, "compile with `-femulated-tls`")
    if elf.packed_relocations:
        yield _LaterFeature("DT_RELR", 30, unpacked)


def first_android_level(context: PackageContext, platform: Platform, library: str) -> int | None:
    """The API level that brought a system library, if the platform is Android and any did."""
    policies = context.settings.policies
    levels = policies.listed(ANDROID, platform.arch) if platform.libc == ANDROID else ()
    return next((level.libc_version[0] for level in levels if level.supplies(library)), None)


def _came_later(context: PlatformContext, level: int) -> str:
    return f"which came with API level {level}, but {context.title} includes older ones"


def later_bionic_symbols(
    context: PlatformContext, binary: Binary, symbols: Collection[SymbolEvidence]
) -> Iterator[Finding]:
    """One finding for all of them, since the newest decides where the file loads."""
    if symbols:
        message = (
            f"`{binary.name}` needs {counted(len(symbols), 'symbol')} from as late as API level "
            f"{max(int(symbol.since) for symbol in symbols)}, "
            f"but {context.title} includes older ones"
        )
        yield API_LEVEL_TOO_OLD.finding(
            context.package, binary.name, message, sorted(symbols, key=str), about="symbols"
        )


@RULES.for_each_platform
def check_layout(context: PlatformContext) -> Iterator[Finding]:
    for binary in context.binaries if context.platform.libc == ANDROID else ():
        elf = binary.elf
        faults = [elf.android.section_fault] if elf.android.section_fault else []
        if any(segment.flags & PF_W and segment.flags & PF_X for segment in elf.demands.segments):
            faults.append("a segment that is both writable and executable")
        if faults and elf.kind is ElfKind.LIBRARY:  # The kernel maps a program.
            message = f"`{binary.name}` has {listed(faults)}, which Android refuses"
            yield REFUSED_BY_ANDROID.finding(context.package, binary.name, message)


@RULES.for_each_platform
def check_libpython(context: PlatformContext) -> Iterator[Finding]:
    if context.platform.libc != ANDROID or not context.package.tags:
        return
    users: dict[str, list[str]] = {}
    for binary in context.binaries:
        for name in filter(LIBPYTHON.fullmatch, binary.elf.needed):
            if name != "libpython3.so" and context.links.left_to_system(binary, name):
                users.setdefault(name, []).append(binary.name)
    for name, files in users.items():
        # A module with a version in its suffix is imported by no other Python.
        own = {_libpython(abi) for abi in _abis(context, files)}
        if own == {name} or context.package_context.settings.excludes(name):
            continue
        is_open = None in own
        why = (
            "so it loads in that Python alone, although the tag covers others"
            if is_open
            else f"but its Python has {listed(sorted(f'`{other}`' for other in own))}"
        )
        yield WRONG_LIBPYTHON.finding(
            context.package,
            files[0],
            f"`{files[0]}` links to `{name}`, {why}",
            [NameEvidence(name), *map(FileEvidence, files)],
            severity=Severity.WARNING if is_open else None,
            hint="link to `libpython3.so`, or tag the wheel for one Python" if is_open else None,
            about=name,
        )


def _abis(context: PlatformContext, files: list[str]) -> set[str]:
    """The ABIs of the Pythons that may load the files, such as `cp313` or `abi3`."""
    tagged, names = {tag.abi for tag in context.package.tags}, set(files)
    suffixes = {b.module_suffix or "" for b in context.binaries if b.name in names}
    if all(suffix.startswith("cpython-") for suffix in suffixes):
        return {f"cp{suffix.split('-')[1]}" for suffix in suffixes}
    return tagged


def _libpython(abi: str) -> str | None:
    match = re.fullmatch(r"cp([0-9])([0-9]+[a-z]*)", abi)
    return f"libpython{match[1]}.{match[2]}.so" if match else None
