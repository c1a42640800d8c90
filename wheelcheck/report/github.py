"""Workflow commands that GitHub Actions shows as annotations."""

from wheelcheck.audit.run import Report
from wheelcheck.model.findings import Severity
from wheelcheck.report.formats import (
    described,
    from_here,
    gravest_first,
    headline,
    omissions,
)
from wheelcheck.support.ci_logs import without_commands
from wheelcheck.support.wording import listed, printable

_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}
_MOST_EVIDENCE = 8
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def to_annotations(report: Report, *, verbose: bool) -> str:
    paths = {wheel.name: wheel.path for wheel in report.wheels}
    lines = [
        _command("error", "unreadable", printable(str(item)), item.input)
        for item in report.unreadable
    ]
    for finding in gravest_first(report.findings):
        text = described(finding, report, None if verbose else _MOST_EVIDENCE)
        path = paths.get(finding.wheel or "")
        lines.append(_command(_LEVELS[finding.severity], finding.rule, text, path))
    # GitHub shows few annotations of a step, so each of these kinds takes only one.
    not_checked = [
        f"{text} ({listed(wheels)})" if wheels else text
        for text, wheels in omissions(report, verbose).items()
    ]
    ignored = [f"{i.finding.rule}: {i.finding.message} ({i.reason})" for i in report.ignored]
    for title, items in (("not checked", not_checked), ("ignored", ignored)):
        if items:
            lines.append(_command("notice", title, "\n".join(map(printable, items)), None))
    return "\n".join([*lines, f"{report.verdict}: {headline(report)}\n"])


def _command(level: str, title: str, message: str, path: str | None) -> str:
    properties = f"title=wheelcheck {title}"
    if path:
        file = without_commands(printable(str(from_here(path))))
        properties += f",file={file.translate(_IN_PROPERTY)}"
    return f"::{level} {properties}::{without_commands(message).translate(_IN_MESSAGE)}"
