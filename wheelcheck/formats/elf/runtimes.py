"""Runtimes that a process must have only once, and that were linked into a file."""

from typing import NamedTuple

from wheelcheck.formats.elf.constants import has_constant
from wheelcheck.formats.elf.dynamic import Dynamic
from wheelcheck.formats.elf.symbols import STB_GNU_UNIQUE, places_of

_PYTHON_PREFIXES = ("Py", "_Py")
_IN_EVERY_CPYTHON = b"Fatal Python error: "
_LOCALE_INDEXER = "_ZNKSt6locale2id5_M_idEv"  # `std::locale::id::_M_id`
# The `id` of `numpunct<char>`, `num_get<char>` and `num_put<char>`, which streams depend on.
_FACET_IDS = {
    "_ZNSt8numpunctIcE2idE",
    "_ZNSt7num_getIcSt19istreambuf_iteratorIcSt11char_traitsIcEEE2idE",
    "_ZNSt7num_putIcSt19ostreambuf_iteratorIcSt11char_traitsIcEEE2idE",
}


class LinkedRuntimes(NamedTuple):
    cpython: bool = False
    # It has a static libstdc++, whose facet numbers the loader merges with any other copy's.
    shared_facet_ids: tuple[str, ...] = ()


def read_runtimes(dynamic: Dynamic) -> LinkedRuntimes:
    return LinkedRuntimes(_holds_cpython(dynamic), _shared_facet_ids(dynamic))


def _holds_cpython(dynamic: Dynamic) -> bool:
    if dynamic.image.section(".PyRuntime"):
        return True
    symbols = dynamic.symbols
    # Constants are searched only in a module that takes nothing from Python, which is rare.
    return (
        not any(name.startswith(_PYTHON_PREFIXES) for name in symbols.undefined_names)
        and any(name.startswith(("PyInit", "PyModExport")) for name in symbols.names)
        and has_constant(dynamic.image, _IN_EVERY_CPYTHON)
    )


def _shared_facet_ids(dynamic: Dynamic) -> tuple[str, ...]:
    symbols = dynamic.symbols
    unique = symbols.defined_among(places_of(STB_GNU_UNIQUE, symbols.bindings))
    if not (ids := _FACET_IDS.intersection(map(symbols.names.__getitem__, unique))):
        return ()
    is_the_shared_library = any("GLIBCXX_" in v for v in dynamic.version_definitions.values())
    uses_the_shared_library = _LOCALE_INDEXER in symbols.undefined_names
    return () if is_the_shared_library or uses_the_shared_library else tuple(sorted(ids))
