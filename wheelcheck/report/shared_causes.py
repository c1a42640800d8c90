"""Tell a cause once, however many wheels it is found in."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from wheelcheck.audit.run import Report
from wheelcheck.model.evidence import Remark
from wheelcheck.model.findings import Finding, gravity, newest_version_needed
from wheelcheck.model.merging import cause_of, merged
from wheelcheck.model.slots import sorted_platforms
from wheelcheck.rules.linking.versions import SYMBOL_TOO_NEW
from wheelcheck.rules.registry import rules_by_heading
from wheelcheck.rules.release.regressions import COMPILERS_CHANGED, RULES, SIZE_CHANGED
from wheelcheck.support.wording import counted, listed

SEVERAL_INPUTS = "In several inputs"
_MOST_REPEATS = 2  # Of one fault, each under its own wheel.


def split_shared(report: Report, verbose: bool) -> tuple[list[Finding], list[Finding]]:
    """One finding for each cause that several wheels share, and the other findings as they are.

    The JSON report keeps a finding for each wheel, and so does `-v`.
    """
    changes = {rule.id for rule in rules_by_heading()[RULES.heading]}
    causes: dict[object, list[Finding]] = {}
    faults: dict[object, list[Finding]] = {}
    for finding in () if verbose else report.findings:
        if finding.wheel and (finding.rule in changes or report.command == "diff"):
            causes.setdefault(_cause(finding), []).append(finding)
        elif report.command == "check" and (finding.wheel or "").endswith(".whl"):
            faults.setdefault(_fault_of_a_release(finding), []).append(finding)
    groups = [group for group in causes.values() if len({f.wheel for f in group}) > 1]
    groups += (group for group in faults.values() if len({f.wheel for f in group}) > _MOST_REPEATS)
    platforms = _Platforms(report)
    shared = [_as_one(group, platforms) for group in groups]
    taken = {id(finding) for group in groups for finding in group}
    return (
        sorted(shared, key=lambda f: (gravity(f.severity), f.rule, f.about or "", f.message)),
        [finding for finding in report.findings if id(finding) not in taken],
    )


def once_for_all_wheels(findings: Iterable[Finding], verbose: bool) -> list[Finding]:
    """For `fit`: one old library or CPU is one thing to fix, however many wheels it stops."""
    causes: dict[object, list[Finding]] = {}
    for index, finding in enumerate(sorted(findings, key=lambda f: (gravity(f.severity), f.rule))):
        causes.setdefault(index if verbose else _cause_on_machines(finding), []).append(finding)
    told = []
    for alike in causes.values():
        fullest = max(alike, key=lambda f: (newest_version_needed(f), len(f.details)))
        wheels = dict.fromkeys(f.wheel for f in (fullest, *alike) if f.wheel)
        whole = merged(alike) if _is_old_library(fullest) else fullest
        told.append(replace(whole, wheel=listed(wheels, 4) or None))
    return told


def _cause_on_machines(finding: Finding) -> object:
    if _is_old_library(finding):
        return cause_of(finding)
    subject = finding.about or finding.message
    return finding.rule, finding.severity, finding.targets, finding.fix, subject


def _is_old_library(finding: Finding) -> bool:
    """Wheels ask it for different versions, so neither their subjects nor their words agree."""
    return finding.rule == SYMBOL_TOO_NEW.id and cause_of(finding) is not None


def _cause(finding: Finding) -> object:
    """What is about one library or floor has one cause, though its numbers differ by platform."""
    if finding.rule in (SIZE_CHANGED.id, COMPILERS_CHANGED.id):
        return finding.rule, finding.severity
    return finding.rule, finding.about or finding.message, finding.targets


def _fault_of_a_release(finding: Finding) -> object:
    """The builds for different Pythons share their faults, in files of different names."""
    project = (finding.wheel or "").rpartition("/")[2].partition("-")[0]
    return project, finding.rule, finding.severity, finding.targets, finding.hint, _words(finding)


def _words(finding: Finding) -> str:
    return re.sub(r"\.cpython-[0-9]+t?-", ".cpython-*-", finding.message)


class _Platforms:
    """Names some wheels by the rows of the matrix that they are in."""

    def __init__(self, report: Report) -> None:
        several = len({release.project for release in report.releases}) > 1
        self._of_input = {item.new: item.platform for item in report.compared} | {
            name: f"{release.project} " * several + cell.platform
            for release in report.releases
            for cell in release.cells
            for name in cell.wheels
        }

    def of(self, findings: Iterable[Finding], most: int) -> str:
        names = {finding.wheel or "" for finding in findings}
        platforms = sorted_platforms(self._of_input.get(name, name) for name in names)
        return listed(platforms, most)


def _as_one(group: Sequence[Finding], platforms: _Platforms) -> Finding:
    """The gravest wording leads, and of those the commonest."""
    wordings: dict[str, list[Finding]] = {}
    for finding in group:
        wordings.setdefault(_words(finding), []).append(finding)
    first, *others = sorted(wordings.values(), key=lambda g: (gravity(g[0].severity), -len(g)))
    details = [
        Remark(platforms.of(first, 8), topic="on"),
        *first[0].details,
        *(Remark(f"{g[0].message} (on {platforms.of(g, 2)})", topic="also") for g in others),
    ]
    count = len({finding.wheel for finding in first})
    rest = len({finding.wheel for finding in group}) - count
    where = counted(count, "input") + f", and {rest:,} with other details" * bool(rest)
    return replace(
        first[0], wheel=None, message=f"{first[0].message} ({where})", details=(*details,)
    )
