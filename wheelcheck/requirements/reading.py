"""From the files and the words of a command line to what is wanted."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelcheck.formats.zip.limits import Limits
from wheelcheck.index.indexes import Indexes
from wheelcheck.index.pinned import parse_requirement
from wheelcheck.index.pinned_inputs import is_pin
from wheelcheck.requirements.demands import demand_for, parse_demand
from wheelcheck.requirements.documents import Document
from wheelcheck.requirements.locks.poetry import read_poetry_lock
from wheelcheck.requirements.locks.pylock import read_pylock
from wheelcheck.requirements.locks.uv import read_uv_lock
from wheelcheck.requirements.pyproject import Pyproject
from wheelcheck.requirements.request import TOML_SUFFIXES, RequirementInputs
from wheelcheck.requirements.requirements_file import RequirementsReader
from wheelcheck.requirements.wanted import Choices, Demand, Wanted
from wheelcheck.sources.inputs import find_files
from wheelcheck.support.errors import InputError

_Reader = Callable[[Document, Choices], Wanted]


def read_wanted(inputs: RequirementInputs, limits: Limits, others_are_requirements: bool) -> Wanted:
    """Requirements files add up, as with pip. A lock stands alone."""
    files, others = inputs.files, inputs.others
    choices = Choices(
        *(frozenset(map(canonicalize_name, n)) for n in (inputs.extras, inputs.groups))
    )
    for file in files:
        _refuse_other_tools(Path(file))
    projects = [file for file in files if is_toml(Path(file))]
    wanted = Wanted()
    if projects:
        document = Document(Path(projects[0]), limits)
        wanted = _reader_for(document)(document, choices)
        wanted.files_read += projects
        if projects[1:] or (wanted.locked and (files[1:] or others)):
            raise InputError(f"`{projects[0]}` describes a whole environment; give it by itself")
    elif any(choices):
        raise InputError("`--extra` and `--group` are for a pyproject.toml or a lock file")
    reader = RequirementsReader(wanted, limits)
    for file in files:
        if file not in projects:
            reader.read(file)
    wanted.demands += _requirements(others) if others_are_requirements else _wheels_and_pins(others)
    if not wanted.locked and not wanted.demands:
        advice = "; `--extra` and `--group` add the optional ones" if projects else ""
        raise InputError(f"`{files[0]}` lists no requirements{advice}")
    return wanted


def add_users_constraints(wanted: Wanted, indexes: Indexes) -> None:
    """Those of pip's settings, which it would install under."""
    reader = RequirementsReader(wanted, indexes.limits)
    for location in () if wanted.locked else indexes.settings.constraints:
        reader.read(location, as_constraints=True)


def _requirements(texts: Iterable[str]) -> list[Demand]:
    return [demand_for(parse_requirement(text)) for text in texts]


def _wheels_and_pins(inputs: Sequence[str]) -> list[Demand]:
    """Wheels and `name==version`, which are installed together with a file's requirements."""
    demands = _requirements(filter(is_pin, inputs))
    paths, unreadable = find_files((i for i in inputs if not is_pin(i)), with_sdists=False)
    if unreadable:
        raise InputError(*map(str, unreadable))
    for path in paths:
        demands.append(parse_demand(path.absolute().as_uri(), Path()))
        if demands[-1].source:
            raise InputError(f"`{path}` is no wheel, so it cannot go with a requirements file")
    return demands


def is_toml(path: Path) -> bool:
    """Rye names its requirements files `requirements.lock`."""
    name = path.name.lower()
    is_list = name.startswith("requirements") and not name.endswith(".toml")
    return name.endswith(TOML_SUFFIXES) and not is_list


def _reader_for(document: Document) -> _Reader:
    """By its keys, since people rename these files."""
    keys, name = document.content.keys(), document.path.name.lower()
    if "lock-version" in keys or "packages" in keys or name.startswith("pylock."):
        return read_pylock
    if "metadata" in keys or name == "poetry.lock":
        return read_poetry_lock
    if {"version", "package"} <= keys or name == "uv.lock":
        return read_uv_lock
    if keys & {"project", "tool", "dependency-groups", "build-system"}:
        return lambda document, choices: Pyproject(document).wanted(choices)
    raise document.error("it is no pyproject.toml, and no lock file of pip, uv or Poetry")


def _refuse_other_tools(path: Path) -> None:
    name = path.name.lower()
    if name.endswith((".yml", ".yaml")):
        raise InputError(
            f"`{path}` is for conda, which alone can tell what it installs; create the environment "
            f"with `conda env create -p ./env -f {shlex.quote(str(path))}`, and then run "
            "`wheelcheck fit ./env` on the folder"
        )
    if name.startswith("pixi."):
        raise InputError(f"run `pixi install`, and `fit` its folder in `.pixi/envs`, not `{path}`")
    if name.startswith(("pipfile", "pdm.lock")):
        command = "pdm export -f pylock" if name == "pdm.lock" else "pipenv requirements"
        raise InputError(f"`{path}` cannot be read; give the file that `{command}` prints")
