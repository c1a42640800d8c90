"""The features that a small file's entry points call with nothing on the way that could choose.

This tells a `-march=haswell` module that happens to hold a `cpuid` from one that dispatches.
"""

from collections.abc import Iterable
from typing import NamedTuple

from wheelcheck.cpu.code import Code
from wheelcheck.cpu.isa import End, Isa, Use
from wheelcheck.cpu.pointers import Pointers
from wheelcheck.cpu.traits import ANY_FEATURE, BIT, FALLBACK, PROBE
from wheelcheck.elf.dynamic import Symbol

_MOST_FUNCTIONS = 512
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


def reached_features(code: Code, isa: Isa, pointers: Pointers, entries: list[int]) -> int:
    functions: dict[int, _Function] = {}
    pending = list(entries)
    while pending:
        if (address := pending.pop()) not in functions:
            if len(functions) == _MOST_FUNCTIONS:
                return 0
            functions[address] = _read(address, code, isa, pointers)
            pending += functions[address].callees
    mask = 0
    for entry in entries:
        closure = [functions[address] for address in _closure([entry], functions)]
        if not any(function.informed for function in closure):
            for function in closure:
                mask |= function.traits
    return mask & ANY_FEATURE


def _closure(starts: Iterable[int], functions: dict[int, _Function]) -> set[int]:
    seen, frontier = set(), set(starts)
    while frontier:
        seen |= frontier
        frontier = {callee for at in frontier for callee in functions[at].callees} - seen
    return seen


def _read(address: int, code: Code, isa: Isa, pointers: Pointers) -> _Function:
    start, body = code.around(address)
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
        elif use is Use.CALL_THROUGH and value:
            callees.add(value)
        else:
            informed |= value is None or (value > 0 and _is_data(value, code, pointers))
    return _Function(mask & ~BIT["lse"] if mask & FALLBACK else mask, callees, informed)


def _is_zero_filled(address: int, code: Code) -> bool:
    """Whether `address` is in `.bss`, where the results of a probe are kept."""
    last = code.image.loads[-1]
    return last.file_size <= address - last.address < last.memory_size


def _is_data(address: int, code: Code, pointers: Pointers) -> bool:
    last = code.image.loads[-1]
    return address < last.address + last.memory_size and pointers.is_variable(address)
