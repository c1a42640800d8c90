"""A process that files are opened into, one after another, as ld.so does it."""

import copy
from collections import ChainMap
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from wheelcheck.formats.elf.android import ANDROID, BIONIC_LIBRARIES
from wheelcheck.formats.elf.facts import ElfKind
from wheelcheck.loader.search import FoundBy, LibrarySearch, SearchFolder, SystemLibrary
from wheelcheck.loader.tokens import TokenValues, combinations
from wheelcheck.scan.facts import Binary, Member
from wheelcheck.sources.layout import PREFIX
from wheelcheck.targets.policy.platform import is_musl_itself

# Loaded, with their symbols global, before Python imports anything.
INTERPRETER_LIBRARIES = ("libpthread.so.0", "libdl.so.2", "libm.so.6", "libc.so.6")


class Need(NamedTuple):
    """One DT_NEEDED entry, and what came of it."""

    needer: Binary
    name: str
    via: FoundBy
    found: Binary | None = None
    obstacle: Member | None = None  # A file of that name that the loader cannot use.
    # Where `$LIB` or `$PLATFORM` leads to the library on some systems: the values of the others.
    missed_with: tuple[TokenValues, ...] = ()


class FoundFile(NamedTuple):
    """A file at which the search for a name ends."""

    via: FoundBy
    file: Binary | Member | SystemLibrary  # A Member is one that the loader cannot use.
    named_by: SearchFolder | None = None
    assumes: TokenValues = frozenset()


@dataclass(eq=False)
class Load:
    """One file that was opened, with all that it needs. Their symbols can bind to each other."""

    process: "Process"
    root: Binary
    needs: dict[Binary, list[Need]] = field(default_factory=dict)  # In the order of lookup.
    names: dict[str, Binary | None] = field(default_factory=dict)  # None: left to the system.
    new_files: list[Binary] = field(default_factory=list)  # Those that were not loaded before.
    # The files whose symbols were global by then, each with the file that was opened for it.
    global_files: dict[Binary, Binary] = field(default_factory=dict)
    global_outside: tuple[str, ...] = ()  # The system libraries that came with those.
    repeats: "Load | None" = None  # An earlier one that differs from it only in its root.

    @property
    def in_interpreter(self) -> bool:
        return self.process.python is not None

    @cached_property
    def outside(self) -> list[str]:
        return [name for name, found in self.names.items() if found is None]

    @cached_property
    def all_outside(self) -> tuple[str, ...]:
        """The system libraries that its symbols can bind to, in the order of lookup."""
        return tuple(dict.fromkeys([*self.global_outside, *self.outside]))

    @cached_property
    def visible(self) -> tuple[Binary, ...]:
        """The files that its symbols can bind to, in the order of lookup."""
        return (*self.global_files, *self.needs)

    @cached_property
    def unread(self) -> tuple[str, ...]:
        """The names of those whose symbols are not known."""
        return tuple(file.name for file in self.visible if not file.elf.exports_are_known)

    @property
    def libraries(self) -> list[Binary]:
        """Every file but the root."""
        return list(self.needs)[1:]

    def sees_any(self, files: Iterable[Binary]) -> bool:
        """Whether a symbol can bind to one of the files."""
        return any(file in self.needs or file in self.global_files for file in files)

    def chain(self, binary: Binary) -> list[Binary]:
        return self.process.chain(binary)

    def search_path(self, needer: Binary) -> list[SearchFolder]:
        return list(self.process.search.search_path(self.process.search_chain(needer)))


