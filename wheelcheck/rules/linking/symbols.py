"""Symbols that do not bind, as `ldd -r` would find them on each system that a tag promises."""

from collections.abc import Iterator
from typing import NamedTuple

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.facts import ElfKind
from wheelcheck.formats.elf.linkage import Import
from wheelcheck.loader.system_symbols import Binding, BindingOutcome, system_scope
from wheelcheck.model.evidence import SymbolEvidence
from wheelcheck.model.findings import Area, Breaks, Fix, NotChecked, Result, Severity
from wheelcheck.model.merging import symbols_needed
from wheelcheck.model.rules import Rule
from wheelcheck.rules.context import PlatformContext
from wheelcheck.rules.linking.android import WRONG_LIBPYTHON, later_bionic_symbols
from wheelcheck.rules.linking.musl import later_symbols
from wheelcheck.rules.linking.symbol_causes import SymbolCauses, left_off, only_in_glibc
from wheelcheck.rules.linking.versions import SYMBOL_TOO_NEW, advice_on_family, too_old_library
from wheelcheck.rules.rule_set import PlatformRuleSet
from wheelcheck.scan.facts import Binary
from wheelcheck.support.data import read_toml
from wheelcheck.support.versions import dotted, split_version, version_order
from wheelcheck.support.wording import counted, listed
from wheelcheck.targets.policy.platform import Support

RULES = PlatformRuleSet("Symbols")

UNDEFINED_SYMBOL = RULES.declare(
    id="undefined-symbol",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.LINKS,
    summary="A file needs a symbol that nothing defines.",
    explanation="Linkers let a shared library leave symbols open, and the import then fails with "
    "`undefined symbol`. Each one is looked up in the files loaded with it, in the interpreter and "
    "its libraries (libc, libm, libdl, libpthread), and in tables of CPython, glibc, musl and the "
    "other system libraries. Weak references are optional. Where an absent library or one without "
    "a table could define a symbol, it is listed as not checked instead.",
    remedy="link the library or object file that defines it",
)
SYMBOL_NOT_LINKED = RULES.declare(
    id="symbol-not-linked",
    severity=Severity.WARNING,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A symbol is defined only by a bundled file that its user does not link to.",
    explanation="It binds if that file was loaded with RTLD_GLOBAL beforehand, as some packages "
    "arrange in Python. That cannot be proved without running the code.",
    remedy="link to the library that defines it",
)
SYMBOL_NOT_EVERYWHERE = RULES.declare(
    id="symbol-not-everywhere",
    severity=Severity.ERROR,
    area=Area.LIBC,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.TAG,
    summary="A symbol binds on some C library releases that the tag promises, but not on all.",
    explanation="glibc moves symbols between its libraries and retires others. A file that was "
    "linked on a new release may lack a library that older ones need, such as librt, and an "
    "unversioned reference stops binding once only a compatibility version is left. A symbol that "
    "moved into libc at the same version is fine. musl 1.2.4 and 1.2.5 lack `posix_fallocate64`.",
    remedy="build in the manylinux image of the tag, and link to every library that the code uses",
)
SYMBOL_LOAD_ORDER = RULES.declare(
    id="symbol-load-order",
    severity=Severity.WARNING,
    area=Area.LIBC,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="Whether a symbol binds depends on how the interpreter was linked.",
    explanation="Before glibc 2.30 the search for a versioned symbol ends at the library that the "
    "version need names. If the symbol lives elsewhere on that release, it binds only where the "
    "interpreter loaded that other library earlier. The same goes for symbols from librt and "
    "libutil, which only some interpreters load.",
    remedy="build in the manylinux image of the tag, and link to every library that the code uses",
)
FORBIDDEN_SYMBOL = RULES.declare(
    id="forbidden-symbol",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.TAG,
    summary="A file uses a symbol that only some builds of an allowed library export.",
    explanation="Distributions differ in which internals of zlib they export, and some added newer "
    "functions to an old glibc. The policy lists these symbols. Weak references are fine.",
    remedy="avoid the symbol, or bundle the library if it is not glibc",
)
PYTHON_BUILD_SYMBOL = RULES.declare(
    id="python-build-symbol",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.TAG,
    summary="A file needs an interpreter that was configured in an unusual way.",
    explanation="`PyFPE_*` symbols exist only in interpreters built `--with-fpectl`, and "
    "`PyUnicodeUCS2_*` only in narrow-Unicode builds of Python 2. The latter are fine where the "
    "ABI tag says so (`cp27m`).",
    remedy="build against an interpreter from a manylinux image",
)


class _SharedCause(NamedTuple):
    """What a group of symbols in one file has in common."""

    rule: Rule
    why: str  # Continues "`file` needs 3 symbols".
    hint: str | None = None
    guess: str | None = None


