"""The real loaders must refuse the faulty test wheels where we say so, and load the clean ones."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from tests.real.loaders import dlopen, run_under
from testwheels.elves import library
from testwheels.pairs import PAIRS
from testwheels.toolchain import build, shared_library
from testwheels.wheels import MODULE, Wheel
from tools.sysroots import library_folder

JUDGED = [pair for pair in PAIRS if pair.refused_by is not None]


def install(pair, faulty, folder):
    """Let pip lay the wheels out. Under a neutral name, it takes any platform's."""
    wheels = [word for word in pair.command(faulty) if isinstance(word, Wheel)]
    paths = [
        shutil.move(w.write(folder), folder / f"{w.project}-{w.version}-py3-none-any.whl")
        for w in wheels
    ]
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-deps", "--no-compile"]
    subprocess.run(
        [*pip, "-I", "--prefix", folder / "env", *paths], check=True, capture_output=True
    )
    return folder / "env", wheels[0]


def is_program(path):
    with path.open("rb") as file:
        return any(ELFFile(file).iter_segments("PT_INTERP"))


def complaints(prefix, glibc):
    """Start from the programs and modules; failing those, from every library."""
    files = [p for p in prefix.rglob("*") if p.is_file() and p.read_bytes()[:4] == b"\x7fELF"]
    starts = [p for p in files if p.name.startswith(("_core", "tool", "libagent"))] or files
    found = []
    for path in starts:
        if path.name == "tool" and is_program(path):
            done = run_under(glibc, path)
            found.append(done.stderr if done.returncode else None)
        else:
            found.append(dlopen(glibc, path))
    assert starts
    return [complaint for complaint in found if complaint]


def oldest_promised(wheel):
    tags = wheel.platform.replace("manylinux2014", "manylinux_2_17").replace("2010", "_2_12")
    return min(int(tag.split("_")[2]) for tag in tags.split("."))


@pytest.mark.parametrize("pair", JUDGED, ids=lambda pair: pair.name)
def test_faulty_wheel_is_refused_where_stated(pair, tmp_path):
    prefix, _ = install(pair, True, tmp_path)
    releases = sorted({"2.17", "2.28", *pair.refused_by})

    assert [glibc for glibc in releases if complaints(prefix, glibc)] == sorted(pair.refused_by)


@pytest.mark.parametrize("pair", JUDGED, ids=lambda pair: pair.name)
def test_clean_wheel_loads_wherever_its_tag_promises(pair, tmp_path):
    prefix, wheel = install(pair, False, tmp_path)
    if wheel.platform.startswith("musl"):
        assert musl_complaint(next(prefix.rglob("_core*"))) == ""
        return
    releases = [f"2.{minor}" for minor in (17, 28, 41) if minor >= oldest_promised(wheel)]

    assert releases and [text for glibc in releases for text in complaints(prefix, glibc)] == []


def module_of(name, faulty, folder):
    pair = next(pair for pair in PAIRS if pair.name == name)
    path = folder / f"{name}-{faulty}.so"
    path.write_bytes(pair.build(faulty).files[MODULE])
    return path


def test_order_of_the_interpreters_libraries_decides(tmp_path):
    moved = module_of("symbol_that_left_libc", True, tmp_path)

    assert dlopen("2.12", moved) is None
    assert dlopen("2.17", moved, libraries=("libdl.so.2", "libm.so.6", "libc.so.6")) is None
    assert "scalbln" in dlopen("2.17", moved, libraries=("libdl.so.2", "libc.so.6", "libm.so.6"))


def test_unmarked_packed_relocations_are_skipped_by_old_loaders(tmp_path):
    code = (
        "static int cell, *volatile cells[4] = {&cell, &cell};"
        "__attribute__((constructor)) static void touch(void) { *cells[0] = 1; }"
    )
    path = tmp_path / "packed.so"
    path.write_bytes(library(uses={}, code=code, flags=["-Wl,-z,pack-relative-relocs"]))

    assert dlopen("2.28", path) == "exit -11"
    assert dlopen("2.41", path) is None


def musl_complaint(path):
    host = path.with_name("musl-host")
    host.write_bytes(build("interpreter.c", "-rdynamic", compiler="musl-gcc"))
    host.chmod(0o755)
    return subprocess.run([host, path], capture_output=True, text=True).stdout


def test_musl_has_no_static_tls(tmp_path):
    faulty, clean = (module_of("static_thread_storage_on_musl", f, tmp_path) for f in (True, False))

    assert "initial-exec TLS" in musl_complaint(faulty)
    assert musl_complaint(clean) == ""


@pytest.mark.parametrize(("page", "loads"), [(4096, False), (65536, True)])
def test_aarch64_loader_with_large_pages(page, loads, tmp_path, wheelcheck):
    path = tmp_path / "libcore.so"
    flags = ["-nostdlib", f"-Wl,-z,max-page-size={page}", "-DSIZE=8", "thread_storage.c"]
    path.write_bytes(shared_library(*flags, compiler="aarch64-linux-gnu-gcc"))
    folder = library_folder("2.28", "aarch64")
    loader = [folder / "ld-linux-aarch64.so.1", "--library-path", folder, "--list", path]

    done = subprocess.run(["qemu-aarch64", "-p", "65536", *loader], capture_output=True)

    assert (done.returncode == 0) == loads
    assert ("page-size" not in wheelcheck("check", path).out) == loads


@pytest.mark.parametrize("compiler", ["cc", "aarch64-linux-gnu-gcc"])
def test_the_compilers_own_fast_math_code_is_recognised(compiler, tmp_path, wheelcheck):
    start_up = subprocess.check_output([compiler, "-print-file-name=crtfastmath.o"], text=True)
    for name, extra in (("fast.so", [start_up.strip()]), ("plain.so", [])):
        built = shared_library("thread_storage.c", "-DSIZE=8", "-s", *extra, compiler=compiler)
        Path(name).write_bytes(built)

    assert "float-mode" in wheelcheck("check", "fast.so").out
    assert "float-mode" not in wheelcheck("check", "plain.so").out
