"""What rules report."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from functools import cached_property
from typing import Any, Literal, NamedTuple

from wheelcheck.model.evidence import Evidence
from wheelcheck.support.errors import UnknownNameError
from wheelcheck.support.versions import VersionNumber, split_version

Verdict = Literal["pass", "warn", "fail"]

# Marks the fields that are no part of the JSON report or of the public API.
INTERNAL = {"internal": True}


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


def severity_named(name: str) -> Severity:
    if name not in list(Severity):
        raise UnknownNameError(f"unknown severity `{name}`; use error, warning or note")
    return Severity(name)


def gravity(severity: Severity) -> int:
    """A sort key that puts errors first."""
    return list(Severity).index(severity)


class Area(StrEnum):
    """The column of `fit`'s table that a finding counts in."""

    TAG = "tag"
    LIBC = "libc"
    CXX = "cxx"
    LIBRARIES = "libraries"  # The package's own files, and the libraries that they need.
    CPU = "cpu"
    GPU = "gpu"
    DRIVER = "driver"
    NONE = "none"  # The rule says nothing about how a package fares on a machine.


class Fix(StrEnum):
    """Who can put a finding right on a machine."""

    USER = "user"
    WHEEL = "wheel"  # It takes another wheel.
    ADMINISTRATOR = "administrator"


class Breaks(StrEnum):
    """What an error of a rule means for the tag that a wheel earns, and for `repair`."""

    NO_TAG = auto()
    LINKS = auto()  # No tag, but the file cannot load with the libraries that it was given.
    TAG = (
        auto()
    )  # It takes a rebuild or a later tag. A wheel that promises nothing is not at fault.
    TAG_UNTIL_BUNDLED = auto()  # The same, but bundling a library or dropping a link cures it.
    EVERY_TAG = auto()  # The wheel earns no tag, and is at fault even if it promises nothing.


class Advice(NamedTuple):
    """What `fit` tells the user of a machine, who did not build the wheel."""

    area: Area
    fixed_by: Fix
    hint: str | None  # None if the hint for the wheel's builder serves the user too.


class NextStep(NamedTuple):
    """A command for the user to run."""

    purpose: str
    command: str  # Quoted for a shell.


class Grouping(NamedTuple):
    """How a finding merges with those that have the same cause."""

    kind: str  # Findings merge if this and the rest of their messages are the same.
    own_words: str  # The part of the message that may differ.
    summarise: "Callable[[Sequence[Finding]], str]"  # Gives the words that replace it.
    list_parts: "Callable[[Sequence[Finding]], Sequence[Evidence]] | None" = None
    hint_rank: int | None = None  # If set, hints may differ too, and the highest serves for all.


def _evidence_as_text(finding: "Finding") -> tuple[str, ...]:
    return tuple(map(str, finding.details))


_RENDERED_ON_FIRST_USE: Any = cached_property(_evidence_as_text)


@dataclass(frozen=True)
class Finding:
    """One cause of trouble, with all the evidence for it."""

    rule: str
    severity: Severity
    wheel: str | None  # None if it is about the run as a whole.
    file: str | None
    message: str
    evidence: tuple[str, ...] = field(init=False, compare=False, default=_RENDERED_ON_FIRST_USE)
    hint: str
    about: str | None = None  # The library, version family or the like, where a file has several.
    targets: tuple[str, ...] = ()  # The names of the targets that it is true of, if not of all.
    fix: Fix | None = None
    guess: str | None = None  # What was assumed, if the finding does not follow from facts alone.
    # What was merged into this finding. Ignores and baselines match these, and not the whole.
    parts: "tuple[Finding, ...]" = field(default=(), kw_only=True, repr=False, metadata=INTERNAL)
    details: tuple[Evidence, ...] = field(kw_only=True, repr=False, metadata=INTERNAL)
    advice: Advice = field(kw_only=True, repr=False, metadata=INTERNAL)
    breaks: Breaks = field(kw_only=True, repr=False, metadata=INTERNAL)
    # The packages that an error of `fit` stops, which need not hold the file at fault.
    blocks: tuple[str, ...] = field(default=(), kw_only=True, repr=False, metadata=INTERNAL)
    cure: NextStep | None = field(default=None, kw_only=True, repr=False, metadata=INTERNAL)
    grouping: Grouping | None = field(
        default=None, kw_only=True, repr=False, compare=False, metadata=INTERNAL
    )


def files_at_fault(finding: Finding) -> list[str]:
    files = (name for item in finding.details for name in item.files_at_fault)
    return list(dict.fromkeys([*filter(None, [finding.file]), *files]))


def needs_other_release(finding: Finding) -> bool:
    """Whether the user of a machine would look for another release of the package."""
    area, fixed_by, _ = finding.advice
    return fixed_by is Fix.WHEEL or area in (Area.CPU, Area.GPU, Area.DRIVER)


def version_needed_by(item: Evidence) -> VersionNumber:
    return split_version(item.needed_version)[1] or ()


def newest_version_needed(finding: Finding) -> VersionNumber:
    return max(map(version_needed_by, finding.details), default=())


@dataclass(frozen=True)
class NotChecked:
    """Something that could not be judged, and why."""

    wheel: str | None
    what: str
    reason: str
    evidence: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    # The target leaves something unsaid, which holds for every wheel alike.
    about_target: bool = field(default=False, kw_only=True, repr=False, metadata=INTERNAL)
    # `reason` without its details about this wheel, if it has any.
    brief_reason: str = field(default="", kw_only=True, repr=False, metadata=INTERNAL)
    # For one line in place of several: words that follow a count of the evidence, and a reason.
    summary: tuple[str, str] | None = field(
        default=None, kw_only=True, repr=False, metadata=INTERNAL
    )


Result = Finding | NotChecked


def errors_among(results: Iterable[Result]) -> Iterable[Finding]:
    return (r for r in results if isinstance(r, Finding) and r.severity is Severity.ERROR)


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    severities = {finding.severity for finding in findings}
    if Severity.ERROR in severities:
        return "fail"
    return "warn" if Severity.WARNING in severities else "pass"


def for_users(result: Result) -> Result:
    """The result as `fit` reports it."""
    if isinstance(result, NotChecked):
        return result
    return replace(result, fix=result.advice.fixed_by, hint=result.advice.hint or result.hint)