class Process:
    def __init__(self, search: LibrarySearch, python: str | None = None) -> None:
        """`python` is the ABI of the CPython that it runs, such as "311".

        It is empty where any Python may run, and None where the process is another program.
        """
        self.search = search
        self.python = python
        self.program: Binary | None = None
        self.preloaded: dict[str, str] = {}  # The entry of LD_PRELOAD behind each name.
        self.opened: list[Binary] = []  # The files that were loaded after start-up.
        self.loaded_by: MutableMapping[Binary, Binary] = {}
        self.opened_for: dict[str, Binary] = {}  # The file whose opening first brought each name.
        self._needs: dict[Binary, list[Need]] = {}
        self._names: dict[str, Binary | None] = {}  # What answers to a name with no search.
        self._global_files: dict[Binary, Binary] = {}
        self._global_outside: tuple[str, ...] = ()

    def copy(self) -> "Process":
        """A process in the same state. What is opened into one does not affect the other."""
        twin = copy.copy(self)
        twin.opened, twin.loaded_by = [*self.opened], {**self.loaded_by}
        twin.opened_for, twin._needs = {**self.opened_for}, {**self._needs}
        twin._names = {**self._names}
        return twin

    def start(self, program: Binary | None, preload: Sequence[str], arch: str) -> Load | None:
        """Load the program, if it is known, after the libraries of LD_PRELOAD."""
        self.program = program
        roots = [program] if program else []
        for entry in preload:  # The loader passes over an entry that it cannot open.
            file = self.find(entry, arch)
            if isinstance(file, Binary):
                roots.append(file)
                self.preloaded[file.elf.soname or entry] = entry
            elif isinstance(file, SystemLibrary):
                self._names[file.name] = None
                self._global_outside += (file.name,)
                self.preloaded[file.name] = entry
        if not roots:
            return None
        load = self._load(roots, is_global=True)
        self.opened = []
        return load

    def open(self, root: Binary, is_global: bool = False) -> Load:
        """Load a file and all that it needs, breadth first. What is loaded already is reused."""
        return self._load([root], is_global)

    def repeat(self, load: Load, root: Binary) -> Load:
        """What opening `root` in place of `load.root`, this process's only import, would give.

        The two must have the same needs and search the same folders, and nothing may need either.
        They share what they can, so nothing more may be opened but into a copy of either process.
        """
        first, twin, names = load.root, copy.copy(self), load.names
        needs = {root: [need._replace(needer=root) for need in load.needs[first]], **load.needs}
        del needs[first]
        if first.elf.soname or root.elf.soname:
            names, twin._names = {**names}, {**self._names}
        if first.elf.soname in names:
            del names[first.elf.soname], twin._names[first.elf.soname]
        twin._needs, twin.opened = needs, [*needs]
        twin.opened_for = dict.fromkeys(names, root)
        found = (need.found for need in needs[root] if need.found)
        own = {file: root for file in found if self.loaded_by[file] is first}
        twin.loaded_by = ChainMap(own, self.loaded_by)
        repeated = Load(twin, root, needs, names, twin.opened, repeats=load)
        twin._answer_to_soname(root, repeated)
        return repeated

    def find(
        self, name: str, arch: str, caller: Binary | None = None
    ) -> Binary | Member | SystemLibrary | None:
        """What the program, or a module in it, gets when it gives `dlopen` a name or a path."""
        if name in self._names and "/" not in name:
            return self._names[name] or SystemLibrary(name)
        chain = [file for file in (self.program, caller) if file]
        return next((match.file for match in self._matches(name, chain, arch)), None)

    def open_by_name(self, name: str, file: Binary | SystemLibrary, is_global: bool) -> Load | None:
        """Open what `find` gave. From then on it answers to the name, whatever its soname is."""
        if isinstance(file, Binary):
            self._names[name] = file
            return self.open(file, is_global)
        self._names[file.name] = None
        self._global_outside += (file.name,) if is_global else ()
        return None

    def matches(self, need: Need) -> Iterator[FoundFile]:
        """Each file that the search for a need would end at, if those before it were gone."""
        return self._matches(need.name, self.search_chain(need.needer), need.needer.elf.arch)

    def chain(self, binary: Binary) -> list[Binary]:
        """The files from the one that was opened down to `binary`, each loading the next."""
        chain = [binary]
        while chain[-1] in self.loaded_by:
            chain.append(self.loaded_by[chain[-1]])
        return chain[::-1]

    def search_chain(self, binary: Binary) -> list[Binary]:
        """The files whose search paths may serve `binary`. The program's serves every file."""
        chain = self.chain(binary)
        return chain if self.program in (None, chain[0]) else [self.program, *chain]

    def _load(self, roots: Sequence[Binary], is_global: bool) -> Load:
        load = Load(self, roots[0])
        load.global_files, load.global_outside = self._global_files, self._global_outside
        queue, queued = [*dict.fromkeys(roots)], set(roots)
        for root in queue:
            self._answer_to_soname(root, load)
        for binary in queue:
            earlier = self._needs.get(binary)
            load.needs[binary] = []
            for index, name in enumerate(binary.elf.needed):
                need = earlier[index] if earlier else self._resolve(binary, name)
                load.needs[binary].append(need)
                self._names[name] = load.names[name] = need.found
                self.opened_for.setdefault(name, load.root)
                if need.found and need.found not in queued:
                    self._answer_to_soname(need.found, load)
                    if need.found not in self._needs:
                        self.loaded_by[need.found] = binary
                    queue.append(need.found)
                    queued.add(need.found)
            if earlier is None:
                load.new_files.append(binary)
            self._needs[binary] = load.needs[binary]
        self.opened += load.new_files
        if is_global:
            added = {file: load.root for file in load.needs if file not in self._global_files}
            self._global_files = self._global_files | added
            self._global_outside = load.all_outside
        return load

    def _answer_to_soname(self, binary: Binary, load: Load) -> None:
        if (soname := binary.elf.soname) and self.search.libc != "musl":
            load.names.setdefault(soname, self._names.setdefault(soname, binary))
            self.opened_for.setdefault(soname, load.root)

    def _resolve(self, needer: Binary, name: str) -> Need:
        if self._is_there_from_the_start(name):
            return Need(needer, name, FoundBy.LOADED)
        if name in self._names and "/" not in name:
            return Need(needer, name, FoundBy.LOADED, self._names[name])
        passed_over: list[Member] = []
        alone = self.search.inherits_nothing(needer)  # Then a long chain need not be walked.
        chain = [needer] if alone else self.search_chain(needer)
        match = next(self._matches(name, chain, needer.elf.arch, passed_over), None)
        if match and isinstance(match.file, Binary):
            # Outside the packages, folders are laid out for the one system that they are on.
            travels = match.assumes and match.file.member.installed.startswith(PREFIX)
            missed = self._missed_with(name, chain, needer.elf.arch) if travels else ()
            if any(all(value.is_common for value in values) for values in missed):
                return Need(needer, name, FoundBy.OUTSIDE, missed_with=missed)
            return Need(needer, name, match.via, match.file, missed_with=missed)
        obstacle = match.file if match else next(reversed(passed_over), None)
        return Need(
            needer, name, FoundBy.OUTSIDE, None, obstacle if isinstance(obstacle, Member) else None
        )

    def _missed_with(
        self, name: str, chain: Sequence[Binary], arch: str
    ) -> tuple[TokenValues, ...]:
        usable = [m for m in self._matches(name, chain, arch) if not isinstance(m.file, Member)]
        systems = combinations((value.token for m in usable for value in m.assumes), arch)
        return tuple(values for values in systems if not any(m.assumes <= values for m in usable))

    def _is_there_from_the_start(self, name: str) -> bool:
        if self.search.libc == "musl":
            return is_musl_itself(name)
        if self.search.libc == ANDROID:
            return name in BIONIC_LIBRARIES
        return self.python is not None and name in INTERPRETER_LIBRARIES

    def _matches(
        self, name: str, chain: Sequence[Binary], arch: str, passed_over: list[Member] | None = None
    ) -> Iterator[FoundFile]:
        """glibc passes over a file for another architecture, and stops at any other."""
        for candidate in self.search.candidates(name, chain, arch):
            file = self.search.files.file_at(candidate.path)
            is_foreign = isinstance(file, Binary) and file.elf.arch != arch
            if isinstance(file, Binary) and is_foreign and self.search.libc == "glibc":
                if passed_over is not None:
                    passed_over.append(file.member)
            elif isinstance(file, Binary) and (is_foreign or file.elf.kind is not ElfKind.LIBRARY):
                yield FoundFile(candidate.found_by, file.member, candidate.named_by)
            elif file is not None:
                yield FoundFile(candidate.found_by, file, candidate.named_by, candidate.assumes)
