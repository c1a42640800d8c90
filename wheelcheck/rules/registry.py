"""Every rule, and the checks that apply them."""

from collections.abc import Callable, Iterator

from wheelcheck.errors import UnknownNameError
from wheelcheck.rules import archive, foreign, libraries, symbols, tags, versions
from wheelcheck.rules.case import Subject
from wheelcheck.rules.model import Result, Rule

RULE_GROUPS: dict[str, tuple[Rule, ...]] = {
    "Tags": (*tags.RULES, *foreign.RULES),
    "Symbol versions": versions.RULES,
    "Libraries": libraries.RULES,
    "Symbols": symbols.RULES,
    "The archive": archive.RULES,
}
RULES = {rule.id: rule for group in RULE_GROUPS.values() for rule in group}

CHECKS: tuple[Callable[[Subject], Iterator[Result]], ...] = (
    tags.check_tags,
    archive.check_contents,
    archive.check_names,
    archive.check_metadata,
    archive.check_record,
)


def rule_named(name: str) -> Rule:
    if name not in RULES:
        raise UnknownNameError.among("rule", name, RULES, "wheelcheck explain")
    return RULES[name]
