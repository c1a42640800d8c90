"""Fill a folder from which machines install all of a requirements or lock file."""

import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from wheelcheck.audit.run import Audit, installed_together
from wheelcheck.index.options import SupplyOptions
from wheelcheck.index.supply import WheelSupply
from wheelcheck.model.findings import Finding, errors_among
from wheelcheck.model.settings import Settings
from wheelcheck.repair.configuration import Configuration
from wheelcheck.repair.judging import HARDWARE
from wheelcheck.repair.model import RewriteResult
from wheelcheck.repair.options import RewriteRequest
from wheelcheck.repair.pack.staging import publish, unnamed_file
from wheelcheck.repair.run import rewrite
from wheelcheck.requirements.picks import Pick, Selection
from wheelcheck.requirements.request import RequirementInputs
from wheelcheck.requirements.selection import select_for_all
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.environment.requirements import UNKNOWN_EXTRA, check_selection
from wheelcheck.scan.facts import Package
from wheelcheck.sources.inputs import Unreadable
from wheelcheck.support.errors import WheelcheckError
from wheelcheck.targets.choice import Targets
from wheelcheck.targets.machine import Machine
from wheelcheck.targets.policy.lowering import CXX_RUNTIME


class Wheelhouse:
    def __init__(
        self,
        request: RewriteRequest,
        settings: Settings,
        options: SupplyOptions,
        configuration: Configuration | None = None,
    ) -> None:
        self._configuration = configuration
        self._request, self._settings, self._options = request, settings, options
        self.results: list[RewriteResult] = []
        self.failures: list[Unreadable] = []
        self.commands: list[str] = []  # Each installs one group's wheels.

    def fill(self, inputs: RequirementInputs, machines: Sequence[Machine]) -> None:
        backport = bool(self._request.repair and self._request.repair.backport)
        with inputs.opened(self._options) as (wanted, supply):
            oldest = _oldest_of_each_kind(machines)
            groups = select_for_all(wanted, [*oldest], supply, to_repair=True, backport=backport)
            for selection, chosen_for in groups.items():
                python = {machine.name: machine.python for machine in chosen_for}
                served = [
                    replace(machine, python=python[first.name])
                    for first, kind in oldest.items()
                    if first.name in python
                    for machine in kind
                ]
                self._fill_for(selection, served, supply)

    def _fill_for(self, selection: Selection, machines: list[Machine], supply: WheelSupply) -> None:
        refused = list(_refusals(selection))
        for warning in check_selection(selection):
            if isinstance(warning, Finding) and warning.rule == UNKNOWN_EXTRA.id:
                self._options.display.say(f"warning: {warning.message}")
        picks = [pick for pick in selection.picks if pick.wheel and not pick.hash_problem]
        wheels = [pick.wanted_wheel for pick in picks]
        paths = {path.name: path for path in supply.paths_of(wheels)}
        found = supply.verified_facts_of(wheels)
        self.failures += (item for item in found if isinstance(item, Unreadable))
        on_machines = replace(self._settings, targets=Targets(tuple(machines)))
        contexts = installed_together([p for p in found if isinstance(p, Package)], on_machines)
        errors = list(errors_among(Audit(contexts, hints_backports=False).fit().findings))
        unfit = _with_cxx_partners(
            {e.wheel for e in errors if e.advice.area not in HARDWARE}, contexts
        )
        fitting = [context.package for context in contexts if context.package.name not in unfit]
        given_as: dict[PurePath, str] = {paths[p.wanted_wheel.file.name]: p.name for p in picks}
        request = replace(self._request, given_as=given_as, allow_pure=True)
        settings = on_machines if self._settings.targets.machines else self._settings
        to_repair = [paths[c.package.name] for c in contexts if c.package.name in unfit]
        with self._options.display.progress_bar() as progress:
            scan = replace(self._options.scan, progress=progress)
            results, failures, _ = rewrite(
                to_repair, request, settings, scan, fitting, self._configuration
            )
        copies = [self._copy(paths[package.name], errors) for package in fitting]
        self.results += (r for r in (*copies, *results, *refused) if r not in self.results)
        self.failures += failures
        pins = [pick.name for pick in picks]
        folder = str(self._request.folder)
        self.commands.append(shlex.join(["pip", "install", "--no-index", "-f", folder, *pins]))

    def _copy(self, path: Path, errors: Sequence[Finding]) -> RewriteResult:
        destination = self._request.folder / path.name
        own = tuple(error for error in errors if error.wheel == path.name)
        if self._request.dry_run:
            return RewriteResult(path.name, findings=own, copied=True)
        try:
            if not (destination.exists() and destination.samefile(path)):
                with unnamed_file(destination.parent) as copy, path.open("rb") as original:
                    shutil.copyfileobj(original, copy)
                    copy.flush()
                    publish(copy, destination)
        except OSError as error:
            raise WheelcheckError(f"cannot write `{destination}`: {error.strerror}") from None
        return RewriteResult(path.name, written=destination, findings=own, copied=True)


def _oldest_of_each_kind(machines: Sequence[Machine]) -> dict[Machine, list[Machine]]:
    """One wheel of a release serves all machines that differ only in the age of their C library."""
    kinds: dict[object, list[Machine]] = {}
    for machine in machines:
        kinds.setdefault((machine.arch, machine.libc, machine.python), []).append(machine)
    return {min(kind, key=lambda m: m.libc_version or (99,)): kind for kind in kinds.values()}


def _refusals(selection: Selection) -> Iterator[RewriteResult]:
    """With no index at hand, pip could not even fetch the tools to build a package."""
    lacking: dict[str | None, Pick | None] = {None: None}
    lacking |= {p.name: p for p in selection.picks if p.hash_problem or not p.wheel}
    for finding in check_selection(selection):
        if isinstance(finding, Finding) and finding.wheel in lacking:
            yield RewriteResult(
                finding.wheel or "the file", refusal=finding.message, findings=(finding,)
            )


def _with_cxx_partners(
    names: set[str | None], contexts: Sequence[PackageContext]
) -> set[str | None]:
    """Wheels that call each other through C++ must share one runtime, so all or none get ours."""
    partners: dict[str | None, set[str]] = {}
    for context in contexts:
        links, own = context.links, context.package
        for file in (file for file in own.binaries if CXX_RUNTIME in file.elf.needed):
            mangled = [s.name for s in file.elf.imports if s.required and s.name.startswith("_Z")]
            for _, need in links.needs_of(file):
                library = need.found
                owner = links.installation.owners.get(library, own) if library else own
                if (
                    library
                    and owner is not own
                    and not library.elf.exports.keys().isdisjoint(mangled)
                ):
                    partners.setdefault(own.name, set()).add(owner.name)
                    partners.setdefault(owner.name, set()).add(own.name)
    reached = list(names)
    for name in reached:
        reached += partners.pop(name, ())
    return set(reached)
