"""What calling an x86-64 function runs, whatever any feature test has answered.

Unlike the walk through load-time code, this accepts that a function checks its arguments and may
loop zero times. A way round some code excuses it only if the branch that chooses that way can
depend on a feature test, or if that way does work of its own, as a fallback would.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from wheelcheck.cpu.decode.traits import (
    ANY_FEATURE,
    BIT,
    FALLBACK,
    FEATURE_TEST,
    MODERN,
    features_in,
)
from wheelcheck.cpu.infer.flow_graph import (
    Callee,
    FlowGraph,
    FlowGraphs,
    FlowNode,
    GraphTooLarge,
    reached,
    reaching,
)
from wheelcheck.cpu.infer.load_path import Site
from wheelcheck.cpu.infer.origins import (
    ARGUMENT,
    GLOBAL,
    HEAP,
    ZERO,
    BlockOrigins,
    BlockSteps,
    CallEffect,
    own_origins,
    trace_origins,
)
from wheelcheck.cpu.layout.code import MachineCode
from wheelcheck.cpu.layout.pointers import Pointers
from wheelcheck.formats.elf.symbols import Symbol

# The walk is repeated to each of these depths, so that a large callee cannot use up the budget
# before its neighbours are read.
_DEPTHS = (2, 4, 16)
_DEEPEST_RESULT = 4
_LEAST_BUDGET = 32
_BLOCKS_OF_A_LOOP = 3  # Before it, in it and after it.
# Imports that know nothing of the CPU. Those of the second kind pass on what they find in memory.
_PLAIN_IMPORTS = re.compile(
    r"_?Py(Arg|Long|Float|Bool|Bytes|ByteArray|Unicode|Buffer|List|Tuple|Err|Mem)_\w+"
    r"|_?Py_(BuildValue\w*|Dealloc|IncRef|DecRef)|PyObject_GetBuffer|PyEval_(Save|Restore)Thread"
    r"|(m|c|re|aligned_)alloc|posix_memalign|free|_Z(n[wa]|d[la])\w+|puts|__stack_chk_fail"
    r"|(__)?(memset|printf)(_chk)?"
)
_READING_IMPORTS = re.compile(
    r"ato[il]|(__)?(mem(cpy|move|cmp|chr)|strn?(len|cmp|cpy)|(isoc23_)?strtou?l?[ld])(_chk)?"
)
_RAISES = re.compile(r"PyErr_(Set\w+|Format|NoMemory|BadArgument)")


class ImportedCall(NamedTuple):
    """A call of another file's function."""

    name: str
    plain_arguments: bool  # None of them can hold the answer of a feature test.


class FeatureNeed(NamedTuple):
    site: Site
    always: bool  # If not, an argument of the function may turn it off.


Needs = dict[int | ImportedCall, FeatureNeed]  # By a feature's trait, or by an import.


class _Occurrence(NamedTuple):
    block: int
    call: int | None  # Which of the block's calls has it; None if the block itself does.
    need: FeatureNeed


