"""The features that a small file's entry points call with nothing on the way that could choose.

This tells a `-march=haswell` module that happens to hold a `cpuid` from one that dispatches.
"""

from collections.abc import Iterable
from typing import NamedTuple

from wheelcheck.cpu.code import Code
from wheelcheck.cpu.isa import End, Isa, Use
from wheelcheck.cpu.pointers import Pointers
from wheelcheck.cpu.roots import Roots
from wheelcheck.cpu.traits import ANY_FEATURE, BIT, FALLBACK, MODERN, PROBE
from wheelcheck.elf.dynamic import Symbol

_MOST_FUNCTIONS, _MOST_BYTES = 256, 256 << 10
_PYTHON_API = ("Py", "_Py")
_CANNOT_PROBE = frozenset(
    (
        *("malloc", "calloc", "realloc", "free", "memcpy", "memmove", "memset", "memcmp"),
        *("strlen", "strcmp", "strtol", "atoi", "printf", "__printf_chk", "puts", "abort"),
        *("__stack_chk_fail", "__stack_chk_guard"),
    )
)


class _Function(NamedTuple):
    traits: int
    callees: set[int]
    informed: bool  # It may know something about the CPU.


def reached_features(code: Code, isa: Isa, pointers: Pointers, roots: Roots) -> int:
    mask = 0
    for main in roots.callable if roots.program else ():
        # Nothing chooses `main`, so whatever it was compiled for is required.
        if code.index_at(main) is not None:
            own, _ = isa.traits_of(code.around(main)[1])
            mask |= own if own & MODERN and not own & PROBE else 0
    functions = _call_graph(roots.callable, code, isa, pointers)
    for entry in roots.callable if functions else ():
        closure = [functions[address] for address in _closure([entry], functions)]
        if not any(function.informed for function in closure):
            for function in closure:
                mask |= function.traits
    return mask & ANY_FEATURE


def _call_graph(
    entries: list[int], code: Code, isa: Isa, pointers: Pointers
) -> dict[int, _Function]:
    """The functions that `entries` lead to; none if they are too many or too large."""
    functions: dict[int, _Function] = {}
    pending, budget = list(entries), _MOST_BYTES
    while pending:
        if (address := pending.pop()) not in functions:
            start, body = code.around(address)
            if len(functions) == _MOST_FUNCTIONS or (budget := budget - len(body)) < 0:
                return {}
            functions[address] = _read(address, start, body, code, isa, pointers)
            pending += functions[address].callees
    return functions


def _closure(starts: Iterable[int], functions: dict[int, _Function]) -> set[int]:
    seen, frontier = set(), set(starts)
    while frontier:
        seen |= frontier
        frontier = {callee for at in frontier for callee in functions[at].callees} - seen
    return seen


def _read(
    address: int, start: int, body: bytes, code: Code, isa: Isa, pointers: Pointers
) -> _Function:
    if address - start >= len(body):
        return _Function(0, set(), True)
    first = isa.block_at(body, start, address)
    if first.end is End.THROUGH and not first.calls:  # A PLT stub, which shares its unwind entry.
        start, body = address, body[address - start :][: first.size]
    elif code.index_at(address) is None:
        return _Function(0, set(), True)
    mask, size = isa.traits_of(body)
    informed = bool(mask & PROBE) or size < len(body)
    callees = set()
    for use, target in isa.references(body, start):
        if use is Use.CALL:
            if not 0 <= target - start < len(body):
                callees.add(target)
        elif use is Use.ADDRESS:
            informed |= _is_zero_filled(target, code)
        elif pointers.is_variable(target):
            informed = True
        elif isinstance(value := pointers.value(target), Symbol):
            informed |= not (value.name.startswith(_PYTHON_API) or value.name in _CANNOT_PROBE)
        elif value is None:
            informed = True
        elif use is Use.CALL_THROUGH:
            callees.add(value)
        else:  # It may be the GOT entry of a variable.
            informed |= _is_data(value, code, pointers)
    return _Function(mask & ~BIT["lse"] if mask & FALLBACK else mask, callees, informed)


def _is_zero_filled(address: int, code: Code) -> bool:
    """Whether `address` is in `.bss`, where the results of a probe are kept."""
    last = code.image.loads[-1]
    return last.file_size <= address - last.address < last.memory_size


def _is_data(address: int, code: Code, pointers: Pointers) -> bool:
    last = code.image.loads[-1]
    return 0 < address < last.address + last.memory_size and pointers.is_variable(address)
