"""Where the values that an x86-64 function branches on, or passes on, may come from.

A branch can only be a guard if the answer of a feature test can reach its condition.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from wheelcheck.cpu.decode.x86_steps import (
    ARGUMENTS,
    FLAGS,
    FRAME_POINTER,
    OTHER_RESULTS,
    PUSHED,
    RESULT,
    STACK_POINTER,
    Memory,
    TracedInstruction,
)
from wheelcheck.cpu.layout.pointers import Pointers
from wheelcheck.formats.elf.symbols import Symbol

# Origins, as bits. A value without any was computed from constants.
ARGUMENT = 1
HEAP = 2  # Read through a pointer.
GLOBAL = 4  # A feature test, a variable, or the result of code that may use one.
ZERO = 64  # Only for an argument: the constant 0, which may be a switch that is off.
_VALUES = ARGUMENT | HEAP | GLOBAL
_POINTS_TO_STACK, _POINTS_TO_VARIABLE, _IS_FRAME = 8, 16, 32

# A call may leave a result in more registers than one. There its origins are shifted by this much,
# so that they count if an instruction reads them, but not as arguments of the next call.
_LEFT_BY_CALL = 8
_UNSHIFTED = (1 << _LEFT_BY_CALL) - 1

_CELL = 8  # Stack slots are told apart in units of this many bytes.
_ANY_CELL = (0, 0)

_State = dict[int | tuple[int, int], int]  # The origins in each register and stack cell.


class CallEffect(NamedTuple):
    origins: int  # What the callee adds to the origins of its arguments.
    imported: bool


class BlockSteps(NamedTuple):
    steps: Sequence[TracedInstruction]
    calls: Sequence[CallEffect]
    successors: Sequence[int]


class BlockOrigins(NamedTuple):
    condition: int  # Of the branch that ends the block.
    arguments: list[int]  # Of each call.


def trace_origins(
    entry: int,
    blocks: Mapping[int, BlockSteps],
    pointers: Pointers,
    spend: Callable[[int], None],
) -> dict[int, BlockOrigins]:
    """Follow values through a function's registers and stack until nothing changes."""
    first: _State = dict.fromkeys(ARGUMENTS, ARGUMENT)
    first[STACK_POINTER] = _POINTS_TO_STACK | _IS_FRAME
    states, pending, found = {entry: first}, {entry}, {}
    while pending:
        pending.remove(address := min(pending))
        block, state = blocks[address], dict(states[address])
        spend(len(block.steps) + len(state) // 4)
        found[address] = _run(block, state, pointers)
        for successor in block.successors:
            known = states.get(successor, {})
            if more := {
                at: o | known.get(at, 0) for at, o in state.items() if o & ~known.get(at, 0)
            }:
                states[successor] = known | more
                pending.add(successor)
    return found


def own_origins(steps: Iterable[TracedInstruction], pointers: Pointers) -> int:
    """What these instructions can learn by themselves, in whatever order they run."""
    origins = 0
    for step in steps:
        if step.external or step.calls_pointer:
            return GLOBAL
        if memory := step.memory:
            if not memory.base and _at_fixed_address(memory, pointers):
                return GLOBAL
            if memory.loads and memory.base not in (0, STACK_POINTER):
                origins = HEAP
    return origins


def _run(block: BlockSteps, state: _State, pointers: Pointers) -> BlockOrigins:
    arguments, calls = [], iter(block.calls)
    for step in block.steps:
        if step.calls:
            arguments.append(_call(next(calls), state))
        elif step.calls_pointer:
            _call(CallEffect(GLOBAL, imported=True), state)
        else:
            value = GLOBAL if step.external else 0
            for register in step.reads:
                value |= state.get(register, 0)
            value = ZERO if step.zeroes else value & _UNSHIFTED & ~ZERO | value >> _LEFT_BY_CALL
            if step.memory:
                value = _access(step.memory, value, state, pointers)
            for register in step.writes:
                state[register] = value if register == FRAME_POINTER else value & ~_IS_FRAME
    return BlockOrigins(state.get(FLAGS, 0) & _VALUES, arguments)


def _call(effect: CallEffect, state: _State) -> int:
    """Apply a call to the state, and give the origins of its arguments."""
    passed = _union(state.get(register, 0) for register in ARGUMENTS) & _UNSHIFTED & ~_IS_FRAME
    on_stack = _on_stack(state)  # Large structures are passed there.
    result = passed & ~ZERO | effect.origins
    if passed & _POINTS_TO_STACK:
        if not effect.imported or effect.origins:
            result |= on_stack
        state[_ANY_CELL] = state.get(_ANY_CELL, 0) | result & _VALUES
    # A compiler may know that a function of the same file spares some of these registers.
    if effect.imported:
        state.update(dict.fromkeys(ARGUMENTS, 0))
    for register in OTHER_RESULTS:
        state[register] = state.get(register, 0) | (result & _VALUES) << _LEFT_BY_CALL
    state[RESULT], state[PUSHED] = result, 0
    return passed & (_VALUES | ZERO) | on_stack & _VALUES


def _on_stack(state: _State) -> int:
    return _union(origins for at, origins in state.items() if isinstance(at, tuple))


def _access(memory: Memory, value: int, state: _State, pointers: Pointers) -> int:
    """The origins of an instruction's result, given those of its registers."""
    pointer = state.get(memory.base, 0) | state.get(memory.index_register, 0)
    value &= ~_IS_FRAME
    if not memory.base:
        return value | _at_fixed_address(memory, pointers)
    cell = _ANY_CELL
    if pointer & _IS_FRAME and not memory.index_register:
        cell = memory.base, memory.offset // _CELL
    if memory.loads:
        if cell != _ANY_CELL:
            # A cell that was never written holds an argument, or a part of a wider value.
            value &= ~_POINTS_TO_STACK
            value |= state.get(cell, ARGUMENT) | state.get(_ANY_CELL, 0)
        elif pointer & _POINTS_TO_STACK:
            value |= _on_stack(state)
        if not pointer & _IS_FRAME:
            value |= HEAP | (GLOBAL if pointer & _POINTS_TO_VARIABLE else 0)
    if memory.stores and pointer & _POINTS_TO_STACK:
        state[cell] = state.get(cell, 0) | value & ~_POINTS_TO_STACK
    return value


def _at_fixed_address(memory: Memory, pointers: Pointers) -> int:
    if pointers.is_variable(memory.offset):
        return GLOBAL if memory.loads else 0 if memory.stores else _POINTS_TO_VARIABLE
    if not memory.loads:
        return 0
    held = pointers.value(memory.offset)  # It may be a GOT entry.
    if held is None:
        return GLOBAL
    return _POINTS_TO_VARIABLE if isinstance(held, Symbol) or pointers.is_variable(held) else 0


def _union(origins: Iterable[int]) -> int:
    return reduce(or_, origins, 0)
