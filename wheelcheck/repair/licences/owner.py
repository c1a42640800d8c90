"""The package that owns a library, and what the readers of all package databases share."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from urllib.parse import quote

from wheelcheck.repair.tools import ToolFailed, run_tool
from wheelcheck.support.errors import InputError
from wheelcheck.support.file_trees import FileTree

_LICENCE_FILE = re.compile(
    r"(^|/)share/(licenses/|(?!man/)(.*/)?(licen[cs]e|copying|copyright|notice)[^/]*$)", re.I
)


class Owner(NamedTuple):
    name: str
    version: str
    purl: str
    licence: str  # As the package spells it. Empty if it states none.
    texts: Mapping[str, bytes]  # By `package/file`.
    gap: str = ""  # Why the texts are missing or incomplete.
    mentioned: tuple[str, ...] = ()  # Further licences, which may be those of other files.


def system_purl(kind: str, tree: FileTree, name: str, version: str) -> str:
    release = read_text(tree, "/etc/os-release") or read_text(tree, "/usr/lib/os-release")
    match = re.search(r"""(?m)^ID=["']?([\w.-]+)""", release)
    return f"pkg:{kind}/{match[1] if match else 'linux'}/{quote(name)}@{quote(version, safe='')}"


def looks_like_a_licence(path: str) -> bool:
    return bool(_LICENCE_FILE.search(path))


def read_texts(tree: FileTree, package: str, paths: Iterable[str]) -> dict[str, bytes]:
    """Those that can be read, each named by as little of its path as tells them apart."""
    found = {path: text for path in sorted(paths) if (text := read_file(tree, path))}
    top = posixpath.commonpath([posixpath.dirname(path) for path in found] or ["/"])
    return {f"{package}/{posixpath.relpath(path, top)}": text for path, text in found.items()}


def read_file(tree: FileTree, path: str) -> bytes:
    """Empty if it cannot be read, since a lost licence is reported and stops no repair."""
    try:
        return tree.read_bytes(path)
    except (OSError, ValueError, InputError):
        return b""


def read_text(tree: FileTree, path: str) -> str:
    return read_file(tree, path).decode("utf-8-sig", "replace")


def ask(*command: str) -> str:
    """A package manager exits with an error for a file that it does not know, which is normal."""
    try:
        return run_tool(*command, check=False)
    except ToolFailed:
        return ""
