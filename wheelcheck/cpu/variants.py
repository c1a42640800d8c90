"""Tell the files that are one build among several, chosen at run time, by their names."""

import re
from collections.abc import Collection

_FEATURE_OR_CPU = (
    r"avx\w*|s?sse\d\w*|x86[_-]64[_-]v\d|aesni|clmul|shani|bmi2?|adx|fma\d?|f16c|popcnt|amx\w*"
    r"|sandybridge|ivybridge|haswell|skylake\w*|(?:cannon|cascade|cooper|ice|alder)lake"
    r"|sapphirerapids|piledriver|zen\d|sve\d?|sme\d?|dotprod|i8mm|armv[89]\w*"
)
_MARK = re.compile(rf"(?:^|[_./-])(?:lib)?(?:{_FEATURE_OR_CPU})(?![a-z])")
_LAST_WORD = re.compile(r"(?<=[^_/-])[_-][^_/-]+$")


def variant_files(names: Collection[str]) -> set[str]:
    """The files whose path names a feature or a CPU, unless nothing else is there to choose."""
    marks = {name: frozenset(_MARK.findall(_below_package(name).lower())) for name in names}
    if len(set(marks.values())) < 2:
        return set()
    return {name for name in names if marks[name]}


def files_with_siblings(names: Collection[str]) -> set[str]:
    """The files named like another but for a last word, as `_core_fast` is beside `_core`."""
    families: dict[str, list[str]] = {}
    for name in names:
        folder, _, base = name.rpartition("/")
        stem = f"{folder}/{base.partition('.')[0]}"
        for family in {stem, _LAST_WORD.sub("", stem)}:
            families.setdefault(family, []).append(name)
    return {name for family in families.values() if len(family) > 1 for name in family}


def _below_package(name: str) -> str:
    # A whole project may be called `foo_avx2`; that makes none of its files optional.
    return name.partition("/")[2] or name
