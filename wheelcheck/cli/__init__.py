"""The command line. Each command is a module that is imported only when it runs."""

import gc
import sys
from importlib import import_module
from typing import NoReturn

import click

from wheelcheck import __version__
from wheelcheck.cli.exits import INCOMPLETE, print_error, stderr_may_fail
from wheelcheck.cli.signals import Interrupted, raise_on_signals
from wheelcheck.support.errors import UnknownNameError, WheelcheckError

_COMMANDS = (
    "check",
    "show",
    "fit",
    "why",
    "retag",
    "repair",
    "probe",
    "find",
    "baseline",
    "diff",
    "explain",
    "list",
)


class _LazyGroup(click.Group):
    """A group that imports a command's module only when the command is needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            command: click.Command = import_module(f"wheelcheck.cli.commands.{cmd_name}").command
            return command
        if ctx.resilient_parsing:
            return None
        if cmd_name.endswith(".whl"):
            raise WheelcheckError(f"name a command first, as in `wheelcheck check {cmd_name}`")
        raise UnknownNameError.among("command", cmd_name, _COMMANDS, "wheelcheck --help")


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="wheelcheck", message="%(prog)s %(version)s")
@click.option("-v", "--verbose", is_flag=True, hidden=True)  # As in `auditwheel -v repair`.
@click.pass_context
def wheelcheck(context: click.Context, verbose: bool) -> None:
    """Will this wheel load and run where it is meant to, and if not, what stops it?

    \b
    Example:
      wheelcheck check dist/
    """
    if verbose:
        context.default_map = {name: {"verbose": True} for name in _COMMANDS}


def main() -> NoReturn:
    raise_on_signals()
    # A run builds many lasting objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(50_000)
    # glibc hands freed memory back to the kernel, and so faults each inflated chunk in afresh. Once
    # it has seen a block this large freed, it keeps twice as much: see mallopt(3).
    bytes(8 << 20)
    try:
        status = run(sys.argv[1:])
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        # An uncaught exception exits with status 1, which would mean that the wheel failed.
        print_error(
            f"internal error: {error!r}; PYTHONDEVMODE=1 gives the details for a bug report"
        )
        status = INCOMPLETE
    gc.freeze()
    sys.exit(status)


def run(arguments: list[str]) -> int:
    """Run a command line and return its exit status."""
    try:
        return int(wheelcheck.main(arguments, "wheelcheck", standalone_mode=False) or 0)
    except click.ClickException as error:
        with stderr_may_fail():
            error.show()
    except WheelcheckError as error:
        for line in error.args:
            print_error(line)
    except MemoryError:
        print_error("out of memory")
    except Interrupted as interruption:
        return 128 + int(interruption.args[0])
    return INCOMPLETE
