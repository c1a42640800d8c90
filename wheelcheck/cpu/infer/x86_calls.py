"""Choose the functions of an x86-64 file whose calls are worth following, and follow them."""

import re
from functools import reduce
from operator import or_

from wheelcheck.cpu.decode import x86
from wheelcheck.cpu.decode.traits import ANY_FEATURE, features_in, mask_of
from wheelcheck.cpu.facts import Export, Unguarded
from wheelcheck.cpu.infer.entry_calls import Calls
from wheelcheck.cpu.infer.survey import Survey
from wheelcheck.cpu.infer.unguarded import ImportedCall, Needs, UnguardedCode
from wheelcheck.cpu.infer.x86_assembly import Assembly, reachable_assembly
from wheelcheck.cpu.infer.x86_search import candidate_functions
from wheelcheck.cpu.layout.code import MachineCode
from wheelcheck.cpu.layout.pointers import Pointers
from wheelcheck.cpu.layout.roots import ModuleMethod, Roots
from wheelcheck.cpu.linked_calls import is_system_library
from wheelcheck.cpu.variants import functions_with_fallback, names_a_feature
from wheelcheck.formats.elf.dynamic import Dynamic
from wheelcheck.formats.elf.symbols import STT_FUNC, Symbol

# In the units of `FlowGraphs.spend`. Most files have no feature that is in doubt, and are only
# walked to see which other files they call.
_SHORTEST_WALK, _SHORT_WALK, _LONG_WALK = 800, 3_000, 20_000
_LARGEST_FILE = 2 << 20  # Bytes of code.
_LARGEST_RELAY = 64 << 10  # The same, for a library that can only pass calls on to another.
_LONGEST_NAME = 256
_LONGEST_PADDING = 64
_FIRST_BYTES = 256
_MOST_ROOTS, _LONGEST_INITIALISER = 64, 16 << 10
_VEX_ENCODED = mask_of(("f16c", "fma", "avx2", "bmi1", "bmi2"))  # These are quick to search for.
_STT_NOTYPE = 0  # Assembly often leaves the type out.
_NO_CODE_OF_THE_WHEEL = re.compile(r"_?Py|_ITM_|__gmon_start__|__cxa_finalize")
_SYSTEM_VERSIONS = ("GLIBC", "GCC_", "CXXABI_")
_TELLS_OF_THE_CPU = re.compile(
    r"cpu|simd|probe|feature|capab|support|dispatch|(^|_)(isa|arch|has|have)(_|$)", re.IGNORECASE
)


def unguarded_calls(
    dynamic: Dynamic,
    survey: Survey,
    pointers: Pointers,
    roots: Roots,
    required: int,
    tests_features: bool,
) -> Calls:
    """`required` has the traits that are known to be required already."""
    code, wanted = survey.code, ANY_FEATURE & ~required
    library = not roots.module and not roots.program
    links = not all(map(is_system_library, dynamic.needed))
    relays = links and (not library or code.size <= _LARGEST_RELAY)
    in_assembly = has_features = False
    if code.size <= _LARGEST_FILE and (library or roots.callable):
        in_assembly = _assembly_has(code, wanted)
        has_features = in_assembly or _has_features(survey, wanted)

    entries = _entries(dynamic, code, roots)
    if has_features or (relays and code.size <= _LARGEST_RELAY):
        entries += roots.at_load
    exported: list[Symbol] = []
    if library and (has_features or relays):
        exported = [symbol for symbol in dynamic.symbols if _is_exported(symbol, code)]
        if has_features:
            exported.sort(key=lambda symbol: not _holds(code, symbol.value, wanted))
    starts = [*entries, *(symbol.value for symbol in exported)]

    def follows(symbol: Symbol) -> bool:
        return relays and _may_be_bundled(symbol, dynamic)

    found: dict[int, Needs] = {}
    if has_features or relays or code.size > _LARGEST_FILE:
        tiny_or_testing = code.size <= (_LARGEST_FILE if tests_features else _LARGEST_RELAY)
        budget = _SHORT_WALK if tiny_or_testing and not library else _SHORTEST_WALK
        if has_features:
            budget = _SHORT_WALK if library and (tests_features or required) else _LONG_WALK
        walker = UnguardedCode(code, pointers, follows, roots.program)
        found = walker.needs_of_each(starts, budget)
    assembly = Assembly({}, {})
    if in_assembly and not tests_features:
        assembly = reachable_assembly(code, pointers, starts, wanted)

    if any(found.get(at) or at in assembly.reached_from for at in roots.callable):
        replaced = _replaced_methods(code, roots)
        entries = [entry for entry in entries if entry not in replaced]
    entered = {what: need for entry in entries for what, need in found.get(entry, {}).items()}
    undefined = map(dynamic.symbols.__getitem__, dynamic.symbols.undefined)
    imports = (symbol.name for symbol in undefined if _may_be_bundled(symbol, dynamic))
    return Calls(
        _facts(entered, reduce(or_, (assembly.reached_from.get(at, 0) for at in entries), 0)),
        tuple(
            _export(s.name, found.get(s.value, {}), assembly.reached_from.get(s.value, 0))
            for s in exported
            if found.get(s.value) or s.value in assembly.reached_from
        ),
        tuple(filter(None, imports)) if links and not tests_features else (),
        assembly.sites
        | {
            what: need.site
            for needs in (*found.values(), entered)
            for what, need in needs.items()
            if isinstance(what, int) and what & wanted
        },
    )


