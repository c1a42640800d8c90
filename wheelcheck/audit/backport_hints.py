"""Offer `repair --backport` in the findings that it would cure, and only if it cures the wheel."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple

from wheelcheck.model.findings import Area, Finding, Fix, NextStep, Severity
from wheelcheck.model.settings import Settings
from wheelcheck.rules.context import PackageContext, install_refusal
from wheelcheck.rules.environment.machines import NOT_INSTALLABLE
from wheelcheck.rules.linking.libraries import LIBRARY_NOT_ALLOWED
from wheelcheck.rules.linking.versions import PACKED_RELOCATIONS, SYMBOL_TOO_NEW
from wheelcheck.scan.facts import Package, PackageForm
from wheelcheck.support.wording import listed
from wheelcheck.targets.distributions import distribution_named
from wheelcheck.targets.machine import Machine, Python
from wheelcheck.targets.policy.for_machines import policy_for
from wheelcheck.targets.policy.platform import Platform

if TYPE_CHECKING:
    from wheelcheck.audit.backport_cure import Cure
    from wheelcheck.targets.interpreter import Interpreter

_FLOOR_RULES = {
    r.id for r in (SYMBOL_TOO_NEW, PACKED_RELOCATIONS, NOT_INSTALLABLE, LIBRARY_NOT_ALLOWED)
}
_HARDWARE = {Area.CPU: "the CPU", Area.GPU: "the GPU", Area.DRIVER: "the driver"}


class _Goal(NamedTuple):
    options: tuple[str, ...]  # They name what to backport for.
    cure: "Cure"


def offer(
    finding: Finding,
    arguments: Iterable[str],
    cure: "Cure",
    others: Iterable[Finding],
    is_installed: bool = False,
) -> Finding:
    """The finding, with the command put before its own hint. `others` would remain after it."""
    areas = {other.advice.area for other in others if other.severity is Severity.ERROR}
    blocking = [words for area, words in _HARDWARE.items() if area in areas]
    command = shlex.join(["wheelcheck", "repair", "--backport", *arguments])
    runtime = " (add `--runtime` on a machine with an old libstdc++)" if cure.needs_runtime else ""
    still = f", though {listed(blocking)} would still stop the wheel" if blocking else ""
    then = " once you install the wheels that it writes" if is_installed else ""
    hint = f"`{command}` cures this{then}{runtime}{still}. Without it: {finding.hint}"
    purpose = "on a recent Linux, " * cure.needs_runtime + "write wheels for the older system"
    purpose += ", and then install them" * is_installed
    step = None if blocking else NextStep(purpose, command)
    return replace(finding, hint=hint, fix=finding.fix and Fix.USER, cure=step)


def with_backport_hints(
    findings: Sequence[Finding], contexts: Sequence[PackageContext], given_as: Sequence[str] = ()
) -> tuple[Finding, ...]:
    """The wheels that need the same backport share one command, so that they share a runtime.

    `given_as` are the arguments that stand for all the wheels, if a file listed them.
    """
    by_name = {context.package.name: context for context in contexts}
    errors = [finding for finding in findings if finding.severity is Severity.ERROR]
    floors = dict.fromkeys(_key(error) for error in errors if error.rule in _FLOOR_RULES)
    goals = {key: _goal(by_name[key[0]], key[1]) for key in floors if key[0] in by_name}
    wheels: dict[tuple[str, ...], list[str]] = {}
    for (name, _), goal in goals.items():
        if goal:
            wheels.setdefault(goal.options, []).append(_as_input(by_name[name].package))
    with_runtime = {goal.options for goal in goals.values() if goal and goal.cure.needs_runtime}
    hardware = [error for error in errors if error.advice.area in _HARDWARE]

    def hinted(finding: Finding) -> Finding:
        goal = goals.get(_key(finding)) if finding.severity is Severity.ERROR else None
        if goal is None or not goal.cure.covers(finding):
            return finding
        own = (error for error in hardware if error.wheel == finding.wheel)
        there = [e for e in own if not finding.targets or {*e.targets} & {*finding.targets}]
        cure = goal.cure._replace(needs_runtime=goal.options in with_runtime)
        is_installed = by_name[finding.wheel or ""].package.environment is not None
        inputs = given_as or wheels[goal.options]
        return offer(finding, [*goal.options, *inputs], cure, there, is_installed)

    return tuple(map(hinted, findings))


def would_be_cured(context: PackageContext, errors: Iterable[Finding]) -> bool:
    """Whether a backport would leave none of a wheel's errors on its machines."""
    goal = _goal(context, on_machines=True)
    return goal is not None and all(map(goal.cure.covers, errors))


