"""Rules, and what they report."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from wheelcheck.scan.facts import Package


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True)
class Finding:
    """One cause of trouble, with all the evidence for it."""

    rule: str
    severity: Severity
    wheel: str
    file: str | None
    message: str
    evidence: tuple[str, ...]
    hint: str


@dataclass(frozen=True)
class NotChecked:
    """Something that could not be judged, and why."""

    wheel: str
    what: str
    reason: str
    evidence: tuple[str, ...] = ()


Result = Finding | NotChecked


@dataclass(frozen=True)
class Rule:
    id: str
    severity: Severity  # The usual one; the explanation gives the exceptions.
    summary: str
    explanation: str
    remedy: str

    def finding(
        self,
        package: Package,
        file: str | None,
        message: str,
        evidence: Iterable[str] = (),
        *,
        hint: str | None = None,
        severity: Severity | None = None,
    ) -> Finding:
        severity, hint = severity or self.severity, hint or self.remedy
        return Finding(self.id, severity, package.name, file, message, tuple(evidence), hint)
