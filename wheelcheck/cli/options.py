"""The options that several commands share, and the scan that they configure."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal

import click

from wheelcheck.audit.run import Audit, Report
from wheelcheck.cli.exits import INCOMPLETE, print_error, print_step
from wheelcheck.cli.groups import option_group
from wheelcheck.cli.output import progress_bar
from wheelcheck.config.layers import Layers
from wheelcheck.cpu.scan import Mode
from wheelcheck.formats.zip.limits import Limits
from wheelcheck.index.options import Display, SupplyOptions
from wheelcheck.index.pinned_inputs import is_pin, scan_pins
from wheelcheck.model.settings import Settings
from wheelcheck.requirements.request import RequirementInputs
from wheelcheck.scan.options import ScanOptions
from wheelcheck.support.errors import UnknownNameError
from wheelcheck.support.parallel import usable_cores
from wheelcheck.support.sizes import parse_size
from wheelcheck.targets.choice import Targets, choose_targets

FailOn = Literal["error", "warning"]

_LIMIT_NAMES = [field.name for field in fields(Limits)]

inputs_argument = click.argument(
    "inputs", metavar="INPUT...", nargs=-1, required=True, type=click.Path(readable=False)
)
policy_file_option = click.option(
    "--policy-file",
    type=click.Path(readable=False, path_type=Path),
    help="Add or replace policies, from a file in auditwheel's JSON format.",
)
exclude_option = click.option(
    "--exclude",
    metavar="GLOB",
    multiple=True,
    help="Take libraries with such a name as present on the user's system. Repeatable.",
)
fail_on_option = click.option(
    "--fail-on",
    type=click.Choice(["error", "warning"]),
    help="The least severity that gives exit status 1.  [default: error]",
)


@dataclass(frozen=True, eq=False, repr=False)
class OutputFlags:
    """How to print, for the commands that have only a text and a JSON format."""

    output_format: Literal["text", "json"]
    verbose: bool


output_options = option_group(
    "output",
    OutputFlags,
    click.option(
        "--format",
        "output_format",
        type=click.Choice(["text", "json"]),
        default="text",
        help="What to print.",
    ),
    click.option("-v", "--verbose", is_flag=True, help="Shorten no list in the text."),
)


@dataclass(frozen=True, eq=False, repr=False)
class TargetFlags:
    """The machines that the inputs must run on, as the user described them."""

    targets: tuple[str, ...]
    glibc: str | None
    cpu: str | None
    gpus: tuple[str, ...]
    driver: str | None
    python: str | None

    def read_targets(self, *, default_here: bool = False) -> Targets:
        return choose_targets(
            self.targets,
            glibc=self.glibc,
            cpu=self.cpu,
            gpus=self.gpus,
            driver=self.driver,
            python=self.python,
            default_here=default_here,
            limits=_parse_limits(click.get_current_context().params.get("limits", ())),
        )


target_options = option_group(
    "target",
    TargetFlags,
    click.option(
        "--target",
        "targets",
        metavar="NAME|PATH",
        multiple=True,
        help="A distribution such as rocky-8, a file or folder of profiles, or an image. "
        "Repeatable.",
    ),
    click.option("--glibc", metavar="VERSION", help="The glibc there, such as 2.28."),
    click.option("--cpu", metavar="NAME", help="A CPU to run on: haswell, zen2, x86-64-v2, ..."),
    click.option(
        "--gpu",
        "gpus",
        metavar="NAME",
        multiple=True,
        help="A GPU to run on: sm_80, 8.0, A100, gfx942, MI300X, ... Repeatable.",
    ),
    click.option("--driver", metavar="VERSION", help="The NVIDIA driver there, such as 550.54."),
    click.option("--python", metavar="VERSION", help="The Python there, such as 3.11."),
)


@dataclass(frozen=True, eq=False, repr=False)
class ResourceFlags:
    """How many processes a scan may use, and how large its inputs may be."""

    jobs: int | None
    limits: tuple[str, ...]

    @contextmanager
    def start_scan(self, cpu_scan: Mode) -> Iterator[ScanOptions]:
        """The options for a scan. A terminal shows a progress bar until the block ends."""
        options = self.for_supply(cpu_scan).scan
        with progress_bar() as progress:
            yield replace(options, progress=progress)

    def for_supply(self, cpu_scan: Mode, use_cache: bool = False) -> SupplyOptions:
        """The options for fetching wheels and scanning them, with each step told on stderr."""
        scan = ScanOptions(_parse_limits(self.limits), self.jobs or usable_cores(), cpu_scan)
        return SupplyOptions(scan, Display(print_step, progress_bar), use_cache)


resource_options = option_group(
    "resources",
    ResourceFlags,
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


@dataclass(frozen=True, eq=False, repr=False)
class ScanFlags:
    """How to scan, for the commands that also analyse machine code."""

    cpu_scan: Mode
    resources: ResourceFlags

    def start_scan(self) -> AbstractContextManager[ScanOptions]:
        return self.resources.start_scan(self.cpu_scan)

    def for_supply(self, use_cache: bool = False) -> SupplyOptions:
        return self.resources.for_supply(self.cpu_scan, use_cache)


scan_options = option_group(
    "scan",
    ScanFlags,
    click.option(
        "--cpu-scan",
        type=click.Choice(["auto", "full", "off"]),
        default="auto",
        show_default=True,
        help="How much code to decode; auto samples large files.",
    ),
    resource_options,
)


@dataclass(frozen=True, eq=False, repr=False)
class RequirementFlags:
    """Which requirements files to read, and which optional parts of a project to add."""

    requirement_files: tuple[str, ...]
    extras: tuple[str, ...]
    groups: tuple[str, ...]

    def with_inputs(self, inputs: Sequence[str], metavar: str) -> RequirementInputs:
        if not inputs and not self.requirement_files:
            raise click.UsageError(f"Missing argument '{metavar}', or `-r FILE`.")
        return RequirementInputs.among(inputs, self.requirement_files, self.extras, self.groups)


requirement_options = option_group(
    "listed",
    RequirementFlags,
    click.option(
        "-r",
        "--requirement",
        "requirement_files",
        metavar="FILE",
        type=click.Path(readable=False),
        multiple=True,
        help="A requirements file of any name, a pyproject.toml or a lock file. Repeatable.",
    ),
    click.option(
        "--extra",
        "extras",
        metavar="NAME",
        multiple=True,
        help="Add an extra of the project or lock. Repeatable.",
    ),
    click.option(
        "--group",
        "groups",
        metavar="NAME",
        multiple=True,
        help="Add a dependency group of the project or lock. Repeatable.",
    ),
)
no_cache_option = click.option(
    "--no-cache", is_flag=True, help="Neither read nor keep the facts of fetched wheels."
)


def run_audit(
    inputs: Sequence[str],
    settings: Settings | Layers,
    scan: ScanFlags,
    use_cache: bool = False,
    linux_only: bool = False,
    estimates_stripping: bool = False,
) -> Audit:
    """Download any `name==version` inputs, and then scan all inputs."""
    general = settings if isinstance(settings, Settings) else settings.general
    machine = next((machine for machine in general.targets.machines if machine.is_system), None)
    pins = list(filter(is_pin, inputs))
    estimates_stripping |= isinstance(settings, Layers) and settings.limits_size
    supply = scan.for_supply(use_cache)
    supply = supply._replace(scan=replace(supply.scan, estimates_stripping=estimates_stripping))
    fetched = scan_pins(pins, machine, supply) if pins else []
    with scan.start_scan() as options:
        options = replace(options, linux_only=linux_only, estimates_stripping=estimates_stripping)
        paths = [given for given in inputs if given not in pins]
        return Audit.of(paths, settings, options, fetched)


def exit_status(result: Audit | Report, if_complete: int) -> int:
    """Print an error for each unreadable input. If there is one, the job is incomplete."""
    for unreadable in result.unreadable:
        print_error(str(unreadable))
    return INCOMPLETE if result.unreadable else if_complete


def _parse_limits(assignments: Sequence[str]) -> Limits:
    limits = Limits()
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        if name not in _LIMIT_NAMES:
            raise UnknownNameError.among("limit", name, _LIMIT_NAMES, "wheelcheck check --help")
        limits = replace(limits, **{name: parse_size(value.replace(",", ""))})
    return limits
