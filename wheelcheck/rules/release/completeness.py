"""Whether a release has all its files, and no file of another version."""

from collections.abc import Iterable, Iterator, Sequence

from packaging.version import Version

from wheelcheck.model.evidence import FileEvidence, MissingEvidence
from wheelcheck.model.findings import Area, Breaks, Finding, Fix, Severity
from wheelcheck.model.gaps import FilledSlots, Gap, gaps_in_matrix, gaps_since
from wheelcheck.model.rules import Rule
from wheelcheck.model.settings import ExpectedWheels
from wheelcheck.model.slots import (
    ANY,
    SDIST,
    Slot,
    build_architectures,
    machines_of,
    slots_of,
    sorted_platforms,
    sorted_pythons,
    sorted_slots,
)
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.scan.facts import Package
from wheelcheck.support.versions import release_order
from wheelcheck.support.wording import counted, listed

RULES = RuleSet("Releases")

WHEEL_MISSING = RULES.declare(
    id="wheel-missing",
    severity=Severity.ERROR,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="The release lacks a wheel or an sdist that the baseline or the matrix has.",
    explanation="It applies with `--pypi` or a `matrix`, which say that the inputs are a whole "
    "release. A wheel is not missing if a new kind of wheel serves its Pythons on its "
    "architecture, such as an abi3, universal2 or newer manylinux one. It is a warning if its "
    "users still get a wheel for their platform that the baseline had too, or if the inputs are "
    "all for one architecture and it is for another platform, as in one job of a build.",
    remedy="build what is missing; if it was dropped on purpose, record the whole release with "
    "`wheelcheck baseline --replace`",
)
STALE_FILE = RULES.declare(
    id="stale-file",
    severity=Severity.ERROR,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="The release holds a second version of a project.",
    explanation="It applies with `--pypi` or a `matrix`. An upload would publish the leftover "
    "file, or stop halfway because the index has it already. The highest version is taken to be "
    "the one that is being released. Local versions such as `1.0+cpu` count as `1.0`.",
    remedy="clear the folder before the build, and build every file from one commit",
)

_DROP_FROM_MATRIX = "build what is missing; if it was dropped on purpose, take it out of `matrix`"
_ONE_JOB = "the inputs are all for one architecture, so other jobs build the rest"

_Versions = dict[Version, list[Package]]


@RULES.for_all_packages("check")
def check_one_version(contexts: Sequence[PackageContext]) -> Iterator[Finding]:
    for project, versions in _versions_by_project(filter(_is_released, contexts)).items():
        newest = max(versions)
        for version in sorted(versions.keys() - {newest}):
            stale = [package.name for package in versions[version]]
            message = (
                f"{project} has {counted(len(stale), 'file')} of {version} "
                f"beside {counted(len(versions[newest]), 'file')} of {newest}"
            )
            yield STALE_FILE.finding(None, None, message, map(FileEvidence, stale), about=project)


def check_complete(
    contexts: Sequence[PackageContext], baseline: Iterable[FilledSlots]
) -> Iterator[Finding]:
    """`baseline` is empty if there is none."""
    given, whole = map(_versions_by_project, (contexts, filter(_is_released, contexts)))
    if not whole:
        return
    held = {
        project: {slot for package in versions[max(versions)] for slot in slots_of(package)}
        for project, versions in given.items()
    }
    gaps = [
        gap
        for expected in contexts[0].settings.matrix
        for project in _projects_held_to(expected, held)
        for gap in gaps_in_matrix(project, expected.slots, held.get(project, ()))
    ]
    yield from findings_of(WHEEL_MISSING, gaps, held, _DROP_FROM_MATRIX)
    told = {(g.project, g.slot.python, m) for g in gaps for m in machines_of(g.slot.platform)}
    gaps = [
        gap
        for earlier in baseline
        if earlier.project in whole or earlier.project not in given
        for gap in gaps_since(earlier, held.get(earlier.project, ()))
        if not {(gap.project, gap.slot.python, m) for m in machines_of(gap.slot.platform)} <= told
    ]
    yield from findings_of(WHEEL_MISSING, gaps, held)


def _is_released(context: PackageContext) -> bool:
    """Otherwise the inputs may be one job's share of a release."""
    return context.settings.pypi or bool(context.settings.matrix)


def _versions_by_project(contexts: Iterable[PackageContext]) -> dict[str, _Versions]:
    projects: dict[str, _Versions] = {}
    for package in (context.package for context in contexts):
        if package.project and package.metadata and slots_of(package):
            versions = projects.setdefault(package.project, {})
            versions.setdefault(release_order(package.metadata.version), []).append(package)
    return projects


def _projects_held_to(expected: ExpectedWheels, held: dict[str, set[Slot]]) -> Sequence[str]:
    """A pure project that is released beside a compiled one is not held to its platforms."""
    compiled = [p for p, slots in held.items() if {s.platform for s in slots} - {ANY, SDIST}]
    return expected.projects or compiled or list(held)


def findings_of(
    rule: Rule, gaps: Iterable[Gap], held: dict[str, set[Slot]], hint: str | None = None
) -> Iterator[Finding]:
    """One finding for each likely cause: a lost project, platform or Python, or a failed build."""
    pythons = {(project, slot.python) for project in held for slot in held[project]}
    machines = {(p, m) for p in held for slot in held[p] for m in machines_of(slot.platform)}

    def is_built_for(project: str, platform: str) -> bool:
        return any((project, machine) in machines for machine in machines_of(platform))

    is_one_job = len(build_architectures(slot for slots in held.values() for slot in slots)) == 1
    causes: dict[tuple[str, str | None, bool, str], set[Slot]] = {}
    for project, slot, earlier, is_served in gaps:
        lost_python = is_built_for(project, slot.platform) and (project, slot.python) not in pythons
        part = "" if project not in held else slot.python if lost_python else slot.platform
        causes.setdefault((project, earlier, is_served, part), set()).add(slot)
    for (project, earlier, is_served, part), slots in causes.items():
        source = f"{earlier} had" if earlier else "the matrix asks for"
        if not part:
            message = f"{project} has no file at all, but {source} {len(slots):,}"
        elif len(slots) > 1 and not is_built_for(project, min(slots).platform):
            message = f"{project} has no wheel for {part}, but {source} {len(slots):,}"
        else:
            message = f"{project} has no {_in_words(slots)}, which {source}"
        is_other_jobs = is_one_job and not any(is_built_for(project, s.platform) for s in slots)
        yield rule.finding(
            None,
            None,
            message + "; another of its wheels serves those users" * is_served,
            (MissingEvidence(str(slot), project, slot) for slot in sorted_slots(slots)),
            about=f"{project} {part}".strip(),
            hint=hint,
            severity=Severity.WARNING if is_served or is_other_jobs else None,
            guess=_ONE_JOB if is_other_jobs and rule.severity is Severity.ERROR else None,
        )


def _in_words(slots: set[Slot]) -> str:
    platforms = sorted_platforms(slot.platform for slot in slots)
    if platforms == [SDIST]:
        return "sdist"
    pythons = listed(sorted_pythons(slot.python for slot in slots), 4, "or")
    tags = {slot.platform_tag for slot in slots}
    if platforms == [ANY]:
        return f"pure wheel for {pythons}"
    if platforms[1:]:
        return f"wheel for {pythons} on {counted(len(platforms), 'platform')}"
    return f"wheel for {pythons} on {platforms[0] if len(tags) > 1 else tags.pop()}"
