"""The text of `check`, in the manner of a compiler."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby

from wheelcheck.audit import Report
from wheelcheck.report.facts import write_not_checked, write_tags
from wheelcheck.report.page import Page
from wheelcheck.rules.model import Finding, Severity
from wheelcheck.wording import counted

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_VERDICT_COLOURS = {"fail": "red", "warn": "yellow", "pass": "green"}
_MOST_OF_ONE_RULE = 4


def write_findings(page: Page, report: Report) -> None:
    by_wheel = {name: list(found) for name, found in groupby(report.findings, lambda f: f.wheel)}
    for wheel in report.wheels:
        page.heading(wheel.name)
        write_tags(page, wheel)
        if (glibc := wheel.versions.get("GLIBC")) and glibc.symbols:
            page.field("glibc", f"{glibc.highest}, for {page.few(glibc.symbols, 5)}")
        for _, alike in groupby(by_wheel.get(wheel.name, []), lambda f: (f.severity, f.rule)):
            _write_alike(page, list(alike))
        write_not_checked(page, report, wheel)
    page.gap()
    counts = Counter(finding.severity for finding in report.findings)
    parts = [counted(counts[severity], severity) for severity in Severity if counts[severity]]
    summary = f"{', '.join(parts) or 'no findings'} in {counted(len(report.wheels), 'input')}"
    if report.unreadable:
        summary += f"; {counted(len(report.unreadable), 'input')} could not be read"
    page.line(summary, f"{report.verdict}: ", colour=_VERDICT_COLOURS[report.verdict])


def _write_alike(page: Page, findings: list[Finding]) -> None:
    """The findings of one rule. A fault in a hundred files must not bury the other faults."""
    folded = not page.verbose and len(findings) > _MOST_OF_ONE_RULE + 1
    shown = _most_varied(findings) if folded else findings
    for finding, following in zip(shown, [*shown[1:], None], strict=True):
        page.gap()
        lead = f"{finding.severity}[{finding.rule}]: "
        page.line(finding.message, lead, hang=4, colour=_COLOURS[finding.severity])
        if finding.severity is Severity.NOTE and not page.verbose:
            continue
        if finding.evidence != (finding.file,):
            page.evidence(finding.evidence)
        if following is None or following.hint != finding.hint:
            page.line(finding.hint, "  hint: ")
    if rest := len(findings) - len(shown):
        page.line(f"... and {rest:,} more of this rule; `-v` shows them all", "  ")


def _most_varied(findings: Iterable[Finding]) -> list[Finding]:
    """One for each message that differs in more than the file's name."""
    kinds: dict[str, Finding] = {}
    for finding in findings:
        kinds.setdefault(finding.message.replace(f"`{finding.file}`", ""), finding)
    return list(kinds.values())[: 2 * _MOST_OF_ONE_RULE]
