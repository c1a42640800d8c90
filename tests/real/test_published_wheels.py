"""Real wheels, with auditwheel and readelf as the judges."""

import json
import re
import subprocess
import sys
import zipfile

import pytest

import wheelcheck
from testwheels.elves import LIBC, extension, library, program
from testwheels.pairs.links import CORE, PACKED, core, using
from testwheels.pairs.pair import wheel
from testwheels.wheels import Wheel
from tools.make_symbols import symbol_files
from tools.published import published_wheel
from wheelcheck.scan.options import ScanOptions
from wheelcheck.scan.packages import scan_file

JAXLIB = "jaxlib-0.10.2-cp311-cp311-manylinux_2_27_x86_64.whl"
PLUGIN = "jax_cuda12_plugin-0.10.2-cp311-cp311-manylinux_2_27_x86_64.whl"
PJRT = "jax_cuda12_pjrt-0.10.2-py3-none-manylinux_2_27_x86_64.whl"
MXNET = "mxnet-1.3.0-py2.py3-none-manylinux1_x86_64.whl"
OTHER_PLATFORMS = [
    "MarkupSafe-2.1.5-cp311-cp311-manylinux_2_5_i686.manylinux1_i686.manylinux_2_17_i686.manylinux2014_i686.whl",
    "cffi-2.1.1-cp311-cp311-manylinux2014_s390x.manylinux_2_17_s390x.whl",
    "cffi-2.1.1-cp311-cp311-manylinux2014_ppc64le.manylinux_2_17_ppc64le.whl",
    "ruff-0.6.9-py3-none-manylinux_2_17_armv7l.manylinux2014_armv7l.whl",
    "ruff-0.6.9-py3-none-manylinux_2_17_ppc64.manylinux2014_ppc64.whl",
    "markupsafe-3.0.3-cp311-cp311-manylinux_2_31_riscv64.manylinux_2_39_riscv64.whl",
    "h5py-3.16.0-cp311-cp311-manylinux_2_28_aarch64.whl",
    "pyzmq-27.3.0-cp311-cp311-musllinux_1_2_x86_64.whl",
]
GOOD = [
    JAXLIB,
    PLUGIN,
    "numpy-2.3.4-cp311-cp311-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl",
    "pyzmq-27.3.0-cp311-cp311-manylinux_2_26_x86_64.manylinux_2_28_x86_64.whl",
    "cryptography-51.0.1-cp311-abi3-manylinux_2_34_x86_64.whl",
    *OTHER_PLATFORMS,
]


def auditwheels_tag(path):
    command = [sys.executable, "-m", "auditwheel", "show", "--json", path]
    return json.loads(subprocess.run(command, capture_output=True, text=True).stdout)["overall_tag"]


@pytest.mark.parametrize("name", GOOD)
def test_good_wheels_earn_auditwheels_tag_and_have_no_error(name):
    path = published_wheel(name)
    report = wheelcheck.check(path)

    assert report.wheels[0].best_tag == auditwheels_tag(path)
    assert [f.message for f in report.findings if f.severity == "error"] == []


# Each of these is explained in docs/internals/linking.md: (wheel, our tag, auditwheel's).
DIFFERENCES = {
    "unversioned symbol": (
        lambda: wheel(using("", "getrandom")),
        "manylinux_2_26",
        "manylinux_2_5",
    ),
    "need on the loader": (
        lambda: wheel(using("ld-linux-x86-64.so.2", "__rseq_offset@GLIBC_2.35")),
        "manylinux_2_35",
        "manylinux_2_5",
    ),
    "unmarked DT_RELR": (
        lambda: wheel(extension(uses={"libm.so.6": []}, **PACKED)),
        "manylinux_2_36",
        "manylinux_2_5",
    ),
    "bundled version name": (
        lambda: wheel(
            extension(uses={**LIBC, "libng.so": ["f@ZLIB_NG_2.0"]}, rpath="$ORIGIN"),
            {"demo/libng.so": library("libng.so", defines=["f@ZLIB_NG_2.0"])},
        ),
        "manylinux_2_5",
        "linux",
    ),
    "driver library": (lambda: wheel(using("libcuda.so.1")), "manylinux_2_5", "linux"),
    "library of a dependency": (
        lambda: wheel(using("libc10.so"), requires=["torch"]),
        "manylinux_2_5",
        "linux",
    ),
    "script's installed place": (
        lambda: Wheel(
            {
                "demo-1.0.data/scripts/tool": program(
                    uses={**CORE, **LIBC}, rpath="$ORIGIN/../../demo"
                ),
                **core(),
            }
        ),
        "linux",
        "manylinux_2_5",
    ),
}


@pytest.mark.parametrize("name", DIFFERENCES)
def test_deliberate_differences_from_auditwheel(name, tmp_path):
    build, ours, theirs = DIFFERENCES[name]
    path = build().write(tmp_path)

    assert wheelcheck.show(path).wheels[0].best_tag == f"{ours}_x86_64"
    assert auditwheels_tag(path) == f"{theirs}_x86_64"


@pytest.mark.parametrize("name", OTHER_PLATFORMS)
def test_every_architecture_reads_as_readelf_reads_it(name, tmp_path):
    path = published_wheel(name)
    binary = max(
        scan_file(path, ScanOptions(cpu_scan="off"))[0].binaries, key=lambda b: b.member.size
    )
    file = zipfile.ZipFile(path).extract(binary.name, tmp_path)
    listing = subprocess.check_output(["readelf", "-W", "-d", "--dyn-syms", file], text=True)

    assert binary.elf.arch in name
    assert list(binary.elf.needed) == re.findall(r"Shared library: \[(.*)\]", listing)
    assert set(re.findall(r" UND (\S+)", listing)) <= set(map(str, binary.elf.imports))
    assert len(binary.elf.imports) - len(re.findall(r" UND \S", listing)) in range(8)  # Copies.


def test_five_functions_set_jaxlibs_glibc_floor():
    glibc = wheelcheck.show(published_wheel(JAXLIB)).wheels[0].versions["GLIBC"]

    assert (glibc.highest, glibc.symbols) == ("2.27", ("exp2f", "expf", "log2f", "logf", "powf"))


def test_the_published_jax_set_passes_its_preset_and_has_a_floor():
    report = wheelcheck.check(*map(published_wheel, (JAXLIB, PLUGIN, PJRT)), preset="jax")
    (floor,) = report.sets

    assert report.findings == ()
    assert (floor.best_tag, floor.cpu, floor.driver) == (
        "manylinux_2_27_x86_64",
        "sandybridge",
        "525.60.13",
    )


def test_mxnet_names_f16c_with_an_instruction():
    report = wheelcheck.fit(published_wheel(MXNET), cpu="sandybridge")
    (finding,) = report.findings

    assert "F16C" in finding.message
    assert re.search(r"`vcvtp[hs]2p[hs] .*` at 0x[0-9a-f]+", finding.evidence[0])


def test_shipped_symbol_tables_are_what_the_real_builds_give():
    assert [path.name for path, text in symbol_files().items() if path.read_text() != text] == []
