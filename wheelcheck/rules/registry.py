"""Every rule, and the checks that apply them."""

from collections.abc import Callable, Iterator

from wheelcheck.errors import UnknownNameError
from wheelcheck.rules import (
    archive,
    cpu,
    foreign,
    gpu,
    libraries,
    loading,
    machines,
    modules,
    search_paths,
    stable_abi,
    symbols,
    tags,
    versions,
)
from wheelcheck.rules.case import Subject
from wheelcheck.rules.model import Result, Rule

RULE_GROUPS: dict[str, tuple[Rule, ...]] = {
    "Tags": (*tags.RULES, *foreign.RULES),
    "Symbol versions": versions.RULES,
    "Libraries": libraries.RULES,
    "Symbols": symbols.RULES,
    "Loading": (*loading.RULES, *search_paths.RULES),
    "Python": (*modules.RULES, *stable_abi.RULES),
    "CPU": cpu.RULES,
    "GPU": gpu.RULES,
    "The archive": archive.RULES,
}
RULES = {rule.id: rule for group in RULE_GROUPS.values() for rule in group}

Check = Callable[[Subject], Iterator[Result]]

# What the scan could not read. Every report lists it.
OMISSIONS: tuple[Check, ...] = (cpu.unchecked_cpu, gpu.unchecked_gpu)
CHECKS: tuple[Check, ...] = (
    tags.check_tags,
    search_paths.check_search_paths,
    modules.check_entry_points,
    modules.check_suffixes,
    modules.check_placement,
    modules.check_execute_bits,
    stable_abi.check_stable_abi,
    cpu.check_cpu,
    gpu.check_gpu,
    machines.check_machines,
    archive.check_contents,
    archive.check_names,
    archive.check_metadata,
    archive.check_record,
)


def rule_named(name: str) -> Rule:
    if name not in RULES:
        raise UnknownNameError.among("rule", name, RULES, "wheelcheck explain")
    return RULES[name]
