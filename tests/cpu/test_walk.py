"""The walk of load-time code, on control flow written by hand."""

import pytest

from testwheels.cpu import analysed, assembled
from wheelcheck.cpu.facts import Certainty

AVX, POPCNT = "vxorps xmm0, xmm0, xmm0", "popcnt eax, ecx"
UNDECODABLE = ".byte 0x06"


def walked(*functions):
    return analysed({"lib.so": assembled(list(functions), constructor=True)}).files[0]


def at_load(*functions):
    return {use.feature for use in walked(*functions).uses if use.certainty is Certainty.AT_LOAD}


@pytest.mark.parametrize(
    ("functions", "expected"),
    [
        pytest.param([f"jz 1f; {AVX}; 1: ret"], set(), id="skipped"),
        pytest.param([f"jz 1f; ret; 1: {AVX}; ret"], set(), id="early-return"),
        pytest.param([f"jz 1f; {AVX}; ret; 1: {AVX}; {POPCNT}; ret"], {"avx"}, id="both-arms"),
        pytest.param([f"jz 1f; {AVX}; ret; 1: {POPCNT}; ret"], set(), id="one-each"),
        pytest.param([f"1: {AVX}; dec ecx; jnz 1b; ret"], {"avx"}, id="loop-body"),
        pytest.param(["call f1; ret", "jmp f2", f"{AVX}; ret"], {"avx"}, id="calls"),
        pytest.param([f"jz 1f; {AVX}; ret; 1: call abort@plt; ret"], {"avx"}, id="else-abort"),
        pytest.param([f"jz 1f; {AVX}; ret; 1: ud2"], {"avx"}, id="else-trap"),
        pytest.param([f"jz 1f; {AVX}; ret; 1: call unknown@plt"], {"avx"}, id="call-at-end"),
        pytest.param([f"jz 1f; {AVX}; ret; 1: jmp puts@plt"], set(), id="else-import"),
        pytest.param([f"jz 1f; {AVX}; ret; 1: jmp rax"], set(), id="else-jump-table"),
        pytest.param([f"jz 1f; {AVX}; ret; 1: {UNDECODABLE}"], set(), id="else-undecodable"),
        pytest.param([f"call f0; {POPCNT}; ret"], {"popcnt"}, id="recursion"),
        pytest.param(["1: jmp 1b", f"{AVX}; ret"], set(), id="endless-loop"),
        pytest.param(["endbr64; tzcnt eax, ecx; prefetchw [rax]; pause; ret"], set(), id="hints"),
        pytest.param(["lzcnt eax, ecx; shlx eax, ecx, edx; ret"], {"lzcnt", "bmi2"}, id="no-avx"),
    ],
)
def test_only_what_every_path_runs_is_required(functions, expected):
    assert at_load(*functions) == expected


def test_a_pointer_that_code_can_change_is_not_followed():
    chosen = "call [rip + chosen]; ret; .pushsection .data; chosen: .quad f1; .popsection"
    assert at_load(chosen, f"{AVX}; ret") == set()


def test_an_endless_call_chain_lowers_the_coverage():
    file = walked(*(f"call f{number + 1}; ret" for number in range(3000)), f"{AVX}; ret")
    assert (file.coverage.load_functions, file.coverage.walked_functions) == (1, 0)


def test_exponentially_many_paths_are_walked_to_the_end():
    diamonds = "jz 1f; nop; jmp 2f; 1: nop; 2: " * 500
    assert at_load(f"{diamonds} {AVX}; ret") == {"avx"}


@pytest.mark.parametrize(
    ("encoding", "kind"),
    [
        ("d5 18 01 c0", "APX"),  # add r16, rax
        ("62 f4 fc 18 01 d9", "APX"),  # add rax, rcx, rbx
        ("62 f5 7d 48 58 c1", "AVX10 or other new EVEX"),  # vaddbf16
        ("c4 e5 78 fd d1", "new VEX"),  # tdpbf8ps
    ],
)
def test_encodings_newer_than_the_decoder_are_reported(encoding, kind):
    data = ", ".join(f"0x{byte}" for byte in encoding.split())
    (unknown,) = walked(f"nop; .byte {data}; ret", f".byte {data}; ret").unknown
    assert (unknown.kind, unknown.functions, unknown.at_load) == (kind, 2, True)
    assert unknown.example.instruction.startswith(encoding)


def test_an_instruction_that_is_cut_off_is_no_new_encoding():
    assert walked(".byte 0xc4, 0xe2, 0x7d, 0x18, 0x05, 0x00", "nop; nop; nop; ret").unknown == ()