def _unbound(context: PlatformContext, binary: Binary) -> dict[Import, Binding]:
    """Each symbol that some way of loading the file is not sure to bind, at its worst."""
    unbound: dict[Import, Binding] = {}
    judged: dict[object, list[Import]] = {}
    for load in context.links.distinct_loads_of(binary):
        scope, unread = system_scope(load, context.platform), load.unread
        left = list(context.links.symbols_left_to_system(binary, load))
        # A hundred modules may load one library, and nearly always to the same effect.
        suppliers = tuple(load.names.get(need.library) for need in binary.elf.version_needs)
        if judged.get((scope, unread, suppliers)) == left:
            continue
        judged[scope, unread, suppliers] = left
        for symbol in left:
            if symbol.version and context.platform.libc == "musl":  # Its loader ignores versions.
                plain = symbol._replace(version="", library="")
                if any(file.defines(plain) for file in load.visible):
                    continue
                binding = scope.bind(plain)
            elif symbol.version and (library := load.names.get(symbol.library)):
                lacks_version = library.elf.versions and symbol.version not in library.elf.versions
                if lacks_version and context.platform.libc == "glibc":
                    continue  # The missing version is the fault. Only glibc checks for it.
                binding = scope.bind_past_bundled(symbol)
            elif symbol.version and not scope.may_hold(symbol.library):
                continue  # The missing library is the fault.
            else:
                binding = scope.bind(symbol)
            if unread and binding.outcome is not BindingOutcome.BOUND:
                binding = Binding(BindingOutcome.NOT_CHECKED, without_table=unread)
            known = symbol in unbound and unbound[symbol].outcome is not BindingOutcome.NOT_CHECKED
            if binding.outcome is not BindingOutcome.BOUND and not known:
                unbound[symbol] = binding
    return unbound


def _fault(
    context: PlatformContext, user: Binary, symbol: Import, binding: Binding, causes: SymbolCauses
) -> _SharedCause:
    outcome, library = binding.outcome, binding.library
    if outcome is BindingOutcome.UP_TO_INTERPRETER:
        why = f"that older glibc finds only if the interpreter loaded `{library}` first"
        return _SharedCause(
            SYMBOL_LOAD_ORDER, why, None if symbol.version else left_off(library).hint
        )
    if outcome is BindingOutcome.DROPPED:
        release = f"{context.platform.libc} {binding.version}"
        why = f"that {release} no longer binds, though {context.title} includes it"
        hint = "call the function without its `64`" if context.platform.libc == "musl" else None
        return _SharedCause(SYMBOL_NOT_EVERYWHERE, why, hint)
    if outcome is BindingOutcome.UNLINKED:
        release = dotted(context.platform.libc_version)
        why = f"that glibc {release} keeps in `{library}`, which is not loaded"
        return _SharedCause(SYMBOL_NOT_EVERYWHERE, why, left_off(library).hint)
    if outcome is BindingOutcome.NO_LIBPYTHON:
        return _SharedCause(WRONG_LIBPYTHON, "from Python, without linking to libpython")
    # A program's symbols serve only its plug-ins, which nothing links to.
    is_plugin = user.elf.kind is ElfKind.LIBRARY and not user.is_extension
    definers = [
        other
        for other in context.links.definers(symbol)
        if other.elf.arch == user.elf.arch
        and other is not user
        and (not context.links.in_order or other in context.links.may_be_loaded)
        and (is_plugin or other.elf.kind is ElfKind.LIBRARY)
    ]
    if definers:
        why = f"that only `{definers[0].name}` defines, without linking to it"
        shared = (d.elf.android.is_global or d.elf.kind is ElfKind.PROGRAM for d in definers)
        if context.platform.libc == ANDROID and not any(shared):
            why += "; on Android RTLD_GLOBAL does not make up for that"
            return _SharedCause(UNDEFINED_SYMBOL, why, SYMBOL_NOT_LINKED.remedy)
        return _SharedCause(
            SYMBOL_NOT_LINKED, why, guess="that file is opened with RTLD_GLOBAL first"
        )
    if outcome is BindingOutcome.NOT_IN_PYTHON:
        why = f"that Python {binding.version} does not have"
        return _SharedCause(UNDEFINED_SYMBOL, why, "compile against the headers of that Python")
    is_glibcs = outcome is BindingOutcome.ONLY_IN_GLIBC
    cause = only_in_glibc(context.platform.libc) if is_glibcs else causes.of(symbol, library)
    return _SharedCause(UNDEFINED_SYMBOL, f"that nothing defines: {cause.what}", cause.hint)


