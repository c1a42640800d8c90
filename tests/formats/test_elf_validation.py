"""The pairs hold the main kinds of damage. These are the edges, and what must stay valid."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testwheels import elves
from testwheels.elves import library, patched
from testwheels.pairs.damaged_elf import sound_module, value_of, with_value, without, word_at
from testwheels.toolchain import build
from wheelcheck.formats.elf.dynamic import Dynamic
from wheelcheck.formats.elf.dynamic import DynamicTag as Tag
from wheelcheck.formats.elf.facts import read_facts
from wheelcheck.formats.elf.image import ElfImage, MalformedElf
from wheelcheck.formats.elf.relocations import RelocationTable, distinct_uses
from wheelcheck.formats.elf.validation.ranges import AddressRanges
from wheelcheck.formats.elf.validation.validate import validate

CONSTRUCTOR = "static int cell; __attribute__((constructor)) static void go(void) { cell++; }"
EM_MIPS = 8


def fault(data):
    dynamic = Dynamic(ElfImage(data))
    try:
        validate(dynamic, read_facts(dynamic))
    except MalformedElf as error:
        return str(error)
    return ""


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30))), st.integers(1, 4))
def test_ranges_agree_with_a_set_of_addresses(spans, size):
    inside = {at for start, end in spans for at in range(start, end)} - {10, 11}
    ranges = AddressRanges(spans).without(10, 12)
    windows = {at: set(range(at, at + size)) for at in range(32)}

    assert list(ranges.not_holding(list(windows), size)) == [
        at for at, window in windows.items() if not window <= inside
    ]
    assert all(ranges.touches(at, at + size) == bool(w & inside) for at, w in windows.items())


@pytest.mark.parametrize("flag", ["-m32", "-Wl,-z,pack-relative-relocs"])
def test_constructors_whose_addresses_are_stored_in_place(flag):
    data = library(uses={}, code=CONSTRUCTOR, flags=[flag])
    dynamic = Dynamic(ElfImage(data))
    wrong = patched(data, dynamic.offset(Tag.INIT_ARRAY), "I", dynamic.values[Tag.INIT_ARRAY])

    assert fault(data) == ""
    assert "not in executable code" in fault(wrong)


def test_one_stray_relocation_among_many_and_a_spare_one():
    data = library(code="static int cell; int *cells[2000] = {[0 ... 1999] = &cell};")
    data = without(data, Tag.RELACOUNT)
    entry = value_of(data, Tag.RELA) + 24 * 1500
    stray = patched(data, entry, "Q", 0)

    assert "writes to 0x0" in fault(stray)
    assert fault(patched(stray, entry + 8, "Q", 0)) == ""


def test_a_table_that_is_cut_short_shows_against_its_section():
    module = sound_module()
    short = with_value(module, Tag.PLTRELSZ, value_of(module, Tag.PLTRELSZ) - 24)

    assert "DT_PLTRELSZ leaves out" in fault(short)


def test_the_count_of_relative_relocations_must_be_true():
    module = sound_module()
    count = value_of(module, Tag.RELACOUNT)

    assert fault(with_value(module, Tag.RELACOUNT, count - 1)) == ""
    assert "DT_RELACOUNT" in fault(with_value(module, Tag.RELACOUNT, count + 1))


def test_a_library_that_unpacks_itself_is_not_judged():
    module = sound_module()
    codeless = patched(module, value_of(module, Tag.RELA) + 16, "Q", 1 << 20)

    assert "not in executable code" in fault(codeless)
    assert fault(codeless + b"UPX!" + bytes(32)) == ""


def test_code_that_is_mapped_from_the_wrong_page():
    module = sound_module()
    code = elves.segment_headers(module, 1)[1]

    assert "data is mapped as code" in fault(patched(module, code + 8, "Q", 0))


@pytest.mark.parametrize("flags", [[], ["-Wl,-z,pack-relative-relocs"]])
def test_a_lost_segment_of_constants(flags):
    flags = ["-Wl,-z,separate-code", *flags]
    data = library(defines=["one"], code='const char *name = "text";', flags=flags)

    assert fault(data) == ""
    assert "constants" in fault(patched(data, elves.segment_headers(data, 1)[2], "I", 0))


def test_a_program_may_copy_one_byte_to_the_end_of_its_data():
    files = {
        "flag.so": library("libflag.so", code="char flag = 1;"),
        "main.c": "extern char flag; int main(void) { return flag; }",
    }
    data = build("main.c", "flag.so", "-no-pie", "-fno-pie", files=files)
    dynamic = Dynamic(ElfImage(data))
    end = max(dynamic.relocations[0].addresses) + 1  # gold, unlike ld, does not round it up.
    size = elves.segment_headers(data, 1)[-1] + 40

    assert fault(patched(data, size, "Q", end - dynamic.image.loads[-1].address)) == ""


def test_thread_storage_with_contents_but_no_size():
    data = library(code="__thread int own = 3;")
    (header,) = elves.segment_headers(data, 7)

    assert fault(data) == ""
    assert "impossible size" in fault(patched(data, header + 40, "Q", 0))


def test_a_sysv_chain_that_never_ends():
    data = library(defines=["one"], flags=["-Wl,--hash-style=sysv"])
    table = value_of(data, Tag.HASH)
    (buckets,) = struct.unpack_from("<I", data, table)

    assert fault(data) == ""
    assert "circle" in fault(patched(data, table + 8 + 4 * (buckets + 1), "I", 1))


def test_the_order_of_segments_matters_to_glibc_alone():
    def swapped(data):
        first, *_, last = elves.segment_headers(data, 1)
        changed = bytearray(data)
        changed[first : first + 56] = data[last : last + 56]
        changed[last : last + 56] = data[first : first + 56]
        return bytes(changed)

    assert "order" in fault(swapped(sound_module()))
    assert fault(swapped(library(uses={"libc.so": ["strlen"]}))) == ""


def test_a_segment_may_share_a_page_only_if_it_leaves_the_bytes_alone():
    module = sound_module()
    _, code, constants, _ = elves.segment_headers(module, 1)
    address = word_at(module, code + 16) + 2048
    module = patched(module, elves.segment_headers(module, 0x6474E550)[0], "I", 0)
    moved = patched(module, constants + 16, "Q", address)

    assert fault(patched(moved, constants + 8, "Q", address)) == ""
    assert "overlap" in fault(patched(moved, constants + 8, "Q", address + 4096))


@pytest.mark.parametrize("order", ["<", ">"])
def test_mips64_keeps_the_symbol_first_in_either_byte_order(order):
    ident = b"\x7fELF\2" + (b"\1" if order == "<" else b"\2") + b"\1"
    header = struct.pack(f"{order}16sHH44x", ident, 3, EM_MIPS)
    raw = struct.pack(f"{order}QI4B", 0x1000, 5, 0, 0, 18, 3)

    table = RelocationTable(ElfImage(header), raw, with_addends=False)
    assert list(distinct_uses([table])) == [(5, 3)]
