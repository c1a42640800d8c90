"""Bind the symbols that no packaged file defines, on every release that a platform promises."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from wheelcheck.formats.elf.android import ANDROID, BIONIC_LIBRARIES
from wheelcheck.formats.elf.architectures import ARCHITECTURES
from wheelcheck.formats.elf.linkage import Import
from wheelcheck.loader.process import INTERPRETER_LIBRARIES, Load
from wheelcheck.support.versions import VersionNumber, dotted, split_version, version_order
from wheelcheck.targets.policy.android import bionic_symbols, newest_level
from wheelcheck.targets.policy.musl_symbols import MuslTable, musl_table
from wheelcheck.targets.policy.platform import Platform, Support, is_musl_itself
from wheelcheck.targets.policy.python_symbols import PYTHON_SYMBOL, python_lacks
from wheelcheck.targets.policy.symbols import symbol_table, tabled_libraries

LIBPYTHON = re.compile(r"libpython[0-9](\.[0-9]+)?[a-z]*\.so(\.[0-9]+)*")
_LIBC = "libc.so.6"
_ZLIB = "libz.so.1"
# Alpine went from musl 1.1.24 to this release, so it is the oldest 1.2 that wheels meet.
_FIRST_MUSL_1_2 = (1, 2, 2)
IN_SOME_INTERPRETERS = ("libutil.so.1", "librt.so.1")
# Older loaders stop looking for a versioned symbol at the library that its version need names.
_LOOKS_FURTHER_SINCE = (2, 30)


class BindingOutcome(Enum):
    BOUND = auto()
    NOT_CHECKED = auto()  # Something in `without_table` may define it.
    UNDEFINED = auto()  # If `library` is set, linking to it would define the symbol.
    NOT_IN_PYTHON = auto()  # Python `version` lacks it.
    TOO_NEW = auto()  # The symbol version `version` is the first that has it.
    UNLINKED = auto()  # Older releases keep it in `library`, which is not loaded.
    DROPPED = auto()  # `version` is the C library's first release that lacks it.
    LATER_MUSL = auto()  # musl `version` is the first release that has it.
    ONLY_IN_GLIBC = auto()  # Neither musl nor bionic has it.
    LATER_ANDROID = auto()  # API level `version` is the first that has it.
    NO_LIBPYTHON = auto()  # It is Python's, and on Android only a link makes those visible.
    UP_TO_INTERPRETER = auto()  # It binds only if the interpreter has loaded `library`.


class Binding(NamedTuple):
    outcome: BindingOutcome
    library: str = ""
    version: str = ""
    without_table: tuple[str, ...] = ()


_BOUND = Binding(BindingOutcome.BOUND)


def _not_checked(*without_table: str) -> Binding:
    return Binding(BindingOutcome.NOT_CHECKED, without_table=without_table)


class SystemScope:
    """The system libraries in one process, in the order that they are searched."""

    def __init__(
        self, platform: Platform, outside: tuple[str, ...], in_interpreter: bool, python: str
    ) -> None:
        """`python` is the ABI of the one CPython that can load it, or empty."""
        self._python = python
        self._platform = platform
        self._in_interpreter = in_interpreter
        self._tabled = tabled_libraries(platform.arch) if platform.libc == "glibc" else ()
        self._untabled = [
            name for name in outside if name not in self._tabled and not LIBPYTHON.fullmatch(name)
        ]
        self._musl = musl_table(platform.arch) if platform.libc == "musl" else None
        if self._musl:
            self._untabled = [n for n in self._untabled if n != _ZLIB and not is_musl_itself(n)]
        if platform.libc == ANDROID:
            self._untabled = [name for name in self._untabled if name not in BIONIC_LIBRARIES]
        self._unknown = [
            name for name in self._untabled if not platform.supplies(name) or platform.machine
        ]
        self._embeds_python = any(map(LIBPYTHON.fullmatch, outside))
        self._outside = outside
        self._bindings: dict[Import, Binding] = {}
        self._scope: list[str] = []
        self._releases: list[VersionNumber] = []
        if self._tabled:
            first = INTERPRETER_LIBRARIES if in_interpreter else ()
            loader = ARCHITECTURES[platform.arch].glibc_loader
            self._scope = [
                n for n in dict.fromkeys([*first, *outside, loader]) if n in self._tabled
            ]
            for name in self._scope:
                needed = symbol_table(platform.arch, name).needed
                self._scope += [library for library in needed if library not in self._scope]
            recorded = symbol_table(platform.arch, _LIBC).releases
            self._newest = recorded[-1]
            self._later = [release for release in recorded if release > platform.libc_version]
            self._releases = [platform.libc_version, *(() if platform.machine else self._later)]

    def may_hold(self, library: str) -> bool:
        """Whether a system library may be in the process, if only because another needs it."""
        if not self._tabled or self._untabled:
            return self._platform.supplies(library) or library in self._outside
        return library in self._scope or library in self._outside

    def bind(self, symbol: Import) -> Binding:
        if (binding := self._bindings.get(symbol)) is None:
            binding = self._bindings[symbol] = self._bind(symbol)
        return binding

    def bind_past_bundled(self, symbol: Import) -> Binding:
        """Bind a versioned symbol that the bundled library which should define it lacks."""
        arch, release = self._platform.arch, self._platform.libc_version
        moved = any(
            found.satisfies(symbol.version)
            for library in self._scope
            for found in symbol_table(arch, library).definitions(symbol.name, release)
        )
        return Binding(BindingOutcome.BOUND if moved else BindingOutcome.UNDEFINED)

    def _bind(self, symbol: Import) -> Binding:
        is_android = self._platform.libc == ANDROID
        sees_python = self._embeds_python or (self._in_interpreter and not is_android)
        if sees_python and PYTHON_SYMBOL.match(symbol.name):
            if not (self._python and python_lacks(self._python, symbol.name)):
                return _BOUND
            if self._unknown:
                return _not_checked(*self._unknown)
            version = f"{self._python[0]}.{self._python[1:]}"
            return Binding(BindingOutcome.NOT_IN_PYTHON, version=version)
        if is_android:
            return self._bind_on_android(symbol)
        if self._musl:
            return self._bind_on_musl(symbol.name, self._musl)
        if not self._tabled:
            return _not_checked(f"{self._platform.libc} on {self._platform.arch}")
        if symbol.version:
            return self._bind_versioned(symbol)
        if self._untabled and not self._libraries_with(symbol.name):
            return _not_checked(*self._untabled)
        binding = self._bind_on_each_release(symbol)
        if binding.outcome is not BindingOutcome.BOUND and self._untabled:
            return _not_checked(*self._untabled)
        return binding

    def _bind_on_android(self, symbol: Import) -> Binding:
        name, (level,) = symbol.name, self._platform.libc_version
        found = bionic_symbols(self._platform.arch).get(name)
        if found and found.level <= level:
            # libpython links to libm, and any other library may.
            has_libm = "libm.so" in self._outside or self._embeds_python or self._untabled
            if found.library == "libm.so" and not has_libm:
                return Binding(BindingOutcome.UNDEFINED, found.library)
            return _BOUND
        if PYTHON_SYMBOL.match(name) and not self._unknown:
            return Binding(BindingOutcome.NO_LIBPYTHON)
        # The system's other libraries hold none of bionic's functions.
        others = self._unknown if found else self._untabled
        if others and symbol.library not in BIONIC_LIBRARIES:
            return _not_checked(*others)
        if found:
            return Binding(BindingOutcome.LATER_ANDROID, version=str(found.level))
        if level > newest_level():
            return _not_checked(f"API level {level}")
        if name.startswith("__android_log_"):  # libpython links to liblog too.
            outcome = BindingOutcome.BOUND if self._embeds_python else BindingOutcome.UNDEFINED
            return Binding(outcome, "liblog.so")
        if any(name in symbol_table("x86_64", part) for part in (_LIBC, "libm.so.6")):
            return Binding(BindingOutcome.ONLY_IN_GLIBC)
        in_zlib = name in symbol_table("x86_64", _ZLIB)
        return Binding(BindingOutcome.UNDEFINED, "libz.so" if in_zlib else "")

    def _bind_on_musl(self, name: str, musl: MuslTable) -> Binding:
        arch, release = self._platform.arch, self._platform.libc_version
        for gap in musl.gaps.get(name, ()):
            if gap[: len(release)] == release or (gap > release and not self._platform.machine):
                return Binding(BindingOutcome.DROPPED, version=dotted(gap))
        since = musl.since.get(name)
        if since is not None and since <= (_FIRST_MUSL_1_2 if release == (1, 2) else release):
            return _BOUND
        in_zlib = name in symbol_table(arch, _ZLIB)
        if in_zlib and _ZLIB in self._outside:
            return _BOUND
        if since is not None and not self._untabled:
            return Binding(BindingOutcome.LATER_MUSL, version=dotted(since))
        if self._untabled:
            return _not_checked(*self._untabled)
        if release > musl.newest:
            return _not_checked(f"musl {dotted(release)}")
        if any(name in symbol_table(arch, part) for part in (_LIBC, "libm.so.6")):
            return Binding(BindingOutcome.ONLY_IN_GLIBC)
        return Binding(BindingOutcome.UNDEFINED, _ZLIB if in_zlib else "")

    def _bind_versioned(self, symbol: Import) -> Binding:
        if symbol.library not in self._tabled:
            return _not_checked(symbol.library)
        if self._platform.supports(symbol.version) is not Support.YES:
            return _BOUND  # The version need is the fault, and is judged apart.
        table = symbol_table(self._platform.arch, symbol.library)
        if table.keeps(symbol.name, symbol.version, self._platform.libc_version):
            return _BOUND
        family, since = split_version(symbol.version)
        past_tables = since is None or (family == "GLIBC" and since > self._newest)
        if past_tables and not self._providers(symbol, self._newest, self._scope):
            return _not_checked(symbol.version)
        return self._bind_on_each_release(symbol)

    def _libraries_with(self, name: str) -> list[str]:
        arch = self._platform.arch
        return [library for library in self._scope if name in symbol_table(arch, library)]

    def _bind_on_each_release(self, symbol: Import) -> Binding:
        libraries = self._libraries_with(symbol.name)
        providers = {r: self._providers(symbol, r, libraries) for r in self._releases}
        doubt = None
        for release, found in providers.items():
            if found and self._found_in_time(symbol, release, found):
                continue
            if library := self._interpreter_may_supply(symbol, release, found):
                doubt = doubt or Binding(BindingOutcome.UP_TO_INTERPRETER, library)
            else:
                return self._explain_failure(symbol, release, libraries)
        return doubt or _BOUND

    def _providers(self, symbol: Import, release: VersionNumber, libraries: list[str]) -> list[str]:
        arch = self._platform.arch
        if symbol.version and not any(
            symbol_table(arch, symbol.library).definitions(symbol.version, release)
        ):
            return []
        return [name for name in libraries if self._defines(name, symbol, release)]

    def _defines(self, library: str, symbol: Import, release: VersionNumber) -> bool:
        table = symbol_table(self._platform.arch, library)
        return any(
            found.satisfies(symbol.version)
            and (table.part_of_glibc or self._platform.supports(found.version) is not Support.NO)
            for found in table.definitions(symbol.name, release)
        )

    def _found_in_time(self, symbol: Import, release: VersionNumber, providers: list[str]) -> bool:
        if not symbol.version or release >= _LOOKS_FURTHER_SINCE:
            return True
        if symbol.library in providers or _LIBC in providers:
            return True
        if self._in_interpreter and symbol.library in INTERPRETER_LIBRARIES:
            return False  # Their order differs from one interpreter to the next.
        return self._scope.index(providers[0]) < self._scope.index(symbol.library)

    def _interpreter_may_supply(
        self, symbol: Import, release: VersionNumber, found: list[str]
    ) -> str:
        if not self._in_interpreter:
            return ""
        usual = [name for name in found if name in INTERPRETER_LIBRARIES]
        return next(iter(usual or self._providers(symbol, release, [*IN_SOME_INTERPRETERS])), "")

    def _explain_failure(
        self, symbol: Import, release: VersionNumber, libraries: list[str]
    ) -> Binding:
        if release != self._releases[0]:
            return Binding(BindingOutcome.DROPPED, version=dotted(release))
        elsewhere = next(iter(self._providers(symbol, release, list(self._tabled))), "")
        versions = [
            found.version
            for name in libraries
            for found in symbol_table(self._platform.arch, name).definitions(
                symbol.name, self._newest
            )
            if found.satisfies(symbol.version)
        ]
        if not versions:
            anywhere = self._providers(symbol, self._newest, list(self._tabled))
            return Binding(BindingOutcome.UNDEFINED, elsewhere or next(iter(anywhere), ""))
        if elsewhere:
            return Binding(BindingOutcome.UNLINKED, elsewhere)
        first = min(versions, key=version_order)
        if self._platform.supports(first) is Support.YES:  # It came later, under an old version.
            later = (r for r in self._later if self._providers(symbol, r, libraries))
            first = f"GLIBC_{dotted(next(later, self._newest))}"
        return Binding(BindingOutcome.TOO_NEW, version=first)


_shared_scope = lru_cache(maxsize=256)(SystemScope)


def system_scope(load: Load, platform: Platform) -> SystemScope:
    return _shared_scope(platform, load.all_outside, load.in_interpreter, load.process.python or "")
