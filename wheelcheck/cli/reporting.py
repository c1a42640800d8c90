"""Print a report, and write it in further formats."""

from collections.abc import Mapping
from typing import Any

from wheelcheck.audit import Audit, Report
from wheelcheck.cli import options
from wheelcheck.cli.exits import FAILED, PASSED
from wheelcheck.cli.output import emit, new_page
from wheelcheck.report.as_json import to_json
from wheelcheck.report.text import write_text

report_options = options.output_options


def deliver(
    report: Report, audit: Audit | None, chosen: Mapping[str, Any], fail_on: str | None = None
) -> int:
    """Takes the values of `report_options`, and returns the exit status."""
    if chosen["output_format"] == "json":
        emit(to_json(report))
    else:
        write_text(page := new_page(chosen["verbose"]), report)
        emit(page)
    failed = report.verdict == "fail" or (report.verdict == "warn" and fail_on == "warning")
    return options.exit_status(report, FAILED if failed else PASSED)
