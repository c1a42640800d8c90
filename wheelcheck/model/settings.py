"""What the user asks of a package, beyond true tags."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from wheelcheck.model.findings import Finding, Severity
from wheelcheck.model.slots import Slot
from wheelcheck.targets.choice import Targets
from wheelcheck.targets.policy.policies import Policies
from wheelcheck.targets.policy.tags import LinuxTag


class Ignore(NamedTuple):
    rule: str
    file: str | None  # Globs; None matches anything.
    about: str | None
    reason: str
    own: bool  # The project wrote it, so it is reported if it matches nothing.

    def matches(self, finding: Finding) -> bool:
        return finding.rule == self.rule and all(
            pattern is None or value == pattern or fnmatchcase(value or "", pattern)
            for value, pattern in ((finding.file, self.file), (finding.about, self.about))
        )


class ExpectedWheels(NamedTuple):
    """One table of the configuration's `matrix`."""

    projects: tuple[str, ...]  # Empty if it names none.
    slots: frozenset[Slot]


@dataclass(frozen=True)
class Settings:
    policies: Policies
    policy: LinuxTag | None = None
    exclude: tuple[str, ...] = ()
    targets: Targets = field(default_factory=Targets)
    forbid: tuple[str, ...] = ()
    required_exports: tuple[tuple[str, tuple[str, ...]], ...] = ()  # (glob on files, symbols)
    same_version: tuple[str, ...] = ()  # Globs on the projects that are released together.
    max_size: int | None = None
    pypi: bool = False
    severities: Mapping[str, Severity] = field(default_factory=dict)
    ignores: tuple[Ignore, ...] = ()
    matrix: tuple[ExpectedWheels, ...] = ()  # The same for every package of a run.

    def excludes(self, library: str) -> bool:
        return any(fnmatchcase(library, pattern) for pattern in self.exclude)

    def forbids(self, library: str) -> bool:
        """`libSSL` and `libssl.so` rule out `libssl.so.3` too, or else they would do nothing."""
        name = library.lower()
        stem = name.partition(".so")[0]
        spellings = (name, stem, f"{stem}.so")
        matches = (fnmatchcase(s, pattern.lower()) for pattern in self.forbid for s in spellings)
        return not self.excludes(library) and any(matches)
