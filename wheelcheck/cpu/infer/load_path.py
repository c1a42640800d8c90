"""The features that load-time code runs on every path.

Dispatch does not have to be recognised, because it always leaves a path that avoids the feature.
The walk finds any one path through a function, and then looks for a path that avoids each feature
on the first. Most first paths hold no feature, and then the rest of the function is never decoded.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wheelcheck.cpu.decode.isa import Block, End, Isa
from wheelcheck.cpu.decode.traits import EXITS, REPORTED
from wheelcheck.cpu.layout.code import MachineCode
from wheelcheck.cpu.layout.pointers import Pointers
from wheelcheck.cpu.layout.roots import Roots
from wheelcheck.formats.elf.symbols import Symbol

_DEEPEST_CALL = 40
_COST_OF_BLOCK, _COST_OF_VISIT = 64, 16  # As bytes to decode.
_COPY_SPEEDUP = 256
NEVER_RETURNS = re.compile(
    r"abort|_?exit|_Exit|quick_exit|__libc_start_main|__assert_fail|__stack_chk_fail"
    r"|__fortify_fail|__chk_fail|_Unwind_Resume|_ZSt9terminatev|__cxa_(re)?throw\w*|__cxa_bad_\w+"
    r"|_ZSt\d+__throw_\w+|_?Py_FatalError\w*"
)


class Site(NamedTuple):
    """A run of instructions."""

    address: int
    size: int


Unavoidable = dict[int, Site]  # For each trait that cannot be avoided, a block that has it.


class LoadTime(NamedTuple):
    unavoidable: Unavoidable
    walked: int  # How many roots were followed to their end.


class _OutOfBudget(Exception):
    pass


def walk(code: MachineCode, isa: Isa, pointers: Pointers, roots: Roots, budget: int) -> LoadTime:
    """Follow the load-time roots for as long as `budget`, in bytes to decode, lasts."""
    walker = _Walker(code, isa, pointers, roots.program)
    unavoidable: Unavoidable = {}
    walked = 0
    for root in roots.at_load:
        walker.budget = allowed = budget // 2  # Leave some for the later roots.
        walker.cut_short = False
        try:
            unavoidable = (walker.function(root, 0) or {}) | unavoidable
            walked += not walker.cut_short
        except _OutOfBudget:
            pass
        unavoidable.pop(EXITS, None)
        walker.undecided &= ~sum(unavoidable)
        budget -= allowed - walker.budget
        if budget <= 0:
            break
    return LoadTime(unavoidable, walked)


def _bits(mask: int) -> Iterator[int]:
    while mask:
        yield (bit := mask & -mask)
        mask ^= bit


class _Walker:
    """Finds the traits that no path through a function avoids.

    In a library, a path that ends in `abort` or a throw is a failed load. It is ignored, so it does
    not count as a way to avoid a feature. In a program such a path may be the normal end, so it
    counts, and it has the trait EXITS.
    """

    def __init__(self, code: MachineCode, isa: Isa, pointers: Pointers, program: bool) -> None:
        self._code, self._isa, self._pointers = code, isa, pointers
        self._no_return: Unavoidable | None = {EXITS: Site(0, 0)} if program else None
        self._functions: dict[int, Unavoidable | None] = {}
        self._incomplete: set[int] = set()
        self._current = (0, b"")
        self.undecided = REPORTED | EXITS  # The traits not yet shown to be unavoidable.
        self.budget = 0
        self.cut_short = False

    def function(self, address: int, depth: int) -> Unavoidable | None:
        """What every path through a function runs; None if it has no path that counts."""
        if address in self._functions:
            self.cut_short |= address in self._incomplete
            return self._functions[address]
        if depth > _DEEPEST_CALL:
            self.cut_short = True
            return {}
        self._functions[address] = {}  # What a recursive call sees.
        earlier, self.cut_short = self.cut_short, False
        try:
            unavoidable = self._functions[address] = self._unavoidable(address, depth)
        except _OutOfBudget:
            self._incomplete.add(address)
            raise
        if self.cut_short:
            self._incomplete.add(address)
        self.cut_short |= earlier
        return unavoidable

    def _unavoidable(self, entry: int, depth: int) -> Unavoidable | None:
        blocks: dict[int, Block] = {}
        unavoidable = self._path(entry, 0, blocks, depth)
        if unavoidable is None:
            return self._no_return
        for trait in list(unavoidable):
            if (
                trait in unavoidable
                and (other := self._path(entry, trait, blocks, depth)) is not None
            ):
                unavoidable = {kept: site for kept, site in unavoidable.items() if kept in other}
        return unavoidable

    def _path(
        self, entry: int, avoid: int, blocks: dict[int, Block], depth: int
    ) -> Unavoidable | None:
        """The traits on some path from `entry` to an end that avoids a trait, if there is one."""
        pending: list[tuple[int, Unavoidable]] = [(entry, {})]
        visited = set()
        while pending:
            address, found = pending.pop()
            if address in visited:
                continue
            visited.add(address)
            if (block := blocks.get(address)) is None:
                block = blocks[address] = self._decode(address)
            self._spend(_COST_OF_VISIT * (1 + len(block.calls)))
            ran = self._run(block, address, depth)
            if ran is None or avoid in ran:
                continue
            found = ran | found if ran else found
            if EXITS in ran:
                return found
            if block.end is End.BRANCH:
                # The highest address is popped first, as that branch skips the most code.
                pending += [(target, found) for target in sorted(block.targets)]
            elif block.end is End.THROUGH and (target := self._local(block.targets[0])):
                pending.append((target, found))
            else:
                self.cut_short |= block.end is End.UNDECODED
                return found
        return None

    def _run(self, block: Block, address: int, depth: int) -> Unavoidable | None:
        """What a block and its callees must run; None if it is on no path that counts."""
        ran: Unavoidable = {}
        own = block.traits
        for target, through, before in block.calls:
            if through and not (local := self._local(target)):
                called = self._imported(target)
            else:
                called = self.function(local if through else target, depth + 1)
            if called is None:
                return None
            if called:
                ran = {
                    trait: site for trait, site in called.items() if trait & self.undecided
                } | ran
                if EXITS in called:
                    own = before
                    break
        else:
            if block.end is End.TRAP or (
                block.end is End.THROUGH and self._imported(block.targets[0]) != {}
            ):
                if self._no_return is None:
                    return None
                ran |= self._no_return
        if own := own & self.undecided:
            ran |= dict.fromkeys(_bits(own), Site(address, block.size))
        return ran

    def _local(self, slot: int) -> int:
        """The function in this file that a constant pointer leads to, or 0."""
        target = self._pointers.constant(slot)
        return target if isinstance(target, int) else 0

    def _imported(self, slot: int) -> Unavoidable | None:
        target = self._pointers.constant(slot)
        if isinstance(target, Symbol) and NEVER_RETURNS.fullmatch(target.name):
            return self._no_return
        return {}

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

    def _spend(self, cost: int) -> None:
        self.budget -= cost
        if self.budget < 0:
            raise _OutOfBudget
