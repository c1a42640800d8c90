"""`wheelcheck retag`"""

from pathlib import Path

import click

from wheelcheck.cli import options, rewriting
from wheelcheck.repair.judging import linux_tag
from wheelcheck.repair.options import RewriteRequest


@click.command("retag")
@click.option(
    "--plat",
    metavar="TAG",
    default="auto",
    help="The tag to write, such as manylinux_2_28_x86_64.  [default: the best true one]",
)
@options.exclude_option
@rewriting.rewrite_options
def command(plat: str, exclude: tuple[str, ...], rewrite: rewriting.RewriteFlags) -> int:
    """Write the same contents under a true tag.

    False tags are dropped, and an untrue `--plat` is refused. No file is recompressed. The exit
    status is 0 if every wheel was written, 1 if one was refused, and 2 if the job could not be
    done.

    \b
    Examples:
      wheelcheck retag dist/demo-1.0-*-linux_x86_64.whl
      wheelcheck retag --plat manylinux_2_28 -w out dist/
    """
    settings, configuration = rewrite.project.read(exclude, may_choose_tag=False)
    unportable = linux_tag(plat) if plat.startswith("linux_") else None
    request = RewriteRequest(
        Path(rewrite.wheel_dir),
        unportable or rewriting.requested_tag(plat, settings),
        allow_pure=True,
        source_date_epoch=rewriting.source_date_epoch(),
        dry_run=rewrite.dry_run,
    )
    return rewriting.run("retag", request, settings, configuration, rewrite)
