import struct
import tracemalloc

import pytest
import zstandard

from testwheels.elves import without_section_headers
from testwheels.gpu import bundle, compressed, gpu_library

PLAIN = bundle("gfx90a:xnack+", "gfx942")
FORMATS = {
    "plain": lambda plain: plain,
    "v1": lambda plain: compressed(plain, 1),
    "v2": lambda plain: compressed(plain, 2),
    "v2-zlib": lambda plain: compressed(plain, 2, "zlib"),
    "v3": compressed,
}


def targets(facts):
    return [[code.target for code in group.codes] for group in facts.bundles]


@pytest.mark.parametrize("pack", FORMATS.values(), ids=FORMATS)
def test_each_format_is_walked_to_the_next_bundle(scan_bundles, pack):
    second = bundle("gfx11-generic", "amdgcnspirv")
    facts = scan_bundles(pack(PLAIN).ljust(4096, b"\0") + pack(second))
    assert targets(facts) == [["amdgcnspirv", "gfx11-generic"], ["gfx90a:xnack+", "gfx942"]]
    assert facts.damage == facts.unjudged == ()


def test_a_magic_inside_device_code_is_no_bundle(scan_bundles):
    facts = scan_bundles(bundle("gfx942", code=compressed(bundle("gfx900"))))
    assert targets(facts) == [["gfx942"]]


def test_a_bundle_with_no_device_code_is_left_out(scan_bundles):
    facts = scan_bundles(bundle("gfx942", code=b""))
    assert facts.bundles == facts.damage == ()


def test_only_the_table_is_inflated_whatever_the_frame_declares(scan_bundles):
    table, size = bundle("gfx942", code=b"x"), 64 << 20
    settings = zstandard.ZstdCompressionParameters(compression_level=1, window_log=17)
    packer = zstandard.ZstdCompressor(compression_params=settings).compressobj()
    frame = bytearray(packer.compress(table) + packer.compress(bytes(size)) + packer.flush())
    frame[5] = (31 - 10) << 3
    assert zstandard.get_frame_parameters(frame).window_size == 2 << 30
    header = b"CCOB" + struct.pack("<HHQQ8x", 3, 1, 32 + len(frame), size + len(table))
    scan_bundles(compressed(PLAIN))  # Imports are not what is measured.
    tracemalloc.start()
    try:
        facts = scan_bundles(header + frame)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert targets(facts) == [["gfx942"]]
    assert peak < 1 << 20


@pytest.mark.parametrize(
    ("form", "offset", "value", "words"),
    [
        ("plain", 0, 1, "magic string"),
        ("plain", 24, 1 << 50, "entries"),
        ("plain", 40, 1 << 50, "longer than the room"),
        ("plain", 48, 1 << 50, "table of targets"),
        ("v3", 8, 1 << 50, "cut off"),
        ("v3", 8, 0, "no room"),
        ("v3", 16, 10, "longer than the room"),
        ("v3", 32, 0, "does not decompress"),
        ("v2-zlib", 24, 0, "does not decompress"),
    ],
)
def test_damage_is_described(scan_bundles, form, offset, value, words):
    damaged = bytearray(FORMATS[form](PLAIN))
    struct.pack_into("<Q", damaged, offset, value)
    facts = scan_bundles(bytes(damaged))
    assert facts.bundles == ()
    assert words in facts.damage[0]


def test_a_newer_format_is_not_judged_and_is_no_damage(scan_bundles):
    facts = scan_bundles(b"CCOB\x09\x00" + compressed(PLAIN)[6:])
    assert facts.bundles == facts.damage == ()
    assert "unknown format" in facts.unjudged[0]


def test_bundles_are_found_without_section_headers(scan):
    library = gpu_library(bundles=[PLAIN, compressed(bundle("gfx1100"))])
    facts = scan(without_section_headers(library))
    assert targets(facts) == [["gfx1100"], ["gfx90a:xnack+", "gfx942"]]
