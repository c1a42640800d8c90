"""The matrix of Pythons against platforms that each release fills."""

from collections.abc import Iterable
from dataclasses import dataclass

from packaging.utils import canonicalize_version

from wheelcheck.model.evidence import MissingEvidence
from wheelcheck.model.findings import Finding
from wheelcheck.model.slots import SDIST_SLOT, Slot, slots_of, sorted_slots
from wheelcheck.scan.facts import Package
from wheelcheck.support.versions import dotted, release_order


@dataclass(frozen=True)
class MatrixCell:
    python: str | None  # None for the sdist.
    platform: str
    floor: str | None  # The release of the system that the tag names.
    wheels: tuple[str, ...]  # Empty if the file is missing.


@dataclass(frozen=True)
class ReleaseMatrix:
    project: str
    version: str
    cells: tuple[MatrixCell, ...]


def release_matrices(
    packages: Iterable[Package], findings: Iterable[Finding] = ()
) -> tuple[ReleaseMatrix, ...]:
    """The files that the findings miss are entered under their project's highest version."""
    spellings: dict[str, str] = {}
    projects: dict[str, dict[str, dict[Slot, list[str]]]] = {}
    for package in packages:
        for slot in slots_of(package):
            if package.project and package.metadata:
                version = package.metadata.version
                version = spellings.setdefault(canonicalize_version(version), version)
                cells = projects.setdefault(package.project, {}).setdefault(version, {})
                cells.setdefault(slot, []).append(package.name)
    for item in (item for finding in findings for item in finding.details):
        if isinstance(item, MissingEvidence) and (versions := projects.get(item.project)):
            versions[max(versions, key=release_order)].setdefault(item.slot, [])
    return tuple(
        ReleaseMatrix(project, version, tuple(_cell(s, cells[s]) for s in sorted_slots(cells)))
        for project, versions in sorted(projects.items())
        for version, cells in sorted(versions.items(), key=lambda item: release_order(item[0]))
    )


def _cell(slot: Slot, wheels: list[str]) -> MatrixCell:
    python = None if slot == SDIST_SLOT else slot.python
    return MatrixCell(python, slot.platform, dotted(slot.floor) or None, tuple(wheels))
