"""The packages of Fedora, Red Hat, SUSE and their derivatives."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from wheelcheck.repair.licences.owner import (
    Owner,
    ask,
    looks_like_a_licence,
    read_texts,
    system_purl,
)
from wheelcheck.support.file_trees import FileTree

_DATABASES = ("/usr/lib/sysimage/rpm", "/var/lib/rpm")
_FILES = "[%{FILEFLAGS:fflags}\\t%{FILENAMES}\\n]"
_HEADER = "%{NAME}\\t%{VERSION}-%{RELEASE}\\t%{SOURCERPM}\\t%{LICENSE}\\n"


def owners(root: Path, tree: FileTree, paths: Sequence[str]) -> Iterator[tuple[str, Owner]]:
    if root == root.parent:
        database = _Database(tree)
    elif folder := next(filter(tree.isdir, _DATABASES), None):
        database = _Database(tree, f"--dbpath={root}{tree.realpath(folder)}")
    else:
        return
    yield from ((path, owner) for path in paths if (owner := database.owner_of(path)))


class _Database:
    def __init__(self, tree: FileTree, *options: str) -> None:
        self._tree = tree
        self._query = ("rpm", *options, "--query")

    def owner_of(self, path: str) -> Owner | None:
        answer = ask(*self._query, f"--queryformat={_HEADER}{_FILES}", "--file", path)
        if not (match := re.match(r"(\S+)\t(\S+)\t(\S+)\t(.*)\n", answer)):
            return None
        name, version, source, licence = match.groups()
        files = _licence_files(answer) or self._licence_files_of_siblings(source)
        texts = read_texts(self._tree, name, files)
        gap = "" if files else "no installed package of its source has one"
        if lost := [file for file in files if not self._tree.exists(file)]:
            gap = f"`{lost[0]}` is not installed; install the package with its documents"
        purl = system_purl("rpm", self._tree, name, version)
        return Owner(name, version, purl, licence, texts, gap)

    def _licence_files_of_siblings(self, source: str) -> list[str]:
        """One package often holds the texts for all that were built from the same source."""
        if source == "(none)" or not (siblings := self._by_source.get(source)):
            return []
        return _licence_files(ask(*self._query, f"--queryformat={_FILES}", *siblings))

    @cached_property
    def _by_source(self) -> dict[str, list[str]]:
        shape = "--queryformat=%{SOURCERPM} %{NAME}-%{VERSION}-%{RELEASE}\\n"
        packages: dict[str, list[str]] = {}
        for source, name in re.findall(r"(?m)^(\S+) (\w\S*)$", ask(*self._query, shape, "--all")):
            packages.setdefault(source, []).append(name)
        return packages


def _licence_files(listing: str) -> list[str]:
    """`l` marks a `%license` file. Older packages have theirs among the documents."""
    files = re.findall(r"(?m)^(\w*)\t(/.*)$", listing)
    return [path for flags, path in files if "l" in flags or looks_like_a_licence(path)]
