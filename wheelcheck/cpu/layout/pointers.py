"""What the pointers in a file's data hold once the loader has relocated them."""

from array import array
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

from wheelcheck.cpu.decode.isa import Isa
from wheelcheck.formats.elf.dynamic import Dynamic
from wheelcheck.formats.elf.image import PF_W
from wheelcheck.formats.elf.relocations import Relocation, RelocationTable
from wheelcheck.formats.elf.symbols import STT_GNU_IFUNC, Symbol

_DT_RELACOUNT = 0x6FFFFFF9
_LONGEST_RUN = 1 << 17  # Sorting takes some 80 bytes for each position.


class Pointers:
    """Looks up one pointer at a time, to avoid reading all relocations of a large file."""

    def __init__(self, dynamic: Dynamic, isa: Isa) -> None:
        self._dynamic, self._image, self._isa = dynamic, dynamic.image, isa
        self._relro = self._image.segment("PT_GNU_RELRO")
        # Linkers put the relative relocations first, sorted, and say how many there are.
        relative = dynamic.values.get(_DT_RELACOUNT, 0)
        # Runs of positions in a table, each in order of address.
        self._runs: list[tuple[RelocationTable, Sequence[int]]] = []
        for table in dynamic.relocations:
            count = len(table.addresses)
            head, relative = min(relative, count), 0
            for first in range(head, count, _LONGEST_RUN):
                run = range(first, min(first + _LONGEST_RUN, count))
                self._runs.append((table, array("I", sorted(run, key=table.addresses.__getitem__))))
            if head:
                self._runs.append((table, range(head)))

    def _relocation(self, address: int) -> Relocation | None:
        for table, run in self._runs:
            after = bisect_right(run, address, key=table.addresses.__getitem__)
            if after and table.addresses[run[after - 1]] == address:
                return table[run[after - 1]]
        return None

    def stored(self, address: int) -> int | None:
        """The word in the file, before any relocation."""
        load = self._image.load_at(address)
        if load is None:
            return None
        at = address - load.address + load.offset
        return int.from_bytes(self._image.data[at : at + 8], "little")

    def value(self, address: int) -> int | Symbol | None:
        """An address in this file, another file's symbol, or None if a resolver chooses it."""
        relocation = self._relocation(address)
        if relocation is None:
            return self.stored(address)
        if relocation.type == self._isa.IRELATIVE:
            return None
        if not relocation.symbol:
            return relocation.addend
        if relocation.symbol >= len(self._dynamic.symbols):
            return None
        symbol = self._dynamic.symbols[relocation.symbol]
        if not symbol.defined:
            return symbol
        return None if symbol.type == STT_GNU_IFUNC else symbol.value + (relocation.addend or 0)

    def local(self, address: int) -> int:
        """The address in this file that a pointer holds, or 0."""
        value = self.value(address)
        return value if isinstance(value, int) else 0

    def is_variable(self, address: int) -> bool:
        """Whether the file's own code may change what is stored at `address`."""
        relro = self._relro
        if relro and 0 <= address - relro.address < relro.memory_size:
            return False
        loads = self._image.loads
        index = bisect_right(loads, address, key=lambda load: load.address) - 1
        if index < 0 or not loads[index].flags & PF_W:
            return False
        if address - loads[index].address >= loads[index].memory_size:
            return False
        relocation = self._relocation(address)
        return not relocation or relocation.type not in (self._isa.GLOB_DAT, self._isa.JUMP_SLOT)

    def constant(self, address: int) -> int | Symbol | None:
        """Like `value`, but None for a variable, since dispatch may change it at run time."""
        return None if self.is_variable(address) else self.value(address)

    @cached_property
    def resolvers(self) -> list[int]:
        """The functions that the loader calls to fill in pointers."""
        kind = self._isa.IRELATIVE
        tables = self._dynamic.relocations if kind in self._dynamic.relocation_uses else ()
        return [found.addend or 0 for table in tables for found in table.with_info(kind)]
