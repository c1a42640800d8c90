"""Resolve, fetch and judge sets of releases, until one fits a group of machines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from packaging.version import Version

from wheelcheck.audit.backport_hints import would_be_cured
from wheelcheck.audit.run import Audit, Report, installed_together, with_results
from wheelcheck.find.reasons import Reasons
from wheelcheck.index.supply import WheelSupply
from wheelcheck.model.findings import Finding, Fix, errors_among
from wheelcheck.model.merging import one_for_each_cause
from wheelcheck.model.settings import Settings
from wheelcheck.requirements.candidates import Builds, Candidates
from wheelcheck.requirements.picks import Pick, Selection
from wheelcheck.requirements.resolver import Unresolvable, resolve
from wheelcheck.requirements.wanted import Demand, Wanted
from wheelcheck.rules.environment.requirements import check_selection
from wheelcheck.scan.facts import Package
from wheelcheck.sources.inputs import Unreadable
from wheelcheck.support.errors import WheelcheckError
from wheelcheck.support.wording import listed, quoted
from wheelcheck.targets.interpreter import Interpreter


class OutOfTries(Exception):
    """The search has resolved as many sets of wheels as `--tries` allows."""


class DoesNotFit(WheelcheckError):
    """No set of wheels fits. Each argument is a reason."""


@dataclass
class SearchSession:
    """What all testers of one search share."""

    max_tries: int
    supply: WheelSupply
    tries_used: int = 0

    def start_try(self, what: str) -> None:
        if self.tries_used == self.max_tries:
            raise OutOfTries
        self.tries_used += 1
        self.say(f"resolving {what} (try {self.tries_used} of at most {self.max_tries})")

    def say(self, step: str) -> None:
        self.supply.options.display.say(step)


class FittingSet(NamedTuple):
    picks: Sequence[Pick]
    report: Report


class SetTester:
    """Tests sets of wheels on a group of machines that all install the same ones."""

    def __init__(
        self, wanted: Wanted, interpreter: Interpreter, settings: Settings, session: SearchSession
    ) -> None:
        self.interpreter, self.settings = interpreter, settings
        self._wanted, self._session, self._supply = wanted, session, session.supply
        self.candidates = Candidates(wanted, interpreter, self._supply)
        # The releases that do not fit, with the reasons. Later tries leave them out.
        self.rejected: dict[str, dict[Version, list[str]]] = {}
        self.reasons = Reasons(self.candidates, self.rejected)
        self._curable: set[tuple[str, Version | None]] = set()

    def reject(self, pick: Pick, reasons: list[str]) -> None:
        assert pick.version is not None
        self.rejected.setdefault(pick.project, {})[pick.version] = reasons

    def find_set(self, what: str, pin: Demand | None = None) -> FittingSet:
        """Go back on whatever does not fit, except on the pinned project. Raises DoesNotFit."""
        wanted = replace(self._wanted, demands=[pin]) if pin else self._wanted
        candidates = Candidates(wanted, self.interpreter, self._supply)
        own = pin.requirement.name if pin else None
        first_reasons: list[str] = []
        while True:
            self._session.start_try(what)
            excluded = {project: found.keys() for project, found in self.rejected.items()}
            try:
                picks = resolve(candidates, excluded, builds=Builds.WHAT_THE_USER_LOCATED)
            except Unresolvable as error:
                raise DoesNotFit(*(first_reasons or self.reasons.for_failure(error, own))) from None
            for pick in picks:
                if pick.hash_problem:
                    raise DoesNotFit(f"{pick.project} {pick.version}: {pick.hash_problem}")
                # pip only warns of that, and an old `jax[cuda12]` without CUDA would always fit.
                if lacking := sorted(self._extras_asked_of(pick) & set(pick.unknown_extras)):
                    reason = f"it has no extra {quoted(lacking, joint='or')}"
                    raise DoesNotFit(reason if pin else f"{pick.project} {pick.version}: {reason}")
            report, problems = self._judge(picks)
            if not problems:
                return FittingSet(picks, report)
            for pick, reasons in problems.items():
                self.reject(pick, reasons)
            now = [f"{p.project} {p.version}: {r}" for p, found in problems.items() for r in found]
            first_reasons = first_reasons or (now if pin else [])
            if any(pick.project == own or pick.is_direct for pick in problems):
                raise DoesNotFit(*(first_reasons or now))

    def with_backports(self) -> list[Pick]:
        """What would be chosen if wheels for a newer glibc counted. None of them is scanned."""
        excluded = {
            project: {version for version in versions if (project, version) not in self._curable}
            for project, versions in self.rejected.items()
        }
        candidates = Candidates(self._wanted, self.interpreter, self._supply, backport=True)
        try:
            picks = resolve(candidates, excluded, builds=Builds.WHAT_THE_USER_LOCATED)
        except Unresolvable:
            return []
        return [
            replace(pick, can_be_backported=True)
            if (pick.project, pick.version) in self._curable
            else pick
            for pick in picks
        ]

    def _extras_asked_of(self, pick: Pick) -> set[str]:
        stated = self.candidates.stated_for(pick.project)
        return {extra for demand in stated for extra in demand.requirement.extras}

    def _judge(self, picks: Sequence[Pick]) -> tuple[Report, dict[Pick, list[str]]]:
        with_wheels = [pick for pick in picks if pick.wheel]
        found = self._supply.verified_facts_of([pick.wanted_wheel for pick in with_wheels])
        contexts = installed_together([p for p in found if isinstance(p, Package)], self.settings)
        context_of = {context.package: context for context in contexts}
        report = Audit(contexts, hints_backports=False).fit()
        problems = {}
        for pick, package in zip(with_wheels, found, strict=True):
            if isinstance(package, Unreadable):
                problems[pick] = [f"its wheel cannot be checked: {package.reason}"]
            elif errors := [e for e in errors_among(report.findings) if e.wheel == package.name]:
                problems[pick] = _described(errors, len(report.targets))
                if would_be_cured(context_of[package], errors):
                    self._curable.add((pick.project, pick.version))
        return with_results(report, check_selection(Selection(tuple(picks)))), problems


def _described(errors: Sequence[Finding], count_of_targets: int) -> list[str]:
    """One error for each rule and subject. The user can run `fit` to see them all."""
    problems: dict[tuple[str, str | None], str] = {}
    for error in sorted(one_for_each_cause(errors), key=lambda error: error.fix is Fix.USER):
        text = error.message
        if error.targets and count_of_targets > 1:
            text += f" (on {listed(error.targets)})"
        if error.fix is Fix.USER:
            text += f"; you can fix that: {error.hint}"
        problems.setdefault((error.rule, error.about), text)
    return list(problems.values())
