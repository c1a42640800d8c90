"""`wheelcheck show`"""

from typing import Any

import click

from wheelcheck.api import make_settings
from wheelcheck.cli import options
from wheelcheck.cli.exits import PASSED
from wheelcheck.cli.output import emit, new_page
from wheelcheck.report.as_json import document, dump, plain
from wheelcheck.report.facts import write_facts
from wheelcheck.report.tree import trees, write_trees


@click.command("show")
@options.inputs_argument
@click.option("--tree", is_flag=True, help="Draw how each library resolves.")
@options.policy_file_option
@options.exclude_option
@options.output_options
@options.scan_options
def command(
    inputs: tuple[str, ...],
    tree: bool,
    policy_file: str | None,
    exclude: tuple[str, ...],
    output_format: str,
    verbose: bool,
    **scanning: Any,
) -> int:
    """What does the wheel need?

    Facts only: the tag claimed and the tag earned, symbol versions, libraries and compilers. Use
    `check` for a verdict.

    \b
    Example:
      wheelcheck show --tree dist/demo-1.0-*.whl
    """
    audit = options.run_audit(inputs, make_settings(None, policy_file, exclude), **scanning)
    report = audit.show()
    if output_format == "json":
        content = document(report)
        for entry, subject in zip(content["wheels"], audit.subjects, strict=True):
            if tree:
                entry["trees"] = plain(trees(subject))
        emit(dump(content))
    else:
        page = new_page(verbose)
        for wheel, subject in zip(report.wheels, audit.subjects, strict=True):
            write_facts(page, report, wheel)
            if tree:
                write_trees(page, subject)
        emit(page)
    return options.exit_status(audit, PASSED)
