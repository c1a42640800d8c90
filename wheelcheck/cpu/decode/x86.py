"""The x86-64 decoder, on top of iced-x86."""

import re
from collections.abc import Iterator
from functools import reduce
from operator import attrgetter, or_

from iced_x86 import (
    Code,
    CpuidFeature,
    Decoder,
    DecoderError,
    EncodingKind,
    FlowControl,
    Instruction,
    OpKind,
)

from wheelcheck.cpu.decode import traits
from wheelcheck.cpu.decode.isa import Block, Call, End, Reference, ReferenceKind
from wheelcheck.cpu.decode.traits import BIT, COMPUTES, FALLBACK, FEATURE_TEST, MODERN
from wheelcheck.cpu.features import FEATURES, feature_named

GLOB_DAT, JUMP_SLOT, IRELATIVE = 6, 7, 37
STUB_SIZE = 11  # The longest that `_STUB` matches.

_INVALID = 1 << max(BIT.values()).bit_length()
_FLOW = _INVALID << 1  # It may not go on to the next instruction.

_FEATURE_BITS = {
    number: BIT[feature]
    for name, number in vars(CpuidFeature).items()
    if name.isupper() and (feature := feature_named(name)) and feature in FEATURES["x86_64"]
}
_AVX512 = traits.mask_of(name for name in BIT if name.startswith("avx512"))
_VECTOR_OPERAND = re.compile(r"[xyz]mm")
_ONLY_COPIES = re.compile(r"v?(mov(?!msk)|pinsr|pextr|pxor|xorp|punpck[lh]qdq|insert[fi]128)")
# Older CPUs run `tzcnt` as `bsf`, which compilers rely on. `fisttp` turns up in the Fortran
# run-time libraries of wheels that never reach it.
_HARMLESS = ("tzcnt", "fisttp")
_LONGEST_INSTRUCTION = 15
_ADDRESS_PREFIXES = b"\x26\x2e\x36\x3e\x64\x65\x67"
_OPERAND_PREFIXES = b"\x66\xf0\xf2\xf3"
_STUB = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25(....)", re.DOTALL)  # endbr64; bnd jmp
_IMMEDIATE_MOVES = (Code.MOV_R32_IMM32, Code.MOV_RM64_IMM32, Code.MOV_R64_IMM64)

_code_of = attrgetter("code")


class _TraitsByCode(dict[int, int]):
    """Filled on demand: a small file uses a hundred of iced's five thousand codes."""

    def __missing__(self, code: int) -> int:
        instruction = Instruction()
        instruction.code = code  # type: ignore[assignment]
        self[code] = _classify(instruction)
        return self[code]


_TRAITS = _TraitsByCode(
    {Code.INVALID: _INVALID | _FLOW, Code.CPUID: FEATURE_TEST, Code.XGETBV: FEATURE_TEST}
)


def _classify(instruction: Instruction) -> int:
    form = instruction.op_code().instruction_string.lower()
    if form.startswith(_HARMLESS):
        return 0
    mask = reduce(or_, (_FEATURE_BITS.get(number, 0) for number in instruction.cpuid_features()), 0)
    legacy = instruction.encoding == EncodingKind.LEGACY
    if mask & _AVX512 or instruction.encoding == EncodingKind.EVEX:
        mask |= BIT["avx512f"] | BIT["avx"] | MODERN
    elif not legacy and form.startswith("v"):
        mask |= BIT["avx"] | MODERN
    if _VECTOR_OPERAND.search(form):
        mask |= (FALLBACK if legacy else 0) | (0 if _ONLY_COPIES.match(form) else COMPUTES)
    return mask | (0 if instruction.flow_control == FlowControl.NEXT else _FLOW)


def traits_of(code: bytes) -> tuple[int, int]:
    codes = {instruction.code for instruction in Decoder(64, code)}
    mask = reduce(or_, map(_TRAITS.__getitem__, codes), 0)
    size = len(code)
    if mask & _INVALID:
        mask, size = _traits_before_invalid(code)
    return mask & ~(_FLOW | FALLBACK if mask & MODERN else _FLOW), size


def _traits_before_invalid(code: bytes) -> tuple[int, int]:
    mask, decoder = 0, Decoder(64, code)
    for instruction in decoder:
        if instruction.is_invalid:
            if kind := _unknown_kind(decoder, code, instruction.ip):
                return mask | kind, instruction.ip
            break
        mask |= _TRAITS[instruction.code]
    # There is data among the code, so some of what was decoded before it may be data too.
    return mask & FEATURE_TEST, 0


