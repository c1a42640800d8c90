"""Open each file of an installation that can start a load, each in a new process."""

import copy
from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import cached_property

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.facts import ElfKind
from wheelcheck.formats.elf.linkage import Import
from wheelcheck.loader.installation import Installation
from wheelcheck.loader.node import Node
from wheelcheck.loader.process import Load, Need, Process
from wheelcheck.loader.search import LibrarySearch, SearchFolder, SystemLibrary
from wheelcheck.scan.facts import Binary, Member, Package


class Links:
    def __init__(self, installation: Installation, node: Node | None = None) -> None:
        """Without a `node`, every library that no package holds is left to the system."""
        self.installation = installation
        self.node = node
        library_path = node.files.library_path if node else ()
        self._searches = {
            libc: LibrarySearch(node or installation, libc, library_path)
            for libc in ("glibc", "musl", ANDROID)
        }
        self._started: dict[str, tuple[Process, Load | None]] = {}
        self._definers: dict[Import, frozenset[Binary]] = {}
        self._groups: dict[Binary, dict[frozenset[Binary], list[Import]]] = {}
        self.in_order = False  # Whether `loads` follow from imports that the user has named.
        self.may_be_loaded: Collection[Binary] = ()  # By earlier imports that may not have run.
        self.loads: list[Load] = []
        self._positions: dict[Binary, list[int]] = {}  # In `loads`, by their root.
        self._loads_of: dict[Binary, list[Load]] = {}
        self._distinct_loads_of: dict[Binary, list[Load]] = {}
        self._outside_of: dict[Package | None, dict[Binary, None]] = {}
        if self.start_up:
            self._add(self.start_up)
        firsts: dict[Hashable, Load] = {}
        for root in self._roots():
            kind = self._kind_of_load(root)
            if first := firsts.get(kind):
                self._add_repeated(first.process.repeat(first, root))
            else:
                firsts[kind] = self.load_alone(root)
                self._add(firsts[kind])

    def _kind_of_load(self, root: Binary) -> Hashable:
        """Roots of one kind load the same libraries, and these fare the same with each of them."""
        elf, package = root.elf, self.installation.owners[root]
        is_needed = not self._names_needed.isdisjoint((root.base_name, elf.soname))
        if self.node or is_needed or elf.kind is not ElfKind.LIBRARY:
            return root
        if any("/" in name for name in elf.needed):  # It may start at the root's own folder.
            return root
        folders = tuple((place.entry, place.folder) for place in self.own_folders(root))
        offered = elf.exports.keys() & self.installation.exporters.keys()
        return (
            *(
                package,
                self._libc_of(root),
                elf.arch,
                _python_abi(root, package),
                root.is_extension,
            ),
            *(elf.needed, elf.rpath, elf.runpath, folders),
            frozenset((name, elf.exports[name]) for name in offered),
        )

    @cached_property
    def _names_needed(self) -> set[str]:
        files = [binary.elf for binary in self.installation.owners]
        names = {name.rpartition("/")[2] for elf in files for name in elf.needed}
        return names | {need.library for elf in files for need in elf.version_needs}

    def _append(self, load: Load) -> None:
        self._positions.setdefault(load.root, []).append(len(self.loads))
        self.loads.append(load)

    def _add_repeated(self, load: Load) -> None:
        self._append(load)
        self._loads_of.setdefault(load.root, [])
        self._distinct_loads_of.setdefault(load.root, []).append(load)
        for binary in load.new_files:
            self._loads_of[binary].append(load)

    def _add(self, load: Load, opener: Package | None = None) -> None:
        self._append(load)
        for binary in load.new_files:
            self._loads_of.setdefault(binary, []).append(load)
            self._distinct_loads_of.setdefault(binary, []).append(load)
            if binary not in self.installation.owners and self._needs_judging(binary, load):
                owner = self.installation.owners.get(load.root, opener)
                self._outside_of.setdefault(owner, {})[binary] = None

    def _needs_judging(self, binary: Binary, load: Load) -> bool:
        """The system's libraries are trusted as long as they find only each other."""
        assert self.node is not None
        system = self.node.system_files
        return binary not in system or any(
            need.found and need.found not in system for need in load.needs[binary]
        )

    def of_no_load(self) -> "Links":
        """The links of a process whose files are opened in a known order, before the first."""
        links = copy.copy(self)
        links.in_order, links.loads, links._loads_of, links._outside_of = True, [], {}, {}
        links._distinct_loads_of, links._positions = {}, {}
        return links

    def of_one_load(
        self, load: Load, opener: Package | None, may_be_loaded: Collection[Binary] = ()
    ) -> "Links":
        """One step of such a process. `opener` answers for a root that is in no package."""
        links = self.of_no_load()
        links.may_be_loaded = may_be_loaded
        links._add(load, opener)
        return links

    @property
    def start_up(self) -> Load | None:
        """The interpreter and the libraries of LD_PRELOAD, as far as they are known."""
        libcs = (package.libc for package in self.installation.packages if package.binaries)
        return self._start(next(libcs, "glibc"))[1]

    def python_process(self, libc: str, python: str = "") -> Process:
        """A process that has started and imported nothing."""
        process = self._start(libc)[0].copy()
        environment = self.node.environment if self.node else None
        own = environment.python if environment else None
        process.python = own.abi.removeprefix("cp") if own else python
        return process

    def find_for_ctypes(
        self, process: Process, name: str, arch: str
    ) -> Binary | Member | SystemLibrary | None:
        return process.find(name, arch, self.node.ctypes_module if self.node else None)

    def _start(self, libc: str) -> tuple[Process, Load | None]:
        program = self.node.interpreter if self.node else None
        program = program if isinstance(program, Binary) else None
        libc = self._modelled((program and program.elf.libc) or libc)
        if libc not in self._started:
            process, node = Process(self._searches[libc]), self.node
            load = process.start(program, node.files.preload, node.arch) if node else None
            self._started[libc] = process, load
        return self._started[libc]

    def judged_with(self, package: Package, binaries: list[Binary]) -> list[Binary]:
        """Some of a package's binaries, and the files of no package that they load."""
        own = [b for b in binaries if b in self._loads_of] if self.in_order else binaries
        return list(dict.fromkeys([*own, *self._outside_of.get(package, ())]))

    def _roots(self) -> Iterator[Binary]:
        """Extension modules, programs and libraries that nothing needs; then what those missed."""
        binaries = list(self.installation.owners)
        needed = {name.rpartition("/")[2] for binary in binaries for name in binary.elf.needed}
        later = []
        for binary in binaries:
            starts = binary.is_extension or binary.elf.kind is ElfKind.PROGRAM
            if starts or needed.isdisjoint({binary.base_name, binary.elf.soname}):
                yield binary
            else:
                later.append(binary)
        # Wheels hold `libfoo.so` and `libfoo.so.1` as copies, and only one is ever loaded.
        owners = self.installation.owners
        contents = {(owners[b], b.member.digest) for b in binaries if self.loads_of(b)}
        for binary in sorted(later, key=lambda binary: not self.own_folders(binary)):
            if not self.loads_of(binary) and (owners[binary], binary.member.digest) not in contents:
                yield binary
        # A library of a bundled program meets other conditions when Python opens it too.
        for binary in later:
            in_python = any(load.in_interpreter for load in self.loads_of(binary))
            if (
                self.loads_of(binary)
                and not in_python
                and owners[binary].mentions_library(binary.base_name)
            ):
                yield binary

    def load_alone(self, root: Binary) -> Load:
        package, libc = self.installation.owners[root], self._libc_of(root)
        if root.elf.kind is ElfKind.LIBRARY:
            return self.python_process(libc, _python_abi(root, package)).open(root)
        return Process(self._searches[libc]).open(root)

    def own_folders(self, binary: Binary) -> list[SearchFolder]:
        """The search path of a file of the installation. Any other file has none here."""
        known = binary in self.installation.owners
        return self._searches[self._libc_of(binary)].own_folders(binary) if known else []

    def _libc_of(self, binary: Binary) -> str:
        usual = self.installation.owners[binary].libc
        return self._modelled(usual if binary.elf.suits(usual) else binary.elf.libc)

    def _modelled(self, libc: str | None) -> str:
        return libc if libc in self._searches else "glibc"

    def loads_from(self, roots: Iterable[Binary]) -> list[Load]:
        positions = {position for root in roots for position in self._positions.get(root, ())}
        return [self.loads[position] for position in sorted(positions)]

    def loads_of(self, binary: Binary) -> list[Load]:
        return self._loads_of.get(binary, [])

    def distinct_loads_of(self, binary: Binary) -> list[Load]:
        """Without those in which its needs and symbols are sure to fare as in an earlier one."""
        return self._distinct_loads_of.get(binary, [])

    def needs_of(self, binary: Binary) -> Iterator[tuple[Load, Need]]:
        loads = self.distinct_loads_of(binary)
        return ((load, need) for load in loads for need in load.needs[binary])

    def left_to_system(self, binary: Binary, library: str) -> bool:
        """Whether some way of loading `binary` finds `library` in no package."""
        return any(load.names.get(library) is None for load in self.distinct_loads_of(binary))

    def libraries_named(self, name: str) -> list[Binary]:
        return self.installation.libraries_by_name.get(name.rpartition("/")[2], [])

    def definers(self, symbol: Import) -> list[Binary]:
        """The packaged files that could satisfy a packaged file's reference, loaded or not."""
        return [b for b in self.installation.exporters.get(symbol.name, ()) if b.defines(symbol)]

    def symbols_left_to_system(self, binary: Binary, load: Load) -> Iterator[Import]:
        """The symbols that `binary` requires, and that no file which it can bind to defines."""
        packaged = self.installation.owners
        searched: Iterable[Binary] = (file for file in load.visible if file is not binary)
        if binary in packaged:
            searched = (file for file in searched if file not in packaged) if self.node else ()
            groups = self._by_definers(binary).items()
            left = [s for definers, group in groups if not load.sees_any(definers) for s in group]
        else:
            left = [symbol for symbol in binary.elf.imports if symbol.required]
        for file in searched:
            exports = file.elf.exports
            left = [s for s in left if s.name not in exports or not file.defines(s)]
        return iter(left)

    def _by_definers(self, binary: Binary) -> dict[frozenset[Binary], list[Import]]:
        if binary not in self._groups:
            groups = self._groups[binary] = {}
            known, exported = self._definers, self.installation.exporters
            nowhere = groups[frozenset()] = []
            for symbol in binary.elf.imports:
                if not symbol.required:
                    continue
                if not (files := exported.get(symbol.name)):
                    nowhere.append(symbol)
                elif len(files) == 1:
                    is_met = files[0] is not binary and files[0].defines(symbol)
                    groups.setdefault(frozenset(files if is_met else ()), []).append(symbol)
                else:  # An inline function may be in hundreds of files, so the answer is kept.
                    if (definers := known.get(symbol)) is None:
                        definers = known[symbol] = frozenset(self.definers(symbol))
                    definers = definers - {binary} if binary in definers else definers
                    groups.setdefault(definers, []).append(symbol)
        return self._groups[binary]


def _python_abi(root: Binary, package: Package) -> str:
    """The ABI of the one CPython that imports a file, such as "311"; empty if several may."""
    if not root.has_entry_point:
        return ""
    if suffix := root.module_suffix:
        return suffix.split("-")[1] if suffix.startswith("cpython-") else ""
    abis = {tag.abi for tag in package.tags}
    return abis.pop().removeprefix("cp") if len(abis) == 1 else ""
