"""Android wheels, with auditwheel, readelf and lld as the judges. No device runs them."""

import json
import re
import subprocess
import sys
from collections import Counter

import pytest

import wheelcheck
from testwheels import android
from testwheels.repair import Workshop, contents
from testwheels.wheels import Wheel
from tools.published import published_wheel
from wheelcheck.formats.elf.dynamic import Dynamic
from wheelcheck.formats.elf.image import ElfImage
from wheelcheck.targets.policy.android import ndk_libraries
from wheelcheck.targets.policy.policies import load_policies

CURL_CFFI = "curl_cffi-0.16.0-cp313-abi3-android_24_arm64_v8a.whl"
GOOD = [
    "aiohttp-3.14.5-cp313-cp313-android_24_x86_64.whl",
    "markupsafe-3.0.4-cp314-cp314-android_24_arm64_v8a.whl",
    "pybase64-1.4.3-cp313-cp313-android_21_arm64_v8a.whl",
    "xxhash-3.8.2-cp313-cp313-android_21_x86_64.whl",
]
POINTERS = (
    "static int cell, *volatile cells[40] = {[0 ... 39] = &cell};"
    "__attribute__((constructor)) static void touch(void) { *cells[0] = 1; }"
)
# The flags that make lld write each kind of relocation table, by the first level that reads it.
PACKINGS = {
    21: ["-Wl,--pack-dyn-relocs=none"],
    23: ["-Wl,--pack-dyn-relocs=android"],
    28: ["-Wl,--pack-dyn-relocs=android+relr", "-Wl,--use-android-relr-tags"],
    30: ["-Wl,--pack-dyn-relocs=android+relr"],
}


