"""Whether wheels that are installed together agree with each other."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import chain, combinations, product

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelcheck.formats.wheel.systems import system_of
from wheelcheck.gpu.facts import GpuFit, LibraryUsage
from wheelcheck.loader.grouping import pins, pythons_of
from wheelcheck.loader.installation import Installation
from wheelcheck.model.evidence import FileEvidence, NameEvidence
from wheelcheck.model.findings import Area, Breaks, Finding, Fix, Severity
from wheelcheck.model.rules import OTHER_NODES
from wheelcheck.model.slots import ANY, Interpreter, machines_of, slots_of
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.scan.facts import Member, Package, PackageForm
from wheelcheck.support.wording import counted, listed, quoted
from wheelcheck.targets.markers import SYSTEM_MARKER, marker_environment, other_system_markers

RULES = RuleSet("Releases")

PIN_CONFLICT = RULES.declare(
    id="pin-conflict",
    severity=Severity.ERROR,
    area=Area.TAG,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A wheel requires another version of a wheel than the one given with it.",
    explanation="The set cannot be installed as it stands, usually because a stale wheel lies in "
    "the folder. Markers are evaluated for the Pythons and platforms that both wheels install on. "
    "Among requirements under different extras, one that holds is enough.",
    remedy="build all the wheels from one version, and clear the folder first",
)
VERSIONS_DIFFER = RULES.declare(
    id="versions-differ",
    severity=Severity.ERROR,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="Wheels that are released together have different versions.",
    explanation="It applies to the projects that `same-version` names. Only the release number "
    "counts, so a post-release or a local version of one wheel is fine.",
    remedy="build all the wheels from one version, and clear the folder first",
)
CUDA_MAJORS_DISAGREE = RULES.declare(
    id="cuda-majors-disagree",
    severity=Severity.ERROR,
    area=Area.GPU,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="Wheels that work together are built for different CUDA major versions.",
    explanation="It applies where one requires the other, or requires its namesake for another "
    "CUDA, which is absent. Whole sets for different majors may lie side by side. For unrelated "
    "wheels whose names do not tell their major, it is a warning.",
    remedy="build all the wheels with one toolkit",
    remedy_for_users=OTHER_NODES,
)
GPU_TARGETS_DISAGREE = RULES.declare(
    id="gpu-targets-disagree",
    severity=Severity.ERROR,
    area=Area.GPU,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A wheel runs on GPUs that a wheel it pins does not, or the reverse.",
    explanation="The pair works only where both do. If both run everywhere but hold different "
    "targets, it is a warning. NVIDIA's and AMD's own libraries are not compared.",
    remedy="build all the wheels with one list of GPU targets",
)
FILE_CONFLICT = RULES.declare(
    id="file-conflict",
    severity=Severity.ERROR,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="Two wheels install the same file.",
    explanation="The later one overwrites it, and removing either wheel takes it from the other. "
    "An `__init__.py` that is the same in both, as in old namespace packages, is a note.",
    remedy="ship the file in one wheel only",
)

_MAJOR_IN_NAME = re.compile(r"(?<![a-z])(cu|cuda)-?1[0-9]+x?")


@RULES.for_all_packages("check", "fit")
def check_companions(contexts: Sequence[PackageContext]) -> Iterator[Finding]:
    """What keeps wheels from working together on any machine."""
    for context, other in _with_required_wheels(contexts):
        yield from _check_pins(context.package, other.package)
    with_cuda = {context.package: context for context in contexts if context.gpu.cuda_majors}
    for context in with_cuda.values():
        for package in context.links.installation.packages:
            if package in with_cuda and _is_another_wheel(package, context):
                yield from _check_cuda(context, with_cuda[package])


@RULES.for_all_packages("check")
def check_sets(contexts: Sequence[PackageContext]) -> Iterator[Finding]:
    yield from _check_versions(contexts)
    for context, other in _with_required_wheels(contexts):
        yield from _check_gpu_targets(context, other)
    wheels = (context for context in contexts if context.package.form is PackageForm.WHEEL)
    for installation in dict.fromkeys(context.links.installation for context in wheels):
        yield from _check_files(installation)


def _with_required_wheels(
    contexts: Sequence[PackageContext],
) -> Iterator[tuple[PackageContext, PackageContext]]:
    """Each wheel with each other wheel of its environment."""
    of_package = {context.package: context for context in contexts}
    for context in contexts:
        required = dict.fromkeys(canonicalize_name(r.name) for r in context.package.requirements)
        for package in chain.from_iterable(
            map(context.links.installation.packages_named, required)
        ):
            if _is_another_wheel(package, context):
                yield context, of_package[package]


def _is_another_wheel(package: Package, context: PackageContext) -> bool:
    return package is not context.package and package.form is PackageForm.WHEEL


def _check_versions(contexts: Sequence[PackageContext]) -> Iterator[Finding]:
    """Several releases may lie side by side, so two projects need only share one version."""
    releases: dict[str, dict[str, Package]] = {}
    built = {c.package.project for c in contexts if c.package.form is not PackageForm.SDIST}
    for context in contexts:
        package, name = context.package, context.package.project or ""
        if package.form is PackageForm.SDIST and name in built:
            continue  # Users get the wheels, so an sdist of the right version mends nothing.
        if package.metadata and any(fnmatchcase(name, p) for p in context.settings.same_version):
            number = re.match(r"[0-9]+(\.[0-9]+)*|", package.metadata.version)
            releases.setdefault(name, {})[number[0] if number else ""] = package
    for (name, ours), (other, theirs) in combinations(sorted(releases.items()), 2):
        if ours.keys().isdisjoint(theirs):
            message = f"{name} is {listed(ours)}, but {other} is {listed(theirs)}"
            yield VERSIONS_DIFFER.finding(next(iter(ours.values())), None, message, about=other)


def _requirements_on(package: Package, other: Package) -> list[Requirement]:
    return [r for r in package.requirements if canonicalize_name(r.name) == other.project]


def _check_pins(package: Package, other: Package) -> Iterator[Finding]:
    assert other.metadata is not None
    requirements = _requirements_on(package, other)
    version, unmet = other.metadata.version, []
    pythons = sorted(pythons_of(package) & pythons_of(other))
    for python, system in product(pythons, _shared_systems(package, other)):
        applying = [r for r in requirements if _applies(r, python, system)]
        optional = [r for r in applying if "extra" in str(r.marker)]
        failing = [r for r in applying if not _admits(r, version)]
        always = [r for r in failing if r not in optional]
        if not always and (not failing or len(failing) < len(applying)):
            return  # There the pair installs.
        unmet += always or failing
    if unmet:
        wanted = f"{unmet[0].name}{unmet[0].specifier}"
        message = f"it requires `{wanted}`, but the set holds {other.metadata.project} {version}"
        yield PIN_CONFLICT.finding(package, None, message, about=other.project)


def _admits(requirement: Requirement, version: str) -> bool:
    try:
        return requirement.specifier.contains(version, prereleases=True)
    except ValueError:
        return not requirement.specifier


def _shared_systems(package: Package, other: Package) -> list[dict[str, str] | None]:
    """For each platform that both install on, the markers' values, as far as they are known."""
    ours, theirs = (
        {machine for slot in slots_of(p) for machine in machines_of(slot.platform)} - {ANY}
        for p in (package, other)
    )
    shared = ours & theirs or ours or theirs
    if not shared or any(system_of(platform) is None for platform in shared):
        return [{"platform_machine": package.arch or other.arch or "x86_64"}]
    return [system for platform in sorted(shared) for system in other_system_markers(platform)]


