"""All that is declared about a rule."""

from collections.abc import Iterable
from dataclasses import dataclass

from wheelcheck.model.evidence import Evidence
from wheelcheck.model.findings import (
    Advice,
    Area,
    Breaks,
    Finding,
    Fix,
    Grouping,
    NextStep,
    Severity,
)
from wheelcheck.scan.facts import Package

# Remedies that several rules give to the user of a machine.
ANOTHER_WHEEL = "take another release (`wheelcheck find` looks for one), or build from source"
OTHER_NODES = f"keep the job on other nodes, or {ANOTHER_WHEEL}"


@dataclass(frozen=True, kw_only=True)
class Rule:
    id: str
    severity: Severity  # The usual one; the explanation gives the exceptions.
    area: Area
    fixed_by: Fix
    breaks: Breaks
    summary: str
    explanation: str
    remedy: str  # For whoever builds the wheel.
    remedy_for_users: str | None = None  # For `fit`, where the other one would not help.

    def finding(
        self,
        package: Package | str | None,
        file: str | None,
        message: str,
        evidence: Iterable[Evidence] = (),
        *,
        about: str | None = None,
        guess: str | None = None,
        hint: str | None = None,
        severity: Severity | None = None,
        advice: Advice | None = None,
        grouping: Grouping | None = None,
        cure: NextStep | None = None,
    ) -> Finding:
        """`hint`, `severity` and `advice` replace what the rule declares."""
        return Finding(
            self.id,
            severity or self.severity,
            package.name if isinstance(package, Package) else package,
            file,
            message,
            hint or self.remedy,
            about,
            guess=guess,
            details=tuple(evidence),
            advice=advice or Advice(self.area, self.fixed_by, self.remedy_for_users),
            breaks=self.breaks,
            grouping=grouping,
            cure=cure,
        )
