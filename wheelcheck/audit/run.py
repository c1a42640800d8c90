"""Scan, resolve, judge."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from wheelcheck.audit.backport_hints import with_backport_hints
from wheelcheck.audit.baseline.changes import regressions, releases_of, without_accepted
from wheelcheck.audit.baseline.states import StateKey, state_of
from wheelcheck.audit.blocked import Blocker, blockers
from wheelcheck.audit.fit import NOT_CHECKED, MachineFit, TargetResult
from wheelcheck.audit.summary.releases import ReleaseMatrix, release_matrices
from wheelcheck.audit.summary.sets import SetFloor, set_floors
from wheelcheck.audit.summary.trees import trees
from wheelcheck.audit.summary.wheel import WheelSummary, summarise
from wheelcheck.loader.grouping import installations
from wheelcheck.loader.installation import Installation
from wheelcheck.loader.links import Links
from wheelcheck.model.findings import (
    INTERNAL,
    Finding,
    NextStep,
    NotChecked,
    Result,
    Verdict,
    for_users,
    gravity,
    verdict_of,
)
from wheelcheck.model.merging import one_for_each_cause
from wheelcheck.model.settings import Settings
from wheelcheck.model.state import BuildState
from wheelcheck.rules.context import PackageContext, unreadable_sources
from wheelcheck.rules.environment.imports import unless_installed_unseen
from wheelcheck.rules.registry import check_packages
from wheelcheck.rules.release.completeness import check_complete
from wheelcheck.rules.release.project import Ignored, apply_ignores_and_severities
from wheelcheck.scan.facts import Package
from wheelcheck.scan.inputs import Inputs, Unreadable, scan_inputs
from wheelcheck.scan.options import ScanOptions
from wheelcheck.support.errors import InputError

SettingsFor = Settings | Callable[[Package], Settings]


@dataclass(frozen=True)
class ChosenWheel:
    """A wheel that a requirements or lock file installs on some targets."""

    project: str
    version: str
    file: str
    size: int | None  # As the index or the lock states it.
    targets: tuple[str, ...]


@dataclass(frozen=True)
class Comparison:
    """A wheel that `diff` compared. Either side may instead be a platform's state."""

    old: str
    new: str
    project: str
    platform: str
    old_version: str
    new_version: str


