"""Whether the distributions of an environment suit each other."""

from collections.abc import Iterator, Sequence

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import NormalizedName, canonicalize_name
from packaging.version import InvalidVersion, Version

from wheelcheck.loader.installation import Installation
from wheelcheck.model.evidence import FileEvidence, NameEvidence
from wheelcheck.model.findings import Area, Breaks, Finding, Fix, NextStep, Severity
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.environment.commands import Commands
from wheelcheck.rules.environment.installed_files import environments_of
from wheelcheck.rules.environment.overwriting import rival_versions, state_of
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.scan.facts import Package
from wheelcheck.scan.numpy_use import NumpyAbi
from wheelcheck.support.versions import dotted
from wheelcheck.support.wording import counted, listed
from wheelcheck.targets.markers import marker_environment

RULES = RuleSet("Installed environments")

NUMPY_MISMATCH = RULES.declare(
    id="numpy-mismatch",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="A module was built for another NumPy than the installed one.",
    explanation="NumPy 2 refuses modules that were built with NumPy 1. Those built with NumPy 2 "
    "run under both, unless they ask for a later C API than the installed NumPy has. The strings "
    "that NumPy's headers leave in a binary tell which it is. It is a warning where the import "
    "may succeed: with old releases of pybind11 and rust-numpy, which instead misread arrays and "
    "can give wrong results; where the code handles the refusal itself; and where the package "
    "also has modules that suit. If only some modules need a later NumPy, it is a note.",
    remedy="upgrade the package, or install the NumPy that it was built for",
)
REQUIREMENT_UNMET = RULES.declare(
    id="requirement-unmet",
    severity=Severity.WARNING,
    area=Area.LIBRARIES,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="A distribution requires one that is not installed, or another version of it.",
    explanation="Only `fit` reports this, since the package may work all the same. Markers are "
    "tested against the environment's Python, and extras are left out. Nothing is called absent "
    "if Python also imports from folders that were not read. conda's packages are not judged, "
    "because conda keeps requirements of its own.",
    remedy="install what it requires",
)

_UNDER_NUMPY_2 = {
    NumpyAbi.ONE: ("cannot be imported under", None),
    NumpyAbi.ONE_IF_ASKED: ("is refused the C API by", "the package needs NumPy's C API"),
    NumpyAbi.ONE_UNCHECKED: (
        "can crash or give wrong results under",
        "arrays are passed to the module or returned by it",
    ),
}


@RULES.for_all_packages("check", "fit")
def check_numpy(contexts: Sequence[PackageContext]) -> Iterator[Finding]:
    for installation in environments_of(contexts):
        packages = _in_effect(installation)
        numpy = next((package for package in packages if package.project == "numpy"), None)
        if numpy and (version := _version_of(numpy)):
            for package in packages:
                if package is not numpy and any(binary.numpy for binary in package.binaries):
                    commands = Commands(package, installation), Commands(numpy, installation)
                    yield from _built_for_numpy_1(package, version, *commands)
                    yield from _built_for_later_numpy(package, version, commands[1])


def _built_for_numpy_1(
    package: Package, version: Version, own: Commands, numpy: Commands
) -> Iterator[Finding]:
    uses = {binary.name: binary.numpy.abi for binary in package.native_binaries if binary.numpy}
    abi = next((abi for abi in _UNDER_NUMPY_2 if abi in uses.values()), None)
    if version.major < 2 or abi is None:
        return
    outcome, guess = _UNDER_NUMPY_2[abi]
    if NumpyAbi.EITHER in uses.values():
        guess = guess or "the package imports it, and not only its modules for NumPy 2"
    names = [name for name, use in uses.items() if use is abi]
    upgrade = f"upgrade it with `{own.upgrade()}`" if package.metadata else "build it again"
    yield NUMPY_MISMATCH.finding(
        package,
        names[0],
        f"{_subject(names)} built for NumPy 1, and {outcome} numpy {version}",
        map(FileEvidence, names),
        about="numpy",
        guess=guess,
        severity=Severity.WARNING if guess else None,
        hint=f"{upgrade}, or go back to NumPy 1 with `{numpy.install('numpy<2')}`",
    )


