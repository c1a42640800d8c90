"""What a file asks of the process that loads it, besides libraries and symbols."""

import re
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from wheelcheck.formats.elf.architectures import Architecture
from wheelcheck.formats.elf.dynamic import Dynamic, DynamicTag
from wheelcheck.formats.elf.image import PF_X, Segment

_DF_TEXTREL, _DF_1_NOOPEN = 4, 0x40
# The body of `set_fast_math` from GCC's crtfastmath.o, at the start of an initialiser.
_FLUSHES_TO_ZERO = {
    # stmxcsr, an `or` with 0x8000 (flush to zero) or 0x8040, then ldmxcsr.
    "EM_X86_64": rb".{0,16}(\x0f|\xc5\xf8)\xae.{2,16}([\0\x40]\x80\0\0|\x80[\xcc-\xcf]\x80)"
    rb".{0,12}(\x0f|\xc5\xf8)\xae",
    # mov of 1 << 24 (flush to zero), then msr fpcr.
    "EM_AARCH64": rb"(....){0,2}[\0-\x1f]\x20\xa0[\x52\xd2][\0-\x1f]\x44\x1b\xd5",
}
# The body of `set_precision` from GCC's crtprec32.o or crtprec64.o, or of a hand-written one.
_LOWERS_X87_PRECISION = (
    rb"[^\xc3]{0,64}?"  # No `ret`, so it stays within the function.
    # fnstcw and an `and` that clears a precision bit, with no `or` that sets both again ...
    rb"(\xd9[\x7c\x7d][^\xc3]{1,24}?"
    rb"(\x80[\xe4-\xe7]|(\x25|\x81[\xe0-\xe7]|\x81\x64\x24.|\x81\x65.)\xff|\x80\x64\x24.|\x80\x65.)"
    rb"[\xfc-\xfe](?!.{0,12}(\x80[\xcc-\xcf]\x03|\x00\x03))"
    # ... or a `mov` of a whole control word for 24 or 53 bits.
    rb"|(\x66\xc7(\x44\x24|\x45).|[\xb8-\xbf])[\x3f\x7f][\0\x02\x10\x12])"
    # Then fldcw, and a `ret` before any other, which would restore it.
    rb"((?!\xd9[\x6c\x6d])[^\xc3]){0,32}\xd9[\x6c\x6d]((?!\xd9[\x6c\x6d]).){1,32}?\xc3"
)
# What each of those patterns holds. Nearly all code lacks it, and is ruled out at once.
_CONTROL_INSTRUCTION = re.compile(rb"\xae|\x44\x1b\xd5|\xd9[\x6c\x6d]")
_X87_MACHINES = ("EM_X86_64", "EM_386")
_INITIALISER_SPAN = 160


class Stack(Enum):
    PLAIN = auto()  # Not executable.
    EXECUTABLE = auto()
    UNSTATED = auto()  # There is no PT_GNU_STACK header.


class LoadDemands(NamedTuple):
    segments: tuple[Segment, ...]
    stack: Stack
    text_relocations: bool
    forbids_dlopen: bool
    tls_size: int
    tls_alignment: int
    own_tls_is_static: bool
    static_tls_symbols: frozenset[str]  # Other files' variables that it reaches as static TLS.
    float_mode_setter: int | None  # The address of an initialiser that flushes subnormals.
    x87_precision_setter: int | None = None  # That of one that rounds `long double` shorter.

    def unfit_for(self, page: int) -> list[Segment]:
        """The segments that cannot be mapped with pages of that size.

        When two segments share a page, the page gets the permissions of the later one, so the
        earlier one is unfit if it needs a permission that the later one lacks.
        """
        overwritten = {
            low
            for low, high in pairwise(self.segments)
            if low.flags & ~high.flags
            and low.address + low.memory_size > high.address // page * page
        }
        return [s for s in self.segments if (s.address - s.offset) % page or s in overwritten]


def read_demands(dynamic: Dynamic, arch: Architecture | None) -> LoadDemands:
    image, values = dynamic.image, dynamic.values
    stack, tls = image.segment("PT_GNU_STACK"), image.segment("PT_TLS")
    static_types = arch.static_tls_relocations if arch else ()
    indexes = set(dynamic.symbols_taken_by(static_types))
    imported = {
        index: dynamic.symbols[index].name
        for index in indexes
        if 0 < index < len(dynamic.symbols) and not dynamic.symbols[index].defined
    }
    return LoadDemands(
        segments=image.loads,
        stack=(Stack.EXECUTABLE if stack.flags & PF_X else Stack.PLAIN)
        if stack
        else Stack.UNSTATED,
        text_relocations=DynamicTag.TEXTREL in values
        or bool(values.get(DynamicTag.FLAGS, 0) & _DF_TEXTREL),
        forbids_dlopen=bool(values.get(DynamicTag.FLAGS_1, 0) & _DF_1_NOOPEN),
        tls_alignment=tls.align if tls else 0,
        tls_size=tls.memory_size if tls else 0,
        own_tls_is_static=len(imported) < len(indexes),
        static_tls_symbols=frozenset(imported.values()),
        float_mode_setter=_initialiser_like(dynamic, _FLUSHES_TO_ZERO.get(image.machine)),
        x87_precision_setter=_initialiser_like(
            dynamic, _LOWERS_X87_PRECISION if image.machine in _X87_MACHINES else None
        ),
    )


def _initialiser_like(dynamic: Dynamic, code: bytes | None) -> int | None:
    if code is None:
        return None
    image = dynamic.image
    for count, address in enumerate(dynamic.initialisers, 1):
        offset = image.offset_of(address)
        start = image.data[offset : offset + _INITIALISER_SPAN]
        if _CONTROL_INSTRUCTION.search(start) and re.match(code, start, re.DOTALL):
            return address
        if count % 256 == 0:  # Each read brings the pages around it into memory.
            image.release()
    return None
