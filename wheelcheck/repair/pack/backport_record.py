"""What a backported wheel says of itself: where it came from, and what was replaced."""

import json
from typing import Any

from wheelcheck import __version__
from wheelcheck.repair.model import Plan
from wheelcheck.scan.facts import Package

BACKPORT_RECORD = "wheelcheck-backport.json"


def backport_record(source: Package, sha256: str, plan: Plan, earlier: bytes | None) -> bytes:
    """`earlier` is the record of a previous backport, which this one is added to."""
    assert plan.backport is not None
    backport = plan.backport
    entry = {
        "wheelcheck": __version__,
        "from": {"name": source.path.name, "sha256": sha256},
        "tags": plan.tags,
        "glibc": backport.glibc,
        "compat": backport.compat,
        "runtime": backport.runtime,
        "replacements": [replaced._asdict() for replaced in backport.replacements],
    }
    return (json.dumps({"backports": [*_entries_of(earlier), entry]}, indent=2) + "\n").encode()


def _entries_of(record: bytes | None) -> list[Any]:
    try:
        return list(json.loads(record or b"")["backports"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return []
