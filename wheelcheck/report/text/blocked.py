"""The table of blocked packages, with each remedy given once below it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from wheelcheck.audit.blocked import Blocker
from wheelcheck.audit.run import Report
from wheelcheck.report.text.next_step import shortened_hint
from wheelcheck.report.text.page import Page
from wheelcheck.support.wording import counted, listed

HEADS = ("package", "where", "why", "what to do")
_MOST_CAUSES = 3  # For one package and one remedy.
_WIDEST_NAME = 24
_MODULE_SUFFIX = re.compile(r"\.cpython-[0-9]+t?-\w+-linux-\w+\.so`")


class BlockedRow(NamedTuple):
    package: str
    where: str
    why: str
    remedy: int  # Counts from 1.


def blocked_rows(report: Report, verbose: bool) -> tuple[list[BlockedRow], list[str]]:
    """The rows, and the remedies that their numbers stand for."""
    remedies = list(dict.fromkeys(blocker.remedy for blocker in report.blocked))
    alike: dict[tuple[str, tuple[str, ...], str], list[Blocker]] = {}
    for blocker in report.blocked:
        alike.setdefault((blocker.package, blocker.targets, blocker.remedy), []).append(blocker)
    rows: list[BlockedRow] = []
    short = bool(report.chosen)  # The user knows these wheels by their releases.
    for (package, targets, remedy), blockers in alike.items():
        everywhere = len(targets) == len(report.targets) > 1
        where = "every target" if everywhere else ", ".join(targets)
        shown = (
            blockers if verbose or len(blockers) <= _MOST_CAUSES + 1 else blockers[:_MOST_CAUSES]
        )
        causes = [f"{_MODULE_SUFFIX.sub('.*.so`', b.why)} [{b.rule}]" for b in shown]
        if rest := len(blockers) - len(shown):
            causes.append(f"{counted(rest, 'more finding')}; `-v` shows them")
        name = "==".join(package.split("-")[:2]) if package.endswith(".whl") and short else package
        rows += (BlockedRow(name, where, why, remedies.index(remedy) + 1) for why in causes)
    return rows, remedies


def dependents_text(blocked: Sequence[Blocker]) -> str:
    names = {name for blocker in blocked for name in blocker.required_by}
    names -= {blocker.package for blocker in blocked}
    text = listed(sorted(names), len(names))
    return f"These require a blocked package, and may fail with it: {text}" if names else ""


def write_blocked(page: Page, report: Report) -> None:
    rows, remedies = blocked_rows(report, page.verbose)
    cells = [HEADS]
    for row, above in zip(rows, [None, *rows], strict=False):
        is_new = above is None or above[:2] != row[:2]
        package, where = (row.package, row.where) if is_new else ("", "")
        remedy = f"see ({row.remedy})" if is_new or (above and above.remedy != row.remedy) else ""
        cells.append((package, page.shortened(where, _WIDEST_NAME), row.why, remedy))
    page.heading("Blocked packages")
    page.wrapping_table(cells, wrapped=HEADS.index("why"))
    page.gap()
    for number, remedy in enumerate(remedies, 1):
        page.line(shortened_hint(page, remedy, report.next_step), f"({number}) ")
    if dependents := dependents_text(report.blocked):
        page.gap()
        page.line(dependents)
    if not page.verbose:
        page.gap()
        page.line("`-v` shows each error with its evidence.")