def backport_command(settings: Settings, interpreter: "Interpreter", inputs: Sequence[str]) -> str:
    """For wheels that were not scanned. It is empty if no one policy suits the machines."""
    machines = settings.targets.machines
    if (platform := policy_for(machines, interpreter.arch, settings.policies)) is None:
        return ""
    options = [*_target_options(machines, platform, False), *_python_words(interpreter.python)]
    return shlex.join(["wheelcheck", "repair", "--backport", *options, *inputs])


def _key(finding: Finding) -> tuple[str, bool]:
    """The wheel, and whether the finding is about machines and not about its own tags."""
    return finding.wheel or "", bool(finding.targets)


def _goal(context: PackageContext, on_machines: bool) -> _Goal | None:
    from wheelcheck.audit.backport_cure import cure_for

    package, settings, machines = (
        context.package,
        context.settings,
        context.settings.targets.machines,
    )
    if package.environment and (place := package.environment.image):
        machines = tuple(map(place.system.on, machines))
    claimed = [tag for tag in package.linux_tags if tag.libc == "glibc"]
    # An installed package can be had again only if it came from a published wheel.
    is_wheel = package.form is PackageForm.WHEEL or (
        package.form is PackageForm.INSTALLED and claimed
    )
    if not (package.arch and package.metadata and is_wheel):
        return None
    if on_machines:
        platform = policy_for(machines, package.arch, settings.policies)
        if platform is None or any(_refuses_anyway(package, machine) for machine in machines):
            return None
        options = _target_options(machines, platform, is_at_hand(package))
    elif tags := [tag for tag in (*claimed, context.policy) if tag and tag.libc == "glibc"]:
        platform = settings.policies.platform(min(tags, key=lambda t: t.libc_version), package.arch)
        options = ["--plat", platform.tag]
    else:
        return None
    cure = cure_for(context, platform)
    if cure is None or (cure.only_rebinds and not on_machines):
        return None
    excluded = (word for pattern in settings.exclude for word in ("--exclude", pattern))
    return _Goal((*options, *_python_option(package, machines), *excluded), cure)


def _refuses_anyway(package: Package, machine: Machine) -> bool:
    """Whether the architecture, the kind of C library or the Python rules the wheel out."""
    is_foreign = machine.arch not in (None, package.arch)
    return is_foreign or bool(install_refusal(package, replace(machine, libc_version=None)))


def _target_options(machines: Sequence[Machine], platform: Platform, has_file: bool) -> list[str]:
    """Distributions keep their names. A name tells a download no architecture, but a tag does."""
    names = [
        machine.distribution
        for machine in machines
        if machine.distribution
        and not machine.probed
        and machine.libc_version == distribution_named(machine.distribution).libc_version
    ]
    if len(names) < len(machines) or not (has_file or platform.arch == "x86_64"):
        return ["--plat", platform.tag]
    return [word for name in names for word in ("--target", name)]


def _python_option(package: Package, machines: Sequence[Machine]) -> list[str]:
    """A download must be told which Python it is for, unless that is the one that runs this."""
    own = package.environment.python if package.environment else None
    python = own or next((machine.python for machine in machines if machine.python), None)
    if python and not is_at_hand(package):
        return _python_words(python)
    abis = [tag.abi for tag in package.tags if tag.abi.startswith("cp3")]
    return ["--python", min(abis)] if abis and package.form is PackageForm.INSTALLED else []


def _python_words(python: Python) -> list[str]:
    return ["--python", f"{python.version[0]}.{python.version[1]}{'t' * python.abi.endswith('t')}"]


def is_at_hand(package: Package) -> bool:
    """A wheel that was downloaded for the scan is gone by now."""
    return package.form is PackageForm.WHEEL and Path(package.path).is_file()


def _as_input(package: Package) -> str:
    assert package.metadata is not None
    pinned = f"{package.metadata.project}=={package.metadata.version}"
    return as_argument(package.path if is_at_hand(package) else pinned)


def as_argument(given: PurePath | str) -> str:
    """An input that cannot be taken for an option."""
    return f"./{given}" if str(given).startswith("-") else str(given)
