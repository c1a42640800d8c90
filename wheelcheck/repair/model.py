"""The plan of a repair, and its result."""

import stat
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from pathlib import Path
from typing import Literal, NamedTuple

from wheelcheck.formats.elf.facts import ElfFacts
from wheelcheck.model.findings import Finding
from wheelcheck.repair.edits.base import Edit
from wheelcheck.scan.facts import Binary
from wheelcheck.sources.inputs import Unreadable

EXECUTABLE_MODE = stat.S_IFREG | 0o755


@dataclass(frozen=True)
class EditedFile:
    """One ELF file that is bundled, moved or changed."""

    before: Binary
    name: str  # Its name in the new wheel.
    bundled_from: Path | None = None
    edits: tuple[Edit, ...] = ()  # In the order in which they are applied.

    @property
    def moved_from(self) -> str | None:
        """The old name of a script that moves. A launcher takes its place there."""
        return None if self.bundled_from or self.name == self.before.name else self.before.name

    @property
    def mode(self) -> int:
        """Bundled libraries get one mode, whatever the umask of the machine that built them."""
        return EXECUTABLE_MODE if self.bundled_from or self.moved_from else self.before.member.mode

    @cached_property
    def planned(self) -> ElfFacts:
        """The facts that the file will have after its edits."""
        return reduce(lambda elf, edit: edit.predict(elf), self.edits, self.before.elf)


class OmittedLibrary(NamedTuple):
    """A needed library that is neither bundled nor promised by the tag, on purpose."""

    library: str
    reason: str


class ReplacedSymbol(NamedTuple):
    symbol: str
    replacement: str
    library: str  # Where the replacement is; empty for a weak reference that loses its version.
    difference: str  # Empty if none is known.
    files: tuple[str, ...]


class Backport(NamedTuple):
    glibc: str  # The oldest release that the wheel is to load on.
    compat: str | None  # The names of the libraries that are bundled for it.
    runtime: str | None
    replacements: tuple[ReplacedSymbol, ...]
    warnings: tuple[str, ...]


class Provenance(NamedTuple):
    """Where one bundled library came from, and under which licences."""

    file: str  # Its name in the new wheel.
    package: str | None = None
    version: str | None = None
    purl: str | None = None
    licence: str | None = None  # As its package spells it.
    spdx: str | None = None
    mentioned: tuple[str, ...] = ()  # Further licences, which may be those of other files.
    copyleft: Literal["stated", "mentioned"] | None = None
    texts: tuple[str, ...] = ()  # The members of the new wheel that hold the licence texts.


@dataclass(frozen=True)
class Plan:
    name: str  # The new wheel's file name.
    tags: tuple[str, ...]  # Its platform tags.
    dropped_tags: tuple[str, ...] = ()
    files: tuple[EditedFile, ...] = ()
    omitted: tuple[OmittedLibrary, ...] = ()
    excluded: tuple[str, ...] = ()  # The libraries that `--exclude` matched by their path.
    older_tag_blockers: tuple[Finding, ...] = ()  # Given only with `--rebind`.
    backport: Backport | None = None
    notes: tuple[str, ...] = ()
    provenance: tuple[Provenance, ...] = ()
    licence_texts: Mapping[str, bytes] = field(default_factory=dict)  # The members to add.


class Refusal(Exception):
    """The wheel that was asked for would be broken or mislabelled, so it is not written."""

    def __init__(
        self, reason: str, findings: Iterable[Finding] = (), plan: Plan | None = None
    ) -> None:
        super().__init__(reason)
        self.findings = tuple(dict.fromkeys(findings))
        self.plan = plan


@dataclass(frozen=True)
class RewriteResult:
    """What `retag` or `repair` did with one wheel."""

    wheel: str  # The input's file name.
    plan: Plan | None = None
    written: Path | None = None
    refusal: str | None = None
    findings: tuple[Finding, ...] = ()  # Why it was refused, or else the faults that remain.
    notes: tuple[str, ...] = ()
    copied: bool = False  # It fits as it is, and so has no plan.


class LeftAlone(NamedTuple):
    """A part of a release that is neither rewritten nor copied."""

    input: str
    reason: str


class Outcome(NamedTuple):
    """What one run did with all its inputs."""

    results: Sequence[RewriteResult]
    failures: Sequence[Unreadable]
    left_alone: Sequence[LeftAlone] = ()