class UnguardedCode:
    def __init__(
        self,
        code: MachineCode,
        pointers: Pointers,
        follows: Callable[[Symbol], bool],
        program: bool,
    ) -> None:
        """`follows` says which imports are of interest."""
        self._graphs, self._pointers = FlowGraphs(code, pointers), pointers
        self._follows, self._program = follows, program
        self._needs: dict[int, Needs] = {}
        self._results: dict[int, int] = {}
        self._traced: dict[int, dict[int, BlockOrigins]] = {}
        self._deepest, self._too_deep = 0, False

    def needs_of_each(self, entries: list[int], budget: int) -> dict[int, Needs]:
        """As much as the budget allows. The first entries and the nearest calls come first."""
        found: dict[int, Needs] = {}
        for depth in _DEPTHS:
            self._needs, self._deepest, self._too_deep = {}, depth, False
            for entry in entries:
                self._graphs.budget = allowed = budget // 2
                found[entry] = found.get(entry, {}) | self._needs_of(entry, 0)
                if (budget := budget - allowed + max(self._graphs.budget, 0)) < _LEAST_BUDGET:
                    return found
            if not self._too_deep:
                break
        return found

    def _needs_of(self, entry: int, depth: int) -> Needs:
        if entry not in self._needs and depth > self._deepest:
            self._too_deep = True
        elif entry not in self._needs and self._graphs.budget > 0:
            self._needs[entry] = {}  # What a recursive call sees.
            with suppress(GraphTooLarge):  # What was shown until then still holds.
                self._judge_function(entry, depth)
        return self._needs.get(entry, {})

    def _judge_function(self, entry: int, depth: int) -> None:
        graph = self._graphs.of(entry)
        kept = self._graphs.budget // 3  # For judging, however large the callees are.
        self._graphs.budget -= kept
        try:
            occurrences = self._occurrences(graph, depth)
        finally:
            self._graphs.budget = max(self._graphs.budget, 0) + kept
        function = _TracedFunction(entry, graph, lambda: self._origins(entry), self._may_end)
        for what, found in occurrences.items():
            self._graphs.spend(len(graph))
            if shown := function.judge(found):
                self._needs[entry][what] = shown

    def _occurrences(
        self, graph: FlowGraph, depth: int
    ) -> dict[int | ImportedCall, list[_Occurrence]]:
        found: dict[int | ImportedCall, list[_Occurrence]] = defaultdict(list)
        for address, node in graph.items():
            last = self._first_exit(node)
            if last is None and node.traits & ANY_FEATURE:
                for feature in features_in(node.traits):
                    found[BIT[feature]].append(
                        _Occurrence(address, None, FeatureNeed(node.site, True))
                    )
            for call, callee in enumerate(node.callees[: None if last is None else last + 1]):
                for what, need in self._needs_of_callee(callee, node.site, depth).items():
                    found[what].append(_Occurrence(address, call, need))
        return found

    def _needs_of_callee(self, callee: Callee, site: Site, depth: int) -> Needs:
        if isinstance(callee, int):
            return self._needs_of(callee, depth + 1)
        if callee is None or not self._follows(callee):
            return {}
        return {
            ImportedCall(callee.name, plain): FeatureNeed(site, not plain)
            for plain in (False, True)
        }

    def _first_exit(self, node: FlowNode) -> int | None:
        """In a program `exit` is as good an end as a return. Which call may be the first to it?"""
        for call, callee in enumerate(node.callees if self._program else ()):
            if self._result(callee, 0) & GLOBAL:
                return call
        return None

    def _may_end(self, node: FlowNode) -> bool:
        if not self._program:
            return node.returns
        return not node.successors or self._first_exit(node) is not None

    def _origins(self, entry: int) -> dict[int, BlockOrigins]:
        """This is slow, and most functions are judged without it."""
        if entry in self._traced:
            return self._traced[entry]
        blocks = {
            address: BlockSteps(
                self._graphs.steps(node),
                [CallEffect(self._result(c, 0), not isinstance(c, int)) for c in node.callees],
                node.successors,
            )
            for address, node in self._graphs.of(entry).items()
        }
        self._traced[entry] = trace_origins(entry, blocks, self._pointers, self._graphs.spend)
        return self._traced[entry]

    def _result(self, callee: Callee, depth: int) -> int:
        """The origins that a function's result may have, besides those of its arguments."""
        if not isinstance(callee, int):
            return _result_of_import(callee)
        if callee not in self._results and depth <= _DEEPEST_RESULT:
            self._results[callee] = GLOBAL  # What a recursive call sees.
            origins = 0
            for node in self._graphs.of(callee).values():
                origins |= own_origins(self._graphs.steps(node), self._pointers)
                for other in node.callees:
                    origins |= 0 if origins & GLOBAL else self._result(other, depth + 1)
                if origins & GLOBAL:
                    break
            self._results[callee] = origins
        return self._results.get(callee, GLOBAL)


