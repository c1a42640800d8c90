"""What `retag` and `repair` share: their common options, and the run itself."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

import click

from wheelcheck.cli import options
from wheelcheck.cli.exits import FAILED, INCOMPLETE, PASSED, print_error
from wheelcheck.cli.groups import option_group
from wheelcheck.cli.output import new_page, print_output
from wheelcheck.cli.repair_config import ConfigFlags, config_options
from wheelcheck.cli.typed_options import repeated
from wheelcheck.cpu.scan import Mode
from wheelcheck.model.findings import NextStep
from wheelcheck.model.settings import Settings
from wheelcheck.repair.configuration import Configuration
from wheelcheck.repair.model import Outcome
from wheelcheck.repair.next_step import step_after
from wheelcheck.repair.options import RewriteRequest
from wheelcheck.report.text.next_step import write_next_step
from wheelcheck.report.text.plan import results_as_json, write_left_alone, write_results
from wheelcheck.support.errors import WheelcheckError
from wheelcheck.targets.policy.tags import LinuxTag


@dataclass(frozen=True, eq=False, repr=False)
class RewriteFlags:
    """Which wheels to rewrite, and where to put them."""

    wheels: tuple[str, ...]
    wheel_dir: str
    dry_run: bool
    project: ConfigFlags
    output: options.OutputFlags
    resources: options.ResourceFlags


rewrite_options = option_group(
    "rewrite",
    RewriteFlags,
    click.argument("wheels", metavar="WHEEL...", nargs=-1, type=click.Path(readable=False)),
    click.option(
        "-w",
        "--wheel-dir",
        type=click.Path(readable=False),
        default="wheelhouse/",
        show_default=True,
        help="The folder to write into.",
    ),
    click.option("--dry-run", is_flag=True, help="Print the plan, and write nothing."),
    config_options,
    options.output_options,
    options.resource_options,
)


def requested_tag(name: str, settings: Settings) -> LinuxTag | None:
    """The tag that `--plat` names, or None to choose the best one."""
    return None if name == "auto" else settings.policies.named(name)


def source_date_epoch() -> int | None:
    if not (text := os.environ.get("SOURCE_DATE_EPOCH", "").strip()):
        return None
    if not re.fullmatch(r"-?[0-9]{1,20}", text):
        raise WheelcheckError(f"SOURCE_DATE_EPOCH must be a count of seconds, not `{text}`")
    return int(text)


def run(
    verb: str,
    request: RewriteRequest,
    settings: Settings,
    configuration: Configuration | None,
    flags: RewriteFlags,
) -> int:
    """Rewrite the wheels, print what was done, and return the exit status."""
    from wheelcheck.repair.run import rewrite

    if not flags.wheels:
        raise click.UsageError("Missing argument 'WHEEL...'.")
    with flags.resources.start_scan(cpu_scan_for(settings)) as scan:
        outcome = rewrite(flags.wheels, request, settings, scan, configuration=configuration)
    return report(verb, outcome, flags)


def cpu_scan_for(settings: Settings) -> Mode:
    """The machine code is read only to say whether a target's CPU would still stop the wheel."""
    return "auto" if any(machine.cpu for machine in settings.targets.machines) else "off"


def report(
    verb: str, outcome: Outcome, flags: RewriteFlags, install_commands: Sequence[str] = ()
) -> int:
    results, failed, left_alone = outcome
    refused = [(result.wheel, result.refusal) for result in results if result.refusal]
    if flags.output.output_format == "json":
        print_output(results_as_json(outcome))
    else:
        page = new_page(flags.output.verbose)
        write_results(page, results, flags.dry_run)
        write_left_alone(page, left_alone)
        for command in () if refused or failed or flags.dry_run else install_commands:
            write_next_step(page, NextStep("install them on the target", command))
        if not (install_commands or failed):
            rules = repeated("config", "no_config", "policy_file", "exclude")
            write_next_step(page, step_after(results, rules))
        print_output(page)
    for name, reason in (*refused, *failed):
        print_error(f"cannot {verb} `{name}`: {reason}")
    return INCOMPLETE if failed else FAILED if refused else PASSED
