"""The features that load-time code runs on every path.

Dispatch needs no recognising: it leaves a path without the feature. So the walk finds any one
path through a function, and then tries to avoid each feature on it. Most first paths hold no
feature, and the rest of their function is never decoded.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wheelcheck.cpu.code import Code
from wheelcheck.cpu.isa import Block, End, Isa, Use
from wheelcheck.cpu.pointers import Pointers
from wheelcheck.cpu.traits import REPORTED
from wheelcheck.elf.dynamic import Symbol

_DEEPEST_CALL = 40
_COST_OF_BLOCK, _COST_OF_VISIT = 64, 16  # As bytes to decode.
_COPY_SPEEDUP = 256
_FAILS = re.compile(
    r"abort|__assert_fail|__stack_chk_fail|__fortify_fail|__chk_fail|_Unwind_Resume|_ZSt9terminatev"
    r"|__cxa_(re)?throw|__cxa_bad_\w+|__cxa_throw_\w+|_ZSt\d+__throw_\w+|_?Py_FatalError\w*"
)
_EXITS = frozenset(("exit", "_exit", "_Exit", "quick_exit"))


class Site(NamedTuple):
    """A run of instructions."""

    address: int
    size: int


Must = dict[int, Site]  # For each trait that cannot be avoided, a block that has it.


class LoadTime(NamedTuple):
    must: Must
    walked: int  # How many roots were followed to their end.


class _OutOfBudget(Exception):
    pass


def walk(
    code: Code, isa: Isa, pointers: Pointers, roots: list[int], program: bool, budget: int
) -> LoadTime:
    """Follow `roots` for as long as `budget`, in bytes to decode, lasts."""
    walker = _Walker(code, isa, pointers, program)
    must: Must = {}
    walked = 0
    for number, root in enumerate(roots):
        # One huge root must not starve those after it.
        walker.budget = allowed = budget if number + 1 == len(roots) else budget // 2
        walker.cut_short = False
        try:
            must = walker.root(root) | must
            walked += not walker.cut_short
        except _OutOfBudget:
            pass
        budget -= allowed - walker.budget
        if budget <= 0:
            break
        walker.open &= ~sum(must)
    return LoadTime(must, walked)


def _bits(mask: int) -> Iterator[int]:
    while mask:
        yield (bit := mask & -mask)
        mask ^= bit


class _Walker:
    def __init__(self, code: Code, isa: Isa, pointers: Pointers, program: bool) -> None:
        self._code, self._isa, self._pointers, self._program = code, isa, pointers, program
        self._functions: dict[int, Must | None] = {}  # None for one that never returns.
        self._partial: set[int] = set()
        self._current = (0, b"")
        self.open = REPORTED  # The traits that are still in question.
        self.budget = 0
        self.cut_short = False

    def root(self, address: int) -> Must:
        must = self._function(address, 0)
        if must is None:  # Nothing says which of its ends is the good one.
            block = self._decode(address)
            size = 0 if block.calls else block.size
            return (
                dict.fromkeys(_bits(block.traits & self.open), Site(address, size)) if size else {}
            )
        return must

    def _spend(self, cost: int) -> None:
        self.budget -= cost
        if self.budget < 0:
            raise _OutOfBudget

    def _decode(self, address: int) -> Block:
        start, code = self._current
        if not 0 <= address - start < len(code):
            start, code = self._current = self._code.around(address)
            self._spend(len(code) // _COPY_SPEEDUP)
            if address - start >= len(code):
                return Block(0, [], End.UNDECODED, (), 0)
        block = self._isa.block_at(code, start, address)
        self._spend(block.size + _COST_OF_BLOCK)
        return block

    def _function(self, address: int, depth: int) -> Must | None:
        if address in self._functions:
            self.cut_short |= address in self._partial
            return self._functions[address]
        if depth > _DEEPEST_CALL:
            self.cut_short = True
            return {}
        self._functions[address] = {}  # What a recursive call sees.
        self._partial.add(address)
        earlier, self.cut_short = self.cut_short, False
        self._partial.discard(address)
        blocks: dict[int, Block] = {}
        try:
            must = self._path(address, 0, blocks, depth)
            for trait in list(must or ()):
                if must and trait in must:
                    other = self._path(address, trait, blocks, depth)
                    if other is not None:
                        must = {kept: site for kept, site in must.items() if kept in other}
        except _OutOfBudget:
            self._partial.add(address)
            raise
        if self.cut_short:
            self._partial.add(address)
        self.cut_short |= earlier
        self._functions[address] = must
        return must

    def _path(self, entry: int, avoid: int, blocks: dict[int, Block], depth: int) -> Must | None:
        """The traits on some path from `entry` to a return that avoids a trait, if there is one."""
        pending: list[tuple[int, Must]] = [(entry, {})]
        visited = set()
        while pending:
            address, found = pending.pop()
            if address in visited:
                continue
            visited.add(address)
            if (block := blocks.get(address)) is None:
                block = blocks[address] = self._decode(address)
            self._spend(_COST_OF_VISIT * (1 + len(block.calls)))
            if block.traits & avoid or block.end is End.TRAP:
                continue
            called = self._called(block, depth)
            if called is None or avoid in called:
                continue
            if called or block.traits & self.open:
                own = dict.fromkeys(_bits(block.traits & self.open), Site(address, block.size))
                found = called | own | found
            if block.end is End.BRANCH:
                # The furthest target comes off first: it skips the most code.
                pending += [(target, found) for target in sorted(block.targets)]
            elif block.end is not End.THROUGH:
                self.cut_short |= block.end is End.UNDECODED
                return found
            elif isinstance(target := self._pointers.constant(block.targets[0]), int):
                pending.append((target, found))
            elif self._returns(target):
                return found
        return None

    def _called(self, block: Block, depth: int) -> Must | None:
        """What the block's callees must run; None if one never returns."""
        found: Must = {}
        for use, address in block.calls:
            target = address if use is Use.CALL else self._pointers.constant(address)
            if not isinstance(target, int):
                if not self._returns(target):
                    return None
            elif (must := self._function(target, depth + 1)) is None:
                return None
            elif must:
                found = {trait: site for trait, site in must.items() if trait & self.open} | found
        return found

    def _returns(self, target: Symbol | None) -> bool:
        if target is None:
            return True
        return not (_FAILS.fullmatch(target.name) or target.name in _EXITS)
