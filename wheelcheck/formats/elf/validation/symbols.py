"""The symbols that relocations take, and the one that Python asks for."""

from collections.abc import Iterator

from wheelcheck.formats.elf.dynamic import DynamicTag
from wheelcheck.formats.elf.image import PF_R, PF_W, PF_X, MalformedElf
from wheelcheck.formats.elf.symbols import (
    STB_GLOBAL,
    STB_GNU_UNIQUE,
    STB_LOCAL,
    STB_WEAK,
    STT_FUNC,
    STT_GNU_IFUNC,
    STT_TLS,
    VERSION_HIDDEN,
    Symbol,
)
from wheelcheck.formats.elf.validation.loaded_file import (
    NO_RELOCATION,
    LoadedFile,
    RelocationTypes,
)
from wheelcheck.formats.elf.validation.ranges import AddressRanges, memory_with

_STT_NOTYPE, _STT_OBJECT, _STT_COMMON = 0, 1, 5
_TYPES_LOOKED_UP = {_STT_NOTYPE, _STT_OBJECT, STT_FUNC, _STT_COMMON, STT_TLS, STT_GNU_IFUNC}
_BINDINGS_LOOKED_UP = {STB_GLOBAL, STB_WEAK, STB_GNU_UNIQUE}
_HIDDEN_VISIBILITIES = (1, 2)  # STV_INTERNAL and STV_HIDDEN
_SHN_ABS = 0xFFF1


def check_symbols(file: LoadedFile) -> None:
    file.require_contents(*file.symbol_span, "DT_SYMTAB")
    if file.by_glibc and file.dynamic.symbols[0].binding != STB_LOCAL:
        raise MalformedElf("the first symbol, which stands for none, is not local")
    if file.relocation_types:
        for index, fault in _faults_of_taken(file, file.relocation_types):
            name = file.dynamic.symbols[index].name
            subject = f"`{name}`" if name else "a symbol without a name"
            raise MalformedElf(f"a relocation takes {subject}, {fault}")
    _check_entry_points(file)


def _unusual_uses(
    file: LoadedFile, types: RelocationTypes, memory: AddressRanges
) -> Iterator[tuple[int, int]]:
    """Sift out the plain imports, functions and variables, of which there may be 100,000."""
    symbols, hashed = file.dynamic.symbols, file.dynamic.hashed
    plain_types, usual_bindings = {types.absolute, *types.slots}, _BINDINGS_LOOKED_UP
    code_start, code_end = file.code.widest()
    names, values, kinds, defined = symbols.names, symbols.values, symbols.types, symbols.defined
    visibilities, bindings = symbols.visibilities, symbols.bindings
    for type, indexes in file.dynamic.relocation_uses.items():
        is_plain_type = type in plain_types
        for index in indexes:
            value = values[index]
            if not is_plain_type or visibilities[index] or bindings[index] not in usual_bindings:
                is_plain = False
            elif not defined[index]:
                is_plain = bool(names[index]) and not value
            elif (kind := kinds[index]) == STT_FUNC:
                is_plain = code_start < value < code_end and index in hashed
            else:
                in_memory = value > 0 and memory.holds(value, value + 1)
                is_plain = kind in (_STT_OBJECT, _STT_NOTYPE) and in_memory and index in hashed
            if not is_plain:
                yield index, type


def _faults_of_taken(file: LoadedFile, types: RelocationTypes) -> Iterator[tuple[int, str]]:
    symbols, hashed = file.dynamic.symbols, file.dynamic.hashed
    memory = AddressRanges(memory_with(file.image, PF_R | PF_W | PF_X))
    has_storage = file.image.segment("PT_TLS") is not None
    for index, type in _unusual_uses(file, types, memory):
        symbol = symbols[index]
        if type in types.thread_local:
            if not has_storage and (symbol.defined or not index):
                raise MalformedElf("it has thread-local variables but no PT_TLS")
            if symbol.type in (_STT_OBJECT, STT_FUNC):
                yield index, "which is not thread-local, as if it were"
        if type == NO_RELOCATION or (not index and type not in types.slots):
            continue
        # The loader takes such a symbol from this file without looking it up.
        is_local = symbol.binding == STB_LOCAL or symbol.visibility in _HIDDEN_VISIBILITIES
        if not symbol.defined:
            if is_local or (symbol.visibility and symbol.binding != STB_WEAK):
                if type in types.slots:
                    yield index, "which is local but not defined"
            elif not symbol.name and symbol.binding != STB_WEAK:
                yield index, "which no lookup can find"
            elif symbol.value and index in hashed and not memory.holds(symbol.value, symbol.value):
                # To a lookup, a symbol with an address is a definition.
                yield index, "whose address lies outside the segments for it"
        elif not (is_local or (index in hashed and _can_be_found(file, index))):
            yield index, "which no lookup can find"
        elif symbol.size and symbol.type in (_STT_OBJECT, STT_FUNC):
            place = file.code if (type, symbol.type) == (types.slots[1], STT_FUNC) else memory
            if not place.holds(symbol.value, symbol.value + 1) and not _is_absolute(file, index):
                yield index, "whose address lies outside the segments for it"


def _is_absolute(file: LoadedFile, index: int) -> bool:
    size, field = (24, 6) if file.word == 8 else (16, 14)
    at = file.dynamic.offset(DynamicTag.SYMTAB) + index * size + field
    return file.image.unpack("H", at) == (_SHN_ABS,)


def _can_be_found(file: LoadedFile, index: int) -> bool:
    symbol = file.dynamic.symbols[index]
    return (
        symbol.type in _TYPES_LOOKED_UP
        and symbol.binding in _BINDINGS_LOOKED_UP
        and bool(symbol.value or symbol.type == STT_TLS or _is_absolute(file, index))
    )


def _check_entry_points(file: LoadedFile) -> None:
    symbols = file.dynamic.symbols
    by_default = {symbols[i].name for i in file.entry_points if _is_default(file, symbols[i])}
    for index in file.entry_points:
        symbol = symbols[index]
        if symbol.name not in by_default or not _can_be_found(file, index):
            raise MalformedElf(f"no lookup can find its entry point `{symbol.name}`")
        in_code = file.has_descriptors or file.code.holds(symbol.value, symbol.value + 1)
        if not in_code or symbol.type == STT_TLS or _is_absolute(file, index):
            raise MalformedElf(f"its entry point `{symbol.name}` is not in executable code")


def _is_default(file: LoadedFile, symbol: Symbol) -> bool:
    """Whether `dlsym` takes this version of the symbol. glibc ignores the flag on no version."""
    return symbol.version < VERSION_HIDDEN + (2 if file.by_glibc else 0)