def auditwheel(*arguments):
    command = [sys.executable, "-m", "auditwheel", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def links(wheel, folder):
    """What readelf says of each library in a wheel: its names, search path and least alignment."""
    found = {}
    for name, content in contents(wheel).items():
        if name.endswith(".so"):
            (file := folder / "file.so").write_bytes(content)
            text = subprocess.check_output(["readelf", "-dlW", file], text=True)
            entries = sorted(re.findall(r"\((NEEDED|SONAME|RPATH|RUNPATH)\).*\[(.*)\]", text))
            found[name] = entries, min(int(a, 16) for a in re.findall(r"LOAD .* (\w+)\n", text))
    return found


def repaired_by_both(shop, wheel, *options):
    ours = shop.run("repair", wheel, "--ldpaths", shop.libs, *options).wheel
    done = auditwheel("repair", wheel, "--ldpaths", shop.libs, "-w", shop.root / "theirs")
    assert done.returncode == 0, done.stderr
    return ours, shop.root / "theirs" / ours.name


@pytest.mark.parametrize("name", GOOD)
def test_published_wheels_earn_auditwheels_tag_and_raise_nothing(name):
    path = published_wheel(name)
    report = wheelcheck.check(path)

    theirs = json.loads(auditwheel("show", "--json", path).stdout)["overall_tag"]
    assert (report.wheels[0].best_tag, list(report.findings)) == (theirs, [])


def test_published_abi3_wheel_that_only_one_python_loads():
    """Its users reported that Python 3.14 fails with `libpython3.13.so not found`."""
    (found,) = wheelcheck.check(published_wheel(CURL_CFFI)).findings

    assert (found.rule, found.severity) == ("android-libpython", "warning")


@pytest.mark.parametrize("level", [23, 24, 26, 27, 35])
def test_each_level_allows_auditwheels_libraries_and_the_rest_of_the_ndks(level, tmp_path):
    listed = load_policies().table("android_27")["libraries"]
    names = [*listed, *ndk_libraries(), "libc++_shared.so", "libssl.so"]
    uses = {name: [] for name in names if name != "libc.so"}
    path = android.wheel(android.extension({**uses, **android.PYTHON}), level).write(tmp_path)

    errors = [f for f in wheelcheck.check(path).findings if f.severity == "error"]
    ours = {name for name in names for finding in errors if f"`{name}`" in finding.message}
    theirs = set(json.loads(auditwheel("show", "--json", path).stdout)["external_libs"])
    assert ours == theirs - {name for name, since in ndk_libraries().items() if since <= level}


@pytest.mark.parametrize("level", PACKINGS)
def test_packed_relocations_are_read_as_lld_wrote_them(level, tmp_path):
    def relocations(elf):
        dynamic = Dynamic(ElfImage(elf))
        rows = [table[i] for table in dynamic.relocations for i in range(len(table.infos))]
        named = Counter((dynamic.symbols[row.symbol].name, row.type) for row in rows if row.symbol)
        packed = sum(len(list(run.places(8))) for run in dynamic.packed_relocations)
        return named, len(rows) + packed, len(dynamic.initialisers)

    plain, packed = (
        android.extension(code=POINTERS, flags=["-fuse-ld=lld", *PACKINGS[n]]) for n in (21, level)
    )

    assert relocations(packed) == relocations(plain)
    report = wheelcheck.check(android.wheel(packed, 21).write(tmp_path))
    assert report.wheels[0].best_tag == f"android_{level}_x86_64"


@pytest.mark.parametrize("damage", [b"APS1", b"APS2\xff\xff\xff\x3f", b"APS2" + b"\x80" * 11])
def test_damaged_packed_relocations_are_reported(damage, tmp_path):
    elf = android.extension(code=POINTERS, flags=["-fuse-ld=lld", *PACKINGS[23]])
    start = elf.index(b"APS2")
    damaged = elf[:start] + damage + elf[start + len(damage) :]

    (found,) = wheelcheck.check(android.wheel(damaged).write(tmp_path)).findings

    assert (found.rule, "Android relocation table" in found.message) == ("malformed-elf", True)


@pytest.mark.parametrize("patcher", ["patchelf", "lief"])
@pytest.mark.parametrize("packing", PACKINGS)
def test_repair_gives_what_auditwheel_gives(packing, patcher, tmp_path):
    shop = Workshop(tmp_path)
    built = {"code": POINTERS + android.note(24), "flags": ["-fuse-ld=lld", *PACKINGS[packing]]}
    shop.put("libdeep.so", android.library("libdeep.so", defines=["deep@DEEP_1"], **built))
    uses = {"libdeep.so": ["deep@DEEP_1"], "liblog.so": []}
    shop.put("libcore.so", android.library("libcore.so", uses, defines=["answer"], **built))
    module = android.extension({**android.PYTHON, "libcore.so": ["answer"]}, **built)
    wheel = android.wheel(module, 30).write(tmp_path / "dist")

    ours, theirs = repaired_by_both(shop, wheel, "--patcher", patcher)

    assert links(ours, tmp_path) == links(theirs, tmp_path)
    assert [alignment for _, alignment in links(ours, tmp_path).values()] == [16384] * 3
    assert [*wheelcheck.check(ours).findings, *wheelcheck.check(theirs).findings] == []


def test_repair_bundles_the_ndks_cxx_runtime_as_auditwheel_does(tmp_path):
    shop, files = Workshop(tmp_path), contents(published_wheel(CURL_CFFI))
    hashed, name = "libc++_shared-d523468d.so", "curl_cffi/_wrapper.abi3.so"
    shop.put("libc++_shared.so", files[f"curl_cffi.libs/{hashed}"])
    (module := tmp_path / "module.so").write_bytes(files[name])
    for edit in (
        ["--set-soname", "libc++_shared.so", shop.libs / "libc++_shared.so"],
        ["--replace-needed", hashed, "libc++_shared.so", module],
        ["--remove-rpath", module],
    ):
        subprocess.run(["patchelf", *edit], check=True)
    built = Wheel({name: module.read_bytes()}, "android_24_arm64_v8a", "cp313-cp313")

    ours, theirs = repaired_by_both(shop, built.write(tmp_path / "dist"))

    assert links(ours, tmp_path) == links(theirs, tmp_path)
    assert list(wheelcheck.check(ours).findings) == []


def test_both_refuse_to_bundle_below_level_24(tmp_path):
    shop = Workshop(tmp_path)
    shop.put("libcore.so", android.library("libcore.so"))
    module = android.extension({**android.PYTHON, "libcore.so": []})
    wheel = android.wheel(module, 23).write(tmp_path / "dist")

    theirs = auditwheel("repair", wheel, "--ldpaths", shop.libs, "-w", tmp_path / "theirs")

    assert "API level 24" in theirs.stderr
    assert "API level 24" in shop.run("repair", wheel, "--ldpaths", shop.libs).refusal()
