"""A release's Pythons against its platforms, and what `diff` compared."""

from wheelcheck.audit.run import Report
from wheelcheck.report.html.elements import Html, element, joined, prose
from wheelcheck.report.release_tables import (
    ABSENT,
    LEGEND,
    MISSING,
    ReleaseTable,
    comparisons,
    release_tables,
)


def releases(report: Report) -> Html:
    tables = list(release_tables(report))
    legend = element("p.quiet", LEGEND) if any(table.has_numbers for table in tables) else None
    return joined([map(_table, tables), legend])


def compared(report: Report, verbose: bool) -> Html:
    pairs = comparisons(report, verbose)
    return joined(element("p", prose(old), " with ", prose(new)) for old, new in pairs)


def _table(table: ReleaseTable) -> Html:
    titles = (element("th", title, scope="col") for title in ("platform", *table.pythons))
    rows = (
        element("tr", element("th", platform, scope="row"), map(_cell, cells))
        for platform, cells in table.rows.items()
    )
    grid = element("table.matrix", element("thead", element("tr", titles)), element("tbody", rows))
    return joined([element("h3", f"{table.title}: {table.contents}"), element("div.wide", grid)])


def _cell(text: str) -> Html:
    tone = "fail" if MISSING in text else "not-needed" if text == ABSENT else "pass"
    return element(f"td.{tone}", text)