def _applies(requirement: Requirement, python: Interpreter, system: dict[str, str] | None) -> bool:
    """With that Python on that system, under whichever extra it names."""
    if requirement.marker is None:
        return True
    if system is None and SYSTEM_MARKER.search(str(requirement.marker)):
        return False
    kind, major, minor = python
    values = marker_environment(kind, (major, minor), "") | (system or {})
    extras = ["", *re.findall(r'extra == "([^"]*)"', str(requirement.marker))]
    try:
        return any(requirement.marker.evaluate({**values, "extra": extra}) for extra in extras)
    except (UndefinedComparison, UndefinedEnvironmentName, KeyError):
        return True


def _check_cuda(context: PackageContext, other: PackageContext) -> Iterator[Finding]:
    ours, theirs = context.gpu.cuda_majors, other.gpu.cuda_majors
    if set(ours) & set(theirs):
        return
    package, name = context.package, other.package.project or ""
    absent = {
        _MAJOR_IN_NAME.sub("", canonicalize_name(requirement.name))
        for requirement in package.requirements
        if not context.links.installation.package_named(requirement.name)
    }
    related = _requirements_on(package, other.package) or _MAJOR_IN_NAME.sub("", name) in absent
    labelled = any(_MAJOR_IN_NAME.search(project or "") for project in (name, package.project))
    reported_there = _requirements_on(other.package, package) or package.name > other.package.name
    if related or not (labelled or reported_there):
        majors = [listed(map(str, majors)) for majors in (ours, theirs)]
        message = f"it is built for CUDA {majors[0]}, but {name} for CUDA {majors[1]}"
        severity = None if related else Severity.WARNING
        by_name = related and not _requirements_on(package, other.package)
        guess = f"{name} stands in for a requirement that is named like it" if by_name else None
        yield CUDA_MAJORS_DISAGREE.finding(
            package, None, message, severity=severity, about=name, guess=guess
        )


