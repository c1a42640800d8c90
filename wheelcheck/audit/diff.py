"""What changed from one build to another. Either may be wheels or a baseline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from wheelcheck.audit.baseline.changes import (
    Pairing,
    counterpart,
    regressions,
    releases_of,
    without_accepted,
)
from wheelcheck.audit.baseline.states import StateKey, by_key, is_accepted, key_of
from wheelcheck.audit.run import Audit, Comparison, Report, assemble
from wheelcheck.model.evidence import NameEvidence
from wheelcheck.model.findings import Finding, Result, Severity
from wheelcheck.model.gaps import gaps_since
from wheelcheck.model.slots import Slot
from wheelcheck.model.state import BuildState
from wheelcheck.rules.registry import RULES
from wheelcheck.rules.release.completeness import findings_of
from wheelcheck.rules.release.regressions import WHEEL_UNMATCHED

Side = Audit | Mapping[StateKey, BuildState]


def diff(old: Side, new: Side) -> Report:
    (old_states, old_report), (new_states, new_report) = _states(old), _states(new)
    before = by_key(old_states)
    results: list[Result] = []
    if len(old_states) == len(new_states) == 1:  # Whatever they are called.
        before = {key_of(new_states[0]): old_states[0]}
    else:
        results += _on_old_side_only(old_states, new_states)
    both_are_wheels = isinstance(old, Audit) and isinstance(new, Audit)
    exact = list(_same_wheels(old_states, new_states)) if both_are_wheels else []
    raised = (finding for finding in new_report.findings if finding.severity is not Severity.NOTE)
    results += without_accepted(raised, before, new_states)[0]
    results += regressions(before, new_states, exact)
    if not isinstance(new, Audit):
        results += _newly_accepted(before, new_states)
    report = assemble("diff", new_report.wheels, [*results, *new_report.not_checked])
    return replace(
        report,
        unreadable=(*old_report.unreadable, *new_report.unreadable),
        releases=new.releases(report.findings) if isinstance(new, Audit) else (),
        compared=tuple(_comparisons(before, new_states, exact)),
    )


def _same_wheels(old: Sequence[BuildState], new: Sequence[BuildState]) -> Iterator[Pairing]:
    """Each new wheel with the old one that has its tags, or else its Python and platform."""

    def keys(state: BuildState) -> list[object]:
        return [(key_of(state), state.slots), (key_of(state), frozenset(state.pythons))]

    oldest_tag_first = sorted(old, key=lambda state: sorted(slot.floor for slot in state.slots))
    earlier = {key: state for state in oldest_tag_first for key in keys(state)}
    for state in new:
        if same := next((earlier[key] for key in keys(state) if key in earlier), None):
            yield Pairing(same, state)


def _comparisons(
    before: Mapping[StateKey, BuildState], states: Sequence[BuildState], exact: Sequence[Pairing]
) -> Iterator[Comparison]:
    own = {pairing.new.name: pairing.old for pairing in exact}
    for state in states:
        if old := own.get(state.name) or counterpart(before, state):
            yield Comparison(
                old.name, state.name, state.project, state.platform, old.version, state.version
            )


def _on_old_side_only(old: Sequence[BuildState], new: Sequence[BuildState]) -> Iterator[Finding]:
    held: dict[str, set[Slot]] = {}
    for release in releases_of(new):
        held.setdefault(release.project, set()).update(release.slots)
    # An installed package or a bare file has no place in a matrix, and is matched by its platform.
    unplaced = {state.project for state in (*old, *new) if not state.slots}
    earlier = (release for release in releases_of(old) if release.project not in unplaced)
    gaps = (
        gap for release in earlier for gap in gaps_since(release, held.get(release.project, ()))
    )
    yield from findings_of(WHEEL_UNMATCHED, gaps, held)
    for project, platform in sorted(set(map(key_of, old)) - set(map(key_of, new))):
        if project in unplaced:
            message = f"{project} for {platform} is on the old side only"
            yield WHEEL_UNMATCHED.finding(None, None, message, about=f"{project} {platform}")


def _states(side: Side) -> tuple[list[BuildState], Report]:
    if isinstance(side, Audit):
        report = side.check()
        return side.states(report), report
    return list(side.values()), Report("diff", ())


def _newly_accepted(
    before: Mapping[StateKey, BuildState], states: list[BuildState]
) -> list[Finding]:
    """A baseline keeps no messages, so its new faults are told by their rule's summary."""
    return [
        RULES[fault.rule].finding(
            state.name,
            fault.file or None,
            f"newly accepted in {fault.file or 'the wheel'}: {RULES[fault.rule].summary}",
            map(NameEvidence, fault.names),
            severity=Severity.ERROR if fault.severity == Severity.ERROR else Severity.WARNING,
            about=fault.about or None,
        )
        for state in states
        for old in [counterpart(before, state)]
        for fault in state.faults
        if fault.rule in RULES and not (old and is_accepted(fault, old, state))
    ]
