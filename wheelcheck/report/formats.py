"""The names of the formats, and what their renderers share."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from wheelcheck.audit.run import Report
from wheelcheck.audit.summary.wheel import WheelSummary
from wheelcheck.model.findings import Finding, NotChecked, gravity
from wheelcheck.report.omissions import in_few_lines
from wheelcheck.report.shared_causes import SEVERAL_INPUTS, once_for_all_wheels, split_shared
from wheelcheck.report.text.facts import write_facts
from wheelcheck.report.text.findings import most_varied, tally, targets_text
from wheelcheck.report.text.matrix import FIX_TITLES, tally_of_targets
from wheelcheck.report.text.page import Page
from wheelcheck.support.ci_logs import without_commands
from wheelcheck.support.demangling import demangled
from wheelcheck.support.wording import counted, printable

FORMATS = ("text", "json", "sarif", "code-scanning", "junit", "github", "markdown", "html", "badge")
FOR_PROGRAMS = ("json", "sarif", "code-scanning", "junit")  # Their findings are not merged.
WHOLE_RUN = "This run"  # The title of what is about no one wheel.

_CODE = re.compile(r"`([^`]+)`")


def to_ascii_markup(markup: str) -> str:
    """XML or HTML that reads the same whatever the encoding of stdout."""
    return without_commands(markup).encode("ascii", "xmlcharrefreplace").decode()


def code_spans(message: str) -> list[tuple[bool, str]]:
    """The pieces of a message, each with whether it was in backticks."""
    return [(index % 2 == 1, piece) for index, piece in enumerate(_CODE.split(message)) if piece]


def headline(report: Report) -> str:
    """What follows the verdict."""
    if report.command == "show":
        unread = len(report.unreadable)
        lost = f"; {counted(unread, 'input')} could not be read" if unread else ""
        return f"facts about {counted(len(report.wheels), 'input')}{lost}"
    if report.command == "fit":
        return f"{tally_of_targets(report.targets)}; {tally(report)}"
    return tally(report)


def where(result: Finding | NotChecked, report: Report) -> str:
    """The targets that a result is true of, unless that goes without saying."""
    return targets_text(Page(), result.targets, report) if result.targets else ""


def omission(item: NotChecked, report: Report) -> str:
    targets = where(item, report)
    return f"{item.what}{f' on {targets}' if targets else ''}: {item.reason}"


def omissions(report: Report, verbose: bool) -> dict[str, list[str]]:
    """Each thing that was not checked, with the wheels that it is true of unless that is all."""
    wheels: dict[str, list[str]] = {}
    for item in report.not_checked if verbose else in_few_lines(report.not_checked):
        wheels.setdefault(omission(item, report), []).extend(filter(None, [item.wheel]))
    everyone = {wheel.name for wheel in report.wheels}
    return {text: [] if {*names} == everyone else names for text, names in wheels.items()}


def evidence_of(finding: Finding, most: int | None) -> list[str]:
    """Readable, and with a count in place of all but the first `most`."""
    items = () if finding.evidence == (finding.file,) else finding.evidence
    shown = items if most is None or len(items) <= most + 1 else items[:most]
    rest = [f"... and {len(items) - len(shown):,} more"] if len(shown) < len(items) else []
    return [*map(demangled, shown), *rest]


def described(finding: Finding, report: Report, most_evidence: int | None) -> str:
    """A whole finding as plain lines, of which the first is its message."""
    lines = [finding.message]
    if finding.wheel:
        lines.append(f"in: {finding.wheel}")
    if targets := where(finding, report):
        lines.append(f"on: {targets}")
    lines += [f"- {item}" for item in evidence_of(finding, most_evidence)]
    if finding.guess:
        lines.append(f"guess: {finding.guess}")
    return "\n".join(map(printable, [*lines, f"hint: {finding.hint}"]))


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: gravity(finding.severity))


class FindingSection(NamedTuple):
    title: str
    is_wheel: bool
    groups: Sequence[Sequence[Finding]]  # Each has one rule and one severity.


def sections(report: Report, verbose: bool) -> list[FindingSection]:
    """Findings by who can fix them for `fit`, and otherwise by wheel; the gravest lead."""
    is_fit = report.command == "fit"
    found: dict[tuple[str, bool], dict[tuple[str, str], list[Finding]]] = {}
    if is_fit:
        found = {(title, False): {} for title in FIX_TITLES.values()}
    shared, others = split_shared(report, verbose)
    for finding in shared:
        groups = found.setdefault((SEVERAL_INPUTS, False), {})
        groups[finding.rule, finding.message] = [finding]  # Alone, so that none is left out.
    for finding in once_for_all_wheels(others, verbose) if is_fit else gravest_first(others):
        title = FIX_TITLES[finding.fix] if is_fit else finding.wheel or WHOLE_RUN
        groups = found.setdefault((title, not is_fit and bool(finding.wheel)), {})
        groups.setdefault((finding.severity, finding.rule), []).append(finding)
    return [
        FindingSection(*key, [_varied_first(group) for group in groups.values()])
        for key, groups in found.items()
        if groups
    ]


def _varied_first(findings: list[Finding]) -> list[Finding]:
    """Whoever reads only the first few still meets each kind of fault."""
    return list(dict.fromkeys([*most_varied(findings), *findings]))


def floors(wheel: WheelSummary) -> dict[str, str]:
    """The short facts that tables of wheels have a column for; empty where there is none."""
    glibc = wheel.versions.get("GLIBC")
    unread = wheel.elf_files and wheel.cpu.covered is None
    return {
        "claims": ", ".join(wheel.claimed_tags),
        "earns": "not checked" if wheel.unread_kind else wheel.best_tag or "no tag",
        "glibc": (glibc and glibc.highest) or "",
        "oldest CPU": "not checked" if unread else wheel.cpu.oldest or "",
        "driver": wheel.gpu.minimum_driver or "",
    }


def facts_text(report: Report, wheel: WheelSummary, verbose: bool) -> str:
    """What `show` prints of a wheel, less the line with its name."""
    write_facts(page := Page(100, verbose), report, wheel)
    return click.unstyle(str(page)).partition("\n")[2]


def from_here(path: str) -> Path:
    """Relative to the current folder if it lies inside, as CI services expect."""
    try:
        return Path(path).relative_to(Path.cwd())
    except (OSError, ValueError):
        return Path(path)
