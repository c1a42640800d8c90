"""The JSON of a shields.io endpoint badge. It holds no text from a wheel."""

import json
from collections import Counter

from wheelcheck.audit.run import Report
from wheelcheck.model.findings import Severity
from wheelcheck.support.wording import counted
from wheelcheck.targets.policy.tags import parse_linux_tag

_COLOURS = {"pass": "brightgreen", "warn": "yellow", "fail": "red"}


def to_badge(report: Report) -> str:
    message = ", ".join(filter(None, [*_answer(report), *_reservations(report)]))
    colour = "blue" if report.command == "show" and not report.unreadable else None
    badge = {"schemaVersion": 1, "label": "wheelcheck", "message": message}
    return json.dumps(badge | {"color": colour or _COLOURS[report.verdict]}, indent=2) + "\n"


def _answer(report: Report) -> list[str]:
    if report.unreadable:
        return [f"{counted(len(report.unreadable), 'input')} not read"]
    if report.command == "show":
        if all(wheel.unread_kind for wheel in report.wheels):
            return ["not for Linux"]
        is_pure = all(wheel.best_tag == "any" or wheel.is_sdist for wheel in report.wheels)
        return ["any" if is_pure else _floor(report) or "no policy"]
    if report.command == "fit":
        fitting = sum(len(t.nodes) for t in report.targets if t.verdict in ("pass", "warn"))
        total = sum(len(target.nodes) for target in report.targets)
        return [f"fits {fitting:,} of {counted(total, 'target')}"]
    counts = Counter(finding.severity for finding in report.findings)
    if counts[Severity.ERROR]:
        return [counted(counts[Severity.ERROR], "error")]
    warnings = counts[Severity.WARNING]
    return [_floor(report), counted(warnings, "warning") if warnings else "pass"]


def _reservations(report: Report) -> list[str]:
    return [f"{len(report.ignored):,} ignored"] if report.ignored else []


def _floor(report: Report) -> str:
    """For each C library, the newest policy that a wheel earns. Empty if any earns none."""
    native = (w for w in report.wheels if w.best_tag != "any" and not w.unread_kind)
    tags = [parse_linux_tag(w.best_tag or "linux") for w in native]
    if not all(tag and tag.libc for tag in tags):
        return ""
    oldest_first = sorted(filter(None, tags), key=lambda tag: tag.libc_version)
    return " + ".join(sorted({tag.libc: tag.policy for tag in oldest_first}.values()))
