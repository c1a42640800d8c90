"""`wheelcheck show`"""

import shlex
from dataclasses import replace
from pathlib import Path

import click

from wheelcheck.api import make_settings
from wheelcheck.audit.backport_hints import as_argument
from wheelcheck.audit.summary.wheel import WheelSummary
from wheelcheck.cli import options
from wheelcheck.cli.reporting import ReportFlags, report_options, write_reports
from wheelcheck.cli.typed_options import repeated
from wheelcheck.model.findings import NextStep
from wheelcheck.targets.policy.tags import parse_linux_tag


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
    report = audit.with_trees(audit.show()) if tree else audit.show()
    if any(map(_claims_too_much, report.wheels)):
        rules = repeated("policy_file", "exclude")
        check = shlex.join(["wheelcheck", "check", *map(as_argument, inputs), *rules])
        report = replace(report, next_step=NextStep("see why a claimed tag is not earned", check))
    return write_reports(report, audit, reporting)


def _claims_too_much(wheel: WheelSummary) -> bool:
    earned = parse_linux_tag(wheel.best_tag or "")
    claims = (tag for name in wheel.claimed_tags if (tag := parse_linux_tag(name)) and tag.libc)
    return bool(
        earned and any(not earned.libc or earned.libc_version > c.libc_version for c in claims)
    )
