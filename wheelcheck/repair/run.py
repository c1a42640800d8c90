"""Take each wheel through plan, patch, pack and verify."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.random_access import FileBytes
from wheelcheck.formats.zip.reader import Archive, DamagedMember
from wheelcheck.model.settings import Settings
from wheelcheck.repair.companions import Companions
from wheelcheck.repair.configuration import Configuration
from wheelcheck.repair.inputs import InputWheel, sort_inputs
from wheelcheck.repair.judging import WheelLinker, archive_errors
from wheelcheck.repair.model import Outcome, Plan, Refusal, RewriteResult
from wheelcheck.repair.options import RewriteRequest
from wheelcheck.repair.pack.staging import publish, unnamed_file
from wheelcheck.repair.pack.write import WheelPacker
from wheelcheck.repair.plan.choose_tags import WheelPlanner
from wheelcheck.repair.plan.cxx_runtime import RuntimeChoice, RuntimeUsers, choose_runtimes
from wheelcheck.repair.plan.isa_check import check_isa
from wheelcheck.repair.verify.check import predicted_faults, verify
from wheelcheck.repair.verify.rescan import reread
from wheelcheck.scan.facts import Package
from wheelcheck.scan.options import ScanOptions
from wheelcheck.sources.inputs import Inputs, Unreadable
from wheelcheck.support.errors import InputError, WheelcheckError
from wheelcheck.support.wording import quoted

_FileIdentity = tuple[int, int]


def rewrite(
    inputs: Inputs,
    request: RewriteRequest,
    settings: Settings,
    options: ScanOptions,
    beside: Sequence[Package] = (),
    configuration: Configuration | None = None,
) -> Outcome:
    """One bad wheel stops no other.

    `beside` are wheels that will be installed with these, and are not rewritten.
    """
    has_target = any(machine.is_system for machine in settings.targets.machines)
    for_linux = request.plat.libc != ANDROID if request.plat else has_target
    paths, found, left_alone, failures = sort_inputs(inputs, options, for_linux)
    companions = Companions([*(wheel.package for wheel in found), *beside])
    wheels = [
        _WheelRewriter(wheel, request, settings, options, companions, configuration)
        for wheel in found
    ]
    results: list[RewriteResult] = []
    runtimes: Mapping[str, RuntimeChoice] = {}
    if request.repair and request.repair.backport:
        users = [wheel.runtime_users() for wheel in wheels]
        runtimes = choose_runtimes([u for u in users if u], request.repair, options)
    planned_names: set[str] = set()
    input_files = {identity: path for path in paths if (identity := _identity(path))}
    for wheel in wheels:
        try:
            results.append(result := wheel.rewrite(runtimes, input_files, planned_names))
            planned_names.update([result.plan.name] if result.plan and not result.refusal else ())
        except WheelcheckError as error:
            failures.append(Unreadable(str(wheel.package.path), str(error)))
    return Outcome(results, failures, left_alone)


class _WheelRewriter:
    def __init__(
        self,
        wheel: InputWheel,
        request: RewriteRequest,
        settings: Settings,
        options: ScanOptions,
        companions: Companions,
        configuration: Configuration | None,
    ) -> None:
        self.package = wheel.package
        if configuration:
            request = configuration.request_for(self.package, request)
            settings = configuration.settings_for(self.package, settings)
        self._input = wheel
        self._request = request
        self._options = options
        self._configuration = configuration
        self._linker = WheelLinker(settings, self.package, companions)

    def runtime_users(self) -> RuntimeUsers | None:
        linker = self._linker
        if not self.package.binaries or self.package.metadata is None:
            return None
        planner = WheelPlanner(linker.link(self.package), self._request, linker, self._options, {})
        try:
            return planner.runtime_users()
        except (Refusal, WheelcheckError):
            return None  # It is raised again when the wheel's turn comes.

    def rewrite(
        self,
        runtimes: Mapping[str, RuntimeChoice],
        inputs: Mapping[_FileIdentity, Path],
        planned_names: Collection[str],
    ) -> RewriteResult:
        try:
            result = self._carry_out(*self._plan(runtimes), inputs, planned_names)
        except Refusal as refusal:
            name = self.package.name
            result = RewriteResult(name, refusal.plan, None, str(refusal), refusal.findings)
        if not (self._configuration and result.plan):
            return result
        notes = self._configuration.notes_on(result.plan, self.package)
        return replace(result, notes=(*result.notes, *notes))

    def _plan(self, runtimes: Mapping[str, RuntimeChoice]) -> tuple[Plan, WheelLinker]:
        """A file that was only found is asked last, for the libraries that stop the wheel."""
        package, linker, configuration = self.package, self._linker, self._configuration
        context = linker.link(package)
        if damaged := archive_errors(context):
            raise Refusal("the input is damaged", damaged)
        try:
            planner = WheelPlanner(context, self._request, linker, self._options, runtimes)
            return planner.plan(), linker
        except Refusal as refusal:
            if not (configuration and (allowed := configuration.allowed_among(refusal, package))):
                raise
        linker = linker.excluding(allowed)
        context = linker.link(package)
        plan = WheelPlanner(context, self._request, linker, self._options, runtimes).plan()
        note = f"users must have {quoted(allowed)}, which `{configuration.path}` allows"
        return replace(plan, notes=(*plan.notes, note)), linker

    def _carry_out(
        self,
        plan: Plan,
        linker: WheelLinker,
        inputs: Mapping[_FileIdentity, Path],
        planned_names: Collection[str],
    ) -> RewriteResult:
        package, request = self.package, self._request
        if plan.name in planned_names:
            raise WheelcheckError(f"another input also becomes `{plan.name}`")
        if any(file.bundled_from for file in plan.files):
            from wheelcheck.repair.licences.carry import with_licences

            plan = with_licences(plan, package)
        try:
            with Path(package.path).open("rb") as file:
                self._input.require_unchanged()
                archive = Archive(FileBytes(file), package.path.name, self._options.limits)
                if request.check_isa:
                    check_isa(package, archive, plan)
                if request.dry_run:
                    findings = tuple(predicted_faults(package, plan, linker))
                    return RewriteResult(package.name, plan, findings=findings, notes=plan.notes)
                return self._write(archive, plan, linker, inputs)
        except DamagedMember as error:
            raise InputError(f"a member can no longer be read: {error}") from None
        except OSError as error:
            raise WheelcheckError(
                f"cannot write into `{request.folder}`: {error.strerror}"
            ) from None

    def _write(
        self,
        archive: Archive,
        plan: Plan,
        linker: WheelLinker,
        inputs: Mapping[_FileIdentity, Path],
    ) -> RewriteResult:
        package, destination = self.package, self._request.folder / plan.name
        overwritten = inputs.get(identity) if (identity := _identity(destination)) else None
        unchanged = not plan.files and plan.name == package.path.name
        if overwritten and not (unchanged and identity == _identity(Path(package.path))):
            raise WheelcheckError(
                f"the new wheel would replace the input `{overwritten}`; "
                "name another folder with `-w`"
            )
        packer = WheelPacker(package, archive, self._request, self._options.jobs)
        with unnamed_file(destination.parent) as file:
            packer.pack(plan, file)
            new = reread(file, destination, package, archive, self._options)
            findings = tuple(verify(new, package, plan, linker))
            self._input.require_unchanged()
            if not overwritten:
                publish(file, destination)
        notes = (*plan.notes, *packer.notes)
        return RewriteResult(package.name, plan, destination, None, findings, notes)


def _identity(path: Path) -> _FileIdentity | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
