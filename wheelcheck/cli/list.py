"""`wheelcheck list`"""

import click

from wheelcheck.api import make_settings
from wheelcheck.cli import options
from wheelcheck.cli.output import emit, new_page
from wheelcheck.elf.architectures import ARCHITECTURES
from wheelcheck.errors import UnknownNameError
from wheelcheck.report.policies import write_policies


@click.command("list")
@click.argument("what", type=click.Choice(["policies"]), metavar="policies")
@click.option("--arch", default="x86_64", show_default=True, help="Whose limits to print.")
@options.policy_file_option
def command(what: str, arch: str, policy_file: str | None) -> None:
    """List the policies and their limits.

    \b
    Example:
      wheelcheck list policies --arch aarch64
    """
    if arch not in ARCHITECTURES:
        raise UnknownNameError.among(
            "architecture", arch, ARCHITECTURES, "wheelcheck list policies"
        )
    write_policies(page := new_page(), make_settings(policy_file=policy_file).policies, arch)
    emit(page)
