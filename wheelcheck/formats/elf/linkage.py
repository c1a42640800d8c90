"""The symbols that a file takes from other files and offers to them."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain, compress, islice, repeat
from typing import NamedTuple

from wheelcheck.formats.elf.architectures import Architecture
from wheelcheck.formats.elf.dynamic import Dynamic, DynamicTag
from wheelcheck.formats.elf.symbols import (
    STB_GLOBAL,
    STB_GNU_UNIQUE,
    STB_LOCAL,
    STB_WEAK,
    STT_TLS,
    VERSION_HIDDEN,
    places_of,
)

_EXPORTED_VISIBILITIES = (0, 3)  # STV_DEFAULT and STV_PROTECTED
_UNVERSIONED_INDEX, _OLDEST_VERSION_INDEX = 1, 2
_DT_SYMBOLIC, _DF_SYMBOLIC = 16, 2  # The file is searched for its own symbols first.
# A mangled name in `std`, `__gnu_cxx` or `__cxxabiv1`, or the tables and statics of one.
STANDARD_CXX_NAME = re.compile(
    r"_Z(T[CISTV]|T[hv][0-9n_]+|GV)?Z?N?K?(S[abdiost]|9__gnu_cxx|10__cxxabiv1)"
)


class Import(NamedTuple):
    name: str
    version: str  # This and `library` are empty for an unversioned reference.
    library: str
    required: bool  # Neither weak nor unused: loading fails without it.

    def __str__(self) -> str:
        return f"{self.name}@{self.version}" if self.version else self.name


class Definition(NamedTuple):
    version: str
    default: bool  # An unversioned reference binds to it.

    def satisfies(self, version: str) -> bool:
        if not version or not self.version:
            return self.default
        return version == self.version


Exports = Mapping[str, tuple[Definition, ...]]


def as_imports(rows: Iterable[tuple[str, str, str, bool]]) -> tuple[Import, ...]:
    """Without a call of Python code for each."""
    return tuple(map(tuple.__new__, repeat(Import), rows))


def read_imports(dynamic: Dynamic, arch: Architecture | None) -> tuple[Import, ...]:
    symbols, needs, is_used = dynamic.symbols, dynamic.version_needs, dynamic.is_used
    names, bindings, versions = symbols.names, symbols.bindings, symbols.versions
    # A program defines the variables that it copies from a library, yet needs them.
    copied = dynamic.symbols_taken_by([arch.copy_relocation] if arch and symbols else [])
    rows = set()
    for index in (*symbols.undefined, *copied):
        if (name := names[index]) and (binding := bindings[index]) != STB_LOCAL:
            library, version, _ = needs.get(versions[index] & ~VERSION_HIDDEN) or ("", "", False)
            rows.add((name, version, library, binding != STB_WEAK and is_used[index] > 0))
    return as_imports(sorted(rows))


def read_inline_exports(dynamic: Dynamic) -> Mapping[str, bool]:
    """The standard C++ library's inline code and data that the file has its own copy of.

    The value tells whether the file's relocations refer to the symbol.
    """
    symbols = dynamic.symbols
    shared = (places_of(binding, symbols.bindings) for binding in (STB_WEAK, STB_GNU_UNIQUE))
    return {
        symbols.names[index]: bool(dynamic.is_used[index])
        for index in sorted(symbols.defined_among(chain.from_iterable(shared)))
        if STANDARD_CXX_NAME.match(symbols.names[index])
        and symbols.types[index] != STT_TLS
        and not symbols.visibilities[index]
        and symbols.versions[index] <= _UNVERSIONED_INDEX
    }


def read_exports(dynamic: Dynamic) -> Exports:
    exports: dict[str, tuple[Definition, ...]] = {}
    # Symbols of one version share one tuple, which saves memory in large libraries.
    by_version_index: dict[int, tuple[Definition, ...]] = {}
    symbols, hashed = dynamic.symbols, dynamic.hashed
    kinds = symbols.bindings, symbols.visibilities, symbols.defined, symbols.versions
    rows = islice(zip(symbols.names, *kinds, strict=True), hashed.start, hashed.stop)
    for name, binding, visibility, defined, version in rows:
        if not defined or binding == STB_LOCAL or visibility not in _EXPORTED_VISIBILITIES:
            continue
        if (own := by_version_index.get(version)) is None:
            index = version & ~VERSION_HIDDEN
            # glibc gives an unversioned reference the oldest version, even a hidden one.
            default = index == version or index <= _OLDEST_VERSION_INDEX
            own = (Definition(dynamic.version_definitions.get(index, ""), default),)
            by_version_index[version] = own
        if (earlier := exports.setdefault(name, own)) is not own and own[0] not in earlier:
            exports[name] = earlier + own
    return exports


def read_replaceable(dynamic: Dynamic) -> tuple[str, ...]:
    """Weak and unique symbols are left out, since they are meant to be shared."""
    if _DT_SYMBOLIC in dynamic.values or dynamic.values.get(DynamicTag.FLAGS, 0) & _DF_SYMBOLIC:
        return ()
    symbols = dynamic.symbols
    kinds = symbols.bindings, symbols.visibilities, symbols.defined
    used = compress(zip(symbols.names, *kinds, strict=True), dynamic.is_used)
    names = {
        name
        for name, binding, visibility, defined in used
        if defined and binding == STB_GLOBAL and not visibility
    }
    return tuple(sorted(names))
