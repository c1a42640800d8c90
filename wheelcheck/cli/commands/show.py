"""`wheelcheck show`"""

from pathlib import Path

import click

from wheelcheck.api import make_settings
from wheelcheck.cli import options
from wheelcheck.cli.reporting import ReportFlags, report_options, write_reports


@click.command("show")
@options.inputs_argument
@click.option("--tree", is_flag=True, help="Draw how each library resolves.")
@click.option(
    "--allow-pure-python-wheel",
    is_flag=True,
    expose_value=False,
    help="As for auditwheel. A pure wheel is shown in any case.",
)
@options.policy_file_option
@options.exclude_option
@report_options
@options.scan_options
def command(
    inputs: tuple[str, ...],
    tree: bool,
    policy_file: Path | None,
    exclude: tuple[str, ...],
    reporting: ReportFlags,
    scan: options.ScanFlags,
) -> int:
    """What does the wheel need?

    Facts only: the tag claimed and the tag earned, symbol versions, libraries, CPU features, GPU
    code and compilers. Use `check` for a verdict.

    \b
    Examples:
      wheelcheck show --tree dist/demo-1.0-*.whl
      wheelcheck show jaxlib==0.10.2
    """
    settings = make_settings(None, policy_file, exclude)
    audit = options.run_audit(inputs, settings, scan, estimates_stripping=True)
    return write_reports(audit.with_trees(audit.show()) if tree else audit.show(), audit, reporting)
