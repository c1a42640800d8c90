"""Go back through releases until a set of them fits every target."""

import copy
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelcheck.audit.backport_hints import backport_command
from wheelcheck.find.attempts import DoesNotFit, FittingSet, OutOfTries, SearchSession, SetTester
from wheelcheck.find.constraints import condition_for, write_constraints
from wheelcheck.find.result import BackportOffer, InstallPlan, RejectedRelease, SearchResult
from wheelcheck.index.pinned import matching_releases, parse_requirement
from wheelcheck.index.releases import allows
from wheelcheck.model.settings import Settings
from wheelcheck.requirements.reading import is_toml
from wheelcheck.requirements.request import RequirementInputs
from wheelcheck.requirements.selection import interpreter_for
from wheelcheck.requirements.wanted import Demand, Wanted
from wheelcheck.support.errors import InputError
from wheelcheck.targets.interpreter import Interpreter
from wheelcheck.targets.machine import Machine

_Sets = dict[SetTester, FittingSet]


class Search:
    def __init__(
        self,
        inputs: RequirementInputs,
        wanted: Wanted,
        settings: Settings,
        session: SearchSession,
        constraints: Path | None,
    ) -> None:
        if wanted.locked:
            raise InputError(
                f"`{inputs.files[0]}` has chosen its releases already; `fit` judges them, "
                "and `find` takes the pyproject.toml"
            )
        if not settings.targets.machines:
            raise InputError("no node of the target gave a profile, so there is nothing to fit")
        self._inputs, self._wanted, self._constraints = inputs, wanted, constraints
        self._session = session
        groups = _group_by_interpreter(settings, wanted)
        self._testers = [SetTester(wanted, *pair, session) for pair in groups]
        is_single = not inputs.files and len(wanted.demands) == 1
        self._only = wanted.demands[0].requirement if is_single else None

    def run(self) -> SearchResult:
        for tester in self._testers:
            self._session.say(f"looking for wheels for {tester.interpreter}")
        result, sets = self._newest_release(self._only) if self._only else self._newest_set()
        if sets and self._constraints:
            write_constraints(self._constraints, {t.interpreter: s.picks for t, s in sets.items()})
        return replace(
            result,
            found=bool(sets),
            installs=tuple(self._install_plan(*pair) for pair in sets.items()),
            backports=tuple(o for t in self._testers for o in self._offers(t, sets.get(t))),
        )

    def _newest_set(self) -> tuple[SearchResult, _Sets]:
        result = SearchResult(" ".join([*self._inputs.files, *self._inputs.others]), None)
        try:
            return result, self._sets("the requirements")
        except DoesNotFit as failure:
            return replace(result, reasons=failure.args), {}
        except OutOfTries:
            reason = "the tries ran out; raise `--tries`, or give upper bounds"
            return replace(result, reasons=(reason,), passed_over=self._rejected()), {}

    def _newest_release(self, wanted: Requirement) -> tuple[SearchResult, _Sets]:
        """As with pip, pre-releases count only if one is named or there is no other release."""
        matching = matching_releases(wanted, self._session.supply.indexes)
        final = [version for version in matching if not version.is_prerelease]
        versions = list(matching if wanted.specifier.prereleases else final or matching)
        result = SearchResult(self._inputs.others[0], wanted.name)
        for position, version in enumerate(versions):
            try:
                sets = self._sets_with(wanted, version)
            except DoesNotFit as rejection:
                rejected = RejectedRelease(wanted.name, str(version), rejection.args)
                result = replace(result, passed_over=(*result.passed_over, rejected))
            except OutOfTries:
                return replace(result, not_tried=tuple(map(str, versions[position:]))), {}
            else:
                return replace(result, version=str(version)), sets
        return result, {}

    def _sets_with(self, wanted: Requirement, version: Version) -> _Sets:
        """The index's list of files is checked for all groups first, since that uses up no try."""
        for tester in self._testers:
            candidates = tester.candidates
            pick = candidates.pick(wanted.name, candidates.releases(wanted.name)[version])
            if not pick.wheel:
                raise self._on(tester, [pick.problem])
        pin = copy.copy(wanted)
        pin.specifier = SpecifierSet(f"==={version}")
        return self._sets(f"{wanted.name} {version}", Demand(pin))

    def _sets(self, what: str, pin: Demand | None = None) -> _Sets:
        sets: _Sets = {}
        while tester := next((t for t in self._testers if t not in sets), None):
            try:
                if not allows(self._wanted.requires_python, tester.interpreter):
                    raise DoesNotFit(f"the project is for Python {self._wanted.requires_python}")
                sets[tester] = tester.find_set(what, pin)
            except DoesNotFit as rejection:
                raise self._on(tester, rejection.args) from None
            if self._constraints and (ahead := _hold_back_one_that_is_ahead(sets)):
                del sets[ahead]
        return {tester: sets[tester] for tester in self._testers}

    def _on(self, tester: SetTester, reasons: Sequence[str]) -> DoesNotFit:
        where = f"for {tester.interpreter}: " if self._testers[1:] else ""
        return DoesNotFit(*(where + reason for reason in reasons))

    def _rejected(self) -> tuple[RejectedRelease, ...]:
        return tuple(
            RejectedRelease(project, str(version), self._on(tester, reasons).args)
            for tester in self._testers
            for project, versions in tester.rejected.items()
            for version, reasons in versions.items()
        )

    def _install_plan(self, tester: SetTester, found: FittingSet) -> InstallPlan:
        own = self._only.name if self._only else None
        held_back = tuple(tester.reasons.held_back(found.picks, own))
        return InstallPlan(
            str(tester.interpreter),
            shlex.join(
                ["pip", "install", "--only-binary=:all:", *self._arguments(found, held_back)]
            ),
            tuple(pick.wheel.name for pick in found.picks if pick.wheel),
            held_back,
            found.report.findings,
            found.report.not_checked,
            {pick.project: str(pick.version) for pick in found.picks if pick.version},
        )

    def _arguments(self, found: FittingSet, held_back: Sequence[RejectedRelease]) -> list[str]:
        """Without pins, pip on a newer login node would take newer builds than were checked."""
        lists = [file for file in self._inputs.files if not is_toml(Path(file))]
        # `-r` stands for what a list holds. pip cannot take a project's dependencies by its file.
        has_project = len(lists) < len(self._inputs.files)
        typed = map(parse_requirement, self._inputs.others)
        roots = {
            r.name
            for r in ([d.requirement for d in self._wanted.demands] if has_project else typed)
        }
        compiled = (p for p in found.picks if p.wheel and not p.wheel.name.endswith("-any.whl"))
        unsafe = {item.project for item in held_back} | {pick.project for pick in compiled}
        from_index = [pick for pick in found.picks if not pick.is_direct]
        words = [word for file in lists for word in ("-r", file)]
        words += (pick.with_extras for pick in from_index if pick.project in roots)
        if self._constraints:
            return [*words, "-c", str(self._constraints)]
        return [*words, *(pick.name for pick in from_index if pick.project in unsafe - roots)]

    def _offers(self, tester: SetTester, found: FittingSet | None) -> Iterator[BackportOffer]:
        taken = {pick.project: pick.version for pick in found.picks} if found else {}
        roots = {demand.requirement.name for demand in tester.candidates.roots}
        picks = tester.with_backports()
        newer = {
            pick.project: str(pick.version)
            for pick in picks
            if pick.project in roots and pick.version
            if pick.version > (taken.get(pick.project) or Version("0.dev0"))
        }
        pins = [pick.name for pick in picks if pick.can_be_backported]
        inputs = self._inputs.as_arguments() if not self._inputs.others else pins
        command = backport_command(tester.settings, tester.interpreter, inputs)
        if newer and pins and command:
            yield BackportOffer(str(tester.interpreter), newer, command)


