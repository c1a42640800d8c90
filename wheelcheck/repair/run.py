"""Take each wheel through plan, patch, pack and verify."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from wheelcheck.formats.random_access import FileBytes
from wheelcheck.formats.zip.reader import Archive, DamagedMember
from wheelcheck.model.settings import Settings
from wheelcheck.repair.companions import Companions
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

_FileIdentity = tuple[int, int]


def rewrite(
    inputs: Inputs,
    request: RewriteRequest,
    settings: Settings,
    options: ScanOptions,
    beside: Sequence[Package] = (),
) -> Outcome:
    """One bad wheel stops no other.

    `beside` are wheels that will be installed with these, and are not rewritten.
    """
    paths, found, left_alone, failures = sort_inputs(inputs, options)
    wheels = [_WheelRewriter(wheel, request, options) for wheel in found]
    results: list[RewriteResult] = []
    companions = Companions([*(wheel.package for wheel in wheels), *beside])
    linkers = {wheel: WheelLinker(settings, wheel.package, companions) for wheel in wheels}
    runtimes: Mapping[str, RuntimeChoice] = {}
    if request.repair and request.repair.backport:
        users = [wheel.runtime_users(linker) for wheel, linker in linkers.items()]
        runtimes = choose_runtimes([u for u in users if u], request.repair, options)
    planned_names: set[str] = set()
    input_files = {identity: path for path in paths if (identity := _identity(path))}
    for wheel, linker in linkers.items():
        try:
            results.append(result := wheel.rewrite(linker, runtimes, input_files, planned_names))
            planned_names.update([result.plan.name] if result.plan else ())
        except Refusal as refusal:
            name = wheel.package.name
            results.append(RewriteResult(name, refusal.plan, None, str(refusal), refusal.findings))
        except WheelcheckError as error:
            failures.append(Unreadable(str(wheel.package.path), str(error)))
    return Outcome(results, failures, left_alone)


class _WheelRewriter:
    def __init__(self, wheel: InputWheel, request: RewriteRequest, options: ScanOptions) -> None:
        self._input = wheel
        self._request = request
        self._options = options
        self.package = wheel.package

    def runtime_users(self, linker: WheelLinker) -> RuntimeUsers | None:
        if not self.package.binaries or self.package.metadata is None:
            return None
        planner = WheelPlanner(linker.link(self.package), self._request, linker, self._options, {})
        try:
            return planner.runtime_users()
        except (Refusal, WheelcheckError):
            return None  # It is raised again when the wheel's turn comes.

    def rewrite(
        self,
        linker: WheelLinker,
        runtimes: Mapping[str, RuntimeChoice],
        inputs: Mapping[_FileIdentity, Path],
        planned_names: Collection[str],
    ) -> RewriteResult:
        package, request = self.package, self._request
        context = linker.link(package)
        if damaged := archive_errors(context):
            raise Refusal("the input is damaged", damaged)
        plan = WheelPlanner(context, request, linker, self._options, runtimes).plan()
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
