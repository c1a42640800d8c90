"""The text of `check` and `diff`."""

from collections import Counter
from collections.abc import Mapping
from itertools import groupby

from wheelcheck.audit.run import Report
from wheelcheck.audit.summary.wheel import WheelSummary
from wheelcheck.report.text.facts import write_sets, write_tags
from wheelcheck.report.text.findings import write_alike, write_not_checked, write_verdict
from wheelcheck.report.text.matrix import write_matrix
from wheelcheck.report.text.page import Page
from wheelcheck.support.wording import counted, listed

_MOST_QUIET_WHEELS = 20


def write_verdicts(page: Page, report: Report) -> None:
    wheels = {wheel.name: wheel for wheel in report.wheels}
    troubled = {finding.wheel for finding in report.findings}
    folded = {
        name: wheel
        for name, wheel in wheels.items()
        if name not in troubled and len(wheels) > 1 and not page.verbose
        if wheel.unread_kind or len(wheels) > _MOST_QUIET_WHEELS
    }
    for name in dict.fromkeys([*wheels, *(finding.wheel for finding in report.findings)]):
        if name in folded:
            continue
        page.heading(name or "This run")
        if name in wheels:
            _write_floors(page, wheels[name])
        own = (finding for finding in report.findings if finding.wheel == name)
        for _, alike in groupby(own, lambda finding: (finding.severity, finding.rule)):
            write_alike(page, list(alike), report)
        write_not_checked(page, (item for item in report.not_checked if item.wheel == name), report)
    _write_folded(page, report, folded)
    write_sets(page, report)
    write_matrix(page, report.targets)
    if report.ignored and page.verbose:
        page.heading("Ignored")
        for item in report.ignored:
            page.line(f"{item.finding.message} ({item.reason})", f"  {item.finding.rule}: ", hang=6)
    write_verdict(page, report)


def _write_folded(page: Page, report: Report, wheels: Mapping[str, WheelSummary]) -> None:
    """Inputs with no findings share one section, which still says what was not checked."""
    if not wheels:
        return
    page.heading(f"No findings in {counted(len(wheels), 'input')}")
    kinds = Counter(wheel.unread_kind for wheel in wheels.values())
    if any(kinds):
        page.line(listed([f"{n:,} {kind or 'for Linux'}" for kind, n in kinds.most_common()]), "  ")
    write_not_checked(page, (item for item in report.not_checked if item.wheel in wheels), report)


def _write_floors(page: Page, wheel: WheelSummary) -> None:
    write_tags(page, wheel)
    if (glibc := wheel.versions.get("GLIBC")) and glibc.symbols:
        page.field("glibc", f"{glibc.highest}, for {page.few(glibc.symbols, 5)}")
    if wheel.cpu.oldest:
        page.field("CPU", f"{wheel.cpu.oldest} or later")
    if wheel.gpu.minimum_driver:
        page.field("driver", f"{wheel.gpu.minimum_driver} or later")