def _built_for_later_numpy(
    package: Package, version: Version, numpy: Commands
) -> Iterator[Finding]:
    needs = {binary.name: binary.numpy.oldest for binary in package.native_binaries if binary.numpy}
    if names := [name for name, oldest in needs.items() if oldest > version.release[:2]]:
        oldest = dotted(max(needs.values()))
        yield NUMPY_MISMATCH.finding(
            package,
            names[0],
            f"{_subject(names)} built for NumPy {oldest} or later, but numpy is {version}",
            map(FileEvidence, names),
            about="numpy",
            # h5py, for one, imports such a module only if NumPy is new enough.
            severity=None if len(names) == sum(map(bool, needs.values())) else Severity.NOTE,
            hint=f"upgrade NumPy: `{numpy.install(f'numpy>={oldest}')}`",
            cure=NextStep("upgrade NumPy", numpy.install(f"numpy>={oldest}")),
        )


def _subject(names: list[str]) -> str:
    others = f" and {counted(len(names) - 1, 'other file')} were" if names[1:] else " was"
    return f"`{names[0]}`{others}"


@RULES.for_all_packages("fit")
def check_requirements(contexts: Sequence[PackageContext]) -> Iterator[Finding]:
    for installation in environments_of(contexts):
        packages = _in_effect(installation)
        # A conda package may have no Python metadata.
        installed = {canonicalize_name(p.name.partition("==")[0]): p for p in packages}
        installed |= {canonicalize_name(p.metadata.project): p for p in packages if p.metadata}
        arch = next((package.arch for package in packages if package.arch), "")
        for package in packages:
            if package.environment is None or state_of(package).installer == "conda":
                continue
            unmet = {}
            for name, allowed in _required_versions(package, arch).items():
                version = _version_of(installed[name]) if name in installed else None
                if name not in installed and package.environment.is_whole:
                    unmet[f"{name}{allowed}"] = "which is not installed"
                elif version and not allowed.contains(version, prereleases=True):
                    unmet[f"{name}{allowed}"] = f"but {version} is installed"
            if unmet:
                yield _unmet(package, unmet, Commands(package, installation))


def _unmet(package: Package, unmet: dict[str, str], commands: Commands) -> Finding:
    return REQUIREMENT_UNMET.finding(
        package,
        None,
        f"it requires {listed(f'`{wanted}` ({fault})' for wanted, fault in unmet.items())}",
        map(NameEvidence, unmet),
        hint=f"run `{commands.install(*unmet)}`",
        cure=NextStep("install what is required", commands.install(*unmet)),
    )


def _required_versions(package: Package, arch: str) -> dict[NormalizedName, SpecifierSet]:
    allowed: dict[NormalizedName, SpecifierSet] = {}
    for requirement in package.requirements:
        if _applies(requirement, package, arch):
            name = canonicalize_name(requirement.name)
            allowed[name] = allowed.get(name, SpecifierSet()) & requirement.specifier
    return allowed


def _applies(requirement: Requirement, package: Package, arch: str) -> bool:
    python = package.environment.python if package.environment else None
    if requirement.marker is None or python is None:
        return requirement.marker is None
    values = marker_environment(python.implementation, python.version, arch)
    if not arch and "platform_machine" in str(requirement.marker):
        return False
    try:
        return requirement.marker.evaluate(values | {"extra": ""})
    except (UndefinedComparison, UndefinedEnvironmentName, InvalidVersion):
        return False


def _in_effect(installation: Installation) -> list[Package]:
    superseded = {loser for loser, _ in rival_versions(installation.packages)}
    return [package for package in installation.packages if package not in superseded]


def _version_of(package: Package) -> Version | None:
    try:
        return Version(package.metadata.version if package.metadata else "")
    except InvalidVersion:
        return None
