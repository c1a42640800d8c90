"""Why a symbol that nothing defines was probably left undefined."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from wheelcheck.formats.elf.linkage import Import
from wheelcheck.scan.facts import Binary


class Cause(NamedTuple):
    what: str  # Continues "`file` needs 3 symbols that nothing defines: ".
    hint: str


UNKNOWN = Cause(
    "a library or source file was probably left off the link line",
    "link with `-Wl,--no-undefined` to see the gap at build time (Python's own symbols aside)",
)
_BY_NAME = {
    r"__gcov_|llvm_gcda_|llvm_gcov_|__llvm_profile_": Cause(
        "code was compiled for coverage, and the coverage runtime is not linked",
        "rebuild every object without `--coverage` or `-fprofile-*`",
    ),
    r"__(hwa|a|m|t|l|ub|df)san_|__sanitizer_": Cause(
        "code was compiled with a sanitizer, and its runtime is not linked",
        "rebuild every object without `-fsanitize=`",
    ),
    r"GOMP_|GOACC_|omp_|__kmpc_": Cause(
        "the OpenMP runtime was left off the link line",
        "pass `-fopenmp` when linking too, and bundle the runtime",
    ),
    r"_gfortran_": Cause(
        "the Fortran runtime was left off the link line", "link with `-lgfortran` and bundle it"
    ),
    r"_?Py": Cause(
        "a program has no interpreter to take Python's symbols from",
        "link the interpreter into the program",
    ),
}
_STRING_ABI = Cause(
    "the two sides disagree on the C++ string ABI",
    "compile both with the same `-D_GLIBCXX_USE_CXX11_ABI`",
)
_PART_LENGTH = re.compile(r"[1-9][0-9]{0,3}")


class SymbolCauses:
    """Files that are not linked count too, because a linker drops a library that meets no need."""

    def __init__(self, binaries: Iterable[Binary]) -> None:
        self._binaries = binaries
        self._exported: dict[tuple[str, ...], set[bool]] | None = None

    def of(self, symbol: Import, system_library: str) -> Cause:
        """`system_library` defines the symbol without being loaded, or is empty."""
        if system_library:
            return left_off(system_library)
        for pattern, cause in _BY_NAME.items():
            if re.match(pattern, symbol.name):
                return cause
        return _STRING_ABI if self._has_twin(symbol.name) else UNKNOWN

    def _has_twin(self, name: str) -> bool:
        """Whether the same C++ function is defined for the other `std::string`."""
        if not (qualified := _qualified_name(name)):
            return False
        if self._exported is None:
            self._exported = {}
            for binary in self._binaries:
                for other in binary.elf.exports:
                    self._exported.setdefault(_qualified_name(other), set()).add("cxx11" in other)
        return ("cxx11" not in name) in self._exported.get(qualified, ())


def only_in_glibc(libc: str) -> Cause:
    return Cause(
        "only glibc has such a symbol, so some object or static library was probably built for "
        "glibc",
        f"compile every part for {libc}, or refer to the symbol weakly and test it before use",
    )


def left_off(library: str) -> Cause:
    flag = f"`-l{library.removeprefix('lib').partition('.')[0]}`"
    hint = f"link with the C++ compiler, or add {flag}" if "++" in flag else f"link with {flag}"
    return Cause(f"`{library}` was left off the link line", hint)


def _qualified_name(symbol: str) -> tuple[str, ...]:
    """("demo", "measure") for `_ZN4demo7measureE...`; empty for what is not C++."""
    if not (start := re.match(r"_Z(NK?)?", symbol)):
        return ()
    parts, at = [], start.end()
    while length := _PART_LENGTH.match(symbol, at):
        at = length.end() + int(length[0])
        parts.append(symbol[length.end() : at])
        if not start[1]:
            break
    return tuple(parts)
