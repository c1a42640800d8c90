"""The hash table, through which alone the loader finds a file's symbols."""

import sys
from collections.abc import Callable

from wheelcheck.formats.elf.dynamic import DynamicTag
from wheelcheck.formats.elf.image import MalformedElf
from wheelcheck.formats.elf.symbols import STB_LOCAL
from wheelcheck.formats.elf.validation.loaded_file import LoadedFile

# Hashing a name is slow, so a large table is sampled. A wrong header or a shifted table spoils
# nearly every lookup, and shows in any sample.
_MOST_LOOKUPS = 256
_LONGEST_NAME = 4096
_MOST_DIGITS = 256
_WHAT = "the symbol hash table"

Finds = Callable[[bytes, int], bool]  # Whether looking a name up leads to a symbol's index.


def sysv_hash(name: bytes) -> int:
    value = 0
    for byte in name:
        value = (value << 4) + byte
        value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
    return value


def gnu_hash(name: bytes) -> int:
    """The name as a number in base 33, after a first digit of 5381.

    `int` computes that far faster than a loop, but has no digits above 32. So it is given the high
    and the low half of each byte apart.
    """
    value = 5381
    for start in range(0, len(name), _MOST_DIGITS):
        digits = name[start : start + _MOST_DIGITS].hex()
        part = 16 * int(digits[0::2], 33) + int(digits[1::2], 33)
        value = (value * pow(33, len(digits) // 2, 1 << 32) + part) & 0xFFFFFFFF
    return value


def check_hash_table(file: LoadedFile) -> None:
    if DynamicTag.GNU_HASH in file.values:
        finds = _gnu_table(file)
    elif DynamicTag.HASH in file.values:
        finds = _sysv_table(file)
    else:
        return
    symbols, hashed = file.dynamic.symbols, file.dynamic.hashed
    for index in (*file.entry_points, *hashed[:: len(hashed) // _MOST_LOOKUPS + 1]):
        name = symbols.names[index]
        # A backslash stands for bytes that are not UTF-8, so the name's own bytes are not at hand.
        can_hash = "\\" not in name and len(name) <= _LONGEST_NAME
        is_offered = symbols.defined[index] and symbols.bindings[index] != STB_LOCAL
        if is_offered and can_hash and not finds(name.encode(), index):
            subject = f"`{name}`" if name else "a symbol without a name"
            raise MalformedElf(f"{_WHAT} does not lead to {subject}")


def _gnu_table(file: LoadedFile) -> Finds:
    image, bits = file.image, file.image.bits
    start, address = file.dynamic.offset(DynamicTag.GNU_HASH), file.values[DynamicTag.GNU_HASH]
    bucket_count, first, bloom_count, shift = image.unpack("IIII", start, _WHAT)
    if bloom_count.bit_count() > 1 or (bucket_count and not bloom_count):
        raise MalformedElf(f"the filter of {_WHAT} has an impossible size")
    raw = image.table(start + 16, bloom_count, file.word, _WHAT)
    bloom = image.integers("Q" if bits == 64 else "I", raw)
    count = bucket_count + len(file.dynamic.hashed)
    words = image.integers("I", image.table(start + 16 + len(raw), count, 4, _WHAT))
    file.require_contents(address, address + 16 + len(raw) + 4 * count, _WHAT)
    if min(filter(None, words[:bucket_count]), default=first) < first:
        raise MalformedElf(f"{_WHAT} leads outside itself")
    chains = words[bucket_count:]
    low_bytes = chains.tobytes()[0 if sys.byteorder == "little" else 3 :: 4]
    chain_ends = low_bytes.translate(b"\0\1" * 128)  # The lowest bit of each word.

    def finds(name: bytes, index: int) -> bool:
        value = gnu_hash(name)
        mask = 1 << value % bits | 1 << (value >> shift % 32) % bits
        head = words[value % bucket_count]
        return (
            bloom[value // bits % bloom_count] & mask == mask
            and 0 < head <= index
            and chain_ends.find(1, head - first, index - first) < 0
            and chains[index - first] | 1 == value | 1
        )

    return finds


def _sysv_table(file: LoadedFile) -> Finds:
    image = file.image
    start, address = file.dynamic.offset(DynamicTag.HASH), file.values[DynamicTag.HASH]
    code, size = ("Q", 8) if file.facts.arch == "s390x" else ("I", 4)
    bucket_count, chain_count = image.unpack(2 * code, start, _WHAT)
    count = bucket_count + chain_count
    words = image.integers(code, image.table(start + 2 * size, count, size, _WHAT))
    file.require_contents(address, address + (2 + count) * size, _WHAT)
    if max(words, default=0) >= max(chain_count, 1):
        raise MalformedElf(f"{_WHAT} leads outside itself")
    bucket_of: dict[int, int] = {}
    for bucket, index in enumerate(words[:bucket_count]):
        while index and index not in bucket_of:
            bucket_of[index] = bucket
            index = words[bucket_count + index]
        if index:
            raise MalformedElf(f"the chains of {_WHAT} run in a circle or into each other")
    return lambda name, index: (
        index in bucket_of and bucket_of[index] == sysv_hash(name) % bucket_count
    )