@RULES.for_each_platform
def check_forbidden_symbols(context: PlatformContext) -> Iterator[Result]:
    for binary in context.binaries:
        names = {symbol.name for symbol in binary.elf.imports}
        for library, forbidden in context.platform.forbidden.items():
            if library not in binary.elf.needed or forbidden.isdisjoint(names):
                continue
            if not context.links.left_to_system(binary, library):
                continue
            used = {
                SymbolEvidence.of(symbol)
                for load in context.links.distinct_loads_of(binary)
                for symbol in context.links.symbols_left_to_system(binary, load)
                if symbol.name in forbidden
                and symbol.library in ("", library)
                and context.platform.supports(symbol.version) is Support.YES
            }
            if used:
                message = (
                    f"`{binary.name}` needs {counted(len(used), 'symbol')} that not every "
                    f"{context.title} system has in `{library}`"
                )
                yield FORBIDDEN_SYMBOL.finding(
                    context.package, binary.name, message, sorted(used, key=str)
                )


@RULES.for_each_platform
def check_python_build_symbols(context: PlatformContext) -> Iterator[Result]:
    abis = {tag.abi for tag in context.package.tags}
    builds = {
        build["prefix"]: build["description"]
        for build in read_toml("interpreters.toml")["builds"]
        if not abis or not abis.issubset(build["abi-tags"])
    }
    prefixes = tuple(builds)
    for binary in context.binaries:
        unusual = [s.name for s in binary.elf.imports if s.name.startswith(prefixes) and s.required]
        for prefix, build in builds.items():
            if used := [SymbolEvidence(name) for name in unusual if name.startswith(prefix)]:
                message = f"`{binary.name}` loads only in an interpreter {build}"
                yield PYTHON_BUILD_SYMBOL.finding(context.package, binary.name, message, used)


@RULES.for_each_platform
def check_symbols(context: PlatformContext) -> Iterator[Result]:
    unchecked: set[str] = set()
    without_table: set[str] = set()
    causes = SymbolCauses(context.links.installation.owners)
    for binary in context.binaries:
        faults: dict[_SharedCause, set[SymbolEvidence]] = {}
        too_new: dict[str, set[SymbolEvidence]] = {}
        later_musl: set[SymbolEvidence] = set()
        later_android: set[SymbolEvidence] = set()
        for symbol, binding in _unbound(context, binary).items():
            if binding.outcome is BindingOutcome.NOT_CHECKED:
                unchecked.add(str(symbol))
                without_table.update(binding.without_table)
            elif binding.outcome is BindingOutcome.TOO_NEW:
                family = split_version(binding.version)[0]
                too_new.setdefault(family, set()).add(SymbolEvidence.of(symbol, binding.version))
            elif binding.outcome is BindingOutcome.LATER_MUSL:
                later_musl.add(SymbolEvidence(symbol.name, since=binding.version))
            elif binding.outcome is BindingOutcome.LATER_ANDROID:
                later_android.add(SymbolEvidence(symbol.name, since=binding.version))
            else:
                fault = _fault(context, binary, symbol, binding, causes)
                faults.setdefault(fault, set()).add(SymbolEvidence.of(symbol))
        for (rule, why, hint, guess), symbols in faults.items():
            start = f"`{binary.name}` needs {counted(len(symbols), 'symbol')}"
            evidence = sorted(symbols, key=str)
            yield rule.finding(
                context.package,
                binary.name,
                f"{start} {why}",
                evidence,
                hint=hint,
                guess=guess,
                grouping=symbols_needed(start),
            )
        for family, symbols in too_new.items():
            yield _too_new(context, binary, family, sorted(symbols, key=str))
        yield from later_symbols(context, binary, later_musl)
        yield from later_bionic_symbols(context, binary, later_android)
    if unchecked:
        reason = (
            f"the symbols of {listed(sorted(without_table))} are not known, and may include them"
        )
        what = counted(len(unchecked), "symbol")
        summary = "symbols from outside libraries", "those libraries are not among the inputs"
        names = tuple(sorted(unchecked))
        yield NotChecked(context.package.name, what, reason, names, summary=summary)


def _too_new(
    context: PlatformContext, binary: Binary, family: str, symbols: list[SymbolEvidence]
) -> Result:
    message = (
        f"`{binary.name}` needs {counted(len(symbols), 'symbol')} from as late as "
        f"{max((symbol.since for symbol in symbols), key=version_order)} without saying so, "
        f"but {context.title} {context.platform.limit(family)}"
    )
    return SYMBOL_TOO_NEW.finding(
        context.package,
        binary.name,
        message,
        symbols,
        about=family,
        advice=advice_on_family(family),
        grouping=too_old_library(context, family, message),
    )
