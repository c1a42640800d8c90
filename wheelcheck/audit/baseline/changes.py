"""Hold new states to old ones."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from wheelcheck.audit.baseline.states import (
    StateKey,
    as_accepted,
    by_key,
    for_same_python,
    is_accepted,
    key_of,
)
from wheelcheck.model.findings import Finding, NotChecked, Result, Severity
from wheelcheck.model.gaps import FilledSlots, joined
from wheelcheck.model.slots import platforms_meeting
from wheelcheck.model.state import BuildState
from wheelcheck.rules.release.bundled import compare_bundled
from wheelcheck.rules.release.project import Ignored
from wheelcheck.rules.release.regressions import compare, compare_lowest_tags
from wheelcheck.support.wording import listed


class Pairing(NamedTuple):
    old: BuildState
    new: BuildState


def releases_of(states: Iterable[BuildState]) -> list[FilledSlots]:
    return joined(FilledSlots(state.project, state.version, state.slots) for state in states)


def counterpart(old: Mapping[StateKey, BuildState], state: BuildState) -> BuildState | None:
    """The state for the same platform, or else one for the same Macs, as universal2 is."""
    if before := old.get(key_of(state)):
        return before
    related = (old.get((state.project, name)) for name in platforms_meeting(state.platform))
    return next(filter(None, related), None)


def regressions(
    old: Mapping[StateKey, BuildState], new: Sequence[BuildState], exact: Iterable[Pairing] = ()
) -> Iterator[Result]:
    """`exact` gives some wheels an old wheel of their own, in place of their platform's state."""
    own, merged = {pairing.new.name: pairing.old for pairing in exact}, by_key(new)
    noteworthy: dict[StateKey, set[str]] = {}
    unmatched: dict[str, list[str]] = {}
    for (project, platform), state in sorted(merged.items()):
        if counterpart(old, state) is None:
            unmatched.setdefault(project, []).append(platform)
    for state in new:
        if (before := own.get(state.name) or counterpart(old, state)) is None:
            platforms = listed(unmatched[state.project], 8, "or")
            reason = f"there is no earlier state of {state.project} for {platforms}"
            yield NotChecked(state.name, "changes", reason)
            continue
        key, all_before = key_of(state), counterpart(old, state) or before
        if key not in noteworthy:
            noteworthy[key] = {finding.rule for finding in compare(all_before, merged[key])}
        yield from compare_lowest_tags(all_before, state, merged[key].slots)
        for finding in compare(for_same_python(state, before), state):
            # A state holds the most that any Python needs, and to stay below that is no news.
            is_news = state.name in own or finding.rule in noteworthy[key]
            if is_news or finding.severity is not Severity.NOTE:
                yield finding
        yield from compare_bundled(before, state)
        if (before.cpu is None) != (state.cpu is None):
            yield NotChecked(state.name, "the CPU floor", "only one side's code was scanned")


def without_accepted(
    findings: Iterable[Finding], old: Mapping[StateKey, BuildState], new: Sequence[BuildState]
) -> tuple[list[Finding], list[Ignored]]:
    """Part the new findings from those that the old state had too."""
    states = {state.name: state for state in new}
    fresh, accepted = [], []
    for finding in findings:
        state = states.get(finding.wheel or "")
        before = state and counterpart(old, state)
        if state and before and is_accepted(as_accepted(finding), before, state):
            accepted.append(Ignored(finding, f"{before.version} had it too"))
        else:
            fresh.append(finding)
    return fresh, accepted
