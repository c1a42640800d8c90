"""Find the libraries to bundle on this machine, by the loader's search and a little beyond it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.facts import ElfKind
from wheelcheck.loader.disk import DiskFiles
from wheelcheck.loader.search import Candidate, FoundBy, LibrarySearch
from wheelcheck.model.evidence import SearchStepEvidence
from wheelcheck.repair.options import RepairOptions
from wheelcheck.scan.facts import Binary, Member
from wheelcheck.scan.options import ScanOptions
from wheelcheck.support.wording import quoted
from wheelcheck.targets.policy.platform import Platform


class HostFile(NamedTuple):
    path: Path  # Where the search found it, which may be a link.
    real: Path


class Lookup(NamedTuple):
    found: Binary | None
    tried: list[SearchStepEvidence]


class _BuildMachineFiles(DiskFiles):
    def __init__(self, options: ScanOptions, system_folders: Sequence[str] | None) -> None:
        super().__init__(options)
        self._chosen_folders = system_folders

    def origins(self, binary: Binary) -> list[str]:
        """A library that was reached through a link may have its neighbours at the other end."""
        linked = super().origins(binary)
        return list(dict.fromkeys([*linked, str(Path(binary.name).parent)])) if linked else []

    def system_folders(self, libc: str, arch: str) -> Sequence[str]:
        chosen = self._chosen_folders
        return super().system_folders(libc, arch) if chosen is None else chosen


class Host:
    def __init__(
        self, repair: RepairOptions, options: ScanOptions, for_android: bool = False
    ) -> None:
        """Android's wheels are cross-compiled, so this machine's own folders never serve them."""
        self._for_android = for_android
        chosen = (repair.system_folders or ()) if for_android else repair.system_folders
        self._disk = _BuildMachineFiles(options, chosen)
        first = (*repair.first_folders, *(() if for_android else repair.library_path))
        self._library_path = [folder or "." for folder in first]
        self._chosen_folders = chosen
        self._system = "system" if chosen is None else "--ldpaths"
        self.files: dict[Binary, HostFile] = {}

    def find(self, name: str, chain: Sequence[Binary], platform: Platform) -> Lookup:
        """Look for a need of the last file in `chain`, in which each file loads the next.

        Unlike the loader, this goes on past a file that cannot be used.
        """
        tried = []
        for candidate in self._candidates(name, chain, platform):
            path, file = Path(candidate.path), self._disk.file_at(candidate.path)
            problem = _why_unusable(file, platform) if file else ""
            if isinstance(file, Binary) and not problem:
                self.files.setdefault(file, HostFile(path.absolute(), path.resolve()))
                return Lookup(file, [])
            place = path if "/" in name else path.parent
            tried.append(SearchStepEvidence(str(place), self._reason(candidate), problem))
        return Lookup(None, list(dict.fromkeys(tried)))

    @property
    def absence(self) -> str:
        """Where a library that was not found is not."""
        if self._chosen_folders is None:
            return "not on this machine"
        folders = quoted(self._chosen_folders, len(self._chosen_folders), joint="or")
        where = f"not in {folders}" if folders else "not found"
        if self._for_android:
            return f"{where}; for Android, this machine's own folders are not searched"
        return f"{where}; with `--ldpaths`, the system's folders are not searched"

    @property
    def folder_options(self) -> str:
        """How the user can have another folder searched."""
        return "LD_LIBRARY_PATH or `--ldpaths`" if self._chosen_folders is None else "`--ldpaths`"

    def find_all(self, name: str, platform: Platform) -> list[Binary]:
        """Every usable library of that name in the folders that are searched for any file."""
        paths = (candidate.path for candidate in self._candidates(name, (), platform))
        return [found for path in paths if (found := self.find(path, (), platform).found)]

    def _candidates(
        self, name: str, chain: Sequence[Binary], platform: Platform
    ) -> Iterator[Candidate]:
        # bionic ignores RPATH, which may still tell where the build took a library from.
        libc = "glibc" if platform.libc == ANDROID else platform.libc
        search = LibrarySearch(self._disk, libc, self._library_path)
        yield from search.candidates(name, chain, platform.arch)
        # No loader inherits a RUNPATH. auditwheel does, and builds rely on that.
        for binary in reversed(chain) if "/" not in name else ():
            for place in search.own_folders(binary):
                if place.folder and place.kind == "RUNPATH":
                    yield Candidate(f"{place.folder}/{name}", FoundBy.RUNPATH, place)

    def _reason(self, candidate: Candidate) -> str:
        if candidate.named_by:
            return candidate.named_by.reason
        return self._system if candidate.found_by is FoundBy.SYSTEM else str(candidate.found_by)


def _why_unusable(file: Binary | Member, platform: Platform) -> str:
    if isinstance(file, Member):
        if file.damage:
            return f"the file there cannot be read: {file.damage}"
        return f"the file there is no shared library{file.malformed and ': '}{file.malformed}"
    if file.elf.kind is not ElfKind.LIBRARY:
        return "the file there is no shared library"
    if file.elf.arch != platform.arch or not file.elf.suits(platform.libc):
        return f"the file there is for {file.elf.arch} with {file.elf.libc or 'no C library'}"
    return ""
