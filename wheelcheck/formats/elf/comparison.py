"""Compare a patched file with the original, and with what was planned for it."""

from collections.abc import Callable, Iterator, Sequence
from enum import Flag, auto

from wheelcheck.formats.elf.dynamic import Dynamic, DynamicTag
from wheelcheck.formats.elf.facts import ElfFacts, read_facts
from wheelcheck.formats.elf.image import MalformedElf
from wheelcheck.formats.elf.relocation_writer import plain_table
from wheelcheck.formats.elf.relocations import RelocationTable
from wheelcheck.formats.elf.symbol_writer import Moves, names_after
from wheelcheck.formats.elf.symbols import STT_FUNC, STT_GNU_IFUNC
from wheelcheck.formats.elf.writable_file import page_size

_SAMPLED_FUNCTIONS = 256
_PAGE = 4096


class Aspect(Flag):
    """A part of a file that is compared."""

    NOTHING = 0
    KIND = auto()
    INTERPRETER = auto()
    SONAME = auto()
    RPATH = auto()
    RUNPATH = auto()
    VERSION_NEEDS = auto()
    VERSION_DEFINITIONS = auto()
    IMPORTS = auto()
    PACKED_RELOCATIONS = auto()
    NEEDED = auto()
    EXPORTS = auto()
    STACK = auto()
    FUNCTIONS = auto()
    INITIALISERS = auto()
    RELOCATIONS = auto()
    CODE = auto()
    CONTENTS = FUNCTIONS | INITIALISERS | RELOCATIONS | CODE  # `ElfFacts` does not hold these.


# For each aspect that `ElfFacts` holds: how to get it, and what to say if it is not as expected.
_FACTS: dict[Aspect, tuple[Callable[[ElfFacts], object], str]] = {
    Aspect.KIND: (lambda elf: elf.kind, "kind came out wrong"),
    Aspect.INTERPRETER: (lambda elf: elf.interpreter, "interpreter came out wrong"),
    Aspect.SONAME: (lambda elf: elf.soname, "soname came out wrong"),
    Aspect.RPATH: (lambda elf: elf.rpath, "RPATH came out wrong"),
    Aspect.RUNPATH: (lambda elf: elf.runpath, "RUNPATH came out wrong"),
    Aspect.VERSION_NEEDS: (lambda elf: elf.version_needs, "version needs came out wrong"),
    Aspect.VERSION_DEFINITIONS: (lambda elf: elf.versions, "version definitions came out wrong"),
    Aspect.IMPORTS: (lambda elf: elf.imports, "imported symbols came out wrong"),
    Aspect.PACKED_RELOCATIONS: (
        lambda elf: elf.packed_relocations,
        "packed relocations came out wrong",
    ),
    Aspect.NEEDED: (lambda elf: sorted(elf.needed), "needed libraries came out wrong"),
    Aspect.EXPORTS: (lambda elf: _exports(elf), "exported symbols changed"),
    Aspect.STACK: (lambda elf: elf.demands.stack, "stack flag came out wrong"),
}


def first_difference(
    before: Dynamic,
    after: Dynamic,
    old: ElfFacts,
    planned: ElfFacts | None = None,
    changes: Aspect = Aspect.NOTHING,
    moves: Moves | None = None,
) -> str | None:
    """Describe the first thing in `after` that is not as expected. `old` is the facts of `before`.

    Every fact must be as planned, and only the aspects in `changes` may differ from the old ones.
    Contents that are named in `changes` are not compared, and the caller must check them.
    `moves` are the references that were to be given another name or version.
    """
    try:
        facts = _fact_differences(read_facts(after), old, planned or old, changes)
        contents = _content_differences(before, after, changes, moves or {})
        return next(facts, None) or next(contents, None)
    except MalformedElf as error:
        return f"it is no longer valid: {error}"


