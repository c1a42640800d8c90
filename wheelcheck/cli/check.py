"""`wheelcheck check`"""

from typing import Any

import click

from wheelcheck.api import make_settings, named_machines
from wheelcheck.cli import options
from wheelcheck.cli.exits import FAILED, PASSED
from wheelcheck.cli.output import emit, new_page
from wheelcheck.report.as_json import to_json
from wheelcheck.report.findings import write_findings


@click.command("check")
@options.inputs_argument
@click.option("--policy", metavar="NAME", help="Also hold the inputs to this policy.")
@options.policy_file_option
@options.exclude_option
@options.target_options
@click.option(
    "--fail-on",
    type=click.Choice(["error", "warning"]),
    default="error",
    show_default=True,
    help="The least severity that gives exit status 1.",
)
@options.output_options
@options.scan_options
def command(
    inputs: tuple[str, ...],
    policy: str | None,
    policy_file: str | None,
    exclude: tuple[str, ...],
    cpu: str | None,
    gpus: tuple[str, ...],
    driver: str | None,
    fail_on: str,
    output_format: str,
    verbose: bool,
    **scanning: Any,
) -> int:
    """Is the tag true, and will the wheel load?

    An INPUT is a wheel, a folder of wheels, an ELF file or a jar. Wheels that can be installed
    together are judged together. The exit status is 0 for pass or warn, 1 for fail, and 2 if an
    input could not be checked.

    \b
    Examples:
      wheelcheck check dist/
      wheelcheck check --policy manylinux_2_28 demo-1.0-*-linux_x86_64.whl
    """
    settings = make_settings(policy, policy_file, exclude, named_machines(cpu, gpus, driver))
    audit = options.run_audit(inputs, settings, **scanning)
    report = audit.check()
    if output_format == "json":
        emit(to_json(report))
    else:
        write_findings(page := new_page(verbose), report)
        emit(page)
    failed = report.verdict == "fail" or (report.verdict == "warn" and fail_on == "warning")
    return options.exit_status(audit, FAILED if failed else PASSED)
