"""Follow unguarded calls from a wheel's modules and programs into the libraries that they link."""

import re
from collections import Counter
from collections.abc import Mapping, Set
from functools import cache

from wheelcheck.cpu.facts import FileCpu, Unguarded
from wheelcheck.cpu.graphs import closure, inverse
from wheelcheck.cpu.variants import functions_with_fallback, names_a_feature

_ENTERED = "its entry points reach it with no check of the CPU on the way"
_SYSTEM_LIBRARY = re.compile(r"(ld-|lib(c|m|dl|rt|pthread|util|gcc_s|stdc\+\+)\.)")


def is_system_library(name: str) -> bool:
    """Whether it is a part of the C or C++ runtime, whose feature tests are known by name."""
    return bool(_SYSTEM_LIBRARY.match(name))


def called_features(
    files: Mapping[str, FileCpu], needs: Mapping[str, set[str]], used: Set[str], untested: Set[str]
) -> dict[str, dict[str, str]]:
    """For each file, the features that run unguarded, with the reason.

    `used` are the files that are not one of several builds, and `untested` those that are never
    loaded together with a feature test.
    """
    entries = (name for name in used if files[name].dispatch.module or files[name].dispatch.program)
    # Which of two libraries with one name is loaded may itself depend on the CPU.
    copies = Counter(_loaded_as(name, file) for name, file in files.items() if _is_ordinary(name))
    certain = {name for name, file in files.items() if copies[_loaded_as(name, file)] == 1}
    exports = {
        name: {export.name: export for export in files[name].dispatch.exports}
        for name in sorted(certain)
        if files[name].dispatch.exports
    }
    untested = untested - _linked_with_outside_code(files, needs)
    pending: list[tuple[str, Unguarded, str]] = []
    for name in sorted(closure(entries, {name: needs[name] & certain for name in files})):
        dispatch = files[name].dispatch
        pending.append((name, dispatch.entered, _ENTERED))
        if name in untested and dispatch.imports:
            pending.append((name, Unguarded(plain_imports=_not_chosen(dispatch.imports)), ""))
    found: dict[str, dict[str, str]] = {}
    seen = set()

    @cache
    def reached_from(needed: frozenset[str]) -> list[str]:
        return sorted(closure(needed, needs) & exports.keys()) if exports else []

    for name, run, reason in pending:
        for feature in run.features + (run.assembly if name in untested else ()):
            found.setdefault(name, {}).setdefault(feature, reason)
        calls_out = run.imports or run.plain_imports
        for library in reached_from(frozenset(needs[name])) if calls_out else ():
            for plain, symbols in ((False, run.imports), (True, run.plain_imports)):
                for symbol in symbols:
                    export = exports[library].get(symbol)
                    if export and (library, symbol, plain) not in seen:
                        seen.add((library, symbol, plain))
                        called = export.with_plain_arguments if plain else export.always
                        why = f"`{name}` calls it through `{symbol}` with no check of the CPU"
                        pending.append((library, called, why))
    return found


def _linked_with_outside_code(
    files: Mapping[str, FileCpu], needs: Mapping[str, set[str]]
) -> set[str]:
    """The files that are loaded with a library that was not read, and may hold a feature test."""
    known = {_loaded_as(name, file) for name, file in files.items()}
    known |= {name.rpartition("/")[2] for name in files}
    linking = (
        name
        for name, file in files.items()
        if not all(other in known or is_system_library(other) for other in file.dispatch.needed)
    )
    return closure(closure(linking, inverse(needs)), needs)


def _loaded_as(name: str, file: FileCpu) -> str:
    return file.dispatch.soname or name.rpartition("/")[2]


def _is_ordinary(name: str) -> bool:
    return "glibc-hwcaps/" not in name


def _not_chosen(imports: tuple[str, ...]) -> tuple[str, ...]:
    """The imports, less those that Python code may choose by what another file has found out."""
    chosen = functions_with_fallback(imports)
    return tuple(name for name in imports if name not in chosen and not names_a_feature(name))
