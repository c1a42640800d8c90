"""`fit` on a requirements or lock file: judge the wheels that each target would install."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from wheelcheck.audit.backport_hints import backport_command
from wheelcheck.audit.fit import TargetResult, unjudged_target, unreachable_targets
from wheelcheck.audit.run import (
    Audit,
    ChosenWheel,
    Report,
    assemble,
    installed_together,
    with_blockers,
    with_results,
)
from wheelcheck.index.options import SupplyOptions
from wheelcheck.index.releases import WrongHash
from wheelcheck.index.supply import WheelSupply
from wheelcheck.model.findings import (
    Area,
    Finding,
    NotChecked,
    Result,
    Severity,
    errors_among,
    needs_other_release,
    verdict_of,
)
from wheelcheck.model.settings import Settings
from wheelcheck.requirements.picks import Pick, Selection
from wheelcheck.requirements.request import RequirementInputs
from wheelcheck.requirements.selection import select_for_all
from wheelcheck.requirements.wanted import Wanted
from wheelcheck.rules.environment.requirements import check_selection, hash_finding
from wheelcheck.scan.facts import Package
from wheelcheck.sources.inputs import Unreadable
from wheelcheck.support.wording import counted
from wheelcheck.targets.choice import Targets
from wheelcheck.targets.interpreter import Interpreter
from wheelcheck.targets.machine import Machine
from wheelcheck.targets.naming import describe, node_list

Targeted = TypeVar("Targeted", bound=Result | ChosenWheel)

_VERDICTS = ("pass", "warn", "fail")


class _Group(NamedTuple):
    """Machines that install the same wheels."""

    settings: Settings
    picks: list[Pick]  # Those that have a wheel.
    by_names: list[Result]  # What is known before any download.
    lacks_wheels: bool


def fit_requirements(
    inputs: RequirementInputs, settings: Settings, options: SupplyOptions, imports: Sequence[str]
) -> tuple[Report, Audit]:
    given_as = inputs.as_arguments()
    with inputs.opened(options) as (wanted, supply):
        selections = select_for_all(wanted, settings.targets.machines, supply)
        groups = [_group(*pair, settings, given_as) for pair in selections.items()]
        if options.may_download:
            for line in _quick_answer(groups):
                options.display.say(line)
            # One call for all groups, so that the downloads run together.
            supply.facts_of([pick.wanted_wheel for group in groups for pick in group.picks])
        parts = [_judge(group, supply, imports, given_as) for group in groups]
    report, audit = _merged(parts, settings.targets)
    picks = [pick for selection in selections for pick in selection.picks]
    to_search_for = _to_search_for(report, picks, wanted, given_as)
    return report, replace(audit, given_as=given_as, to_search_for=to_search_for)


def _to_search_for(
    report: Report, picks: Sequence[Pick], wanted: Wanted, given_as: Sequence[str]
) -> Sequence[str]:
    """`find` keeps to a file's pins, so packages that are pinned there are sought by name."""
    names = {error.wheel for error in errors_among(report.findings) if needs_other_release(error)}
    blocked = [pick for pick in picks if names & {pick.name, pick.wheel.name if pick.wheel else ""}]
    projects = {pick.project for pick in blocked if not pick.is_direct}
    demands = (demand.requirement for demand in (*wanted.demands, *wanted.constraints))
    pinned = {r.name for r in demands if any("==" in one.operator for one in r.specifier)}
    if projects and not wanted.locked and not projects & pinned:
        return given_as
    # Without the file, a name could be taken from another index than the one that it names.
    own = wanted.index_options
    places = own.index_url, own.extra_index_urls, own.find_links, own.tied_index_urls, own.no_index
    return () if any(places) else sorted(projects)


def _group(
    selection: Selection, machines: list[Machine], settings: Settings, given_as: Sequence[str]
) -> _Group:
    settings = replace(settings, targets=Targets(tuple(machines)))
    can_backport = any(pick.can_be_backported for pick in selection.picks)
    interpreter = Interpreter.of(machines[0])
    command = backport_command(settings, interpreter, given_as) if can_backport else ""
    picks = [pick for pick in selection.picks if pick.wheel]
    return _Group(
        settings,
        picks,
        list(check_selection(selection, command)),
        len(picks) < len(selection.picks),
    )


