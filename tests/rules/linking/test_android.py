import pytest

from testwheels import facts
from testwheels.facts import audit, demands, findings, machine, symbol
from wheelcheck.cpu.facts import Certainty, Example, FeatureUse, FileCpu
from wheelcheck.formats.elf.android import ANDROID, AndroidFacts
from wheelcheck.formats.elf.image import PF_R, PF_W, PF_X, Segment
from wheelcheck.model.slots import slots_of
from wheelcheck.targets.policy.tags import parse_linux_tag

SYSTEM = ["libpython3.13.so", "libc.so"]


def module(name="demo/_core.so", needed=(), system=SYSTEM, **changes):
    return facts.module(name, needed=[*needed, *system], **{"libc": ANDROID, **changes})


def library(name="demo/libcore.so", **changes):
    return facts.library(name, libc=ANDROID, **changes)


def package(*files, level=24, python="cp313-cp313", abi="x86_64"):
    return facts.package(*files, tag=f"{python}-android_{level}_{abi}")


def raised(*files, **more):
    return [(f.rule, f.severity) for f in findings(package(*files, **more))]


def segments(align=16384, flags=PF_R):
    load = Segment(
        "PT_LOAD", flags=flags, offset=0, address=0, file_size=9, memory_size=9, align=align
    )
    return demands(segments=(load,))


@pytest.mark.parametrize(
    ("level", "changes"),
    [
        (24, {"needed": ["libcamera2ndk.so"]}),
        (26, {"needed": ["libnativewindow.so"]}),
        (27, {"needed": ["libneuralnetworks.so"]}),
        (28, {"imports": [symbol("getrandom@LIBC_P", "libc.so")]}),
        (28, {"imports": ["getrandom"], "needed": ["liblog.so"]}),
        (23, {"android": AndroidFacts(gnu_hash_only=True)}),
        (23, {"android": AndroidFacts(packed_table=True)}),
        (28, {"android": AndroidFacts(early_relr=True)}),
        (29, {"demands": demands(tls_size=8)}),
        (30, {"packed_relocations": True}),
    ],
)
def test_first_level_that_loads_a_file_is_the_one_that_it_earns(level, changes):
    too_old = package(module(**changes), level=level - 1)

    assert [(f.rule, f.severity) for f in findings(too_old)] == [("android-api-level", "error")]
    assert audit(too_old).check().wheels[0].best_tag == f"android_{level}_x86_64"
    assert raised(module(**changes), level=level) == []


def test_runpath_needs_level_24_and_rpath_never_serves():
    by_runpath = module(needed=["libcore.so"], runpath="$ORIGIN")
    by_rpath = module(needed=["libcore.so"], rpath="$ORIGIN")

    assert raised(by_runpath, library()) == []
    assert raised(by_runpath, library(), level=23) == [("android-api-level", "error")]
    (found,) = findings(package(by_rpath, library()))
    assert (found.rule, "ignores RPATH" in found.message) == ("library-unreachable", True)


@pytest.mark.parametrize("name", ["libc++_shared.so", "libcrypto.so", "libstdc++.so.6"])
def test_library_that_android_does_not_offer(name):
    assert raised(module(needed=[name])) == [("library-not-allowed", "error")]


def test_symbol_that_only_glibc_has():
    (found,) = findings(package(module(imports=["__errno_location", "__errno"])))

    assert (found.rule, found.evidence) == ("undefined-symbol", ("__errno_location",))


@pytest.mark.parametrize(
    ("python", "libpython", "expected"),
    [
        ("cp314-cp314", "libpython3.13.so", [("android-libpython", "error")]),
        ("cp313-abi3", "libpython3.13.so", [("android-libpython", "warning")]),
        ("cp313-abi3", "libpython3.so", []),
        ("cp314-cp314t", "libpython3.14t.so", []),
    ],
)
def test_libpython_must_be_that_of_the_tag(python, libpython, expected):
    linked = module(system=[libpython], imports=["PyList_New"])

    assert raised(linked, python=python) == expected


@pytest.mark.parametrize(
    ("arch", "abi", "expected"),
    [("aarch64", "arm64_v8a", [("page-size", "warning")]), ("armv7l", "armeabi_v7a", [])],
)
def test_only_64_bit_code_meets_large_pages(arch, abi, expected):
    assert raised(module(arch=arch, demands=segments(4096)), abi=abi) == expected
    assert raised(module(arch=arch, demands=segments(16384)), abi=abi) == []


@pytest.mark.parametrize(
    ("changes", "rule"),
    [
        ({"demands": segments(flags=PF_R | PF_W | PF_X)}, "android-refuses-file"),
        ({"demands": demands(text_relocations=True)}, "text-relocations"),
        ({"libc": "glibc"}, "wrong-libc"),
        ({"libc": "musl", "system": ["libc.musl-x86_64.so.1"]}, "wrong-libc"),
        ({"arch": "aarch64"}, "wrong-architecture"),
        ({"name": "demo/_core.cpython-313-x86_64-linux-gnu.so"}, "wrong-module-suffix"),
    ],
)
def test_files_that_android_does_not_load(changes, rule):
    assert raised(module(**changes)) == [(rule, "error")]


@pytest.mark.parametrize(
    ("feature", "expected"), [("sse4_2", []), ("avx2", [("cpu-beyond-baseline", "warning")])]
)
def test_x86_64_baseline_is_androids_own(feature, expected):
    use = FeatureUse(feature, Certainty.AT_LOAD, "a test says so", Example(0, "f", "nop"))

    assert raised(module(cpu=FileCpu("x86_64", (use,)))) == expected


def test_plain_libc_without_note_or_versions_is_taken_for_bionic():
    assert raised(module(libc="musl")) == []


@pytest.mark.parametrize(
    ("level", "abi", "is_valid"),
    [(16, "x86_64", True), (99, "x86_64", True), (15, "x86_64", False), (24, "amd64", False)],
)
def test_tags_that_pip_takes(level, abi, is_valid):
    found = raised(module(), level=level, abi=abi)

    assert found == ([] if is_valid else [("invalid-tag", "error")])


def test_each_policy_holds_its_own_systems_wheels():
    android = package(module(needed=["libvulkan.so"]))

    assert findings(android, policy=parse_linux_tag("manylinux_2_28")) == []
    assert findings(facts.package(facts.module()), policy=parse_linux_tag("android_21")) == []
    (found,) = findings(android, policy=parse_linux_tag("android_21"))
    assert found.rule == "android-api-level"


def test_slot_in_the_matrix_has_androids_name_for_the_architecture():
    (slot,) = slots_of(package(module(arch="aarch64"), abi="arm64_v8a"))

    assert (slot.platform, slot.platform_tag) == ("android_arm64_v8a", "android_24_arm64_v8a")


def test_no_linux_machine_installs_it():
    assert "not-installable" in {f.rule for f in findings(package(module()), on=machine())}


def test_report_says_that_no_device_ran_it():
    (unchecked,) = audit(package(module())).check().not_checked

    assert "Android device" in unchecked.what
