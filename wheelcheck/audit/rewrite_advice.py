"""Foretell from a wheel's facts which `repair` or `retag` would leave none of its faults."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wheelcheck.audit.backport_cure import cure_for, is_unsound
from wheelcheck.model.findings import Breaks, Finding, errors_among
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.linking.libraries import LIBPYTHON_LINKED, LIBRARY_NOT_ALLOWED
from wheelcheck.rules.linking.library_kinds import family_of, library_families
from wheelcheck.rules.linking.loading import EXECUTABLE_STACK
from wheelcheck.rules.linking.registry import check_platform
from wheelcheck.rules.linking.versions import SYMBOL_TOO_NEW
from wheelcheck.rules.wheel.earned_tag import best_tag, newest_policy, tag_blockers
from wheelcheck.rules.wheel.tags import UNPORTABLE_TAG, platforms
from wheelcheck.targets.policy.platform import Platform

_CURABLE = {
    rule.id
    for rule in (
        EXECUTABLE_STACK,
        LIBPYTHON_LINKED,
        LIBRARY_NOT_ALLOWED,
        SYMBOL_TOO_NEW,
        UNPORTABLE_TAG,
    )
}


class Rewrite(NamedTuple):
    purpose: str
    arguments: tuple[str, ...]  # The command and its options.


def rewrite_for(context: PackageContext, faults: Sequence[Finding]) -> Rewrite | None:
    """Whether the libraries to bundle are at hand is not known here, so the purpose says so."""
    newest, rules = newest_policy(context), {fault.rule for fault in faults}
    if newest is None or not rules <= _CURABLE or any(fault.targets for fault in faults):
        return None
    if context.package.is_for_android or is_unsound(context, newest):
        return None
    promised = platforms(context)
    held_to = next(iter(promised), newest) if context.policy else None
    options = [word for pattern in context.settings.exclude for word in ("--exclude", pattern)]
    if EXECUTABLE_STACK.id in rules:
        options.append("--clear-execstack")
    if SYMBOL_TOO_NEW.id in rules and promised and _can_rebind(context, promised[0]):
        purpose = "bind the symbols to older versions, with no rebuild"
        return Rewrite(purpose, ("repair", "--rebind", "--plat", promised[0].tag, *options))
    platform = held_to or newest
    if not _can_bundle(context, tag_blockers(context, platform)):
        return None
    if any(e.breaks is Breaks.LINKS for e in errors_among(check_platform(context, platform))):
        return None
    blockers = list(tag_blockers(context, platform))
    options += ["--plat", held_to.tag] if held_to else []
    if any(blocker.rule == LIBRARY_NOT_ALLOWED.id for blocker in blockers):
        purpose = "bundle the libraries, on a machine that has them, such as the one that built it"
        return Rewrite(purpose, ("repair", *options))
    if blockers or EXECUTABLE_STACK.id in rules:
        return Rewrite("write a repaired copy, with no rebuild", ("repair", *options))
    tag = held_to.tag if held_to else best_tag(context)
    return Rewrite(f"write a copy under the tag that it earns, {tag}", ("retag", *options))


def _can_rebind(context: PackageContext, platform: Platform) -> bool:
    cure = cure_for(context, platform) if platform.libc == "glibc" else None
    return bool(cure and cure.only_rebinds)


def _can_bundle(context: PackageContext, blockers: Iterable[Finding]) -> bool:
    """The rest of a family that the wheel holds was left out on purpose, and is seldom at hand."""
    families = library_families(context.package)
    return all(
        blocker.rule == LIBPYTHON_LINKED.id
        or (
            blocker.rule == LIBRARY_NOT_ALLOWED.id
            and "/" not in (name := blocker.about or "")
            and family_of(name) not in families
        )
        for blocker in blockers
    )
