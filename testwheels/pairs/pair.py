"""How a pair is declared."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from testwheels.environments import Venv
from testwheels.profiles import profile
from testwheels.projects import ProjectFolder
from testwheels.sdists import Sdist
from testwheels.wheels import MODULE, Wheel

OLD_LOADERS = ("2.17", "2.28")


class TextFile(NamedTuple):
    name: str
    content: str

    def write(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / self.name).write_text(self.content)
        return folder / self.name


class Folder(NamedTuple):
    wheels: Sequence[Wheel | Sdist]

    def write(self, folder: Path) -> Path:
        for built in self.wheels:
            built.write(folder)
        return folder


Command = Sequence[str | Wheel | Sdist | Folder | TextFile | Venv | ProjectFolder]
Builder = Callable[[bool], Wheel | Command]  # Its argument is true for the faulty one.


class Pair(NamedTuple):
    name: str
    rule: str
    severity: str
    mentions: str  # Text that the finding must hold.
    build: Builder
    # The glibc releases whose loader refuses the faulty wheel; None if no loader can tell.
    refused_by: Sequence[str] | None
    also: Sequence[str]  # Other rules that the same fault breaks.

    def command(self, faulty: bool) -> Command:
        built = self.build(faulty)
        return ["check", built] if isinstance(built, Wheel) else built

    def arguments(self, faulty: bool, folder: Path) -> list[str]:
        """The command line, with its files written under `folder`."""
        words = enumerate(self.command(faulty))
        return [w if isinstance(w, str) else str(w.write(folder / str(i))) for i, w in words]


PAIRS: list[Pair] = []


def pair(
    rule: str,
    mentions: str,
    severity: str = "error",
    *,
    refused_by: Sequence[str] | None = None,
    also: Sequence[str] = (),
) -> Callable[[Builder], Builder]:
    def declare(build: Builder) -> Builder:
        PAIRS.append(Pair(build.__name__, rule, severity, mentions, build, refused_by, also))
        return build

    return declare


def wheel(module: bytes, files: Mapping[str, bytes | str] | None = None, **more: Any) -> Wheel:
    """A wheel with one extension module."""
    return Wheel({MODULE: module, **(files or {})}, **more)


def node(**changes: Any) -> TextFile:
    return TextFile("node.json", json.dumps(profile("node1", **changes)))


def config(text: str) -> Command:
    return ["--config", TextFile("wheelcheck.toml", text)]
