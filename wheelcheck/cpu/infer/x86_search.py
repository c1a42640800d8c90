"""Byte patterns that find where an x86-64 feature may be used, far faster than decoding.

A pattern matches every encoding of its feature, and other bytes too, so each match is confirmed by
decoding. AVX-512's mask instructions are left out, as they only occur together with EVEX code.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache

from wheelcheck.cpu.decode import x86
from wheelcheck.cpu.decode.traits import BIT, mask_of
from wheelcheck.cpu.features import FEATURES
from wheelcheck.cpu.layout.code import MachineCode

_ESCAPE, _AFTER_ESCAPE = r"\x0f", r"[\x12\x16\x38\x3a\x7c\x7d\xb8\xbd\xd0\xf0]"


def _byte(test: Callable[[int], object]) -> str:
    return "[" + "".join(f"\\x{value:02x}" for value in range(256) if test(value)) + "]"


def _vex_map(number: int) -> str:
    return _byte(lambda b: b & 31 == number)


def _after(prefixes: str, opcodes: str) -> str:
    """A two-byte opcode behind a prefix, with room for REX or another prefix between them."""
    between = r"[\x40-\x4f\x64-\x67]"
    return f"[{opcodes}](?:(?<=[{prefixes}]..)|(?<=[{prefixes}]{between}..))"


@cache
def _encodings() -> dict[str, list[tuple[int, str]]]:
    """For each first byte, the features that start with it and what follows."""
    map1, map2, map3 = _vex_map(1), _vex_map(2), _vex_map(3)
    wide_66 = _byte(lambda b: b & 7 == 5)
    integer_opcodes = r"[\x60-\x6d\x70-\x76\xd1-\xe5\xe8-\xef\xf1-\xfe]"
    wide_integer = f"(?:{wide_66}{integer_opcodes}|{_byte(lambda b: b & 6 == 6)}\\x70)"
    avx2_map2 = r"[\x00-\x0b\x16\x18\x19\x1c-\x47\x58-\x5a\x78\x79\x8c\x8e\x90-\x93]"
    avx2_map3 = r"[\x00-\x02\x0e\x0f\x38\x39\x42\x46\x4c]"
    avx512 = mask_of(name for name in FEATURES["x86_64"] if name.startswith("avx512"))
    evex = _byte(lambda b: b & 15 in (1, 2, 3, 5, 6)) + _byte(lambda b: b & 4)
    return {
        _ESCAPE: [
            (BIT["sse3"], _after(r"\xf2\xf3", r"\x12\x16\xf0")),
            (BIT["sse3"], _after(r"\x66\xf2", r"\x7c\x7d\xd0")),
            (BIT["ssse3"], r"\x38[\x00-\x0b\x1c-\x1e]|\x3a\x0f"),
            (BIT["sse4_1"], r"\x38[\x10-\x17\x20-\x41]|\x3a[\x08-\x0e\x14-\x22\x40-\x42]"),
            (BIT["sse4_2"], r"\x38[\x37\xf0\xf1]|\x3a[\x60-\x63]"),
            (BIT["popcnt"], _after(r"\xf3", r"\xb8")),
            (BIT["lzcnt"], _after(r"\xf3", r"\xbd")),
            (BIT["movbe"], r"\x38[\xf0\xf1]"),
        ],
        r"\xc4": [
            (BIT["f16c"], rf"{map2}.\x13|{map3}.\x1d"),
            (BIT["fma"], rf"{map2}.[\x96-\xbf]"),
            (BIT["bmi1"], rf"{map2}.[\xf2\xf3\xf7]"),
            (BIT["bmi2"], rf"{map2}.[\xf5-\xf7]|{map3}.\xf0"),
            (BIT["avx2"], f"{map1}{wide_integer}|{map2}.{avx2_map2}|{map3}.{avx2_map3}"),
        ],
        r"\xc5": [(BIT["avx2"], wide_integer)],
        r"\x62": [(avx512, evex)],
    }


def candidate_functions(
    code: MachineCode, functions: range, wanted: Callable[[], int]
) -> Iterator[int]:
    """The functions in a range that may have a trait, for as long as any is wanted."""
    end = code.start(functions.stop) if functions.stop < code.count else 1 << 63
    for address, window in code.windows(code.start(functions.start), end):
        for pattern in patterns_for(wanted()):
            at = 0
            while match := pattern.search(window, at):
                at = match.start()
                # A VEX or EVEX prefix starts its instruction, which makes for a cheap test.
                if window[at] != 0x0F and not x86.first_traits(window[at : at + 15]) & wanted():
                    at += 1
                    continue
                index = code.index_before(address + at)
                yield index
                if not wanted():
                    return
                if index + 1 == functions.stop:
                    break
                at = code.start(index + 1) - address


@cache
def patterns_for(wanted: int) -> list[re.Pattern[bytes]]:
    """Each starts with one fixed byte, which keeps `re` fast."""
    patterns = []
    for first, forms in _encodings().items():
        if rests := [rest for mask, rest in forms if mask & wanted]:
            choice = "|".join(rests)
            if first == _ESCAPE:  # It is so common that ruling out most second bytes first pays.
                choice = f"{_AFTER_ESCAPE}(?<=(?={choice}).)"
            patterns.append(re.compile(f"{first}(?:{choice})".encode(), re.DOTALL))
    return patterns
