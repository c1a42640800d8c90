"""Findings as text, in the manner of a compiler."""

from collections import Counter
from collections.abc import Iterable, Sequence

from wheelcheck.audit.run import Report
from wheelcheck.model.evidence import ChainEvidence, LibraryEvidence
from wheelcheck.model.findings import Finding, NotChecked, Severity
from wheelcheck.report.omissions import in_few_lines
from wheelcheck.report.text.next_step import shortened_hint, write_next_step
from wheelcheck.report.text.page import Page
from wheelcheck.support.wording import counted, listed

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_VERDICT_COLOURS = {"fail": "red", "warn": "yellow", "pass": "green"}
_MOST_OF_ONE_RULE = 5
_MOST_OMISSIONS = 12
_MOST_LIBRARIES = 50


def write_alike(
    page: Page,
    findings: list[Finding],
    report: Report,
    name_wheels: bool = False,
    may_fold: bool = True,
) -> None:
    """The findings of one rule. A fault in a hundred files must not bury the other faults."""
    folded = may_fold and not page.verbose and len(findings) > _MOST_OF_ONE_RULE
    shown = most_varied(findings) if folded else findings
    for finding, following in zip(shown, [*shown[1:], None], strict=True):
        page.gap()
        lead = f"{finding.severity}[{finding.rule}]: "
        page.line(finding.message, lead, hang=4, colour=_COLOURS[finding.severity])
        if name_wheels and finding.wheel:
            page.line(finding.wheel, "  in: ")
        if where := targets_text(page, finding.targets, report):
            page.line(where, "  on: ")
        if finding.severity is Severity.NOTE and not page.verbose:
            continue
        _write_evidence(page, finding)
        if finding.guess:
            page.line(finding.guess, "  guess: ")
        if following is None or following.hint != finding.hint:
            page.line(shortened_hint(page, finding.hint, report.next_step), "  hint: ")
    if rest := len(findings) - len(shown):
        page.line(f"... and {rest:,} more of this rule; `-v` shows them all", "  ")


def _write_evidence(page: Page, finding: Finding) -> None:
    """The searches for many libraries would run together, so each stands under its own part."""
    libraries = [str(item) for item in finding.details if isinstance(item, LibraryEvidence)]
    if finding.parts and page.verbose:
        for part in finding.parts:
            page.line(part.message, "  - ")
            page.evidence(() if part.evidence == (part.file,) else part.details, indent=4)
    elif finding.parts and libraries:
        page.line(page.few(libraries, _MOST_LIBRARIES), "  ")
        page.evidence([item for item in finding.details if isinstance(item, ChainEvidence)][:1])
        page.line("`-v` shows which files need each, and where the loader looked", "  ")
    elif finding.evidence != (finding.file,):
        page.evidence(finding.details)


def most_varied(findings: Iterable[Finding]) -> list[Finding]:
    """For each thing that they are about, the one with the most evidence."""
    kinds: dict[object, Finding] = {}
    for finding in sorted(findings, key=lambda finding: -len(finding.details)):
        kind = finding.about or (finding.hint, finding.details)
        kinds.setdefault((kind, finding.targets), finding)
    return list(kinds.values())[: 2 * _MOST_OF_ONE_RULE]


def targets_text(page: Page, names: Sequence[str], report: Report) -> str:
    """The targets that a result is true of, unless that goes without saying."""
    known = [target.name for target in report.targets]
    if len(known) == 1 and report.command == "fit":
        return ""
    if len(known) > 1 and set(names) == set(known):
        return "every target"
    return ", ".join(page.shortened(name, 120) for name in names if name in known)


def write_not_checked(page: Page, items: Iterable[NotChecked], report: Report) -> None:
    """One line for each omission, however many wheels share it."""
    alike: dict[tuple[str, str, tuple[str, ...]], list[NotChecked]] = {}
    is_brief = report.has_environment and not page.verbose
    for item in items if page.verbose else in_few_lines(items):
        reason = (is_brief and item.brief_reason) or item.reason
        # What a target leaves unsaid is said once, whichever wheels each target installs.
        targets = () if item.about_target else item.targets
        alike.setdefault((item.what, reason, targets), []).append(item)
    if alike:
        page.gap()
    kept = set(list(alike)[: None if page.verbose else _MOST_OMISSIONS])
    if len(kept) < len(alike):
        # What goes unread of a whole kind of input matters most, and takes few lines.
        unread = {wheel.name for wheel in report.wheels if wheel.unread_kind}
        kept.update(key for key, group in alike.items() if group[0].wheel in unread)
    for (what, reason, _), group in (item for item in alike.items() if item[0] in kept):
        targets = tuple(dict.fromkeys(name for item in group for name in item.targets))
        where = targets_text(page, targets, report)
        page.line(f"{what}{f' on {where}' if where else ''}: {reason}", "not checked: ", hang=4)
        if page.verbose:
            page.evidence([line for item in group for line in item.evidence])
    if rest := len(alike) - len(kept):
        page.line(f"{rest:,} more; `-v` shows them all", "not checked: ")


def tally(report: Report) -> str:
    counts = Counter(finding.severity for finding in report.findings)
    parts = [counted(counts[severity], severity) for severity in Severity if counts[severity]]
    text = listed(parts) or "no findings"
    if report.wheels:
        text += f" in {counted(len(report.wheels), 'input')}"
    if report.ignored:
        text += f"; {len(report.ignored):,} ignored"
    if report.unreadable:
        text += f"; {counted(len(report.unreadable), 'input')} could not be read"
    return text


def write_verdict(page: Page, report: Report, first: str = "") -> None:
    """The verdict is the last line, where scripts look for it."""
    write_next_step(page, report.next_step)
    page.gap()
    summary = "; ".join(filter(None, [first, tally(report)]))
    page.line(summary, f"{report.verdict}: ", colour=_VERDICT_COLOURS[report.verdict])
