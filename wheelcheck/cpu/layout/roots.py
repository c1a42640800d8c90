"""Where a file's code is entered: by the loader, by `import`, or as a program."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from wheelcheck.cpu.decode.isa import Isa, ReferenceKind
from wheelcheck.cpu.layout.code import MachineCode
from wheelcheck.cpu.layout.pointers import Pointers
from wheelcheck.formats.elf.dynamic import Dynamic, DynamicTag

_DF_1_PIE = 0x08000000
_PY_MOD_EXEC = 2
# PyModuleDef starts with 40 bytes of header, or 56 in a free-threaded build.
_MODULE_HEADERS = (40, 56)
_METHODS_FIELD, _SLOTS_FIELD = 24, 32
_LONGEST_TABLE = 1024
_MAX_INITIALISERS = 1 << 20
_MAX_REFERENCES = 64
_START_CODE = 64  # Bytes; enough for the `_start` of glibc and of musl.


class ModuleMethod(NamedTuple):
    """An entry of a module's table of functions."""

    name: int  # Each is an address.
    function: int
    slot: int  # Where the table holds `function`.


class Roots(NamedTuple):
    at_load: list[int]
    callable: list[int]  # A module's functions, or a program's `main`.
    program: bool
    module: bool
    method_tables: list[list[ModuleMethod]]  # One for each definition of the module.


def find_roots(
    dynamic: Dynamic, name: str, code: MachineCode, isa: Isa, pointers: Pointers
) -> Roots:
    image = dynamic.image
    entered: list[int] = []
    callable_: list[int] = []
    tables: list[list[ModuleMethod]] = []
    wanted = "PyInit_" + name.rpartition("/")[2].partition(".")[0]
    init = symbol.value if (symbol := dynamic.symbols.definition(wanted)) else None
    if init is not None:
        entered.append(init)
        for fields in _module_definitions(init, code, isa, pointers):
            entered += _exec_slots(pointers.local(fields + _SLOTS_FIELD), pointers)
            tables.append(list(_methods(pointers.local(fields + _METHODS_FIELD), pointers)))
            callable_ += (method.function for method in tables[-1])
    program = bool(
        image.type == "ET_EXEC"
        or image.segment("PT_INTERP")
        or dynamic.values.get(DynamicTag.FLAGS_1, 0) & _DF_1_PIE
    )
    if program:
        mains = _passed_to_libc(image.entry, code, isa, pointers)
        entered += [image.entry, *mains]
        callable_ += mains
    entered += _initialisers(dynamic, pointers)
    entered += pointers.resolvers

    def in_code(addresses: list[int]) -> list[int]:
        return [address for address in dict.fromkeys(addresses) if code.holds(address)]

    return Roots(in_code(entered), in_code(callable_), program, init is not None, tables)


def _initialisers(dynamic: Dynamic, pointers: Pointers) -> Iterator[int]:
    """Like `Dynamic.initialisers`, but it handles static programs and reads fewer relocations."""
    image, values = dynamic.image, dynamic.values
    yield values.get(DynamicTag.INIT, 0)
    arrays = [
        (values.get(DynamicTag.PREINIT_ARRAY, 0), values.get(DynamicTag.PREINIT_ARRAYSZ, 0)),
        (values.get(DynamicTag.INIT_ARRAY, 0), values.get(DynamicTag.INIT_ARRAYSZ, 0)),
    ]
    if not values and (section := image.section(".init_array")):
        arrays = [(section.address, section.size)]
    for start, size in arrays:
        yield from map(
            pointers.local, range(start, start + min(size, image.size, 8 * _MAX_INITIALISERS), 8)
        )


def _module_definitions(
    init: int, code: MachineCode, isa: Isa, pointers: Pointers
) -> Iterator[int]:
    """Where the fields start in each PyModuleDef that the function `init` names."""
    start, function = code.around(init)
    named = (
        r for r in isa.references(function[init - start :], init) if r.use is not ReferenceKind.CALL
    )
    for use, address in dict.fromkeys(islice(named, _MAX_REFERENCES)):
        if use is not ReferenceKind.ADDRESS:
            address = pointers.local(address)
        for header in _MODULE_HEADERS:
            unused = (pointers.value(address + header - back) for back in (8, 16, 24))
            if address and pointers.local(address + header) and all(v == 0 for v in unused):
                yield address + header
                break


def _exec_slots(table: int, pointers: Pointers) -> Iterator[int]:
    for at in range(table, table + 16 * _LONGEST_TABLE, 16) if table else ():
        kind = (pointers.stored(at) or 0) & 0xFFFFFFFF
        if not 0 < kind < 256:
            return
        if kind == _PY_MOD_EXEC:
            yield pointers.local(at + 8)


def _methods(table: int, pointers: Pointers) -> Iterator[ModuleMethod]:
    for at in range(table, table + 32 * _LONGEST_TABLE, 32) if table else ():
        if not (name := pointers.local(at)):
            return
        yield ModuleMethod(name, pointers.local(at + 8), at + 8)


def _passed_to_libc(entry: int, code: MachineCode, isa: Isa, pointers: Pointers) -> list[int]:
    """The functions, `main` among them, that start-up code names before it calls the C library."""
    for _ in range(2):  # musl's `_start` leaves that to a second function.
        found = []
        for use, address in isa.references(code.read(entry, _START_CODE), entry):
            if use in (ReferenceKind.CALL, ReferenceKind.CALL_THROUGH):
                entry = address
                break
            address = address if use is ReferenceKind.ADDRESS else pointers.local(address)
            if code.holds(address):
                found.append(address)
        if found:
            break
    return found
