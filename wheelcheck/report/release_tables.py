"""A release's matrix, and what `diff` compared, in the words that every format shares."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from wheelcheck.audit.run import Comparison, Report
from wheelcheck.audit.summary.releases import MatrixCell, ReleaseMatrix
from wheelcheck.model.slots import sorted_platforms, sorted_pythons
from wheelcheck.support.wording import counted, listed

PRESENT, ABSENT, MISSING = "yes", "-", "MISSING"
LEGEND = "Numbers give the oldest C library or system that each tag allows."


class ReleaseTable(NamedTuple):
    title: str  # The project and its version.
    contents: str
    pythons: list[str]
    rows: dict[str, list[str]]  # For each platform, a cell for each Python.

    @property
    def has_numbers(self) -> bool:
        return any(cell[0].isdigit() for row in self.rows.values() for cell in row)


def release_tables(report: Report) -> Iterator[ReleaseTable]:
    """A lone wheel's name already says all that its matrix would."""
    for release in report.releases:
        cells = [cell for cell in release.cells if cell.python]
        wheels = {name for cell in cells for name in cell.wheels}
        if len(wheels) > 1 or not all(cell.wheels for cell in cells):
            yield _table(release, cells, len(wheels))


def _table(release: ReleaseMatrix, cells: list[MatrixCell], wheels: int) -> ReleaseTable:
    places: dict[tuple[str, str | None], list[str]] = {}
    for cell in cells:
        text = (cell.floor or PRESENT) if cell.wheels else MISSING
        places.setdefault((cell.platform, cell.python), []).append(text)
    pythons = sorted_pythons(cell.python or "" for cell in cells)
    rows = {
        platform: [
            ",".join(dict.fromkeys(places.get((platform, python), [ABSENT]))) for python in pythons
        ]
        for platform in sorted_platforms(cell.platform for cell in cells)
    }
    sdist = next((cell for cell in release.cells if not cell.python), None)
    source = f"; the sdist is {MISSING}" if sdist and not sdist.wheels else " and an sdist"
    contents = counted(wheels, "wheel") + (source if sdist else " and no sdist")
    return ReleaseTable(f"{release.project} {release.version}", contents, pythons, rows)


def comparisons(report: Report, verbose: bool) -> list[tuple[str, str]]:
    """The old and the new side: by name if there are few, and otherwise counted by platform."""
    if verbose or len(report.compared) <= 3:
        return [(f"`{item.old}`", f"`{item.new}`") for item in report.compared]
    releases: dict[tuple[str, str, str], list[Comparison]] = {}
    for item in report.compared:
        releases.setdefault((item.project, item.old_version, item.new_version), []).append(item)
    lines = []
    for (project, old, new), items in releases.items():
        counts = Counter(item.platform for item in items)
        platforms = [f"{name} ({n:,})" if n > 1 else name for name, n in sorted(counts.items())]
        lines.append(
            (f"{project} {old}", f"{project} {new}, for {listed(platforms, len(platforms))}")
        )
    return lines
