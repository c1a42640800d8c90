"""The packages of Alpine and its derivatives, read from apk's list of what is installed."""

import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wheelcheck.repair.licences.owner import (
    Owner,
    looks_like_a_licence,
    read_text,
    read_texts,
    system_purl,
)
from wheelcheck.support.file_trees import FileTree


class _Installed(NamedTuple):
    name: str
    version: str
    licence: str
    origin: str  # The name of its source.
    files: list[str]


def owners(root: Path, tree: FileTree, paths: Sequence[str]) -> Iterator[tuple[str, Owner]]:
    packages = list(map(_installed, read_text(tree, "/lib/apk/db/installed").split("\n\n")))
    names = set(map(posixpath.basename, paths))
    for package in packages:
        for file in package.files:
            if posixpath.basename(file) in names and (path := tree.realpath(file)) in paths:
                yield path, _owner(tree, package, packages)


def _installed(entry: str) -> _Installed:
    """Each line is a letter, a colon and a value. `F` names a folder, and `R` a file in it."""
    fields, files = {"F": ""}, []
    for line in entry.split("\n"):
        key, _, value = line.partition(":")
        fields[key] = value
        if key == "R":
            files.append(posixpath.join("/", fields["F"], value))
    name = fields.get("P", "")
    return _Installed(name, fields.get("V", ""), fields.get("L", ""), fields.get("o", name), files)


def _owner(tree: FileTree, package: _Installed, packages: Sequence[_Installed]) -> Owner:
    """Alpine puts the texts, where it ships any, in the `-doc` package of the same source."""
    name, version, licence, origin, _ = package
    files = (file for other in packages if other.origin == origin for file in other.files)
    texts = read_texts(tree, name, filter(looks_like_a_licence, files))
    gap = "" if texts else f"no installed package of its source has one; `{origin}-doc` may"
    purl = system_purl("apk", tree, name, version)
    return Owner(name, version, purl, licence, texts, gap)
