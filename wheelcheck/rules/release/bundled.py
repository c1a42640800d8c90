"""The bundled libraries that came, went or changed from one build to the next."""

import re
from collections.abc import Iterable, Iterator

from wheelcheck.model.findings import Area, Breaks, Finding, Fix, NotChecked, Result, Severity
from wheelcheck.model.slots import Slot, sorted_slots
from wheelcheck.model.state import BuildState, CarriedLibrary
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.support.wording import listed

RULES = RuleSet("Changes")

BUNDLED_CHANGED = RULES.declare(
    id="bundled-changed",
    severity=Severity.WARNING,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A library inside the wheel came, went or changed its version.",
    explanation="It is a warning if the library is new, has another major version or soname, or "
    "is older than before, since its licence, behaviour or security fixes may differ. A library "
    "that is gone, or has a later version of the same series, is a note. The hash in a file's name "
    "is no change. Two versions are compared only if they were learnt in the same way.",
    remedy="check that the build image meant it; if so, record it with `wheelcheck baseline`",
)


def compare_bundled(old: BuildState, new: BuildState) -> Iterator[Result]:
    if new.bundled is None or old.bundled is None:
        if new.bundled or old.bundled:
            reason = "the baseline does not list them; record it again"
            yield NotChecked(new.name, "changes to bundled libraries", reason)
        return
    # A state may stand for several wheels, which need not all bundle the same.
    seen = set()
    slots: list[Slot | None] = [*sorted_slots(new.slots)]
    for slot in slots or [None]:
        before, after = _by_name(old, _counterpart(slot, old)), _by_name(new, slot)
        for name in sorted(before.keys() | after.keys()):
            ours, theirs = after.get(name, []), before.get(name, [])
            if (finding := _change(old, new, name, theirs, ours)) and finding not in seen:
                seen.add(finding)
                yield finding


def _counterpart(slot: Slot | None, old: BuildState) -> Slot | None:
    """The same wheel, or else that of the same Python, or else that of the newest CPython."""
    slots = sorted_slots(old.slots)
    if slot is None or slot in slots:
        return slot
    same_python = [other for other in slots if other.python == slot.python]
    cpython = [other for other in slots if other.python.startswith("cp")]
    return next(reversed(same_python or cpython or slots), None)


def _by_name(state: BuildState, slot: Slot | None) -> dict[str, list[CarriedLibrary]]:
    named: dict[str, list[CarriedLibrary]] = {}
    for library, slots in (state.bundled or {}).items():
        if slot is None or not slots or slot in slots:
            named.setdefault(library.name, []).append(library)
    return named


def _change(
    old: BuildState,
    new: BuildState,
    name: str,
    before: list[CarriedLibrary],
    after: list[CarriedLibrary],
) -> Finding | None:
    def finding(message: str, is_grave: bool) -> Finding:
        severity = Severity.WARNING if is_grave else Severity.NOTE
        return BUNDLED_CHANGED.finding(new.name, None, message, about=name, severity=severity)

    if not before:
        return finding(f"it bundles `{name}`{_versions(after)}, which {old.version} did not", True)
    if not after:
        return finding(f"it no longer bundles `{name}`{_versions(before)}", False)
    # The copy that each side has no match for. A wheel may hold two builds of one library.
    went = [library for library in before if not any(_alike(library, other) for other in after)]
    came = [library for library in after if not any(_alike(library, other) for other in before)]
    if not went and not came:
        return None
    is_grave = not all(any(_is_update(earlier, later) for earlier in before) for later in came)
    message = f"it bundles `{name}`{_versions(after)}, where {old.version} had"
    return finding(f"{message}{_versions(before) or ' one of no known version'}", is_grave)


def _comparable(one: CarriedLibrary, other: CarriedLibrary) -> bool:
    return bool(one.version and other.version) and one.source == other.source


def _alike(one: CarriedLibrary, other: CarriedLibrary) -> bool:
    return one.abi == other.abi and (not _comparable(one, other) or one.version == other.version)


def _is_update(earlier: CarriedLibrary, later: CarriedLibrary) -> bool:
    """Whether it is the same series, and no older."""
    pairs = [(earlier.abi, later.abi)]
    pairs += [(earlier.version, later.version)] * _comparable(earlier, later)
    numbers = [(_numbers(before), _numbers(after)) for before, after in pairs]
    same_series = all(before[:1] == after[:1] for before, after in numbers)
    return same_series and numbers[-1][0] <= numbers[-1][1]


def _numbers(version: str) -> list[tuple[int, str]]:
    """In the order of releases, with OpenSSL's letters as in 1.1.1w."""
    return [(int(n), letters) for n, letters in re.findall(r"([0-9]{1,18})([a-z]?\b)?", version)]


def _versions(libraries: Iterable[CarriedLibrary]) -> str:
    """With a space before it, unless nothing is known."""
    texts = {
        " ".join(filter(None, [library.version, library.abi and f"(ABI {library.abi})"]))
        for library in libraries
    }
    return f" {listed(sorted(texts - {''}))}".rstrip()