def _quick_answer(groups: Sequence[_Group]) -> Iterator[str]:
    for group in groups:
        where = node_list(machine.name for machine in group.settings.targets.machines)
        for result in group.by_names:
            if isinstance(result, Finding) and result.severity is not Severity.NOTE:
                yield f"{result.severity} on {where}: {result.message}"


def _judge(
    group: _Group, supply: WheelSupply, imports: Sequence[str], given_as: Sequence[str]
) -> tuple[Report, Audit]:
    results, packages, unreadable = list(group.by_names), [], []
    wheels = [pick.wanted_wheel for pick in group.picks]
    if supply.options.may_download:
        for pick, found in zip(group.picks, supply.facts_of(wheels), strict=True):
            match found:
                case WrongHash():
                    results.append(hash_finding(pick, found.describe(pick.wanted_wheel.file)))
                case Unreadable():
                    unreadable.append(found)
                case Package():
                    packages.append(found)
    elif wheels:
        what, files = (
            f"the contents of {counted(len(wheels), 'wheel')}",
            (w.file.name for w in wheels),
        )
        results.append(NotChecked(None, what, "`--no-download` leaves only their names", (*files,)))
    contexts = installed_together(packages, group.settings)
    is_partial = group.lacks_wheels or len(packages) < len(wheels)
    audit = Audit(contexts, tuple(unreadable), given_as, is_partial=is_partial)
    report = audit.fit(imports) if packages else Report("fit", (), unreadable=audit.unreadable)
    rows = report.targets or _rows_by_description(group.settings.targets.machines)
    names = tuple(row.name for row in rows)
    findings = [result for result in results if isinstance(result, Finding)]
    report = with_results(report, results)
    chosen = (
        ChosenWheel(pick.project, str(pick.version), wheel.file.name, wheel.file.size, names)
        for pick, wheel in zip(group.picks, wheels, strict=True)
    )
    report = replace(
        report,
        findings=tuple(replace(f, targets=f.targets or names) for f in report.findings),
        not_checked=tuple(replace(n, targets=n.targets or names) for n in report.not_checked),
        targets=tuple(_with_tag_verdict(row, verdict_of(findings)) for row in rows),
        chosen=tuple(chosen),
    )
    return report, audit


def _rows_by_description(machines: Sequence[Machine]) -> list[TargetResult]:
    alike: dict[str, list[Machine]] = {}
    for machine in machines:
        alike.setdefault(describe(machine), []).append(machine)
    return list(map(unjudged_target, alike.values()))


def _with_tag_verdict(row: TargetResult, verdict: str) -> TargetResult:
    def worse(other: str) -> str:
        return max(verdict, other if other in _VERDICTS else "pass", key=_VERDICTS.index)

    areas = {**row.areas, Area.TAG.value: worse(row.areas[Area.TAG])}
    return replace(row, verdict=worse(row.verdict), areas=areas)


def _merged(parts: Sequence[tuple[Report, Audit]], targets: Targets) -> tuple[Report, Audit]:
    """A wheel that several groups install is listed once, and so is what holds for them all."""
    reports = [report for report, _ in parts]
    wheels = {wheel.name: wheel for report in reports for wheel in report.wheels}
    contexts = {c.package.name: c for _, audit in parts for c in audit.contexts}
    unreachable_rows, unreachable_results = unreachable_targets(targets.unreachable)
    results: list[Result] = [finding for report in reports for finding in report.findings]
    results += (item for report in reports for item in report.not_checked)
    merged = assemble("fit", (*wheels.values(),), [*_joined(results), *unreachable_results])
    rows = [row for report in reports for row in report.targets]
    merged = replace(
        merged,
        sets=tuple(floor for report in reports for floor in report.sets),
        targets=(*rows, *unreachable_rows),
        unreadable=tuple(dict.fromkeys(item for report in reports for item in report.unreadable)),
        chosen=tuple(_joined([wheel for report in reports for wheel in report.chosen])),
        has_environment=True,
    )
    audit = Audit([*contexts.values()])
    return with_blockers(merged, audit.contexts), audit


def _joined(items: Sequence[Targeted]) -> Iterator[Targeted]:
    where: dict[Targeted, tuple[str, ...]] = {}
    for item in items:
        key = replace(item, targets=())
        where[key] = (*where.get(key, ()), *item.targets)
    return (replace(item, targets=targets) for item, targets in where.items())
