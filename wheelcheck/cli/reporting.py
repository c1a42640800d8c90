"""Print a report, and write it in further formats."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import NamedTuple

import click

from wheelcheck.audit.run import Audit, Report, by_cause
from wheelcheck.cli import options
from wheelcheck.cli.exits import FAILED, INCOMPLETE, PASSED, print_error
from wheelcheck.cli.groups import option_group
from wheelcheck.cli.output import new_page, print_output
from wheelcheck.formats.elf.image import MAGIC
from wheelcheck.report.as_json import to_json
from wheelcheck.report.formats import FOR_PROGRAMS, FORMATS
from wheelcheck.report.text.page import Page
from wheelcheck.report.text.report import write_text
from wheelcheck.support.errors import UnknownNameError, WheelcheckError
from wheelcheck.support.replacing import replace_text

_INPUT_MAGICS = (MAGIC, b"PK\x03\x04")


class ReportFile(NamedTuple):
    format: str
    path: Path


def _parse_report_files(
    context: click.Context, parameter: click.Parameter, values: Sequence[str]
) -> tuple[ReportFile, ...]:
    """Check `--report` during parsing, so that a mistake in it is found before the scan."""
    by_real_path: dict[str, ReportFile] = {}
    for value in () if context.resilient_parsing else values:
        name, _, file = value.partition("=")
        if not name or not file:
            raise WheelcheckError(
                f"`--report` takes FORMAT=FILE, such as `sarif=wheels.sarif`, not `{value}`"
            )
        if name not in FORMATS:
            raise UnknownNameError.among("format", name, FORMATS, f"{context.command_path} --help")
        path = Path(os.path.expanduser(file))  # noqa: PTH111 - `Path` raises if there is no home.
        try:
            problem = _why_not_writable(path, file)
        except OSError as error:
            problem = error.strerror
        if not problem and os.path.realpath(path) in by_real_path:
            problem = "another report goes there"
        if problem:
            raise WheelcheckError(f"cannot write the {name} report to `{file}`: {problem}")
        by_real_path[os.path.realpath(path)] = ReportFile(name, path)
    return tuple(by_real_path.values())


def _why_not_writable(path: Path, as_given: str) -> str | None:
    if as_given == "-":
        return "`--format` chooses what is printed"
    if as_given.endswith("/") or path.is_dir():
        return "it is a folder"
    if not path.parent.is_dir():
        return f"there is no folder `{path.parent}`"
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        return "it is read-only" if path.exists() else "its folder is read-only"
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) in _INPUT_MAGICS:
                return "it would replace an archive or an ELF file"
    return None


@dataclass(frozen=True, eq=False, repr=False)
class ReportFlags:
    """In which formats to print and write a report."""

    output_format: str
    files: tuple[ReportFile, ...]
    verbose: bool


report_options = option_group(
    "reporting",
    ReportFlags,
    click.option(
        "--format",
        "output_format",
        type=click.Choice(FORMATS),
        metavar="FORMAT",
        default="text",
        show_default=True,
        help=f"What to print: {', '.join(FORMATS)}.",
    ),
    click.option(
        "--report",
        "files",
        metavar="FORMAT=FILE",
        multiple=True,
        callback=_parse_report_files,
        help="Also write the report to a file, as in html=wheels.html. Repeatable.",
    ),
    click.option("-v", "--verbose", is_flag=True, help="Shorten no list."),
)


def write_reports(
    report: Report, audit: Audit | None, flags: ReportFlags, fail_on: str | None = None
) -> int:
    """Write the report files, print the report, and return the exit status."""
    single, report = report, by_cause(report, audit)
    warnings_fail, verbose = fail_on == "warning", flags.verbose
    if report.verdict != "pass":
        report = _with_next_step(report, audit, warnings_fail)
    failed = report.verdict == "fail" or (report.verdict == "warn" and warnings_fail)
    status = FAILED if failed else PASSED

    def render(name: str, page: Page) -> str:
        shown = single if name in FOR_PROGRAMS else report
        return _render(name, shown, audit, page, warnings_fail)

    # Write the files first, because printing ends the run if the pipe has been closed.
    for name, path in flags.files:
        content = click.unstyle(render(name, Page(verbose=verbose)))
        try:
            replace_text(path, content)
        except OSError as error:
            print_error(f"cannot write the {name} report to `{path}`: {error.strerror}")
            status = INCOMPLETE
    print_output(render(flags.output_format, new_page(verbose)))
    return options.exit_status(report, status)


def _with_next_step(report: Report, audit: Audit | None, warnings_fail: bool) -> Report:
    from wheelcheck.audit.next_step import RepeatedOptions, next_step
    from wheelcheck.cli.typed_options import repeated

    targets = (field.name for field in fields(options.TargetFlags))
    typed = RepeatedOptions(repeated(*targets, "exclude"), repeated("policy_file"))
    return replace(report, next_step=next_step(report, audit, typed, warnings_fail))


def _render(name: str, report: Report, audit: Audit | None, page: Page, warnings_fail: bool) -> str:
    match name:
        case "json":
            return to_json(report)
        case "sarif" | "code-scanning":
            from wheelcheck.report.sarif import to_sarif

            return to_sarif(report, for_github=name == "code-scanning")
        case "junit":
            from wheelcheck.report.junit import to_junit

            return to_junit(report, warnings_fail=warnings_fail, verbose=page.verbose)
        case "github":
            from wheelcheck.report.github import to_annotations

            return to_annotations(report, verbose=page.verbose)
        case "markdown":
            from wheelcheck.report.markdown import to_markdown

            return to_markdown(report, verbose=page.verbose)
        case "html":
            from wheelcheck.report.html.page import to_html

            return to_html(audit.with_trees(report) if audit else report, verbose=page.verbose)
        case "badge":
            from wheelcheck.report.badge import to_badge

            return to_badge(report)
    write_text(page, report)
    return str(page)
