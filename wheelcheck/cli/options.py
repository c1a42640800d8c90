"""The options that several commands share, and the scan that they steer."""

import re
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import Any, TypeVar

import click

from wheelcheck.archive.limits import Limits
from wheelcheck.audit import Audit
from wheelcheck.cli.exits import COULD_NOT, complain
from wheelcheck.cli.output import progress_bar
from wheelcheck.cpu.scan import Mode
from wheelcheck.errors import UnknownNameError, WheelcheckError
from wheelcheck.parallel import usable_cores
from wheelcheck.rules.settings import Settings
from wheelcheck.scan.options import ScanOptions

Command = TypeVar("Command", bound=Callable[..., Any])

_LIMIT_NAMES = [field.name for field in fields(Limits)]
_UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}


def _all(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


inputs_argument = click.argument(
    "inputs", metavar="INPUT...", nargs=-1, required=True, type=click.Path(readable=False)
)
policy_file_option = click.option(
    "--policy-file",
    type=click.Path(readable=False),
    help="Add or replace policies, from a file in auditwheel's JSON format.",
)
exclude_option = click.option(
    "--exclude",
    metavar="GLOB",
    multiple=True,
    help="Take libraries with such a name as present on the user's system. Repeatable.",
)
output_options = _all(
    click.option(
        "--format",
        "output_format",
        type=click.Choice(["text", "json"]),
        default="text",
        help="What to print.",
    ),
    click.option("-v", "--verbose", is_flag=True, help="Shorten no list in the text."),
)
target_options = _all(
    click.option("--cpu", metavar="NAME", help="A CPU to run on: haswell, zen2, x86-64-v2, ..."),
    click.option(
        "--gpu",
        "gpus",
        metavar="NAME",
        multiple=True,
        help="A GPU to run on: sm_80, 8.0, A100, gfx942, MI300X, ... Repeatable.",
    ),
    click.option("--driver", metavar="VERSION", help="The NVIDIA driver there, such as 550.54."),
)
scan_options = _all(
    click.option(
        "--cpu-scan",
        type=click.Choice(["auto", "full", "off"]),
        default="auto",
        show_default=True,
        help="How much code to decode; auto samples large files.",
    ),
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(min=1),
        metavar="N",
        help="Processes to use.  [default: the cores available]",
    ),
    click.option(
        "--limit",
        "limits",
        metavar="NAME=N",
        multiple=True,
        help=f"Change a limit on inputs: {', '.join(_LIMIT_NAMES)}. Repeatable.",
    ),
)


def run_audit(
    inputs: Sequence[str],
    settings: Settings,
    *,
    cpu_scan: Mode,
    jobs: int | None,
    limits: Sequence[str],
) -> Audit:
    """Takes the values of `scan_options` as keywords."""
    bounds = _parse_limits(limits)
    with progress_bar() as progress:
        return Audit.of(
            inputs, settings, ScanOptions(bounds, jobs or usable_cores(), cpu_scan, progress)
        )


def exit_status(audit: Audit, otherwise: int) -> int:
    """Name the inputs that could not be read, which outweigh any verdict."""
    for unreadable in audit.unreadable:
        complain(str(unreadable))
    return COULD_NOT if audit.unreadable else otherwise


def _parse_limits(assignments: Sequence[str]) -> Limits:
    limits = Limits()
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        if name not in _LIMIT_NAMES:
            raise UnknownNameError.among("limit", name, _LIMIT_NAMES, "wheelcheck check --help")
        if not (match := re.fullmatch(r"([0-9][0-9,_]{0,30})([KMGT]?)(I?B)?", value.upper())):
            raise WheelcheckError(f"`--limit {name}=` takes a number such as 500 or 80G")
        limits = replace(limits, **{name: int(re.sub("[,_]", "", match[1])) * _UNITS[match[2]]})
    return limits