class _TracedFunction:
    """Decides whether the ways through one function excuse something that it runs."""

    def __init__(
        self,
        entry: int,
        graph: FlowGraph,
        trace: Callable[[], dict[int, BlockOrigins]],
        may_end: Callable[[FlowNode], bool],
    ) -> None:
        self._entry, self._graph, self._trace, self._may_end = entry, graph, trace, may_end

    def judge(self, occurrences: list[_Occurrence]) -> FeatureNeed | None:
        own = [found for found in occurrences if found.call is None]
        if own and self._is_built_for_avx({found.block for found in own}):
            return own[0].need
        always = [found for found in occurrences if found.need.always]
        need = self._unless_excused(always) if always else None
        if need is None and len(always) < len(occurrences):
            plain = [found for found in occurrences if not self._may_be_told(found)]
            if plain and (need := self._unless_excused(plain)):
                return need._replace(always=False)
        return need

    def _is_built_for_avx(self, blocks: set[int]) -> bool:
        """Whether a compiler made all of the function for AVX, rather than assembly a part."""
        traits = 0
        for node in self._graph.values():
            traits |= node.traits
        if traits & (MODERN | FALLBACK | FEATURE_TEST) != MODERN:
            return False
        if not self._choosers(blocks) & GLOBAL:
            return True
        # The variable may only be the length of a vectorised loop, which takes several blocks.
        return len(blocks) >= _BLOCKS_OF_A_LOOP and not self._has_fallback(blocks)

    def _may_be_told(self, found: _Occurrence) -> bool:
        """Whether the call may pass an argument that turns the callee's need off."""
        if found.call is None or found.need.always:
            return False
        origins = self._trace()[found.block].arguments[found.call]
        # Each side of an earlier branch may pass a constant of its own.
        origins |= self._conditions(reaching(self._graph, [found.block]))
        return bool(origins & (HEAP | GLOBAL | ZERO))

    def _unless_excused(self, occurrences: list[_Occurrence]) -> FeatureNeed | None:
        blocks = {found.block for found in occurrences}
        if all(found.call is not None for found in occurrences) and self._has_fallback(blocks):
            return None
        if self._choosers(blocks) & GLOBAL:
            return None
        choosers = self._choosers(blocks, but_errors=True)
        if choosers & HEAP:
            return None
        return FeatureNeed(occurrences[0].need.site, always=not choosers & ARGUMENT)

    def _ways_round(self, blocks: set[int], but_errors: bool) -> set[int]:
        """The blocks on the paths from the entry to an end that avoid `blocks`."""
        graph = self._graph
        if but_errors:
            blocks = blocks | {at for at, node in graph.items() if any(map(_raises, node.callees))}
        before = reached(graph, self._entry, blocks).keys() - blocks
        return before & reaching(graph, (at for at in before if self._may_end(graph[at])), blocks)

    def _choosers(self, blocks: set[int], but_errors: bool = False) -> int:
        """The origins of the conditions that can lead both to `blocks` and round them."""
        deciding = self._ways_round(blocks, but_errors) & reaching(self._graph, blocks)
        ends = any(self._may_end(self._graph[at]) for at in deciding)
        return GLOBAL if ends else self._conditions(deciding)

    def _conditions(self, blocks: set[int]) -> int:
        origins = 0
        for address in blocks:
            if len(self._graph[address].successors) > 1:
                origins |= self._trace()[address].condition
        return origins

    def _has_fallback(self, blocks: set[int]) -> bool:
        """Whether a way round `blocks` calls, loops or computes where the way to them does not."""
        ways_round = self._ways_round(blocks, but_errors=True)
        came_from = reached(self._graph, self._entry, blocks)
        step = next((at for at in came_from if at in blocks), None)
        while step is not None:
            ways_round.discard(step)
            step = came_from[step]
        return self._has_loop(ways_round) or any(
            node.traits & FALLBACK or GLOBAL in map(_result_of_import, node.callees)
            for node in map(self._graph.__getitem__, ways_round)
        )

    def _has_loop(self, blocks: set[int]) -> bool:
        edges = {at: blocks.intersection(self._graph[at].successors) for at in blocks}
        try:
            TopologicalSorter(edges).prepare()
        except CycleError:
            return True
        return False


def _result_of_import(callee: Callee) -> int:
    if not isinstance(callee, Symbol):
        return GLOBAL
    if _PLAIN_IMPORTS.fullmatch(callee.name):
        return 0
    return HEAP if _READING_IMPORTS.fullmatch(callee.name) else GLOBAL


def _raises(callee: Callee) -> bool:
    return isinstance(callee, Symbol) and bool(_RAISES.fullmatch(callee.name))
