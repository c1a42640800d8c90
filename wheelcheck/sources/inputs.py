"""From the paths and patterns that a user gives to sources."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from wheelcheck.formats.elf.image import MAGIC
from wheelcheck.formats.images.identify import is_image
from wheelcheck.formats.random_access import FileBytes
from wheelcheck.formats.sdist import parse_sdist_name
from wheelcheck.formats.zip.limits import Limits
from wheelcheck.sources.archives import ArchiveReader, archive_source
from wheelcheck.sources.files import elf_file_source
from wheelcheck.sources.source import Source
from wheelcheck.support.errors import InputError, nearest

Inputs = Iterable[str | os.PathLike[str]]


class Unreadable(NamedTuple):
    """An input that could not be checked at all."""

    input: str
    reason: str

    def __str__(self) -> str:
        return f"cannot check `{self.input}`: {self.reason}"


@contextmanager
def open_source(path: Path, limits: Limits) -> Iterator[Source]:
    """The source at a path that `find_files` gave. Its members can be read until the block ends."""
    if path.is_dir():
        from wheelcheck.sources.installed.listing import environment_source

        yield environment_source(path, limits)
        return
    with path.open("rb") as file:
        if file.read(4) == MAGIC:
            yield elf_file_source(path)
        else:
            yield archive_source(FileBytes(file), path, limits, ArchiveReader(path, limits))


def open_sdist(path: Path, limits: Limits) -> Source | None:
    """None unless the path is named like a source distribution, and holds a Python project."""
    if not (name := parse_sdist_name(path.name)) or not path.is_file():
        return None
    from wheelcheck.sources.sdists import sdist_source

    return sdist_source(path, name, limits)


def find_files(inputs: Inputs, with_sdists: bool = True) -> tuple[list[Path], list[Unreadable]]:
    """Each file, environment or root that the inputs name, once, and the inputs that name none.

    A folder stands for its wheels, and with `with_sdists` for its source distributions too.
    """
    paths: dict[str, Path] = {}
    unreadable = []
    for given in (os.fspath(item) for item in inputs):
        try:
            for path in _expand(given, with_sdists):
                paths.setdefault(os.path.join(os.path.realpath(path.parent), path.name), path)  # noqa: PTH118
        except InputError as error:
            unreadable.append(Unreadable(given, str(error)))
        except OSError as error:
            unreadable.append(Unreadable(given, f"it cannot be read: {error.strerror}"))
    return list(paths.values()), unreadable


def _expand(given: str, with_sdists: bool) -> list[Path]:
    path = Path(given)
    if path.is_dir() and given:
        from wheelcheck.sources.installed.locating import is_environment

        if is_image(path) or (not next(path.glob("*.whl"), None) and is_environment(path)):
            return [path]
        files = sorted(file for file in path.iterdir() if not file.is_dir())
        wheels = [file for file in files if file.suffix == ".whl"]
        if not (found := [*wheels, *(_sdists_among(files, wheels) if with_sdists else ())]):
            raise InputError("the folder holds no wheel and no installed package")
        return found
    if path.is_file():
        return [path]
    if path.exists() and given:
        raise InputError("it is not a regular file")
    if any(character in given for character in "*?["):
        # The folder's own name may hold brackets.
        folder, pattern = (path.parent, path.name) if path.parent.is_dir() else (Path(), given)
        if matches := sorted(glob.glob(pattern, root_dir=folder, recursive=True)):  # noqa: PTH207
            return [folder / match for match in matches if (folder / match).is_file()]
        raise InputError("no file matches the pattern")
    neighbours = [p.name for p in path.parent.iterdir()] if path.parent.is_dir() else []
    match = nearest(path.name, neighbours)
    raise InputError("no such file" + (f"; did you mean `{path.parent / match}`?" if match else ""))


def _sdists_among(files: list[Path], wheels: list[Path]) -> Iterator[Path]:
    """Other archives lie beside wheels too, such as `demo-1.0-docs.zip` or a saved image."""
    projects = {canonicalize_name(wheel.name.partition("-")[0]) for wheel in wheels}
    for file in files:
        name = parse_sdist_name(file.name)
        if name is None or "-" in name.version or name.project.startswith("."):
            continue
        try:
            if canonicalize_name(name.project) in projects or open_sdist(file, Limits()):
                yield file
        except (InputError, OSError):
            yield file  # The scan says what is wrong with it.