@dataclass(frozen=True)
class Report:
    """The answer of a command."""

    command: str
    wheels: tuple[WheelSummary, ...]
    sets: tuple[SetFloor, ...] = ()
    targets: tuple[TargetResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    ignored: tuple[Ignored, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()
    unreadable: tuple[Unreadable, ...] = ()
    blocked: tuple[Blocker, ...] = ()
    chosen: tuple[ChosenWheel, ...] = ()
    releases: tuple[ReleaseMatrix, ...] = ()
    compared: tuple[Comparison, ...] = ()
    has_environment: bool = field(default=False, kw_only=True, repr=False, metadata=INTERNAL)
    next_step: NextStep | None = field(default=None, kw_only=True, repr=False, metadata=INTERNAL)

    @property
    def verdict(self) -> Verdict:
        return "fail" if self.unreadable else verdict_of(self.findings)


def with_results(report: Report, results: Iterable[Result]) -> Report:
    """The report of `fit`, with further results that hold on all its targets."""
    everything = assemble(
        "fit", (), [*report.findings, *report.not_checked, *map(for_users, results)]
    )
    return replace(report, findings=everything.findings, not_checked=everything.not_checked)


def by_cause(report: Report, audit: "Audit | None") -> Report:
    """The report as people read it. Programs, and our other code, get the single findings."""
    findings = one_for_each_cause(report.findings)
    if len(findings) == len(report.findings):
        return report
    report = replace(report, findings=findings)
    return with_blockers(report, audit.contexts) if audit and report.blocked else report


def with_blockers(report: Report, contexts: Sequence[PackageContext]) -> Report:
    answered = [target.name for target in report.targets if target.verdict != NOT_CHECKED]
    return replace(report, blocked=blockers(report.findings, contexts, answered))


@dataclass(frozen=True)
class Audit:
    """Inputs that are scanned and resolved, ready for any question."""

    contexts: Sequence[PackageContext]
    unreadable: tuple[Unreadable, ...] = ()
    given_as: Sequence[str] = ()  # For hints: the arguments that name a list of the packages.
    to_search_for: Sequence[str] = ()  # With `given_as`: the arguments of a `find` that may help.
    hints_backports: bool = True
    is_partial: bool = False  # Further packages would be installed, which could not be scanned.

    @classmethod
    def of(
        cls,
        inputs: Inputs,
        settings: SettingsFor,
        options: ScanOptions,
        fetched: Sequence[Package | Unreadable] = (),
    ) -> "Audit":
        """`fetched` are further inputs, which have been scanned already."""
        packages, unreadable = scan_inputs(inputs, options, fetched)
        if not packages:
            raise InputError(*(list(map(str, unreadable)) or ["no input was given"]))
        return cls(resolve(packages, settings), tuple(unreadable))

    def show(self) -> Report:
        report = self._report("show", check_packages("show", self.contexts))
        return replace(report, releases=self.releases())

    def check(self, baseline: Mapping[StateKey, BuildState] | None = None) -> Report:
        machines = MachineFit(self.contexts, "check")
        results = [*check_packages("check", self.contexts), *machines.results()]
        results += self._unread_sources()
        results += check_complete(self.contexts, releases_of((baseline or {}).values()))
        states = [] if baseline is None else self.states(Report("check", self._wheels))
        report = self._report("check", [*results, *regressions(baseline or {}, states)])
        settings = {context.package.name: context.settings for context in self.contexts}
        kept, ignored = apply_ignores_and_severities(report.findings, settings)
        findings, accepted = without_accepted(kept, baseline or {}, states)
        return replace(
            report,
            findings=with_backport_hints(sorted(findings, key=_finding_order), self.contexts),
            ignored=(*ignored, *accepted),
            targets=machines.targets(findings),
            releases=self.releases(findings),
        )

    def fit(self, imports: Sequence[str] = ()) -> Report:
        """With `imports`, only the process that imports these in this order is judged."""
        machines = MachineFit(self.contexts, "fit", imports)
        results = list(machines.results())
        results += machines.on_any_machine(list(check_packages("fit", self.contexts)))
        results += self._unread_sources()
        report = self._report(
            "fit", map(unless_installed_unseen, results) if self.is_partial else results
        )
        if self.hints_backports:
            hinted = with_backport_hints(report.findings, self.contexts, self.given_as)
            report = replace(report, findings=hinted)
        targets = machines.targets(report.findings)
        installed = any(context.package.environment for context in self.contexts)
        report = replace(report, targets=targets, has_environment=installed)
        return with_blockers(report, self.contexts)

    def states(self, report: Report) -> list[BuildState]:
        """Each wheel's state, with the report's findings as its accepted faults."""
        own: dict[str | None, list[Finding]] = {}
        for finding in report.findings:
            own.setdefault(finding.wheel, []).append(finding)
        pairs = zip(self.contexts, self._wheels, strict=True)
        return [state_of(context, wheel, own.get(wheel.name, ())) for context, wheel in pairs]

    def releases(self, findings: Iterable[Finding] = ()) -> tuple[ReleaseMatrix, ...]:
        return release_matrices((context.package for context in self.contexts), findings)

    def with_trees(self, report: Report) -> Report:
        """The report, with how each library of each wheel resolves."""
        pairs = zip(self._wheels, self.contexts, strict=True)
        return replace(report, wheels=tuple(replace(w, trees=trees(s)) for w, s in pairs))

    def _unread_sources(self) -> Iterator[NotChecked]:
        for installation in dict.fromkeys(c.links.installation for c in self.contexts):
            for package, file, reason in unreadable_sources(installation):
                yield NotChecked(package.name, f"what `{file}` imports and opens", reason)

    @cached_property
    def _wheels(self) -> tuple[WheelSummary, ...]:
        return tuple(map(summarise, self.contexts))

    def _report(self, command: str, results: Iterable[Result]) -> Report:
        report = assemble(command, self._wheels, results)
        sets = set_floors(self.contexts, self._wheels)
        return replace(report, sets=sets, unreadable=self.unreadable)


def assemble(command: str, wheels: tuple[WheelSummary, ...], results: Iterable[Result]) -> Report:
    """A report with each result once, in a stable order."""
    distinct = list(dict.fromkeys(results))
    findings = sorted((r for r in distinct if isinstance(r, Finding)), key=_finding_order)
    not_checked = [result for result in distinct if isinstance(result, NotChecked)]
    not_checked.sort(key=lambda item: (item.wheel or "", item.what, item.reason))
    return Report(command, wheels, findings=tuple(findings), not_checked=tuple(not_checked))


def _finding_order(finding: Finding) -> tuple[object, ...]:
    wheel, file = finding.wheel or "", finding.file or ""
    return wheel, gravity(finding.severity), finding.rule, file, finding.message


def resolve(packages: Sequence[Package], settings: SettingsFor) -> list[PackageContext]:
    """Install the packages together where their tags allow it. Their order is kept."""
    contexts = {}
    for installation, judged in installations(packages):
        links = Links(installation)
        for package in judged:
            own = settings if isinstance(settings, Settings) else settings(package)
            contexts[package] = PackageContext(package, links, own)
    return [contexts[package] for package in packages]


def installed_together(packages: Sequence[Package], settings: Settings) -> list[PackageContext]:
    """For wheels that were chosen as one environment."""
    links = Links(Installation(packages))
    return [PackageContext(package, links, settings) for package in packages]
