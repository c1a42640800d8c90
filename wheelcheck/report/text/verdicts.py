"""The text of `check` and `diff`."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import TypeVar

from wheelcheck.audit.run import Report
from wheelcheck.audit.summary.wheel import WheelSummary
from wheelcheck.model.findings import Finding, NotChecked
from wheelcheck.report.shared_causes import SEVERAL_INPUTS, split_shared
from wheelcheck.report.text.facts import write_sets, write_tags
from wheelcheck.report.text.findings import write_alike, write_not_checked, write_verdict
from wheelcheck.report.text.matrix import write_matrix
from wheelcheck.report.text.page import Page
from wheelcheck.report.text.release_matrix import write_comparisons, write_releases
from wheelcheck.support.wording import counted, listed

_MOST_QUIET_WHEELS = 20

_Result = TypeVar("_Result", Finding, NotChecked)


def write_verdicts(page: Page, report: Report) -> None:
    wheels = {wheel.name: wheel for wheel in report.wheels}
    shared, others = split_shared(report, page.verbose)
    findings, omissions = _by_wheel(others), _by_wheel(report.not_checked)
    are_many = len(wheels) > _MOST_QUIET_WHEELS or bool(shared) or len(report.compared) > 3
    folded = {
        name: wheel
        for name, wheel in wheels.items()
        if name not in findings and len(wheels) > 1 and not page.verbose
        if wheel.unread_kind or are_many
    }
    write_comparisons(page, report)
    if shared:
        page.heading(SEVERAL_INPUTS)
    for _, alike in groupby(shared, lambda finding: (finding.severity, finding.rule)):
        write_alike(page, list(alike), report, may_fold=False)
    for name in dict.fromkeys([*wheels, *findings]):
        if name in folded:
            continue
        page.heading(name or "This run")
        if name in wheels:
            _write_floors(page, wheels[name])
        for _, alike in groupby(findings.get(name, ()), lambda f: (f.severity, f.rule)):
            write_alike(page, list(alike), report)
        write_not_checked(page, omissions.get(name, ()), report)
    _write_folded(page, report, folded, "No other findings" if shared else "No findings")
    write_releases(page, report)
    write_sets(page, report)
    write_matrix(page, report.targets)
    if report.ignored and page.verbose:
        page.heading("Ignored")
        for item in report.ignored:
            page.line(f"{item.finding.message} ({item.reason})", f"  {item.finding.rule}: ", hang=6)
    write_verdict(page, report)


def _by_wheel(results: Iterable[_Result]) -> dict[str | None, list[_Result]]:
    grouped: dict[str | None, list[_Result]] = {}
    for result in results:
        grouped.setdefault(result.wheel, []).append(result)
    return grouped


def _write_folded(
    page: Page, report: Report, wheels: Mapping[str, WheelSummary], title: str
) -> None:
    """Inputs with no findings share one section, which still says what was not checked."""
    if not wheels:
        return
    page.heading(f"{title} in {counted(len(wheels), 'input')}")
    kinds = Counter(wheel.unread_kind for wheel in wheels.values())
    if any(kinds):
        counts = [f"{n:,} {kind or 'for Linux'}" for kind, n in kinds.most_common()]
        page.line(listed(counts, len(counts)), "  ")
    write_not_checked(page, (item for item in report.not_checked if item.wheel in wheels), report)


def _write_floors(page: Page, wheel: WheelSummary) -> None:
    write_tags(page, wheel)
    if (glibc := wheel.versions.get("GLIBC")) and glibc.symbols:
        page.field("glibc", f"{glibc.highest}, for {page.few(glibc.symbols, 5)}")
    if wheel.cpu.oldest:
        page.field("CPU", f"{wheel.cpu.oldest} or later")
    if wheel.gpu.minimum_driver:
        page.field("driver", f"{wheel.gpu.minimum_driver} or later")
