"""Scan, resolve, judge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from wheelcheck.errors import InputError
from wheelcheck.loader.environment import environments
from wheelcheck.loader.links import Links
from wheelcheck.rules.archive import unread_members
from wheelcheck.rules.case import Subject
from wheelcheck.rules.model import Finding, NotChecked, Result, Severity
from wheelcheck.rules.registry import CHECKS, OMISSIONS
from wheelcheck.rules.settings import Settings
from wheelcheck.scan.facts import Package
from wheelcheck.scan.inputs import Inputs, Unreadable, scan_inputs
from wheelcheck.scan.options import ScanOptions
from wheelcheck.summary.wheel import Wheel, summarise

Verdict = Literal["pass", "warn", "fail"]


@dataclass(frozen=True)
class Report:
    """The answer of `show` or `check`."""

    wheels: tuple[Wheel, ...]
    findings: tuple[Finding, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()
    unreadable: tuple[Unreadable, ...] = ()

    @property
    def verdict(self) -> Verdict:
        severities = {finding.severity for finding in self.findings}
        if Severity.ERROR in severities or self.unreadable:
            return "fail"
        return "warn" if Severity.WARNING in severities else "pass"


@dataclass(frozen=True)
class Audit:
    """Inputs that are scanned and resolved, ready for any question."""

    subjects: Sequence[Subject]
    unreadable: tuple[Unreadable, ...] = ()

    @classmethod
    def of(cls, inputs: Inputs, settings: Settings, options: ScanOptions) -> "Audit":
        packages, unreadable = scan_inputs(inputs, options)
        if not packages:
            raise InputError(*(list(map(str, unreadable)) or ["no input was given"]))
        return cls(resolve(packages, settings), tuple(unreadable))

    def show(self) -> Report:
        checks = (*OMISSIONS, unread_members)
        return self._report(r for s in self.subjects for check in checks for r in check(s))

    def check(self) -> Report:
        checks = (*OMISSIONS, *CHECKS)
        return self._report(r for s in self.subjects for check in checks for r in check(s))

    def _report(self, results: Iterable[Result]) -> Report:
        distinct = list(dict.fromkeys(results))
        findings = [result for result in distinct if isinstance(result, Finding)]
        gravity = list(Severity)
        findings.sort(
            key=lambda f: (f.wheel, gravity.index(f.severity), f.rule, f.file or "", f.message)
        )
        not_checked = [result for result in distinct if isinstance(result, NotChecked)]
        not_checked.sort(key=lambda item: (item.wheel, item.what, item.reason))
        wheels = tuple(map(summarise, self.subjects))
        return Report(wheels, tuple(findings), tuple(not_checked), self.unreadable)


def resolve(packages: Sequence[Package], settings: Settings) -> list[Subject]:
    """Install the packages together where their tags allow it. Their order is kept."""
    subjects = {}
    for environment, judged in environments(packages):
        links = Links(environment)
        subjects.update({package: Subject(package, links, settings) for package in judged})
    return [subjects[package] for package in packages]
