"""`wheelcheck diff`"""

from pathlib import Path

import click

from wheelcheck.api import make_settings
from wheelcheck.audit.baseline.file import is_baseline, read_baseline
from wheelcheck.audit.diff import Side, diff
from wheelcheck.audit.run import Audit
from wheelcheck.cli import options
from wheelcheck.cli.reporting import ReportFlags, report_options, write_reports


@click.command("diff")
@click.argument("old", type=click.Path(readable=False))
@click.argument("new", type=click.Path(readable=False))
@options.fail_on_option
@report_options
@options.scan_options
def command(
    old: str,
    new: str,
    fail_on: options.FailOn | None,
    reporting: ReportFlags,
    scan: options.ScanFlags,
) -> int:
    """What changed from one build to the next?

    OLD and NEW are each a wheel, a release's folder, NAME==VERSION or a baseline. Wheels are paired
    by project, platform and Python; two single wheels are compared whatever their names. A fault
    that both sides share is no finding.

    \b
    Examples:
      wheelcheck diff jaxlib==0.4.30 jaxlib==0.10.2
      wheelcheck diff wheels.baseline.json dist/
    """

    def read_side(given: str) -> Side:
        if is_baseline(Path(given)):
            return read_baseline(Path(given))
        return options.run_audit([given], make_settings(), scan)

    before, after = read_side(old), read_side(new)
    return write_reports(
        diff(before, after), after if isinstance(after, Audit) else None, reporting, fail_on
    )
