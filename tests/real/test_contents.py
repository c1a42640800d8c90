"""Published wheels, with their own libraries and a real repair as the judges."""

import subprocess
import sys
import zipfile

import pytest

from tools.published import published_wheel

PSYCOPG = "psycopg2_binary-{}.whl"
OPENSSL = "text('libssl', 'OpenSSL_version', 0).split()[1]"
ASK_POSTGRESQL = {
    "libssl": OPENSSL,
    "libcrypto": OPENSSL,
    "libpq": "'%d.%d' % divmod(load('libpq').PQlibVersion(), 10000)",
}
QUESTIONS = {
    PSYCOPG.format("2.9.9-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64"): ASK_POSTGRESQL,
    PSYCOPG.format("2.9.11-cp311-cp311-manylinux2014_x86_64.manylinux_2_17_x86_64"): ASK_POSTGRESQL,
    "pyzmq-27.3.0-cp311-cp311-manylinux_2_26_x86_64.manylinux_2_28_x86_64.whl": {
        "libzmq": "numbers('libzmq', 'zmq_version')",
        "libsodium": "text('libsodium', 'sodium_version_string')",
    },
    "h5py-3.10.0-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl": {
        "libhdf5": "numbers('libhdf5', 'H5get_libversion')",
    },
    "Pillow-10.0.0-cp311-cp311-manylinux_2_28_x86_64.whl": {
        "libjpeg": "pillow('libjpeg_turbo')",
        "liblcms2": "pillow('littlecms2')",
        "libopenjp2": "pillow('jpg_2000')",
        "libtiff": "pillow('libtiff')",
        "libwebp": "pillow('webp')",
        "libharfbuzz": "text('libharfbuzz', 'hb_version_string')",
        "liblzma": "text('liblzma', 'lzma_version_string')",
        "libpng16": "text('libpng16', 'png_get_libpng_ver', None)",
    },
}
ASKING = """
import ctypes, glob
def load(name):
    return ctypes.CDLL(*glob.glob(f"*.libs/{name}-*"))
def text(name, function, *arguments):
    call = getattr(load(name), function)
    call.restype = ctypes.c_char_p
    return call(*arguments).decode()
def numbers(name, function):
    parts = [ctypes.c_int() for _ in range(3)]
    getattr(load(name), function)(*map(ctypes.byref, parts))
    return ".".join(str(part.value) for part in parts)
def pillow(feature):
    from PIL import features
    return features.version(feature)
"""
WITH_DEBUG_INFORMATION = [
    "h5py-3.10.0-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl",
    "uvloop-0.19.0-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl",
]


def facts_of(wheelcheck, name):
    return wheelcheck("show", published_wheel(name), "--format=json").report["wheels"][0]


def versions_in(wheelcheck, name):
    return {each["name"]: each["version"] for each in facts_of(wheelcheck, name)["bundled"]}


@pytest.mark.parametrize("name", QUESTIONS)
def test_versions_are_those_that_the_libraries_report_when_run(wheelcheck, tmp_path, name):
    with zipfile.ZipFile(published_wheel(name)) as archive:
        archive.extractall(tmp_path)
    code = ASKING + f"print({', '.join(QUESTIONS[name].values())})"
    # Opened alone, a library lacks the search path that it inherits from a module.
    libraries = {"LD_LIBRARY_PATH": str(next(tmp_path.glob("*.libs")))}
    command = [sys.executable, "-c", code]
    answers = subprocess.check_output(command, cwd=tmp_path, text=True, env=libraries)
    versions = versions_in(wheelcheck, name)

    assert [versions[library] for library in QUESTIONS[name]] == answers.split()


def test_a_build_for_aarch64_has_the_same_versions(wheelcheck):
    pattern = PSYCOPG.format("2.9.11-cp311-cp311-manylinux2014_{0}.manylinux_2_17_{0}")
    arm, x86 = (versions_in(wheelcheck, pattern.format(arch)) for arch in ("aarch64", "x86_64"))
    assert arm == x86


@pytest.mark.parametrize("name", WITH_DEBUG_INFORMATION)
def test_the_estimate_is_near_what_stripping_saves(wheelcheck, tmp_path, name):
    facts = facts_of(wheelcheck, name)
    assert wheelcheck("repair", "--strip", "-w", "out", published_wheel(name)).status == 0
    (stripped,) = tmp_path.glob("out/*.whl")

    saved = facts["size"] - stripped.stat().st_size
    assert facts["sizes"]["strip_saving"] == pytest.approx(saved, rel=0.1)
