"""Where ld.so looks for a library, and in which order."""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.loader.tokens import TokenValues, as_bionic_reads, spellings
from wheelcheck.scan.facts import Binary, Member

ORIGIN = re.compile(r"\$ORIGIN(?![A-Za-z0-9_])|\$\{ORIGIN\}")
_MUSL_ORIGIN = re.compile(r"\$ORIGIN|\$\{ORIGIN\}")  # Letters may follow it.


class SystemLibrary(NamedTuple):
    """A library of the system that is not read, because the platform describes it."""

    name: str


class FileSystem(Protocol):
    """The files that a loader can see."""

    def file_at(self, path: str) -> Binary | Member | SystemLibrary | None:
        """A Member is a file that no loader could load."""

    def expand(self, entry: str, owner: Binary) -> Sequence[str]:
        """The paths that a search path entry or a DT_NEEDED path of `owner` stands for.

        There are none if it leads somewhere that this file system does not know.
        """

    def system_folders(self, libc: str, arch: str) -> Sequence[str]:
        """The folders that the loader searches last."""


class FoundBy(StrEnum):
    RPATH = "RPATH"
    INHERITED = "inherited RPATH"
    RUNPATH = "RUNPATH"
    LIBRARY_PATH = "library path"
    SYSTEM = "system"
    PATH = "its path"
    LOADED = "already loaded"
    OUTSIDE = "outside"  # It was searched for, and is not among the files that are known.


class SearchFolder(NamedTuple):
    """One entry of a file's RPATH or RUNPATH."""

    entry: str  # As written in the file.
    folder: str | None  # Where it leads; None if the file system does not know.
    kind: str  # "RPATH" or "RUNPATH"
    owner: Binary
    assumes: TokenValues = frozenset()  # It leads there only on systems with these values.

    @property
    def reason(self) -> str:
        return f"{self.kind} of {self.owner.base_name}"


class Candidate(NamedTuple):
    """A path at which the loader looks for a library."""

    path: str
    found_by: FoundBy
    named_by: SearchFolder | None = None
    assumes: TokenValues = frozenset()


class LibrarySearch:
    """The search of one C library's loader, over one file system."""

    def __init__(self, files: FileSystem, libc: str, library_path: Sequence[str] = ()) -> None:
        self.files = files
        self.libc = libc
        self._library_path = library_path  # The folders of LD_LIBRARY_PATH.
        self._own_folders: dict[Binary, list[SearchFolder]] = {}

    def own_folders(self, binary: Binary) -> list[SearchFolder]:
        """A file's own search path. RUNPATH, where there is one, switches RPATH off."""
        if binary not in self._own_folders:
            elf = binary.elf
            unknown: list[str | None] = [None]
            by_rpath = elf.runpath is None and self.libc != ANDROID  # bionic ignores RPATH.
            kind, text = ("RPATH", elf.rpath) if by_rpath else ("RUNPATH", elf.runpath)
            self._own_folders[binary] = [
                SearchFolder(entry, folder, kind, binary, assumes)
                for entry in dict.fromkeys(self._entries(text, binary) if text else ())
                for spelt, assumes in self._spellings(entry, elf.arch)
                for folder in [*self.files.expand(spelt, binary)] or unknown
            ]
        return self._own_folders[binary]

    def _entries(self, text: str, binary: Binary) -> list[str]:
        if self.libc == ANDROID:
            return [entry for entry in text.split(":") if entry]
        if self.libc != "musl":
            return text.split(":")
        # To musl, an empty entry is not the current folder.
        return [] if musl_ignores_search_path(binary) else re.findall(r"[^:\n]+", text)

    def _spellings(self, entry: str, arch: str) -> list[tuple[str, TokenValues]]:
        if self.libc == "musl":
            return [(_MUSL_ORIGIN.sub("${ORIGIN}", entry), frozenset())]
        if self.libc == ANDROID:
            return [(as_bionic_reads(entry, arch), frozenset())]
        return spellings(entry, arch)

    def inherits_nothing(self, binary: Binary) -> bool:
        """Whether no search path but the file's own serves it."""
        return self.libc == ANDROID or (self.libc == "glibc" and binary.elf.runpath is not None)

    def search_path(self, chain: Sequence[Binary]) -> Iterator[SearchFolder]:
        """The RPATH and RUNPATH entries that serve the last file of `chain`, in order.

        Each file of `chain` loads the next.
        """
        musl = self.libc == "musl"
        if chain and self.inherits_nothing(chain[-1]):
            yield from self.own_folders(chain[-1])
            return
        for binary in reversed(chain):
            if musl or binary.elf.runpath is None:  # musl inherits both kinds.
                yield from self.own_folders(binary)

    def candidates(self, name: str, chain: Sequence[Binary], arch: str) -> Iterator[Candidate]:
        """Every path that is tried for a need of the last file of `chain`, in order."""
        if "/" in name:
            if self.libc != "glibc" and "$" in name:
                return  # musl and bionic take the name as it stands.
            for spelt, assumes in spellings(name, arch):
                paths = self.files.expand(spelt, chain[-1]) if chain else [spelt]
                yield from (Candidate(path, FoundBy.PATH, None, assumes) for path in paths)
            return
        from_files = (
            Candidate(
                f"{place.folder}/{name}",
                FoundBy(place.kind) if place.owner is chain[-1] else FoundBy.INHERITED,
                place,
                place.assumes,
            )
            for place in self.search_path(chain)
            if place.folder is not None
        )
        from_user = (Candidate(f"{f}/{name}", FoundBy.LIBRARY_PATH) for f in self._library_path)
        # With glibc, LD_LIBRARY_PATH beats RUNPATH and loses to RPATH. With musl it beats both.
        user_first = self.libc == "musl" or (chain and chain[-1].elf.runpath is not None)
        for part in (from_user, from_files) if user_first else (from_files, from_user):
            yield from part
        for folder in self.files.system_folders(self.libc, arch):
            yield Candidate(f"{folder}/{name}", FoundBy.SYSTEM)


def musl_ignores_search_path(binary: Binary) -> bool:
    """musl drops the whole of a search path that has any `$` but that of `$ORIGIN`."""
    elf = binary.elf
    return "$" in _MUSL_ORIGIN.sub("", (elf.rpath if elf.runpath is None else elf.runpath) or "")


def substitute(entry: str, origins: Sequence[str]) -> list[str]:
    """What an entry stands for once `$ORIGIN` is filled in."""
    if not ORIGIN.search(entry):
        return [entry or "."]
    return [origin.join(ORIGIN.split(entry)) for origin in origins]
