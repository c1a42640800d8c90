"""The blocks of x86-64 functions, with their calls resolved, decoded within a budget."""

from collections.abc import Iterable
from typing import NamedTuple

from wheelcheck.cpu.decode import x86
from wheelcheck.cpu.decode.isa import Block, End
from wheelcheck.cpu.decode.x86_steps import TracedInstruction, steps
from wheelcheck.cpu.infer.load_path import NEVER_RETURNS, Site
from wheelcheck.cpu.layout.code import MachineCode
from wheelcheck.cpu.layout.pointers import Pointers
from wheelcheck.formats.elf.symbols import Symbol

_COST_OF_BLOCK = 8  # A unit is about the work of following one instruction.
_BYTES_PER_UNIT = 16
_COPIED_BYTES_PER_UNIT = 4096

Callee = int | Symbol | None  # A function of this file, an import, or one chosen at run time.


class FlowNode(NamedTuple):
    site: Site
    traits: int
    callees: list[Callee]  # A jump to another function is the last of them.
    successors: tuple[int, ...]
    returns: bool  # Or goes where it cannot be followed.


FlowGraph = dict[int, FlowNode]  # By address, in breadth-first order.


class GraphTooLarge(Exception):
    pass


class FlowGraphs:
    def __init__(self, code: MachineCode, pointers: Pointers) -> None:
        self._code, self._pointers = code, pointers
        self._graphs: dict[int, FlowGraph] = {}
        self._steps: dict[Site, list[TracedInstruction]] = {}
        self.budget = 0

    def spend(self, cost: int) -> None:
        self.budget -= cost
        if self.budget < 0:
            raise GraphTooLarge

    def of(self, entry: int) -> FlowGraph:
        if entry not in self._graphs:
            self._graphs[entry] = self._decode(entry)
        return self._graphs[entry]

    def steps(self, node: FlowNode) -> list[TracedInstruction]:
        """The block's instructions, with one step that `calls` for each of its callees."""
        if (known := self._steps.get(node.site)) is None:
            self.spend(node.site.size)
            code = self._code.read(*node.site)  # Empty if a damaged pointer led here.
            known = list(steps(code, node.site.address)) if code else []
            self._steps[node.site] = known
        if (missing := len(node.callees) - sum(step.calls for step in known)) >= 0:
            return known + [TracedInstruction(calls=True)] * missing
        calls = [at for at, step in enumerate(known) if step.calls]
        return known[: calls[len(node.callees)]]  # The rest follows a call that never returns.

    def _decode(self, entry: int) -> FlowGraph:
        start, body = self._code.around(entry)
        self.spend(len(body) // _COPIED_BYTES_PER_UNIT)
        graph: FlowGraph = {}
        queue = [entry]
        for address in queue:
            if address in graph:
                continue
            if 0 <= address - start < len(body):
                node = self._node(address, x86.block_at(body, start, address))
            else:
                callee = self.past_stub(address) if address != entry else None
                node = FlowNode(Site(address, 0), 0, [callee], (), not _never_returns(callee))
            self.spend(_COST_OF_BLOCK * (1 + len(node.callees)) + node.site.size // _BYTES_PER_UNIT)
            graph[address] = node
            queue += node.successors
        return graph

    def _node(self, address: int, block: Block) -> FlowNode:
        site = Site(address, block.size)
        callees: list[Callee] = []
        for target, through, before in block.calls:
            callees.append(self._pointers.constant(target) if through else self.past_stub(target))
            if _never_returns(callees[-1]):
                return FlowNode(site, before, callees, (), False)
        if block.end is End.THROUGH:
            callees.append(self._pointers.constant(block.targets[0]))
        elif block.end is End.UNDECODED:
            # There may be data among the code, and so among what was decoded.
            return FlowNode(site, 0, [None] * (len(callees) + 1), (), True)
        if block.end is End.BRANCH:
            return FlowNode(site, block.traits, callees, block.targets, False)
        returns = block.end is not End.TRAP and not any(map(_never_returns, callees))
        return FlowNode(site, block.traits, callees, (), returns)

    def past_stub(self, address: int) -> Callee:
        """What a call of `address` runs, which differs if that is an entry of the PLT."""
        slot = x86.stub_slot(self._code.read(address, x86.STUB_SIZE), address)
        return address if slot is None else self._pointers.constant(slot)


def _never_returns(callee: Callee) -> bool:
    return isinstance(callee, Symbol) and bool(NEVER_RETURNS.fullmatch(callee.name))


def reaching(graph: FlowGraph, targets: Iterable[int], avoided: Iterable[int] = ()) -> set[int]:
    """The blocks from which a path leads to one of `targets`, through none of `avoided`."""
    before: dict[int, list[int]] = {}
    for address, node in graph.items():
        for successor in node.successors:
            before.setdefault(successor, []).append(address)
    closed = set(avoided)
    found = set(targets) - closed
    pending = list(found)
    while pending:
        for address in before.get(pending.pop(), ()):
            if address not in found and address not in closed:
                found.add(address)
                pending.append(address)
    return found


def reached(graph: FlowGraph, entry: int, stops: set[int]) -> dict[int, int | None]:
    """The blocks up to and with `stops`, nearest first, each with the block that led to it."""
    came_from: dict[int, int | None] = {entry: None}
    queue = [entry]
    for address in queue:
        for successor in graph[address].successors if address not in stops else ():
            if successor not in came_from:
                came_from[successor] = address
                queue.append(successor)
    return came_from
