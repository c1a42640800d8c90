"""Needed libraries that the loader does not find in the packages."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.loader.process import Load, Need
from wheelcheck.loader.search import musl_ignores_search_path
from wheelcheck.loader.system_symbols import LIBPYTHON
from wheelcheck.loader.tokens import value_on
from wheelcheck.model.findings import (
    Area,
    Breaks,
    Finding,
    Fix,
    NotChecked,
    Result,
    Severity,
    gravity,
)
from wheelcheck.model.rules import Rule
from wheelcheck.rules.context import PlatformContext
from wheelcheck.rules.linking.android import API_LEVEL_TOO_OLD, first_android_level
from wheelcheck.rules.linking.gpu_libraries import GpuLibraryOrigin, GpuSupply, gpu_supply
from wheelcheck.rules.linking.library_kinds import (
    ANY_KIND,
    hint_on_kind,
    kind_of_library,
    libraries_needed,
    library_families,
)
from wheelcheck.rules.linking.suppliers import possible_suppliers
from wheelcheck.rules.linking.unmet_needs import UnmetNeed, trace, unknown_folders, unmet_needs
from wheelcheck.rules.rule_set import PlatformRuleSet
from wheelcheck.scan.facts import Binary, Member, PackageForm
from wheelcheck.sources.layout import SCRIPTS, relative_to_origin
from wheelcheck.support.data import read_toml
from wheelcheck.support.wording import quoted
from wheelcheck.targets.policy.symbols import is_part_of_glibc

RULES = PlatformRuleSet("Libraries")

LIBRARY_NOT_ALLOWED = RULES.declare(
    id="library-not-allowed",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.TAG_UNTIL_BUNDLED,
    summary="A needed library is neither in the wheel nor promised by the tag.",
    explanation="A policy lists the few libraries that every system has. Any other must be in the "
    "wheel, or the import fails wherever that library happens not to be installed. Libraries of "
    "one kind, such as the desktop's, make one finding, with the chain that needs each and the "
    "folders tried. Symbols that they might define are listed as not checked.",
    remedy="bundle what is missing with `wheelcheck repair`, or pass `--exclude` if users are "
    "known to have it",
)
LIBRARY_UNREACHABLE = RULES.declare(
    id="library-unreachable",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.EVERY_TAG,
    summary="A needed library is in the wheel, but the loader does not find it.",
    explanation="`$ORIGIN` is the folder that a file is installed into, which for `.data/` members "
    "is not their place in the archive. RUNPATH serves only a file's own needs, while RPATH also "
    "serves the libraries that it loads. A symbolic link or a file for another architecture under "
    "the right name does not help either. `$LIB` and `$PLATFORM` must lead to the library with "
    "each value that they take; it is a warning if only a rare one fails, or if a target's is not "
    "known. musl ignores a whole search path that has such a token, and does not expand `$ORIGIN` "
    "in the name of a needed library.",
    remedy="add the library's folder to the search path of the file that needs it",
)
LIBRARY_LOAD_ORDER = RULES.declare(
    id="library-load-order",
    severity=Severity.WARNING,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A needed library is found only if something else has loaded it first.",
    explanation="No search path reaches the library, but another module loads it, or Python code "
    "seems to open it, or a launcher may set LD_LIBRARY_PATH. Whether that always happens first "
    "cannot be told without running the code.",
    remedy="add the library's folder to the search path of the file that needs it",
)
LIBRARY_FROM_DEPENDENCY = RULES.declare(
    id="library-from-dependency",
    severity=Severity.WARNING,
    area=Area.LIBRARIES,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="A needed library may come from a declared dependency.",
    explanation="The search path leads into a dependency's folder, or the names match, or the "
    "dependency is known to ship that library. This wheel alone cannot prove it. It does not spoil "
    "the tag.",
    remedy="give the dependency's wheel in the same run, and the link is checked in full",
    remedy_for_users="install that dependency too; give its wheel here to have it checked",
)
LIBPYTHON_LINKED = RULES.declare(
    id="libpython-linked",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.TAG_UNTIL_BUNDLED,
    summary="A file links to the interpreter's shared library.",
    explanation="Many Python builds have no libpython, and where the interpreter is static the "
    "link loads a second one. Extension modules take their Python symbols from the running "
    "interpreter.",
    remedy="drop `-lpython3.x` from the link line (in CMake, use `Python::Module`), or let "
    "`wheelcheck repair` remove the link",
)
LIBRARY_SELDOM_INSTALLED = RULES.declare(
    id="library-seldom-installed",
    severity=Severity.WARNING,
    area=Area.LIBRARIES,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="The policy allows a needed library, but current distributions do not install it.",
    explanation="The policies still list libnsl.so.1. Default installations and container images "
    "of current Red Hat systems lack it, so the import fails there.",
    remedy="drop it from the link line, or link with `-Wl,--as-needed`",
    remedy_for_users="see that it is installed there, or load a module that has it",
)
GPU_LIBRARY_MISSING = RULES.declare(
    id="gpu-library-missing",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.TAG_UNTIL_BUNDLED,
    summary="A file links to a CUDA or ROCm library that nothing supplies.",
    explanation="It is fine if a requirement, under any extra, installs the library and the search "
    "path reaches that folder, or if a dependency such as torch loads it first. The requirements "
    "of a wheel that pins this one count. Links to the driver's libraries are always fine.",
    remedy="require the distribution that ships it, and add its folder to the search path",
)
GPU_LIBRARY_OPTIONAL = RULES.declare(
    id="gpu-library-optional",
    severity=Severity.WARNING,
    area=Area.LIBRARIES,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="A CUDA or ROCm library is left to the machine, apparently on purpose.",
    explanation="The file is one of several builds for different toolkit versions, or its search "
    "path names a ROCm installation. It loads only where that toolkit is installed.",
    remedy="tell users which toolkit to install, and pass `--exclude` for its libraries",
    remedy_for_users="see that it is installed there, or load a module that has it",
)
LIBRARY_MISSING = RULES.declare(
    id="library-missing",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="The target does not have a needed library.",
    explanation="A profile lists what the node's loader can find. For a target that is only a "
    "name, nothing tells what is installed, so a library outside the policy is a warning.",
    remedy="bundle the library, or install it on the target",
    remedy_for_users="install it or load a module that has it; LD_LIBRARY_PATH must reach it",
)
DRIVER_MISSING = RULES.declare(
    id="driver-missing",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.ADMINISTRATOR,
    breaks=Breaks.NO_TAG,
    summary="A file links to a GPU driver's library, and a probed node has none.",
    explanation="A link, unlike a library that is opened on first use, fails at import.",
    remedy="run it on nodes with the driver, or have the driver installed",
)


_PYTHON_OPENS_IT = "Python code that opens libraries, and has this one's name in it, opens it"


@RULES.for_each_platform
def check_libraries(context: PlatformContext) -> Iterator[Result]:
    supplied: dict[_Diagnosis, list[list[UnmetNeed]]] = {}
    guesses: dict[_Diagnosis, list[str | None]] = {}
    families = cache(lambda: library_families(context.package))
    for name, group in unmet_needs(context.package_context, context.binaries).items():
        if context.platform.supplies(name) and not any(a.need.obstacle for a in group):
            if reason := _seldom_installed(context, name):
                yield _finding(
                    context, _Diagnosis(LIBRARY_SELDOM_INSTALLED, f", but {reason}"), [group]
                )
            continue
        if context.package.environment and all(_may_be_in(context, unmet) for unmet in group):
            folders = _may_be_in(context, group[0])
            reason = (
                f"the loader also looks in {quoted(folders)}, which the target does not describe; "
                "`wheelcheck probe --folder` adds a folder to a profile"
            )
            yield NotChecked(context.package.name, f"`{name}`", reason, tuple(folders))
            continue
        judged = [(diagnosis, a) for a in group if (diagnosis := _diagnose(context, a))]
        if not judged:
            continue
        # One finding for a library, on the ways of loading it that fare worst.
        worst = min((diagnosis for diagnosis, _ in judged), key=_gravity)
        alike = [unmet for diagnosis, unmet in judged if diagnosis.rule is worst.rule]
        if worst.rule in (LIBRARY_FROM_DEPENDENCY, GPU_LIBRARY_OPTIONAL):
            shared = worst._replace(guess=None)
            supplied.setdefault(shared, []).append(alike)
            guesses.setdefault(shared, []).append(worst.guess)
        else:
            is_absent = worst.rule in (LIBRARY_NOT_ALLOWED, LIBRARY_MISSING)
            kind = kind_of_library(name, families()) if is_absent else ANY_KIND
            if worst.rule is LIBRARY_NOT_ALLOWED:
                worst = worst._replace(hint=worst.hint or hint_on_kind(kind))
            yield _finding(context, worst, [alike], kind)
    for diagnosis, groups in supplied.items():
        guess = "; ".join(dict.fromkeys(filter(None, guesses[diagnosis])))
        yield _finding(context, diagnosis._replace(guess=guess), groups)


@RULES.for_each_platform
def check_rare_token_values(context: PlatformContext) -> Iterator[Finding]:
    """The loader model follows the usual systems, so these needs count as met everywhere else."""
    groups: dict[tuple[str, _Diagnosis], list[UnmetNeed]] = {}
    for binary in context.binaries:
        for load, need in context.links.needs_of(binary):
            if need.missed_with and need.found and (diagnosis := _diagnose_tokens(context, need)):
                groups.setdefault((need.name, diagnosis), []).append(UnmetNeed(load, need))
    for (_, diagnosis), group in groups.items():
        yield _finding(context, diagnosis, [group])


class _Diagnosis(NamedTuple):
    rule: Rule
    why: str  # Continues "`file` needs `library`".
    hint: str | None = None
    severity: Severity | None = None
    guess: str | None = None
    why_of_several: str = ""  # For a merged finding, where `why` suits only one library.


def _gravity(diagnosis: _Diagnosis) -> int:
    return gravity(diagnosis.severity or diagnosis.rule.severity)


def _may_be_in(context: PlatformContext, unmet: UnmetNeed) -> list[str]:
    """A library that a package holds is meant to come from there, and not from the target."""
    if context.platform.machine is None or context.links.libraries_named(unmet.need.name):
        return []
    return unknown_folders(context.links.node, unmet)


def _seldom_installed(context: PlatformContext, name: str) -> str | None:
    entry, machine = (
        read_toml("libraries.toml")["seldom-installed"].get(name),
        context.platform.machine,
    )
    if not entry or context.platform.is_probed:
        return None
    named = machine.distribution if machine else None
    kept = named and any(fnmatchcase(named, pattern) for pattern in entry["except-on"])
    return None if kept else str(entry["reason"])


def _diagnose(context: PlatformContext, unmet: UnmetNeed) -> _Diagnosis | None:
    load, need = unmet
    if need.obstacle:
        why = f", but `{need.obstacle.name}` {_describe_obstacle(context, need.obstacle)}"
        return _Diagnosis(LIBRARY_UNREACHABLE, why, "store the library itself under that name")
    if need.missed_with:
        return _diagnose_tokens(context, need)
    if (libc := context.platform.libc) != "glibc" and "/" in need.name and "$" in need.name:
        hint = "give the library a plain soname, and put its folder in the search path"
        return _Diagnosis(LIBRARY_UNREACHABLE, f", but {libc} expands no `$` in such a name", hint)
    if context.platform.is_probed and (folders := _may_be_in(context, unmet)):
        why = f", which the target lacks unless it is in {quoted(folders, joint='or')}"
        return _Diagnosis(LIBRARY_MISSING, why, None, Severity.WARNING)
    if "/" in need.name and not need.name.startswith("$"):
        hint = "give the library a soname (`-Wl,-soname`) and link again"
        return _Diagnosis(
            LIBRARY_NOT_ALLOWED, " by a path that exists only where it was built", hint
        )
    supply = gpu_supply(context.package_context, load, need)
    if supply and supply.source is GpuLibraryOrigin.DRIVER and context.platform.is_probed:
        return _Diagnosis(DRIVER_MISSING, ", and the target has no such driver")
    # In an environment, a requirement has been installed by now or it has not.
    is_final = context.platform.machine is not None and context.package.environment is not None
    if supply and supply.source is GpuLibraryOrigin.DRIVER:
        return None
    may_come = not is_final or context.links.libraries_named(need.name)
    if supply and supply.source is GpuLibraryOrigin.REQUIREMENT and may_come:
        return None
    for library in context.links.libraries_named(need.name):
        if library.elf.arch == need.needer.elf.arch:
            return _diagnose_unreachable(context, unmet, library)
    if level := first_android_level(context.package_context, context.platform, need.name):
        why = f", which came with API level {level}, but {context.title} includes older ones"
        hint = f"open it with `dlopen` where it exists, or tag the wheel as android_{level}"
        return _Diagnosis(API_LEVEL_TOO_OLD, why, hint)
    on_machine = context.platform.machine is not None
    if LIBPYTHON.fullmatch(need.name) and not on_machine:
        return _Diagnosis(LIBPYTHON_LINKED, ", which many Python builds do not have")
    if supply and on_machine and supply.source is not GpuLibraryOrigin.ALTERNATIVE:
        return _missing_on_machine(context, supply.distribution)
    if supply and (supply.distribution or supply.source is not GpuLibraryOrigin.NOTHING):
        return _diagnose_gpu_library(context, need, supply)
    if suppliers := possible_suppliers(context.package_context, load, need, by_name=is_final):
        if is_final:
            return _missing_on_machine(context, suppliers.names[0])._replace(guess=suppliers.guess)
        why = f", which the dependency {quoted(suppliers.names, joint='or')} may supply"
        return _Diagnosis(LIBRARY_FROM_DEPENDENCY, why, guess=suppliers.guess)
    if (
        on_machine
        and is_part_of_glibc(context.platform.arch, need.name)
        and not context.platform.is_probed
    ):
        why = ", a part of glibc that came after the target's release"
        return _Diagnosis(LIBRARY_NOT_ALLOWED, why, "take a wheel that is built for an older glibc")
    if on_machine:
        return _missing_on_machine(context, None)
    why = f", which is not in the wheel and which {context.title} does not promise"
    several = f", which are not in the wheel and which {context.title} does not promise"
    return _Diagnosis(LIBRARY_NOT_ALLOWED, why, why_of_several=several)


def _diagnose_tokens(context: PlatformContext, need: Need) -> _Diagnosis | None:
    """None if the target is known to give the tokens values that lead to the library."""
    machine, arch = context.platform.machine, context.platform.arch
    distribution = machine.distribution if machine else None
    missed = [
        values
        for values in need.missed_with
        if all(value_on(distribution, value.token, arch) in (None, value) for value in values)
    ]
    if not missed:
        return None
    worst = max(missed, key=lambda values: all(value.is_common for value in values))
    if machine:
        is_sure = all(value_on(distribution, value.token, arch) for value in worst)
    else:
        is_sure = all(value.is_common for value in worst)
    values = " and ".join(f"`${v.token}` is `{v.value}`, as {v.where}" for v in sorted(worst))
    return _Diagnosis(
        LIBRARY_UNREACHABLE,
        f", which is not found where {values}",
        "name the library's folder in the search path, with no token but `$ORIGIN`",
        None if is_sure else Severity.WARNING,
    )


def _missing_on_machine(context: PlatformContext, distribution: str | None) -> _Diagnosis:
    source = f" (`{distribution}` has it)" if distribution else ""
    if context.platform.is_probed:
        return _Diagnosis(LIBRARY_MISSING, f", which the target lacks{source}")
    return _Diagnosis(
        LIBRARY_MISSING, f", which the target may lack{source}", None, Severity.WARNING
    )


def _diagnose_gpu_library(context: PlatformContext, need: Need, supply: GpuSupply) -> _Diagnosis:
    if supply.source is GpuLibraryOrigin.ALTERNATIVE:
        return _Diagnosis(
            GPU_LIBRARY_OPTIONAL,
            ", in builds that are chosen only where that is found",
            guess="files whose names differ only in a toolkit version are alternatives",
        )
    if supply.source is GpuLibraryOrigin.SYSTEM_ROCM:
        return _Diagnosis(
            GPU_LIBRARY_OPTIONAL,
            ", and takes ROCm from an installation on the machine",
            guess="a search path with `rocm` in it names an installation that users have",
        )
    path = relative_to_origin(f"{supply.folder}/{need.name}", need.needer.member.installed)
    reach = f"add `{path}` to the search path of `{need.needer.base_name}`"
    if supply.source is GpuLibraryOrigin.NOTHING:
        why = f", which no requirement installs; it comes with `{supply.distribution}`"
        return _Diagnosis(GPU_LIBRARY_MISSING, why, f"require `{supply.distribution}`, and {reach}")
    why = f", but no search path leads to where `{supply.distribution}` installs it"
    if context.package.may_open_library(need.name):
        return _Diagnosis(
            LIBRARY_LOAD_ORDER,
            f"{why}; it is found only if Python opens it first",
            reach,
            guess=_PYTHON_OPENS_IT,
        )
    return _Diagnosis(LIBRARY_UNREACHABLE, why, reach)


def _diagnose_unreachable(
    context: PlatformContext, unmet: UnmetNeed, library: Binary
) -> _Diagnosis:
    load, need = unmet
    several = ""
    if library.base_name == need.name.rpartition("/")[2]:
        several = f", but no search path leads to `{library.name.rpartition('/')[0] or '.'}/`"
        why = f", but no search path leads to `{library.name}`"
        path = relative_to_origin(library.member.installed, need.needer.member.installed)
        hint = f"add `{path}` to the search path of `{need.needer.base_name}`"
    else:
        why = f", but the file with that soname is stored as `{library.name}`"
        hint = f"store the library as `{need.name}`"
    chain = load.chain(need.needer) if context.platform.libc == "musl" else []
    since = ""
    if ignored := next(filter(musl_ignores_search_path, reversed(chain)), None):
        since = f", since musl ignores that of `{ignored.base_name}` for a `$` other than `$ORIGIN`"
        hint = f"take the entries with other tokens out of the search path of `{ignored.base_name}`"
    if context.platform.libc == ANDROID:
        hint = hint.replace("the search path", "the RUNPATH")
        if need.needer.elf.rpath and need.needer.elf.runpath is None:
            since = ", since Android ignores RPATH"
    why, several = why + since, several and several + since
    if earlier := _loaded_beforehand(context, load, library):
        why += f"; it is found only if {earlier.condition}"
        several = several and f"{several}; they are found only if something else supplies them"
        return _Diagnosis(LIBRARY_LOAD_ORDER, why, hint, None, earlier.guess, several)
    return _Diagnosis(LIBRARY_UNREACHABLE, why, hint, why_of_several=several)


class _EarlierLoad(NamedTuple):
    """What could make up for a missing search path."""

    condition: str
    guess: str | None = None


def _loaded_beforehand(
    context: PlatformContext, load: Load, library: Binary
) -> _EarlierLoad | None:
    if context.package.form in (PackageForm.JAR, PackageForm.FILE):
        return _EarlierLoad("it is loaded first or is on LD_LIBRARY_PATH")
    if load is context.links.start_up:
        return None  # Nothing comes before Python starts, and its search path is known.
    if not load.in_interpreter:
        run_directly = load.root.member.installed.startswith(f"{SCRIPTS}/")
        guess = "a program outside `bin/` is started by a launcher"
        return None if run_directly else _EarlierLoad("a launcher sets LD_LIBRARY_PATH", guess)
    musl = context.platform.libc == "musl"
    if library.elf.soname is None and not musl:
        return None  # Only a soname lets a loaded library answer to a name.
    if context.links.in_order:
        loaded = library in context.links.may_be_loaded
        return _EarlierLoad("an import that may not run has loaded it") if loaded else None
    for other in context.links.loads_of(library):
        root = other.root
        if musl and root is library:
            continue  # musl knows a library by the name that a search found it under, if any.
        if root.is_extension:
            return _EarlierLoad(f"`{root.name}` is imported first")
        packages = context.links.installation.packages
        if other.in_interpreter and any(
            package.may_open_library(root.base_name) for package in packages
        ):
            return _EarlierLoad(f"Python code opens `{root.base_name}` first", _PYTHON_OPENS_IT)
    return None


def _describe_obstacle(context: PlatformContext, obstacle: Member) -> str:
    if obstacle.is_symlink:
        return "is a symbolic link, which installers write out as a text file"
    if binary := context.links.installation.binaries.get(obstacle.installed):
        return f"is a {binary.elf.kind} for {binary.elf.arch}"
    return "is not a library that can be loaded"


def _finding(
    context: PlatformContext,
    diagnosis: _Diagnosis,
    groups: list[list[UnmetNeed]],
    kind: str = ANY_KIND,
) -> Finding:
    """`groups` has one entry for each library."""
    needer, names = groups[0][0].need.needer.name, [group[0].need.name for group in groups]
    alone = all(group[0].need.needer.name == needer for group in groups)
    start = f"{f'`{needer}`' if alone else 'the wheel'} needs {quoted(names, 2)}"
    message, several = start + diagnosis.why, diagnosis.why_of_several
    evidence = dict.fromkeys(line for group in groups for line in trace(group))
    return diagnosis.rule.finding(
        context.package,
        needer,
        message,
        evidence,
        hint=diagnosis.hint,
        severity=diagnosis.severity,
        guess=diagnosis.guess,
        about=", ".join(names),
        grouping=libraries_needed(kind, message if several else start, several)
        if len(names) == 1
        else None,
    )