def _fact_differences(
    found: ElfFacts, old: ElfFacts, planned: ElfFacts, changes: Aspect
) -> Iterator[str]:
    for aspect, (get, message) in _FACTS.items():
        value = get(found)
        if value != get(planned) or (aspect not in changes and value != get(old)):
            yield f"its {message}"
    if found.split_relocations and not planned.split_relocations:
        yield "its relocation tables no longer adjoin, which glibc before 2.23 relies on"
    # On x86-64 the linker's larger alignment is only for huge pages.
    for page in {_PAGE, _PAGE if found.arch == "x86_64" else page_size(planned.demands.segments)}:
        if found.demands.unfit_for(page) and not planned.demands.unfit_for(page):
            yield f"its segments can no longer be mapped with pages of {page >> 10} KiB"


def _exports(elf: ElfFacts) -> dict[str, frozenset[object]]:
    return {name: frozenset(definitions) for name, definitions in elf.exports.items()}


def _content_differences(
    before: Dynamic, after: Dynamic, changes: Aspect, moves: Moves
) -> Iterator[str]:
    """lief moves a whole library up to make room, so addresses may differ by one amount."""
    # A function that became a reference is no longer among the file's own.
    old, new = [f for f in _functions(before) if (f[0], "") not in moves], _functions(after)
    tables = _relocations_to_expect(before, after)
    old_places = [min(table.addresses) for table in tables if table.addresses]
    new_places = [min(table.addresses) for table in after.relocations if table.addresses]
    anchors = zip(
        old_places or [f[1] for f in old], new_places or [f[1] for f in new], strict=False
    )
    shift = next((now - then for then, now in anchors), 0)
    shifted = [(name, address + shift, size) for name, address, size in old]
    if Aspect.FUNCTIONS not in changes and new != shifted:
        yield "its functions moved"
    initialisers = [address + shift for address in before.initialisers]
    if Aspect.INITIALISERS not in changes and after.initialisers != initialisers:
        yield "its initialisers changed"
    names = names_after(before, moves)
    if Aspect.RELOCATIONS not in changes and not _same_relocations(tables, names, after, shift):
        yield "its relocations changed"
    sample = [] if Aspect.CODE in changes else old[:: len(old) // _SAMPLED_FUNCTIONS + 1]
    for _, address, size in sample:
        if _code(before, address, size) != _code(after, address + shift, size):
            yield "its code changed"


def _functions(dynamic: Dynamic) -> list[tuple[str, int, int]]:
    return sorted(
        (symbol.name, symbol.value, symbol.size)
        for symbol in dynamic.symbols
        if symbol.defined and symbol.type in (STT_FUNC, STT_GNU_IFUNC)
    )


def _code(dynamic: Dynamic, address: int, size: int) -> bytes:
    image = dynamic.image
    if image.load_at(address) is None:
        return b""
    start = image.offset_of(address)
    code = image.data[start : start + min(size, 64)]
    image.release()
    return code


def _relocations_to_expect(before: Dynamic, after: Dynamic) -> Sequence[RelocationTable]:
    if DynamicTag.RELR not in before.values or DynamicTag.RELR in after.values:
        return before.relocations
    others = before.relocations[1:] if before.values.get(DynamicTag.RELASZ) else before.relocations
    return [RelocationTable(before.image, plain_table(before), with_addends=True), *others]


def _same_relocations(
    tables: Sequence[RelocationTable], old_names: list[str], after: Dynamic, shift: int
) -> bool:
    if [len(t.infos) for t in tables] != [len(t.infos) for t in after.relocations]:
        return False
    new_names = [symbol.name for symbol in after.symbols]
    for old, new in zip(tables, after.relocations, strict=True):
        if not shift and vars(old) == vars(new) and old_names == new_names:
            continue
        rows = range(len(old.infos))
        pairs = zip(sorted(old[i] for i in rows), sorted(new[i] for i in rows), strict=True)
        for then, now in pairs:
            addends = (then.addend, then.addend if then.symbol else (then.addend or 0) + shift)
            if (then.address + shift, then.type) != now[:2] or now.addend not in addends:
                return False
            if old_names[then.symbol] != new_names[now.symbol]:
                return False
    return True