def _unknown_kind(decoder: Decoder, code: bytes, at: int) -> int:
    """Which extension the bytes at `at`, which `decoder` has just refused, look like, if any."""
    if decoder.last_error == DecoderError.NO_MORE_BYTES:
        return 0
    rest = code[at : at + _LONGEST_INSTRUCTION].lstrip(_ADDRESS_PREFIXES)
    plain = rest.lstrip(_OPERAND_PREFIXES)
    if len(plain) >= 3 and plain[0] == 0xD5:
        return traits.APX
    if len(rest) >= 6 and rest[0] == 0x62 and rest[1] & 7:
        # APX has map 4 to itself, and extends the other maps with the bit above the map.
        return traits.APX if rest[1] & 7 == 4 or rest[1] & 8 else traits.NEW_EVEX
    if len(rest) >= 5 and rest[0] == 0xC4 and rest[1] & 31 in (2, 3, 5, 7):
        return traits.NEW_VEX
    return 0


def first_traits(code: bytes) -> int:
    return _TRAITS[Decoder(64, code).decode().code]


def computes(code: bytes) -> bool:
    """Whether `traits_of` would find COMPUTES; it stops at the first such instruction."""
    masks = map(_TRAITS.__getitem__, map(_code_of, Decoder(64, code)))
    return any(map(COMPUTES.__and__, masks))


def block_at(code: bytes, address: int, start: int) -> Block:
    decoder = Decoder(64, code, ip=start)
    decoder.position = start - address
    mask, calls, after_call = 0, [], None
    for instruction in decoder:
        mask |= (found := _TRAITS[instruction.code])
        if found < _FLOW:
            continue
        flow, following = instruction.flow_control, instruction.next_ip
        if flow == FlowControl.CALL or flow == FlowControl.INDIRECT_CALL:
            if instruction.is_call_near:
                calls.append(Call(instruction.near_branch_target, False, mask))
            elif instruction.is_ip_rel_memory_operand:
                calls.append(Call(instruction.ip_rel_memory_address, True, mask))
            after_call = following if instruction.code != Code.SYSCALL else None
            continue
        if found & _INVALID:
            mask |= _unknown_kind(decoder, code, instruction.ip - address)
            following = min(instruction.ip + _LONGEST_INSTRUCTION, address + len(code))
        return Block(mask, calls, *_ending(instruction), following - start)
    limit = address + len(code)
    if after_call == limit:
        return Block(mask, calls, End.TRAP, (), limit - start)
    return Block(mask, calls, End.UNDECODED, (), limit - start)


def _ending(instruction: Instruction) -> tuple[End, tuple[int, ...]]:
    flow = instruction.flow_control
    if flow == FlowControl.CONDITIONAL_BRANCH:
        return End.BRANCH, (instruction.next_ip, instruction.near_branch_target)
    if flow == FlowControl.UNCONDITIONAL_BRANCH:
        return End.BRANCH, (instruction.near_branch_target,)
    if flow == FlowControl.INDIRECT_BRANCH and instruction.is_ip_rel_memory_operand:
        return End.THROUGH, (instruction.ip_rel_memory_address,)
    if instruction.is_invalid:
        return End.UNDECODED, ()
    if flow == FlowControl.EXCEPTION or instruction.code == Code.INT3:
        return End.TRAP, ()
    return End.RETURN, ()


def stub_slot(code: bytes, address: int) -> int | None:
    """Where the pointer is stored, if the code does nothing but jump through one."""
    match = _STUB.match(code)
    return (
        address + match.end() + int.from_bytes(match[1], "little", signed=True) if match else None
    )


def references(code: bytes, address: int) -> Iterator[Reference]:
    for instruction in Decoder(64, code, ip=address):
        if instruction.is_ip_rel_memory_operand:
            use = ReferenceKind.ACCESS
            if instruction.is_call_near_indirect or instruction.is_jmp_near_indirect:
                use = ReferenceKind.CALL_THROUGH
            elif instruction.code == Code.LEA_R64_M:
                use = ReferenceKind.ADDRESS
            yield Reference(use, instruction.ip_rel_memory_address)
        elif instruction.op0_kind == OpKind.NEAR_BRANCH64:
            yield Reference(ReferenceKind.CALL, instruction.near_branch_target)
        elif instruction.code in _IMMEDIATE_MOVES:  # How non-PIC code loads an address.
            yield Reference(ReferenceKind.ADDRESS, instruction.immediate(1))


def first_with(code: bytes, address: int, trait: int) -> tuple[int, str]:
    for instruction in Decoder(64, code, ip=address):
        if instruction.is_invalid:
            at = instruction.ip - address
            return instruction.ip, code[at : at + 8].hex(" ")
        if _TRAITS[instruction.code] & trait:
            return instruction.ip, f"{instruction:ixs}"
    raise ValueError("the code lacks the trait")
