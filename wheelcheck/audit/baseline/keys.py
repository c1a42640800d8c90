"""The keys of a baseline file, and the states that they describe."""

from typing import Any

from voluptuous import All, Match, Optional

from wheelcheck.audit.baseline.states import StateKey
from wheelcheck.formats.wheel.file_name import parse_tags
from wheelcheck.model.findings import severity_named
from wheelcheck.model.slots import ANY, Slot, parse_slot, slots_of_tags
from wheelcheck.model.state import AcceptedFinding, BuildState, CarriedLibrary
from wheelcheck.support import validation as v
from wheelcheck.targets.policy.tags import parse_linux_tag

_DRIVER = Match(r"(unknown|[0-9]{1,9}(\.[0-9]{1,9})*)?\Z", "{key} must be a version such as 550.54")
_ACCEPTED: dict[object, v.Validator] = {
    "rule": v.string,
    "severity": v.parsed(lambda name: severity_named(name).value),
    "file": v.optional(v.string, ""),
    "about": v.optional(v.string, ""),
    "names": v.strings,
    Optional("files"): v.strings,  # Absent if they were not recorded.
}
_SLOTS = All(v.strings, lambda names: frozenset(map(parse_slot, names)))
_BUNDLED: dict[object, v.Validator] = {
    "name": v.string,
    **dict.fromkeys(("version", "source", "abi"), v.optional(v.string, "")),
    "wheels": _SLOTS,  # Absent if all the state's wheels have it.
}
_STATE: dict[object, v.Validator] = {
    "version": v.string,
    "size": v.whole_number,
    Optional("cpu"): v.mapping(v.string),  # Absent if the code was not scanned.
    Optional("wheels"): _SLOTS,  # This and the next are absent if they were not recorded.
    Optional("bundled"): v.list_of(v.table(_BUNDLED)),
    "tag": v.optional(v.string),
    "driver": v.optional(All(v.string, _DRIVER)),
    "libraries": v.mapping(v.string),
    "most_compilers": v.optional(v.whole_number, 0),
    **dict.fromkeys(("versions", "pythons", "exports"), v.mapping(v.strings)),
    **dict.fromkeys(("gpu_targets", "runs_on", "compilers"), v.strings),
    "accepted": v.list_of(All(v.table(_ACCEPTED), lambda keys: AcceptedFinding(**keys))),
}
_PROJECTS = All(v.any_table, v.mapping(v.mapping(v.table(_STATE))))


def states_of(projects: object) -> dict[StateKey, BuildState]:
    states = {}
    for project, platforms in v.validate(projects, _PROJECTS, "projects").items():
        for platform, keys in platforms.items():
            keys |= {"faults": tuple(keys.pop("accepted")), "cpu": keys.get("cpu")}
            keys["lists_wheels"] = "wheels" in keys
            slots = keys.pop("wheels") if "wheels" in keys else _implied_slots(platform, keys)
            keys |= {"slots": slots, "bundled": _bundled(keys.get("bundled"), slots)}
            name = f"{project} ({platform})"
            states[project, platform] = BuildState(name, project, platform, **keys)
    return states


def _bundled(
    entries: list[dict[str, Any]] | None, slots: frozenset[Slot]
) -> dict[CarriedLibrary, frozenset[Slot]] | None:
    if entries is None:
        return None
    return {
        CarriedLibrary(*(entry[key] for key in CarriedLibrary._fields)): entry["wheels"] or slots
        for entry in entries
    }


def _implied_slots(platform: str, keys: dict[str, Any]) -> frozenset[Slot]:
    """A state without `wheels` is for Linux or pure, and `pythons` has each wheel's policy."""
    arch, _, libc = platform.partition(" ")
    slots: set[Slot] = set()
    for python, floor in keys["pythons"].items():
        policy = next(filter(parse_linux_tag, floor), f"{libc}linux")
        if python != "py2-none" or "py3-none" not in keys["pythons"]:
            tag = ANY if arch == ANY else f"{policy}_{arch}"
            slots |= slots_of_tags(parse_tags(f"{python}-{tag}"))
    return frozenset(slots)
