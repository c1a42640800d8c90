"""The features that a small file's entry points reach without passing a feature test.

This tells a `-march=haswell` module that happens to hold a `cpuid` from one that dispatches.
"""

from collections.abc import Mapping
from typing import NamedTuple

from wheelcheck.cpu.decode.isa import End, Isa, ReferenceKind
from wheelcheck.cpu.decode.traits import ANY_FEATURE, BIT, FALLBACK, FEATURE_TEST, MODERN
from wheelcheck.cpu.facts import Export, Unguarded
from wheelcheck.cpu.graphs import closure
from wheelcheck.cpu.infer.load_path import Site
from wheelcheck.cpu.layout.code import MachineCode
from wheelcheck.cpu.layout.pointers import Pointers
from wheelcheck.cpu.layout.roots import Roots
from wheelcheck.formats.elf.symbols import Symbol

_MAX_FUNCTIONS, _MAX_BYTES = 256, 256 << 10
_STRUCT_BYTES = 64  # Variables within this many bytes may be fields of one structure.
_PYTHON_API = ("Py", "_Py")
_NO_FEATURE_TEST = frozenset(
    (
        *("malloc", "calloc", "realloc", "free", "memcpy", "memmove", "memset", "memcmp"),
        *("strlen", "strcmp", "strtol", "atoi", "printf", "__printf_chk", "puts", "abort"),
        *("__stack_chk_fail", "__stack_chk_guard"),
    )
)


class Calls(NamedTuple):
    """The fields of `Dispatch` that say what calls run unguarded, with a site for each trait."""

    entered: Unguarded = Unguarded()
    exports: tuple[Export, ...] = ()
    imports: tuple[str, ...] = ()
    sites: Mapping[int, Site] = {}


class _CalledFunction(NamedTuple):
    traits: int
    callees: set[int]
    variables: set[int]  # Their addresses, in units of `_STRUCT_BYTES`.
    may_know_cpu: bool  # It has a feature test, or calls something that might have one.


def reached_features(code: MachineCode, isa: Isa, pointers: Pointers, roots: Roots) -> int:
    mask = 0
    for main in roots.callable if roots.program else ():
        # `main` always runs, so whatever it was compiled for is required.
        if code.index_at(main) is not None:
            own, _ = isa.traits_of(code.around(main)[1])
            mask |= own if own & MODERN and not own & FEATURE_TEST else 0
    functions = _call_graph(roots.callable, code, isa, pointers) if roots.callable else {}
    calls = {address: function.callees for address, function in functions.items()}
    for entry in roots.callable if functions else ():
        reached = closure([entry], calls)
        if not _may_dispatch(reached, functions):
            for address in reached:
                mask |= functions[address].traits
    return mask & ANY_FEATURE


def _may_dispatch(reached: set[int], functions: dict[int, _CalledFunction]) -> bool:
    """Whether these functions test the CPU, or share a variable that may hold a test's result."""
    if any(functions[address].may_know_cpu for address in reached):
        return True
    near = {
        variable + step
        for address in reached
        for variable in functions[address].variables
        for step in (-1, 0, 1)
    }
    return any(not near.isdisjoint(functions[at].variables) for at in functions.keys() - reached)


def _call_graph(
    entries: list[int], code: MachineCode, isa: Isa, pointers: Pointers
) -> dict[int, _CalledFunction]:
    """Every function of the file; none if they are too many or too large."""
    if code.count > _MAX_FUNCTIONS or code.size > _MAX_BYTES:
        return {}
    functions: dict[int, _CalledFunction] = {}
    pending, budget = [*entries, *map(code.start, range(code.count))], 4 * _MAX_BYTES
    while pending:
        if (address := pending.pop()) not in functions:
            start, body = code.around(address)
            if len(functions) == 2 * _MAX_FUNCTIONS or (budget := budget - len(body)) < 0:
                return {}
            functions[address] = _read(address, start, body, code, isa, pointers)
            pending += functions[address].callees
    return functions


def _read(
    address: int, start: int, body: bytes, code: MachineCode, isa: Isa, pointers: Pointers
) -> _CalledFunction:
    unknown = _CalledFunction(0, set(), set(), may_know_cpu=True)
    if address - start >= len(body):
        return unknown
    first = isa.block_at(body, start, address)
    if first.end is End.THROUGH and not first.calls:  # A PLT stub, which shares its unwind entry.
        start, body = address, body[address - start :][: first.size]
    elif code.index_at(address) is None:
        return unknown
    mask, size = isa.traits_of(body)
    may_know_cpu = bool(mask & FEATURE_TEST) or size < len(body)
    callees, data = set(), set()
    for use, target in isa.references(body, start):
        if use is ReferenceKind.CALL:
            if not 0 <= target - start < len(body):
                callees.add(target)
        elif use is ReferenceKind.ADDRESS or pointers.is_variable(target):
            data.add(target)
        elif isinstance(value := pointers.value(target), Symbol):
            may_know_cpu |= not (
                value.name.startswith(_PYTHON_API) or value.name in _NO_FEATURE_TEST
            )
        elif value is None:
            may_know_cpu = True
        else:  # A GOT entry, or a plain constant, which `is_variable` filters out below.
            (callees if use is ReferenceKind.CALL_THROUGH else data).add(value)
    variables = {at // _STRUCT_BYTES for at in data if pointers.is_variable(at)}
    return _CalledFunction(
        mask & ~BIT["lse"] if mask & FALLBACK else mask, callees, variables, may_know_cpu
    )