def _check_gpu_targets(context: PackageContext, other: PackageContext) -> Iterator[Finding]:
    pair = context.gpu, other.gpu
    vendors_own = any(use.how is LibraryUsage.BUNDLED for use in other.gpu.libraries)
    if not all(gpu.code for gpu in pair) or vendors_own or not pins(context.package, other.package):
        return
    from wheelcheck.gpu.coverage import cover_all

    runs = [
        {c.gpu.target for c in cover_all(gpu) if c.fit is not GpuFit.CANNOT_RUN} for gpu in pair
    ]
    held = [{*gpu.cubin, *gpu.ptx, *gpu.gfx} for gpu in pair]
    ours, theirs = runs if runs[0] != runs[1] else held
    if ours != theirs:
        name, verb = other.package.project, "runs on" if runs[0] != runs[1] else "holds"
        sides = (("it", ours - theirs), (name, theirs - ours))
        message = "; ".join(
            f"only {who} {verb} {listed(sorted(only), 6)}" for who, only in sides if only
        )
        yield GPU_TARGETS_DISAGREE.finding(
            context.package,
            None,
            f"it pins {name}, but {message}",
            map(NameEvidence, sorted(held[0] ^ held[1])),
            severity=None if runs[0] != runs[1] else Severity.WARNING,
            about=name,
        )


def _check_files(installation: Installation) -> Iterator[Finding]:
    first: dict[str, tuple[Package, Member]] = {}
    shared: dict[tuple[Package, Package, bool], list[str]] = {}
    for package in sorted(installation.packages, key=lambda package: package.name):
        for member in package.files if installation.packages[1:] else ():
            owner, earlier = first.setdefault(member.installed, (package, member))
            if owner is not package:
                harmless = earlier.digest == member.digest and member.name.endswith("/__init__.py")
                shared.setdefault((package, owner, harmless), []).append(member.name)
    for (package, owner, harmless), names in shared.items():
        message = (
            f"it and `{owner.name}` both install {counted(len(names), 'file')}: {quoted(names, 1)}"
        )
        severity = Severity.NOTE if harmless else None
        yield FILE_CONFLICT.finding(
            package,
            names[0],
            message,
            map(FileEvidence, names),
            severity=severity,
            about=owner.project,
        )