def _may_be_bundled(symbol: Symbol, dynamic: Dynamic) -> bool:
    return not (
        _NO_CODE_OF_THE_WHEEL.match(symbol.name)
        or dynamic.needed_version(symbol).startswith(_SYSTEM_VERSIONS)
    )


def _is_exported(symbol: Symbol, code: MachineCode) -> bool:
    return symbol.defined and symbol.type in (STT_FUNC, _STT_NOTYPE) and code.holds(symbol.value)


def _holds(code: MachineCode, address: int, wanted: int) -> bool:
    """Whether a function is likely to have a feature itself, and so should be walked first."""
    start, body = code.around(address)
    return bool(x86.traits_of(body[address - start :][:_FIRST_BYTES])[0] & wanted)


def _assembly_has(code: MachineCode, wanted: int) -> bool:
    """Whether code without unwind entries, which the survey does not read, may have a feature."""
    for address, size in code.gaps():
        mask, decoded = x86.traits_of(code.read(address, size))
        if mask & wanted or (decoded < size and size > _LONGEST_PADDING):
            return True
    return False


def _has_features(survey: Survey, wanted: int) -> bool:
    code = survey.code
    if survey.traits & wanted or survey.complete or not code.count:
        return bool(survey.traits & wanted)
    candidates = candidate_functions(code, range(code.count), lambda: wanted & _VEX_ENCODED)
    return any(x86.traits_of(code.function(index))[0] & wanted for index in candidates)


def _entries(dynamic: Dynamic, code: MachineCode, roots: Roots) -> list[int]:
    """`main`, or those of a module's functions that Python code is not likely to choose among."""
    if not roots.module:
        return list(roots.callable)
    if len(roots.method_tables) != 1:  # The module may pick its definition by the CPU.
        return []
    functions = {_text_at(dynamic, method.name): method for method in roots.method_tables[0]}
    if any(names_a_feature(name) or _TELLS_OF_THE_CPU.search(name) for name in functions):
        return []
    chosen = functions_with_fallback(functions)
    return [
        m.function for name, m in functions.items() if name not in chosen and code.holds(m.function)
    ]


def _text_at(dynamic: Dynamic, address: int) -> str:
    image = dynamic.image
    if (load := image.load_at(address)) is None:
        return ""
    at = address - load.address + load.offset
    return image.data[at : at + _LONGEST_NAME].partition(b"\0")[0].decode("latin-1")


def _replaced_methods(code: MachineCode, roots: Roots) -> set[int]:
    """The module's functions, if its load-time code may put others into their table."""
    methods: list[ModuleMethod] = [method for table in roots.method_tables for method in table]
    if methods:
        table = range(methods[0].slot - 8, methods[-1].slot + 8)
        named = {at for root in roots.at_load[:_MOST_ROOTS] for at in _named_by(code, root)}
        for helper in sorted(at for at in named if code.holds(at))[:_MOST_ROOTS]:
            named |= _named_by(code, helper)
        if any(address in table for address in named):
            return {method.function for method in methods}
    return set()


def _named_by(code: MachineCode, function: int) -> set[int]:
    """The addresses outside a function that its first part names."""
    start, body = code.around(function)
    named = x86.references(body[:_LONGEST_INITIALISER], start)
    return {address for _, address in named if not 0 <= address - start < len(body)}


def _facts(needs: Needs, assembly: int) -> Unguarded:
    imports = sorted(what for what in needs if isinstance(what, ImportedCall))
    return Unguarded(
        features_in(sum(what for what in needs if isinstance(what, int))),
        tuple(name for name, plain in imports if not plain),
        tuple(name for name, plain in imports if plain),
        features_in(assembly),
    )


def _export(name: str, needs: Needs, assembly: int) -> Export:
    always = {what: need for what, need in needs.items() if need.always}
    return Export(name, _facts(always, assembly), _facts(needs, assembly))
