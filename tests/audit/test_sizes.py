import random
import zipfile
from dataclasses import replace

import pytest

from testwheels import elves
from testwheels.facts import findings, member, module, package
from testwheels.wheels import MODULE, Wheel, setting
from wheelcheck.formats.zip.reader import ArchiveFacts

# Half of the debug information deflates to nothing, and the other half not at all.
NOISE = 40_000
DEBUG_SIZE = pytest.approx(2 * NOISE, abs=100)  # The toolchain's start files add a little.
SECTIONS = rf"""
__asm__(".section .debug_str; .zero {NOISE}; .section .debug_info; .ascii \"noise\";"
        ".zero {NOISE - 5}; .section .nv_fatbin, \"a\"; .zero 3000; .text");
"""


@pytest.fixture(scope="module")
def code():
    blank = b"noise".ljust(NOISE, b"\0")
    return elves.extension(code=SECTIONS).replace(blank, random.Random(1).randbytes(NOISE))


def sizes_of(wheelcheck, path):
    return wheelcheck("show", path, "--format=json").report["wheels"][0]["sizes"]


def test_each_file_is_in_one_part(wheelcheck, tmp_path, code):
    files = {MODULE: code, "demo/libx.so": elves.library(), "demo/a.py": "x" * 50_000}
    path = Wheel(files | {"demo/k.ptx": "x"}).write(tmp_path)
    sizes = sizes_of(wheelcheck, path)
    with zipfile.ZipFile(path) as archive:
        entries = archive.infolist()

    assert {part["kind"]: part["files"] for part in sizes["parts"]} == {
        "extension modules": 1,
        "bundled libraries": 1,
        "Python": 1,
        "GPU code files": 1,
        "data and other": 3,
    }
    assert sum(part["packed"] for part in sizes["parts"]) == sum(e.compress_size for e in entries)
    assert sizes["unpacked"] == sum(entry.file_size for entry in entries)
    assert [file["file"] for file in sizes["largest"][:2]] == [MODULE, "demo/libx.so"]
    assert (sizes["debug_information"], sizes["gpu_code"]) == (DEBUG_SIZE, 3000)
    assert "KiB of debug information and" in wheelcheck("show", path).words


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED])
def test_the_estimate_is_near_what_a_repair_saves(wheelcheck, tmp_path, code, method):
    path = Wheel({MODULE: code}, tamper=setting(".so", compress_type=method)).write(tmp_path)
    assert wheelcheck("repair", "--strip", "-w", "out", path).status == 0
    (stripped,) = tmp_path.glob("out/*.whl")

    saved = path.stat().st_size - stripped.stat().st_size
    assert sizes_of(wheelcheck, path)["strip_saving"] == pytest.approx(saved, rel=0.1)


def test_a_file_that_a_repair_leaves_unstripped_saves_nothing(wheelcheck, tmp_path, code):
    sizes = sizes_of(wheelcheck, Wheel({MODULE: code + b"payload"}).write(tmp_path))
    assert (sizes["debug_information"], sizes["strip_saving"]) == (DEBUG_SIZE, 0)


def test_unread_code_is_not_said_to_lack_debug_information(wheelcheck, tmp_path):
    path = Wheel({"demo/_core.so": b"\xcf\xfa\xed\xfe"}, "macosx_11_0_arm64").write(tmp_path)
    sizes = sizes_of(wheelcheck, path)

    assert (sizes["debug_information"], sizes["strip_saving"]) == (None, None)
    assert "extension modules" in (words := wheelcheck("show", path).words)
    assert "debug" not in words.partition("Size")[2]


@pytest.mark.parametrize(
    ("saving", "told", "hint"),
    [
        (-20, "next to nothing", "split"),
        (200, "about 200 bytes (20%)", "split"),
        (490, "about 490 bytes (49%)", "may just bring it under"),
        (800, "about 800 bytes (80%)", "should bring it under"),
    ],
)
def test_too_large_says_whether_stripping_is_enough(saving, told, hint):
    wheel = package(replace(module(), strip_saving=saving), archive=ArchiveFacts(1000, (), 0))
    (found,) = findings(wheel, max_size=500)

    assert found.message.endswith(f"`repair --strip` would save {told}")
    assert hint in found.hint


def test_too_large_does_not_speak_of_stripping_without_native_code():
    (found,) = findings(package(member("demo/data")), max_size=999)
    assert "strip" not in found.message + found.hint
