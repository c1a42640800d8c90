"""Change dynamic symbols where they are, so that relocations keep their symbol numbers."""

from collections.abc import Collection, Mapping

from wheelcheck.formats.elf.dynamic import Dynamic, DynamicTag
from wheelcheck.formats.elf.linkage import Import
from wheelcheck.formats.elf.symbols import STB_GLOBAL, STB_GNU_UNIQUE, STB_WEAK, Symbol
from wheelcheck.formats.elf.writable_file import WritableElf, elf_hash

_RECORD = 24  # Only 64-bit files are backported.
_DF_1_NODELETE = 8

# The reference that takes the place of each one, by the old one's name and version.
Moves = Mapping[tuple[str, str], Import]


def names_after(dynamic: Dynamic, moves: Moves) -> list[str]:
    """Each symbol's name once the references have been moved."""
    renamed = {key: new.name for key, new in moves.items() if key[0] != new.name}
    if not renamed:
        return [symbol.name for symbol in dynamic.symbols]
    return [renamed.get((s.name, dynamic.needed_version(s)), s.name) for s in dynamic.symbols]


def rename_symbols(elf: WritableElf, moves: Moves) -> bool:
    """The new names must be in the string table already. Return whether to `hash_afresh`."""
    symbols, names = elf.dynamic.symbols, names_after(elf.dynamic, moves)
    renamed = [number for number, symbol in enumerate(symbols) if symbol.name != names[number]]
    for number in renamed:
        elf.write(_place(elf, number), elf.pack("I", elf.string_index(names[number])))
    # Other files look up a program's copy of a variable, and its address for a function.
    return any(symbols[number].value for number in renamed)


def hash_afresh(elf: WritableElf) -> None:
    """Unlike a GNU hash table, one in the System V form takes the symbols in any order."""
    names = [symbol.name for symbol in elf.dynamic.symbols]
    buckets, chains = [0] * (len(names) | 1), [0] * len(names)
    for number in range(1, len(names)):
        bucket = elf_hash(names[number]) % len(buckets)
        chains[number], buckets[bucket] = buckets[bucket], number
    words = [len(buckets), len(chains), *buckets, *chains]
    place = elf.append(elf.pack(f"{len(words)}I", *words))
    kept = [e for e in elf.dynamic.entries if e[0] not in (DynamicTag.HASH, DynamicTag.GNU_HASH)]
    elf.set_entries([*kept, (DynamicTag.HASH, place.address)])
    if DynamicTag.HASH in elf.dynamic.values:
        elf.move_section(elf.dynamic.values[DynamicTag.HASH], "SHT_HASH", place)
    else:
        elf.replace_gnu_hash_section(place)


def import_instead(elf: WritableElf, names: Collection[str]) -> None:
    """Make references of definitions. The loader passes over a hashed symbol with no value."""
    for number, symbol in enumerate(elf.dynamic.symbols):
        if symbol.defined and symbol.name in names:
            fields = elf.pack("BBHQQ", _info(STB_GLOBAL, symbol), 0, 0, 0, 0)
            elf.write(_place(elf, number) + 4, fields)


def drop_uniqueness(elf: WritableElf) -> None:
    """Make STB_GNU_UNIQUE symbols weak. They kept the library loaded, so a flag now does that."""
    for number, symbol in enumerate(elf.dynamic.symbols):
        if symbol.binding == STB_GNU_UNIQUE:
            elf.write(_place(elf, number) + 4, elf.pack("B", _info(STB_WEAK, symbol)))
    flags = elf.dynamic.values.get(DynamicTag.FLAGS_1, 0) | _DF_1_NODELETE
    kept = [entry for entry in elf.dynamic.entries if entry[0] != DynamicTag.FLAGS_1]
    elf.set_entries([*kept, (DynamicTag.FLAGS_1, flags)])


def _info(binding: int, symbol: Symbol) -> int:
    return binding << 4 | symbol.type


def _place(elf: WritableElf, number: int) -> int:
    return elf.dynamic.offset(DynamicTag.SYMTAB) + _RECORD * number