def _hold_back_one_that_is_ahead(sets: _Sets) -> SetTester | None:
    """A constraints file cannot tell apart machines that differ only in their C library or ABI."""
    for one, other in combinations(sets, 2):
        if condition_for(one.interpreter) == condition_for(other.interpreter):
            theirs = {pick.project: pick for pick in sets[other].picks}
            for pick in sets[one].picks:
                rival = theirs.get(pick.project, pick)
                if pick.version and rival.version and pick.version != rival.version:
                    is_ahead = pick.version > rival.version
                    ahead, behind = (one, other) if is_ahead else (other, one)
                    reason = f"it does not serve {behind.interpreter}, and one file must pin both"
                    ahead.reject(pick if is_ahead else rival, [reason])
                    return ahead
    return None


def _group_by_interpreter(
    settings: Settings, wanted: Wanted
) -> Iterator[tuple[Interpreter, Settings]]:
    """Group the machines that install the same wheels.

    Machines that differ only in the version of their C library use the wheels for the oldest.
    """
    groups: dict[Interpreter, list[Machine]] = {}
    for machine in settings.targets.machines:
        kind = interpreter_for(machine, wanted)._replace(libc_version=None)
        groups.setdefault(kind, []).append(machine)
    for interpreter, machines in groups.items():
        oldest = min(filter(None, (machine.libc_version for machine in machines)), default=None)
        with_python = tuple(replace(machine, python=interpreter.python) for machine in machines)
        targets = settings.targets._replace(machines=with_python)
        yield interpreter._replace(libc_version=oldest), replace(settings, targets=targets)
