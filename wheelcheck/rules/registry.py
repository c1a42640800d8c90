"""Every module of rules, and the functions that run their checks."""

from collections.abc import Iterator, Sequence

from wheelcheck.model.findings import Result
from wheelcheck.model.rules import Rule
from wheelcheck.rules.context import Command, MachineContext, NodeContext, PackageContext
from wheelcheck.rules.environment import (
    base_python,
    clashes,
    dependencies,
    images,
    imports,
    installed_files,
    interpreter,
    machines,
    requirements,
)
from wheelcheck.rules.hardware import cpu, gpu
from wheelcheck.rules.linking import hidden, opened, search_paths, sonames
from wheelcheck.rules.linking.registry import PLATFORM_RULE_SETS
from wheelcheck.rules.release import bundled, completeness, project, regressions, sets, size
from wheelcheck.rules.release.pypi import checks as pypi
from wheelcheck.rules.wheel import (
    archive,
    foreign,
    modules,
    other_systems,
    record,
    sdists,
    stable_abi,
    tags,
)
from wheelcheck.support.errors import UnknownNameError

# In the order of the rule reference.
RULE_SETS = (
    tags.RULES,
    foreign.RULES,
    other_systems.RULES,
    *PLATFORM_RULE_SETS,
    sonames.RULES,
    opened.RULES,
    search_paths.RULES,
    modules.RULES,
    stable_abi.RULES,
    cpu.RULES,
    gpu.RULES,
    machines.RULES,
    requirements.RULES,
    base_python.RULES,
    installed_files.RULES,
    dependencies.RULES,
    interpreter.RULES,
    images.RULES,
    hidden.RULES,
    clashes.RULES,
    imports.RULES,
    archive.RULES,
    record.RULES,
    sdists.RULES,
    project.RULES,
    size.RULES,
    pypi.RULES,
    completeness.RULES,
    sets.RULES,
    regressions.RULES,
    bundled.RULES,
)
RULES = {rule.id: rule for rule_set in RULE_SETS for rule in rule_set.rules}


def rules_by_heading() -> dict[str, list[Rule]]:
    grouped: dict[str, list[Rule]] = {}
    for rule_set in RULE_SETS:
        grouped.setdefault(rule_set.heading, []).extend(rule_set.rules)
    return grouped


def rule_named(name: str) -> Rule:
    if name not in RULES:
        raise UnknownNameError.among("rule", name, RULES, "wheelcheck explain")
    return RULES[name]


def check_packages(command: Command, contexts: Sequence[PackageContext]) -> Iterator[Result]:
    """What the command reports whatever the machine is."""
    for rule_set in RULE_SETS:
        for check, commands in rule_set.package_checks.items():
            for context in contexts if command in commands else ():
                yield from check(context)
        for set_check, commands in rule_set.set_checks.items():
            if command in commands:
                yield from set_check(contexts)


def check_machine(context: MachineContext) -> Iterator[Result]:
    for rule_set in RULE_SETS:
        for check in rule_set.machine_checks:
            yield from check(context)


def check_node(context: NodeContext) -> Iterator[Result]:
    for rule_set in RULE_SETS:
        for check in rule_set.node_checks:
            yield from check(context)
