"""What the names of files already tell about a requirements or lock file on a machine."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from wheelcheck.model.evidence import Remark
from wheelcheck.model.findings import (
    Area,
    Breaks,
    Finding,
    Fix,
    NextStep,
    NotChecked,
    Result,
    Severity,
)
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.support.wording import listed, quoted

if TYPE_CHECKING:
    from wheelcheck.requirements.picks import Pick, Selection

RULES = RuleSet("Requirements and lock files")

NO_WHEEL = RULES.declare(
    id="no-wheel",
    severity=Severity.ERROR,
    area=Area.TAG,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A required release has no wheel that the target would install.",
    explanation="Its wheels are for a newer glibc, another architecture or another Python. If the "
    "release also has a source archive, pip would try to compile that, which seldom works for "
    "a project that takes the trouble to publish wheels.",
    remedy="allow another release; `wheelcheck find` takes a requirements file or a "
    "pyproject.toml, and looks for releases that fit",
)
BUILT_FROM_SOURCE = RULES.declare(
    id="built-from-source",
    severity=Severity.WARNING,
    area=Area.TAG,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="A package would be built from source, so it cannot be judged.",
    explanation="It has only a source archive, or comes from version control or from a folder. "
    "wheelcheck builds nothing. The rule also reports a newer release that pip would build in "
    "preference to the wheel that was judged. The project that the file belongs to is only "
    "listed as not checked.",
    remedy="build its wheel with `pip wheel` on the oldest target, and `fit` that",
)
REQUIREMENTS_CONFLICT = RULES.declare(
    id="requirements-conflict",
    severity=Severity.ERROR,
    area=Area.TAG,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="No release meets the requirements on a package.",
    explanation="The requirements contradict each other on the target, or the indexes have no "
    "such project or version. An index that cannot be reached gives exit status 2 instead.",
    remedy="correct the name or loosen the requirements, or name the index that has it",
)
TARGET_EXCLUDED = RULES.declare(
    id="target-excluded",
    severity=Severity.ERROR,
    area=Area.TAG,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="The project or its lock is not meant for the target.",
    explanation="Its `requires-python`, or its list of environments, rules the machine out, so an "
    "installer would refuse it as a whole.",
    remedy="name the Python that you will use with `--python`, or lock again for the target",
)
HASH_MISMATCH = RULES.declare(
    id="hash-mismatch",
    severity=Severity.ERROR,
    area=Area.TAG,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="A wheel's hash is not the stated one, or none is stated where one must be.",
    explanation="An installer would stop there. A wheel whose bytes have another hash is not "
    "judged. Once one requirement has a hash, pip demands a pin and a hash of every package, "
    "also of those that only the target needs.",
    remedy="find out why the wheel differs; if it is the one that you want, lock again",
)
UNKNOWN_EXTRA = RULES.declare(
    id="unknown-extra",
    severity=Severity.WARNING,
    area=Area.TAG,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="A release does not have an extra that is asked of it.",
    explanation="pip only warns, and installs nothing for it. A misspelt `jax[cuda12]` would "
    "therefore fit any machine.",
    remedy="correct the extra's name, or require a release that has it",
)


def check_selection(selection: "Selection", backport_command: str = "") -> Iterator[Result]:
    if selection.refusal:
        yield TARGET_EXCLUDED.finding(
            None, None, f"the file rules out the target: {selection.refusal}"
        )
    if selection.conflict:
        yield REQUIREMENTS_CONFLICT.finding(None, None, selection.conflict)
    for pick in selection.picks:
        yield from _check_wheel(pick) if pick.wheel else _check_lack(pick, backport_command)
        if pick.unknown_extras:
            message = f"{pick.name} has no extra {quoted(pick.unknown_extras, joint='or')}"
            yield UNKNOWN_EXTRA.finding(pick.name, None, message, about=pick.project)
    if outdated := [pick for pick in selection.picks if pick.newer_source]:
        yield BUILT_FROM_SOURCE.finding(
            None,
            None,
            f"a plain `pip install` would build newer releases of "
            f"{listed(pick.project for pick in outdated)} from source, "
            "and not take the wheels that were chosen",
            (Remark(f"{p.project} {p.newer_source} instead of {p.version}") for p in outdated),
            hint="install with `--prefer-binary`, or put that line into the requirements file",
        )


def hash_finding(pick: "Pick", problem: str) -> Finding:
    return HASH_MISMATCH.finding(pick.name, None, problem, about=pick.project)


def _check_wheel(pick: "Pick") -> Iterator[Result]:
    if pick.hash_problem:
        yield hash_finding(pick, f"pip will refuse {pick.name}: {pick.hash_problem}")
    if pick.unknown_dependencies:
        yield NotChecked(pick.name, f"what {pick.name} requires", pick.unknown_dependencies)


def _check_lack(pick: "Pick", backport_command: str) -> Iterator[Result]:
    subject = pick.name + (f", which {listed(pick.required_by)} needs," if pick.required_by else "")
    if pick.is_own_project:
        yield NotChecked(pick.name, f"the code of {pick.project}", "it is the project itself")
    elif pick.source:
        why = pick.problem or f"it comes from {pick.source.value}"
        message = f"{subject} would be built from source: {why}"
        yield BUILT_FROM_SOURCE.finding(pick.name, None, message, about=pick.project)
    elif pick.version is None:
        yield REQUIREMENTS_CONFLICT.finding(pick.name, None, pick.problem, about=pick.project)
    else:
        hint, cure = NO_WHEEL.remedy, None
        if pick.can_be_backported and backport_command:
            hint = f"`{backport_command}` tries a backport of the newer wheel. Without it: {hint}"
            cure = NextStep(
                "on a recent Linux, try to write wheels for the older system", backport_command
            )
        message = f"{subject} has no wheel for the target: {pick.problem}"
        yield NO_WHEEL.finding(pick.name, None, message, about=pick.project, hint=hint, cure=cure)
    if pick.unknown_dependencies and (pick.source or pick.version):
        what = f"anything further that a build of {pick.project} would require"
        yield NotChecked(pick.name, what, "nothing is built")
