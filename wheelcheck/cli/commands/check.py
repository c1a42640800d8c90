"""`wheelcheck check`"""

from pathlib import Path

import click

from wheelcheck.audit.baseline.file import read_baseline
from wheelcheck.cli import options
from wheelcheck.cli.gate import GateFlags, gate_options
from wheelcheck.cli.reporting import ReportFlags, report_options, write_reports


@click.command("check")
@options.inputs_argument
@gate_options
@click.option(
    "--baseline",
    type=click.Path(readable=False, path_type=Path),
    help="Fail on regressions from this recorded state, and not on the findings that it accepts.",
)
@options.fail_on_option
@report_options
@options.scan_options
def command(
    inputs: tuple[str, ...],
    gate: GateFlags,
    baseline: Path | None,
    fail_on: options.FailOn | None,
    reporting: ReportFlags,
    scan: options.ScanFlags,
) -> int:
    """Is the tag true, and does the wheel meet the project's rules?

    An INPUT is a wheel, an sdist, a folder of them, NAME==VERSION, an ELF file, a jar or an
    installed environment. Wheels that can be installed together are judged together. The exit
    status is 0 for pass or warn, 1 for fail, and 2 if an input could not be checked.

    \b
    Examples:
      wheelcheck check dist/
      wheelcheck check dist/ --preset jax --pypi --report sarif=wheels.sarif
      wheelcheck check --policy manylinux_2_28 demo-1.0-*-linux_x86_64.whl
    """
    project = gate.read_project()
    baseline = baseline or project.baseline
    recorded = read_baseline(baseline) if baseline else None
    audit = options.run_audit(inputs, project.settings, scan)
    return write_reports(audit.check(recorded), audit, reporting, fail_on or project.fail_on)
