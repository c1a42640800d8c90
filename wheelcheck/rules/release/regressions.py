"""What got worse, or merely changed, from one state of a project to the next."""

from collections.abc import Iterator, Set

from wheelcheck.cpu.features import display_name
from wheelcheck.model.evidence import Evidence, NameEvidence, Remark, SymbolEvidence
from wheelcheck.model.findings import Area, Breaks, Finding, Fix, Severity
from wheelcheck.model.slots import Slot, interpreters_served, machines_of, sorted_slots
from wheelcheck.model.state import BuildState, driver_order
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.support.sizes import size_text
from wheelcheck.support.versions import (
    FAMILIES,
    VersionNumber,
    dotted,
    split_version,
    version_order,
)
from wheelcheck.support.wording import counted, listed, quoted
from wheelcheck.targets.policy.tags import parse_linux_tag

_ACCEPT = "if it is intended, record it with `wheelcheck baseline`"

# As in manylinux1, and for zlib manylinux2010. Starting to need these loses no user.
_ON_EVERY_SYSTEM = {
    "GLIBC": (2, 5),
    "GLIBCXX": (3, 4, 8),
    "CXXABI": (1, 3, 1),
    "GCC": (4, 2, 0),
    "ZLIB": (1, 2, 2, 4),
}

# Systems whose tags name the oldest release that will do.
_FLOOR_NAMES = {
    "manylinux": "glibc",
    "musllinux": "musl",
    "macosx": "macOS",
    "ios": "iOS",
    "android": "Android API level",
}

RULES = RuleSet("Changes")

FLOOR_ROSE = RULES.declare(
    id="floor-rose",
    severity=Severity.ERROR,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="The wheel needs a newer system, CPU or driver than before.",
    explanation="Users who could run the last release may not be able to run this one. It covers "
    "each family of symbol versions, the tag that installers go by (also for macOS, iOS and "
    "Android), required CPU features and the minimum driver. A newer build image is the usual "
    "cause.",
    remedy=f"go back to the old build image or flags; {_ACCEPT}",
)
GPU_TARGET_DROPPED = RULES.declare(
    id="gpu-target-dropped",
    severity=Severity.ERROR,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="Device code for some GPU is gone.",
    explanation="A cubin or ROCm target is no longer there, all PTX is gone, or some fatbin no "
    "longer runs on a GPU that all of them ran on.",
    remedy=f"restore the target; {_ACCEPT}",
)
NEW_LIBRARY = RULES.declare(
    id="new-library",
    severity=Severity.ERROR,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="The wheel needs an outside library that it did not need before.",
    explanation="For a library that the policy promises it is a warning, and for a part of glibc a "
    "note.",
    remedy=f"drop the link or bundle the library; {_ACCEPT}",
)
EXPORTS_LOST = RULES.declare(
    id="exports-lost",
    severity=Severity.WARNING,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A file no longer exports symbols that it did.",
    explanation="Whatever links to it or looks them up breaks. It covers C names of the files that "
    "loading starts from. A baseline keeps the names of files that export at most 200, and of the "
    "others only their entry points.",
    remedy=f"check the visibility flags; {_ACCEPT}",
)
COMPILERS_CHANGED = RULES.declare(
    id="compilers-changed",
    severity=Severity.NOTE,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="Other compilers built the wheel.",
    explanation="It is a warning if some file now holds the work of more compilers than any did "
    "before, which is what stale objects in a build cache look like.",
    remedy="if the build image changed, rebuild from a clean tree",
)
SIZE_CHANGED = RULES.declare(
    id="size-changed",
    severity=Severity.NOTE,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="The wheel's size changed by more than a twentieth.",
    explanation="`max-size` sets a limit on it.",
    remedy="look for debug information or files that were packed by mistake",
)
IMPROVED = RULES.declare(
    id="improved",
    severity=Severity.NOTE,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="The wheel needs less, or runs on more, than before.",
    explanation="A baseline keeps allowing the old state until it is recorded again.",
    remedy="record it with `wheelcheck baseline`, so that it stays",
)
WHEEL_UNMATCHED = RULES.declare(
    id="wheel-unmatched",
    severity=Severity.WARNING,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A project, platform, Python or sdist is on the old side of a `diff` only.",
    explanation="One that is on the new side only has nothing to compare with, and is listed as "
    "not checked.",
    remedy="build the missing wheel",
)


