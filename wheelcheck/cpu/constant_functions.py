"""The numbers that a function gives, if it does nothing but give constants. No code is run."""

import re
import struct

from wheelcheck.formats.elf.dynamic import Dynamic

_LONGEST = 64
_X86_FUNCTION = re.compile(
    rb"(?:\xf3\x0f\x1e\xfa)?(?:\x55\x48\x89\xe5)?"  # endbr64; push rbp; mov rbp, rsp
    rb"(?:\xb8(....)"  # mov eax, N
    rb"|\xc7\x07(....)\xc7\x06(....)\xc7\x02(....))"  # mov [rdi], N; mov [rsi], N; mov [rdx], N
    rb"\x5d?\xc3",  # pop rbp; ret
    re.DOTALL,
)
# AArch64, in the forms for 32-bit registers.
_RET, _BTI_C = 0xD65F03C0, 0xD503245F
_MOVE_MASK, _MOVZ, _MOVK = 0xFFC00000, 0x52800000, 0x72800000
_STORE_MASK, _STORE = 0xFFFFFC00, 0xB9000000
_ZERO_REGISTER = 31


def constant_results(dynamic: Dynamic, function: str) -> tuple[int, ...]:
    """What it returns, or else what it stores through its three arguments. Empty if unknown."""
    image = dynamic.image
    symbol = dynamic.symbols.definition(function)
    if symbol is None or image.bits != 64 or image.load_at(symbol.value) is None:
        return ()
    start = image.offset_of(symbol.value)
    code = image.data[start : start + _LONGEST]
    if image.machine == "EM_X86_64" and (match := _X86_FUNCTION.match(code)):
        return tuple(int.from_bytes(number, "little") for number in match.groups() if number)
    return _on_aarch64(code) if image.machine == "EM_AARCH64" else ()


def _on_aarch64(code: bytes) -> tuple[int, ...]:
    registers, stored = {_ZERO_REGISTER: 0}, dict[int, int]()
    for word in struct.unpack_from(f"<{len(code) // 4}I", code):
        register, shift = word & 31, (word >> 21 & 1) * 16
        number = (word >> 5 & 0xFFFF) << shift
        if word & _MOVE_MASK == _MOVZ:
            registers[register] = number
        elif word & _MOVE_MASK == _MOVK and register in registers:
            registers[register] = registers[register] & ~(0xFFFF << shift) | number
        elif word & _STORE_MASK == _STORE and register in registers:
            stored[word >> 5 & 31] = registers[register]
        elif word == _RET and stored.keys() == {0, 1, 2}:
            return stored[0], stored[1], stored[2]
        elif word == _RET and not stored and 0 in registers:
            return (registers[0],)
        elif word != _BTI_C:
            break
    return ()
