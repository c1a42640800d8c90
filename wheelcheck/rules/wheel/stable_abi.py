"""Python symbols that an `abi3` tag does not promise."""

import re
from collections.abc import Iterator
from functools import cache

from wheelcheck.loader.system_symbols import LIBPYTHON
from wheelcheck.model.evidence import SymbolEvidence
from wheelcheck.model.findings import Area, Breaks, Fix, NotChecked, Result, Severity
from wheelcheck.model.merging import symbols_needed
from wheelcheck.rules.context import MachineContext, PackageContext
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.rules.wheel.earned_tag import newest_policy
from wheelcheck.scan.facts import Binary
from wheelcheck.support.versions import VersionNumber, dotted
from wheelcheck.support.wording import counted, listed
from wheelcheck.targets.policy.python_symbols import some_python_has

RULES = RuleSet("Python")

OUTSIDE_STABLE_ABI = RULES.declare(
    id="outside-stable-abi",
    severity=Severity.ERROR,
    area=Area.TAG,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="An `abi3` wheel uses a Python symbol outside the stable ABI of its version.",
    explanation="`cp39-abi3` promises every CPython from 3.9 on. A symbol that joined the stable "
    "ABI later may be missing from the oldest, and one that never joined may vanish from the next. "
    "Weak references are fine, as are modules that are built for one version beside an abi3 "
    "build. Where a needed library is absent, names that no CPython has are taken to be its own "
    "and listed as not checked, and the file's other symbols draw a warning.",
    remedy="compile with `Py_LIMITED_API` set to the tag's version, or raise the tag's version",
)


@RULES.for_each_package("check")
def check_stable_abi(context: PackageContext) -> Iterator[Result]:
    package = context.package
    promised = [
        (3, int(match[1]))
        for tag in package.tags
        if tag.abi.startswith("abi3")
        and (match := re.fullmatch(r"cp3([0-9]{1,3})", tag.interpreter))
    ]
    if not promised:
        return
    oldest = min(promised)
    for binary in package.native_binaries:
        if names := _python_symbols(context, binary):
            yield from _judge_among_libraries(context, binary, names, oldest)


@RULES.for_each_machine
def check_stable_abi_on_machine(on_machine: MachineContext) -> Iterator[Result]:
    """On one interpreter, only a symbol that it is too old for is sure to fail."""
    context, python = on_machine.package_context, on_machine.machine.python
    if not python or not on_machine.binaries or on_machine.install_refusal:
        return
    if any(tag.abi.startswith("abi3") for tag in context.package.tags):
        for binary in context.package.native_binaries:
            if names := _python_symbols(context, binary):
                yield from _judge(context, binary, names & _stable_abi().keys(), python.version[:2])


def _judge_among_libraries(
    context: PackageContext, binary: Binary, names: set[str], oldest: VersionNumber
) -> Iterator[Result]:
    """A library that was not given may define names that only look like Python's."""
    foreign = {name for name in names - _stable_abi().keys() if not some_python_has(name)}
    if not (foreign and (absent := _absent_libraries(context, binary))):
        yield from _judge(context, binary, names, oldest)
        return
    reason = f"no CPython has them, and the symbols of {listed(absent)} are not known"
    what = f"{counted(len(foreign), 'symbol')} of `{binary.name}` against the stable ABI"
    summary = "symbols against the stable ABI", "no CPython has them, but an outside library may"
    yield NotChecked(context.package.name, what, reason, tuple(sorted(foreign)), summary=summary)
    guess = f"{listed(absent)} may stand in for these too, as for other names that start with `Py`"
    yield from _judge(context, binary, names - foreign, oldest, guess)


def _absent_libraries(context: PackageContext, binary: Binary) -> list[str]:
    policy = newest_policy(context)
    outside = {name for load in context.links.loads_of(binary) for name in load.outside}
    absent = (name for name in outside if policy and not policy.supplies(name))
    return sorted(name for name in absent if not LIBPYTHON.fullmatch(name))


def _judge(
    context: PackageContext,
    binary: Binary,
    names: set[str],
    oldest: VersionNumber,
    doubt: str | None = None,
) -> Iterator[Result]:
    added = _stable_abi()
    unknown = sorted(names - added.keys())
    if unknown and oldest > max(added.values()):
        reason = f"the installed abi3info does not know Python {dotted(oldest)}"
        yield NotChecked(
            context.package.name, f"the stable ABI in `{binary.name}`", reason, tuple(unknown)
        )
        return
    late = sorted(name for name in names if added.get(name, ()) > oldest)
    evidence = [SymbolEvidence(name, since=dotted(added[name])) for name in late]
    evidence += map(SymbolEvidence, unknown)
    if evidence:
        start = f"`{binary.name}` needs {counted(len(evidence), 'symbol')}"
        message = f"{start} outside the stable ABI of Python {dotted(oldest)}"
        severity = Severity.WARNING if doubt else None
        yield OUTSIDE_STABLE_ABI.finding(
            context.package,
            binary.name,
            message,
            evidence,
            severity=severity,
            guess=doubt,
            grouping=symbols_needed(start),
        )


def _python_symbols(context: PackageContext, binary: Binary) -> set[str]:
    """What the file takes from the interpreter, when loaded in a way that any version could."""
    return {
        symbol.name
        for load in context.links.loads_of(binary)
        if load.in_interpreter and not (load.root.module_suffix or "").startswith("cpython")
        for symbol in context.links.symbols_left_to_system(binary, load)
        if symbol.name.startswith(("Py", "_Py"))
    }


@cache
def _stable_abi() -> dict[str, VersionNumber]:
    """The version in which each symbol joined."""
    import abi3info

    added = {symbol.name: entry.added for symbol, entry in abi3info.FUNCTIONS.items()}
    added |= {symbol.name: entry.added for symbol, entry in abi3info.DATAS.items()}
    return {name: (version.major, version.minor) for name, version in added.items()}