def compare(old: BuildState, new: BuildState) -> Iterator[Finding]:
    shared = machines_of(old.platform) & machines_of(new.platform)
    if shared or "any" in (old.platform, new.platform):
        for step in (_versions, _tag, _cpu, _libraries):
            yield from step(old, new)
    else:
        message = f"it is for {new.platform}, where {old.version} was for {old.platform}"
        yield WHEEL_UNMATCHED.finding(
            new.name, None, message, hint="compare wheels of one platform"
        )
    for step in (_driver, _gpu_targets, _exports, _build):
        yield from step(old, new)


def compare_lowest_tags(old: BuildState, new: BuildState, beside: Set[Slot]) -> Iterator[Finding]:
    """The oldest system that gets a wheel, where `beside` are all the new wheels for the platform.

    A Python may have several, for old systems and for new, and only the lowest sets the floor.
    """
    for slot in sorted_slots(new.slots):
        system = _FLOOR_NAMES.get(slot.platform.partition("_")[0])
        for machine in sorted(machines_of(slot.platform)) if system and slot.floor else ():
            before, now = _floors(old.slots, slot, machine), slot.floor_on(machine)
            if (
                not before
                or now in before
                or now > min(_floors(beside, slot, machine), default=now)
            ):
                continue
            was = min(before)
            if "linux" in slot.platform and not was < now < max(before):
                continue  # `_tag` reports it.
            message = f"it needs {system} {dotted(now)}, where {old.version} needed {dotted(was)}"
            if now < was:
                yield _improved(new, message)
            else:
                hint = f"go back to the old deployment target or build image; {_ACCEPT}"
                yield FLOOR_ROSE.finding(new.name, None, message, about=system, hint=hint)


def _floors(slots: Set[Slot], like: Slot, machine: str) -> set[VersionNumber]:
    """A new Python may need a newer system, so only the Pythons that `like` serves count."""
    near = [slot for slot in slots if slot.floor and machine in machines_of(slot.platform)]
    same = [slot for slot in near if slot.python == like.python]
    served = interpreters_served(like.python)
    if not same and len(served) > 1:
        same = [slot for slot in near if served & interpreters_served(slot.python)]
    return {slot.floor_on(machine) for slot in same}


def _improved(new: BuildState, message: str) -> Finding:
    return IMPROVED.finding(new.name, None, message)


def _versions(old: BuildState, new: BuildState) -> Iterator[Finding]:
    for family in FAMILIES:
        before, after = (
            sorted((v for v in state.versions if split_version(v)[0] == family), key=version_order)
            for state in (old, new)
        )
        floor = (split_version(before[-1])[1] if before else None) or ()
        bar = floor or _ON_EVERY_SYSTEM.get(family, ())
        risen = [
            v
            for v in after
            if (split_version(v)[1] or ()) > bar or (not split_version(v)[1] and v not in before)
        ]
        was = before[-1] if floor else f"no {family} version"
        if risen:
            message = f"it needs {risen[-1]}, where {old.version} needed {was}"
            evidence: list[Evidence] = [
                SymbolEvidence(symbol, version) if symbol else NameEvidence(version)
                for version in reversed(risen)
                for symbol in new.versions[version] or [""]
            ]
            yield FLOOR_ROSE.finding(new.name, None, message, evidence, about=family)
        elif floor and (not after or after[-1] != before[-1]):
            yield _improved(
                new, f"it needs {after[-1] if after else f'no {family} version'}, down from {was}"
            )


def _tag(old: BuildState, new: BuildState) -> Iterator[Finding]:
    before, after = (parse_linux_tag(state.tag or "") for state in (old, new))
    if before and after and before.libc == after.libc and before != after:
        message = f"it is tagged {new.tag}, where {old.version} was {old.tag}"
        if after.libc_version > before.libc_version:
            yield FLOOR_ROSE.finding(new.name, None, message, about="tag")
        else:
            yield _improved(new, message)


