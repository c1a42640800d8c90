"""What a release lacks of an earlier one, or of the matrix that its project expects."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from wheelcheck.model.slots import (
    ANY,
    SDIST,
    Interpreter,
    Slot,
    interpreters_served,
    machines_of,
)


class FilledSlots(NamedTuple):
    """The places that some files of one version of a project fill."""

    project: str
    version: str
    slots: frozenset[Slot]


class Gap(NamedTuple):
    project: str
    slot: Slot
    earlier: str | None  # The version that had it. None if the matrix asks for it.
    is_served: bool = False  # Its users still get another wheel for their platform.


class _ServedPythons:
    """The Pythons that some wheels serve on each platform."""

    def __init__(self, slots: Iterable[Slot]) -> None:
        self._by_machine: dict[str, list[Slot]] = {}
        for slot in slots:
            for machine in machines_of(slot.platform):
                self._by_machine.setdefault(machine, []).append(slot)

    def serves(
        self, wanted: Slot, pythons: frozenset[Interpreter], *, with_any: bool, on_its_floor: bool
    ) -> bool:
        for machine in machines_of(wanted.platform):
            slots = self._by_machine.get(machine, [])
            if on_its_floor and wanted.floor:
                slots = [s for s in slots if s.floor_on(machine) <= wanted.floor_on(machine)]
            if with_any and machine != SDIST:
                slots = [*slots, *self._by_machine.get(ANY, [])]
            if pythons.difference(*(interpreters_served(slot.python) for slot in slots)):
                return False
        return True


def gaps_in_matrix(project: str, wanted: Iterable[Slot], held: Iterable[Slot]) -> Iterator[Gap]:
    """A pure wheel fills no platform's place, or a fallback would hide every failed build."""
    supply = _ServedPythons(held)
    for slot in wanted:
        pythons = interpreters_served(slot.python)
        if not supply.serves(slot, pythons, with_any=False, on_its_floor=True):
            yield Gap(project, slot, None)


def gaps_since(earlier: FilledSlots, held: Collection[Slot]) -> Iterator[Gap]:
    """Only a new kind of wheel can take another's place. One that lay beside it before does not."""
    newcomers, everything = _ServedPythons(set(held) - earlier.slots), _ServedPythons(held)
    named = {_first_interpreter(slot.python) for slot in (*earlier.slots, *held)}
    for slot in earlier.slots.difference(held):
        # An abi3 or py3 wheel also serves Pythons to come, which no list of wheels could replace.
        served = interpreters_served(slot.python)
        pythons = served & named or served
        if not newcomers.serves(slot, pythons, with_any=True, on_its_floor=False):
            is_served = everything.serves(slot, pythons, with_any=False, on_its_floor=True)
            yield Gap(earlier.project, slot, earlier.version, is_served)


def _first_interpreter(python: str) -> Interpreter | None:
    """The oldest Python that a tag is for, unless it names no minor version, as `py3` does."""
    first = min(interpreters_served(python))
    return first if first[2] else None


def joined(releases: Iterable[FilledSlots]) -> list[FilledSlots]:
    """One for each version of each project."""
    slots: dict[tuple[str, str], set[Slot]] = {}
    for release in releases:
        slots.setdefault((release.project, release.version), set()).update(release.slots)
    return [FilledSlots(*key, frozenset(filled)) for key, filled in sorted(slots.items()) if filled]
