"""The text of `fit`: groups of machines against what can go wrong."""

from collections.abc import Sequence
from itertools import groupby

from wheelcheck.audit.blocked import blocked_by
from wheelcheck.audit.fit import NOT_CHECKED, NOT_NEEDED, TargetResult
from wheelcheck.audit.run import Report
from wheelcheck.model.findings import Fix
from wheelcheck.report.shared_causes import once_for_all_wheels
from wheelcheck.report.text.blocked import write_blocked
from wheelcheck.report.text.findings import (
    targets_text,
    write_alike,
    write_not_checked,
    write_verdict,
)
from wheelcheck.report.text.page import Page
from wheelcheck.support.wording import counted

AREA_TITLES = {
    "tag": "tag",
    "libc": "libc",
    "cxx": "C++",
    "libraries": "libs",
    "cpu": "CPU",
    "gpu": "GPU",
    "driver": "driver",
}
CELLS = {"pass": "ok", "warn": "warn", "fail": "FAIL", NOT_CHECKED: "?", NOT_NEEDED: "-"}
FIX_TITLES = {
    Fix.USER: "You can fix these",
    Fix.WHEEL: "These need another wheel",
    Fix.ADMINISTRATOR: "These need the administrator",
    None: "Not answered",
}
_WIDEST_NAME = 28
_MOST_WHEELS = 6


def write_fit(page: Page, report: Report) -> None:
    native = [wheel for wheel in report.wheels if wheel.elf_files]
    if len(report.wheels) <= _MOST_WHEELS and not report.has_environment:
        for wheel in report.wheels:
            page.line(wheel.name)
    elif report.wheels:
        page.line(f"{counted(len(report.wheels), 'package')}, {len(native):,} with native code")
    else:
        page.line(f"{counted(len(report.chosen), 'wheel')} to install")
    for chosen in report.chosen if page.verbose else ():
        where = targets_text(page, chosen.targets, report)
        page.line(f"{chosen.file}{f' on {where}' if where else ''}", "  ", hang=4)
    untold = report.findings
    if report.blocked and report.has_environment:
        write_blocked(page, report)
        untold = tuple(f for f in untold if page.verbose or not blocked_by(f))
    write_matrix(page, report.targets)
    for fix, title in FIX_TITLES.items():
        findings = [finding for finding in untold if finding.fix == fix]
        if findings:
            page.heading(title)
        for _, alike in groupby(
            once_for_all_wheels(findings, page.verbose), lambda f: (f.severity, f.rule)
        ):
            write_alike(page, list(alike), report, name_wheels=len(report.wheels) > 1)
    write_not_checked(page, report.not_checked, report)
    write_verdict(page, report, tally_of_targets(report.targets))


def write_matrix(page: Page, targets: Sequence[TargetResult]) -> None:
    if not targets:
        return
    rows = [["target", *AREA_TITLES.values()]]
    for target in targets:
        rows.append([_label(target), *(CELLS[target.areas[area]] for area in AREA_TITLES)])
    page.gap()
    page.table(rows)
    page.line("? not checked, - not needed")
    page.gap()
    for target in targets:
        page.line(f"{page.shortened(target.name, 200)}: {target.description}", hang=4)


def _label(target: TargetResult) -> str:
    count = f" ({len(target.nodes):,})" if target.nodes[1:] else ""
    room = _WIDEST_NAME - len(count)
    return (target.name if len(target.name) <= room else target.name[: room - 3] + "...") + count


def tally_of_targets(targets: Sequence[TargetResult]) -> str:
    total = sum(len(target.nodes) for target in targets)
    blocked = sum(len(target.nodes) for target in targets if target.verdict == "fail")
    unreachable = sum(len(target.nodes) for target in targets if target.verdict == NOT_CHECKED)
    parts = [f"blocked on {blocked:,}" if blocked else f"no blocker on {total - unreachable:,}"]
    parts[0] += f" of {counted(total, 'target')}"
    return ", ".join(parts + ([f"{unreachable:,} not checked"] if unreachable else []))
