"""A release's Pythons against its platforms, and what `diff` compared."""

from collections.abc import Iterator, Sequence

from wheelcheck.audit.run import Report
from wheelcheck.report.release_tables import ABSENT, LEGEND, comparisons, release_tables
from wheelcheck.report.text.page import Page

_INDENT = 2


def write_releases(page: Page, report: Report) -> None:
    tables = list(release_tables(report))
    for table in tables:
        page.heading(f"{table.title}: {table.contents}")
        rows = [["", *table.pythons], *([name, *cells] for name, cells in table.rows.items())]
        for index, columns in enumerate(_parts_that_fit(rows, page.width)):
            if index:
                page.gap()
            part = [[row[0], *(row[column] for column in columns)] for row in rows]
            page.table([row for row in part if set(row[1:]) != {ABSENT}], _INDENT, gap=1)
    if any(table.has_numbers for table in tables):
        page.line(LEGEND, " " * _INDENT)


def _parts_that_fit(rows: Sequence[Sequence[str]], room: int) -> Iterator[list[int]]:
    """The columns of each part of a table that is too wide to stay in one piece."""
    first, *widths = (max(map(len, column)) + 1 for column in zip(*rows, strict=True))
    part: list[int] = []
    used = 0
    for column, width in enumerate(widths, 1):
        if part and _INDENT + first + used + width - 1 > room:
            yield part
            part, used = [], 0
        part.append(column)
        used += width
    yield part


def write_comparisons(page: Page, report: Report) -> None:
    if lines := comparisons(report, page.verbose):
        page.heading("Compared")
    for old, new in lines:
        page.line(old, "  old: ")
        page.line(new, "  new: ")
