"""One reason why an upload would fail."""

from typing import NamedTuple

from wheelcheck.model.findings import Severity


class UploadFault(NamedTuple):
    about: str  # Baselines and ignores store it, so it must never change.
    what: str  # Completes "PyPI refuses ...".
    hint: str
    guess: str | None = None  # Where it rests on a list that PyPI adds to.
    severity: Severity = Severity.ERROR
    names: tuple[str, ...] = ()  # What a baseline must have accepted, besides `about`.


def shown(value: str) -> str:
    """A value from the metadata, in backticks and short enough for a message."""
    return f"`{value if len(value) <= 120 else value[:117] + '...'}`"
