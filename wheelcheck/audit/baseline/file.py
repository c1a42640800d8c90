"""The baseline file: states by project and platform, as sorted JSON."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from wheelcheck.audit.baseline.states import StateKey, highest_and_named
from wheelcheck.model.slots import Slot, sorted_slots
from wheelcheck.model.state import AcceptedFinding, BuildState
from wheelcheck.support.errors import InputError, WheelcheckError, errors_prefixed
from wheelcheck.support.replacing import replace_text
from wheelcheck.support.text_files import decode_text, read_text

FORMAT_KEY, FORMAT_VERSION = "wheelcheck_baseline", 1
_MOST_EXPORTS = 200
_ENTRY_POINT = re.compile(r"Py(Init|ModExport)U?_.*")


def is_baseline(path: Path) -> bool:
    """Whether an input is meant as a baseline rather than as a wheel."""
    try:
        with path.open("rb") as file:
            head = decode_text(file.read(64))
    except OSError:
        return False
    return head.lstrip().startswith("{") and path.suffix != ".whl"


def read_baseline(path: Path) -> dict[StateKey, BuildState]:
    from wheelcheck.audit.baseline.keys import states_of
    from wheelcheck.support.validation import format_version, validate

    if not path.exists():
        raise InputError(f"there is no baseline `{path}` yet; `wheelcheck baseline` records one")
    try:
        content = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"the baseline `{path}` is not valid JSON: {error}") from None
    if not isinstance(content, dict) or FORMAT_KEY not in content:
        raise InputError(f"`{path}` is not a baseline: it has no `{FORMAT_KEY}` key")
    with errors_prefixed(f"`{path}`"):
        validate(content[FORMAT_KEY], format_version(FORMAT_VERSION), FORMAT_KEY)
        return states_of(content.get("projects"))


def write_baseline(path: Path, states: Mapping[StateKey, BuildState]) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    projects: dict[str, dict[str, Any]] = {}
    for (project, platform), state in states.items():
        projects.setdefault(project, {})[platform] = _entry(state)
    text = json.dumps({"projects": projects}, indent=2, sort_keys=True)
    text = f'{{\n  "{FORMAT_KEY}": {FORMAT_VERSION},{text[1:]}\n'
    try:
        replace_text(path, text)
    except OSError as error:
        raise WheelcheckError(f"cannot write `{path}`: {error.strerror}") from None


def _entry(state: BuildState) -> dict[str, Any]:
    """Lower versions are left out, because they would change with every build."""
    entry = {
        "version": state.version,
        "tag": state.tag,
        "versions": {
            version: state.versions[version][:10] for version in highest_and_named(state.versions)
        },
        "pythons": state.pythons,
        "gpu_targets": state.gpu_targets,
        "runs_on": state.runs_on,
        "driver": state.driver,
        "libraries": state.libraries,
        "compilers": state.compilers,
        "most_compilers": state.most_compilers,
        "exports": {
            file: names if len(names) <= _MOST_EXPORTS else [*filter(_ENTRY_POINT.fullmatch, names)]
            for file, names in state.exports.items()
        },
        "accepted": list(map(_accepted_entry, state.faults)),
    }
    # These are kept if they are empty, because an absent one means that it was not recorded.
    recorded = {
        "cpu": state.cpu,
        "wheels": _slot_names(state.slots) if state.lists_wheels else None,
        "bundled": None if state.bundled is None else _bundled_entries(state),
        "size": state.size,
        "version": state.version,
    }
    return _without_blanks(entry) | {k: value for k, value in recorded.items() if value is not None}


def _bundled_entries(state: BuildState) -> list[dict[str, Any]]:
    return [
        _without_blanks({"wheels": slots != state.slots and _slot_names(slots)} | library._asdict())
        | {"name": library.name}
        for library, slots in sorted((state.bundled or {}).items())
    ]


def _slot_names(slots: Iterable[Slot]) -> list[str]:
    return list(map(str, sorted_slots(slots)))


def _accepted_entry(fault: AcceptedFinding) -> dict[str, Any]:
    """An empty `files` is kept, because an absent one means that they were not recorded."""
    files = {} if fault.files is None else {"files": fault.files}
    return _without_blanks(fault._asdict()) | files


def _without_blanks(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if value}
