"""What is kept of a build, to compare the next one with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from wheelcheck.model.evidence import InstructionEvidence
from wheelcheck.model.slots import Slot
from wheelcheck.support.versions import parse_version


class AcceptedFinding(NamedTuple):
    """A finding, less all that changes from build to build."""

    rule: str
    severity: str
    file: str
    about: str
    names: tuple[str, ...]  # The symbols, libraries and other names that its evidence lists.
    files: tuple[str, ...] | None = None  # Those at fault. None in a baseline that omits them.


class CarriedLibrary(NamedTuple):
    """A bundled library, less its file's name. What is not known is empty."""

    name: str
    version: str
    source: str  # How the version was learnt.
    abi: str


@dataclass(frozen=True)
class BuildState:
    """What is worth comparing of a wheel, or of a project's wheels for one architecture."""

    name: str  # What findings call it.
    project: str
    platform: str  # Such as "x86_64", "x86_64 musl", "macosx_arm64", "any" or "sdist".
    version: str
    tag: str | None  # The oldest policy that it claims.
    versions: Mapping[str, tuple[str, ...]]  # The symbols bound to each system version.
    pythons: Mapping[str, tuple[str, ...]]  # For "cp311-cp311": its own policy and versions.
    cpu: Mapping[str, str] | None  # How each required feature is known; None if not scanned.
    gpu_targets: tuple[str, ...]
    runs_on: tuple[str, ...]
    driver: str | None
    libraries: Mapping[str, str]  # Each outside library: "glibc", "policy" or "other".
    compilers: tuple[str, ...]
    most_compilers: int  # In any one file.
    exports: Mapping[str, tuple[str, ...]]
    size: int
    faults: tuple[AcceptedFinding, ...]
    slots: frozenset[Slot]
    # Each library with the wheels that have it. None in a baseline that omits them.
    bundled: Mapping[CarriedLibrary, frozenset[Slot]] | None
    lists_wheels: bool = True  # False if a baseline omits `slots`, and they were worked out.
    # By feature. Addresses change with every build, so a baseline does not keep these.
    instructions: Mapping[str, InstructionEvidence] = field(default_factory=dict)


def driver_order(driver: str | None) -> tuple[int, ...]:
    return (1 << 30,) if driver == "unknown" else parse_version(driver) if driver else ()