def _cpu(old: BuildState, new: BuildState) -> Iterator[Finding]:
    if old.cpu is None or new.cpu is None:
        return
    if added := sorted(new.cpu.keys() - old.cpu.keys()):
        shown = [feature for feature in added if new.cpu[feature]] or added
        message = f"it requires {listed(map(display_name, shown), 5)}, which {old.version} did not"
        evidence = [
            new.instructions.get(feature) or Remark(new.cpu[feature] or "implied", topic=feature)
            for feature in shown
        ]
        yield FLOOR_ROSE.finding(new.name, None, message, evidence, about="cpu")
    if dropped := sorted(old.cpu.keys() - new.cpu.keys()):
        yield _improved(new, f"it no longer requires {listed(map(display_name, dropped), 5)}")


def _driver(old: BuildState, new: BuildState) -> Iterator[Finding]:
    before, after = old.driver or "none", new.driver or "none"
    message = f"its minimum driver is {after}, where that of {old.version} was {before}"
    if driver_order(new.driver) > driver_order(old.driver):
        yield FLOOR_ROSE.finding(new.name, None, message, about="driver")
    elif old.driver != new.driver:
        yield _improved(new, message)


def _gpu_targets(old: BuildState, new: BuildState) -> Iterator[Finding]:
    gone = [target for target in old.gpu_targets if target not in new.gpu_targets]
    if any(target.startswith("compute_") for target in new.gpu_targets):
        gone = [target for target in gone if not target.startswith("compute_")]  # It only moved.
    lost = [target for target in old.runs_on if target not in new.runs_on]
    if gone or lost:
        parts = [f"has no code for {listed(gone, 6)}"] * bool(gone)
        parts += [f"no longer runs on {listed(lost, 6)}"] * bool(lost)
        message = f"unlike {old.version}, it {' and '.join(parts)}"
        yield GPU_TARGET_DROPPED.finding(
            new.name, None, message, map(NameEvidence, dict.fromkeys([*gone, *lost]))
        )
    if added := [target for target in new.gpu_targets if target not in old.gpu_targets]:
        yield _improved(new, f"it has new code for {listed(added, 6)}")


def _libraries(old: BuildState, new: BuildState) -> Iterator[Finding]:
    severities = {"glibc": Severity.NOTE, "policy": Severity.WARNING}
    for name in sorted(new.libraries.keys() - old.libraries.keys()):
        message = f"it needs `{name}`, which {old.version} did not"
        yield NEW_LIBRARY.finding(
            new.name, None, message, severity=severities.get(new.libraries[name]), about=name
        )
    if dropped := sorted(old.libraries.keys() - new.libraries.keys()):
        yield _improved(new, f"it no longer needs {quoted(dropped)}")


def _exports(old: BuildState, new: BuildState) -> Iterator[Finding]:
    anywhere = {name for names in new.exports.values() for name in names}
    # From Python 3.15, a module may be entered through another hook.
    replaced = {name.replace("PyModExport", "PyInit", 1) for name in anywhere} - anywhere
    for file, names in sorted(old.exports.items()):
        # Symbols that moved with their file to another name are not lost.
        if lost := sorted(set(names) - set(new.exports.get(file, anywhere)) - replaced):
            gone = "" if file in new.exports else " is gone, and the wheel"
            message = f"`{file}`{gone} no longer exports {counted(len(lost), 'symbol')}"
            yield EXPORTS_LOST.finding(new.name, file, message, map(SymbolEvidence, lost))


def _build(old: BuildState, new: BuildState) -> Iterator[Finding]:
    evidence = [Remark(name, topic="now") for name in new.compilers if name not in old.compilers]
    evidence += [
        Remark(name, topic="no longer") for name in old.compilers if name not in new.compilers
    ]
    if new.most_compilers > max(old.most_compilers, 1):
        message = f"one file mixes {new.most_compilers} compilers, up from {old.most_compilers}"
        evidence = evidence or [Remark(name, topic="now") for name in new.compilers]
        yield COMPILERS_CHANGED.finding(
            new.name, None, message, evidence, severity=Severity.WARNING
        )
    elif evidence:
        message = f"it was built by {listed(new.compilers, 2) or 'compilers that left no name'}"
        yield COMPILERS_CHANGED.finding(
            new.name, None, f"{message}, unlike {old.version}", evidence
        )
    if abs(new.size - old.size) > max(old.size / 20, 1024):
        message = f"it is {size_text(new.size)}, where {old.version} was {size_text(old.size)}"
        yield SIZE_CHANGED.finding(new.name, None, message)
