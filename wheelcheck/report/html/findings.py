"""The findings of the HTML page, and what was not checked or was ignored."""

from collections.abc import Iterator, Sequence

from wheelcheck.audit.run import Report
from wheelcheck.model.findings import Finding, Severity
from wheelcheck.report import formats
from wheelcheck.report.html.elements import Content, Html, element, folded, joined, prose
from wheelcheck.rules.registry import RULES
from wheelcheck.support.wording import counted, listed

_MOST_OPEN = 3  # Findings of one rule, or lines of evidence, before the rest are folded.
_MOST_OPEN_ITEMS = 10
_MOST_EVIDENCE = 200


def findings(report: Report, verbose: bool) -> Html:
    parts = []
    for section in formats.sections(report, verbose):
        title = element("code", section.title) if section.is_wheel else section.title
        name_wheels = not section.is_wheel and len(report.wheels) > 1
        parts.append(element("h3", title))
        parts += [_alike(group, report, name_wheels, verbose) for group in section.groups]
    return joined(parts)


def _alike(group: Sequence[Finding], report: Report, name_wheels: bool, verbose: bool) -> Html:
    severity, rule = group[0].severity, RULES[group[0].rule]
    hints = {finding.hint for finding in group}
    entries = [
        element(
            "div.finding",
            _finding(finding, report, name_wheels, verbose),
            _hint(finding.hint) if len(hints) > 1 else None,
        )
        for finding in group
    ]
    pill = element(f"span.pill.{severity}", severity)
    count = element("span.quiet", counted(len(group), "finding")) if group[1:] else None
    body = [
        _first_few(entries, _MOST_OPEN, "of this rule"),
        _hint(*hints) if len(hints) == 1 else None,
        folded("About this rule", element("p", prose(f"{rule.summary} {rule.explanation}"))),
    ]
    if severity is Severity.NOTE:  # It changes no verdict, so it gets one line.
        gist = [pill, " ", element("b", rule.id), " ", count or prose(group[0].message)]
        return element("article.note", folded(gist, body))
    return element(f"article.{severity}", element("h4", pill, f" {rule.id} ", count), body)


def _finding(finding: Finding, report: Report, name_wheel: bool, verbose: bool) -> Iterator[Html]:
    yield element("p", prose(finding.message))
    places = [
        element("span", f"{label} ", element("b", text), " ")
        for label, text in (
            ("on", formats.where(finding, report)),
            ("in", name_wheel and finding.wheel),
        )
        if text
    ]
    if places:
        yield element("p.places", places)
    evidence = formats.evidence_of(finding, None if verbose else _MOST_EVIDENCE)
    if lines := [element("div", item) for item in evidence]:
        yield element("div.evidence", _first_few(lines, _MOST_OPEN, ""))
    if finding.guess:
        yield element("p.hint", element("b", "Guess: "), prose(finding.guess))


def _hint(text: str) -> Html:
    return element("p.hint", element("b", "Hint: "), prose(text))


def not_checked(report: Report, verbose: bool) -> Html:
    return _items(
        [
            [prose(text), element("small", f"in {listed(wheels)}") if wheels else None]
            for text, wheels in formats.omissions(report, verbose).items()
        ]
    )


def ignored(report: Report) -> Html:
    return _items(
        [
            [
                element("b", f"{item.finding.rule}: "),
                prose(item.finding.message),
                element("small", f"in {item.finding.wheel}") if item.finding.wheel else None,
                element("small", prose(f"Reason: {item.reason}")),
            ]
            for item in report.ignored
        ]
    )


def _items(items: Sequence[Content]) -> Html:
    rows = [element("div.finding", item) for item in items]
    return element("article", _first_few(rows, _MOST_OPEN_ITEMS, "")) if rows else Html()


def _first_few(items: list[Html], most: int, what: str) -> Html:
    if len(items) <= most + 1:
        return joined(items)
    return joined([items[:most], folded(f"{len(items) - most:,} more {what}", items[most:])])
