import hashlib
import json
import struct
from dataclasses import replace

import pytest

from testwheels import elves
from testwheels.facts import library, member, module, package
from testwheels.wheels import Wheel
from wheelcheck.audit.summary.bundled import bundled_libraries
from wheelcheck.formats.library_names import parse_library_name
from wheelcheck.formats.wheel.sboms import Component, read_components

SBOM = "demo-1.0.dist-info/sboms/auditwheel.cdx.json"
# One file plays every library, so each must find its own statement among the others'.
STATEMENTS = r"""
const char openssl[] = "OpenSSL 1.1.1w  11 Sep 2023", advice[] = "needs OpenSSL 3.0.0 or later";
const char png[] = "libpng version 1.6.40", other_png[] = "libpng version 1.6.2";
const char alone[] = "1.0.22", address[] = "127.0.0.1", tail[] = "XZ_5.1.2";
char brand[] = "KRB5_BRAND: krb5-1.15.1-final 1.15.1 20170302";
int PQlibVersion(void) { return 170006; }
int ZSTD_versionNumber(void) { return brand[0]; }
void zmq_version(int *a, int *b, int *c) { *a = 4; *b = 3; *c = 5; }
"""


def sbom(*components):
    return member(SBOM, components=tuple(Component(*fields) for fields in components))


def versions(*files, **changes):
    found = bundled_libraries(package(*files, **changes))
    return [(each.name, each.version, each.version_source) for each in found]


@pytest.mark.parametrize(
    ("file", "parts"),
    [
        ("libssl-3e69114b.so.1.1", ("libssl", None, "1.1")),
        ("libgfortran-040039e1-0352e75f.so.5.0.0", ("libgfortran", None, "5.0.0")),
        ("libopenblas64_p-r0-15028c96.3.21.so", ("libopenblas64_p", "0.3.21", None)),
        ("libSDL2-2-1667c208.0.so.0.2800.4", ("libSDL2", None, "2.0-0.2800.4")),
        ("libfoo.3.1.0.so", ("libfoo", None, "3.1.0")),
        ("libjpeg.62.4.0.dylib", ("libjpeg", None, "62.4.0")),
        ("libglib-2.0.0.dylib", ("libglib", None, "2.0.0")),
        ("libSDL2-2.0.dylib", ("libSDL2", None, "2.0")),
        ("libssl-3-x64-bba7a3010309a8b91169249a596c3da2.dll", ("libssl", None, "3")),
        ("MSVCP140.DLL", ("MSVCP140", None, None)),
    ],
)
def test_the_number_of_an_interface_is_no_release(file, parts):
    assert parse_library_name(file) == parts


def test_each_library_is_asked_in_its_own_way(wheelcheck, tmp_path):
    expected = {
        "libcrypto": "1.1.1w",
        "libkrb5": "1.15.1",
        "libpq": "17.6",
        "libsodium": "1.0.22",
        "libzmq": "4.3.5",
        "libpng16": None,  # It names two.
        "libzstd": None,  # Its function does more than give a constant.
        "libother": None,  # What is linked into it is not its version.
    }
    code = elves.library(code=STATEMENTS)
    path = Wheel({f"demo.libs/{name}-0123abcd.so.9.9.9": code for name in expected}).write(tmp_path)

    (facts,) = wheelcheck("show", path, "--format=json").report["wheels"]
    assert {each["name"]: each["version"] for each in facts["bundled"]} == expected
    words = wheelcheck("show", path).words
    assert "libpq 17.6 stated in the library" in words
    assert "version not known: libother, libpng16, libzstd" in words
    assert "libpq 17.6 stated" in " ".join(
        wheelcheck("show", path, "--format=markdown").out.split()
    )


@pytest.mark.parametrize(
    ("words", "version"),
    [
        ([0xD503245F, 0x529302C0, 0x72A00040, 0xD65F03C0], "17.6"),  # bti; mov; movk; ret
        ([0x529302C0, 0x11000400, 0xD65F03C0], None),  # mov; add; ret
    ],
)
def test_a_version_function_for_aarch64(wheelcheck, tmp_path, words, version):
    mark = b"sixteen bytes of"
    source = f'__asm__(".globl PQlibVersion; PQlibVersion: .ascii \\"{mark.decode()}\\"");'
    code = elves.library(code=source, uses={})
    code = code.replace(mark, struct.pack(f"<{len(words)}I", *words).ljust(len(mark), b"\0"))
    files = {"demo.libs/libpq.so.5": elves.for_machine(code, elves.EM_AARCH64)}
    path = Wheel(files, "manylinux_2_17_aarch64").write(tmp_path)

    (found,) = wheelcheck("show", path, "--format=json").report["wheels"][0]["bundled"]
    assert found["version"] == version


def test_a_library_takes_the_release_of_the_relative_that_it_is_linked_with():
    old, new = (
        replace(library(f"demo.libs/libcrypto.so.{abi}"), stated_version=release)
        for abi, release in (("1.1", "1.1.1w"), ("3", "3.5.4"))
    )
    linked = library("demo.libs/libssl.so.3", needed=["libcrypto.so.3"])
    *_, first, second = bundled_libraries(package(old, new, linked, library("demo/libssl.so.4")))

    assert (first.version, first.version_file, second.version) == ("3.5.4", new.name, None)


def test_auditwheels_sbom_tells_two_libraries_of_one_name_apart():
    reference = "pkg:rpm/x#" + hashlib.sha256(b"/usr/lib64/libcom_err.so.2.1").hexdigest()
    listed = sbom(("libcom_err", "1.42.9-19.el7", "pkg:rpm/centos/libcom_err", reference))
    files = map(library, ["a/libcom_err-2abe824b.so.2.1", "a/libcom_err-55c5739a.so.3.0"])

    assert versions(listed, *files) == [
        ("libcom_err", "1.42.9", "sbom"),
        ("libcom_err", None, None),
    ]


def test_a_component_goes_by_its_name_only_where_that_leaves_no_doubt():
    names = [("FreeType", "2.14.3"), ("libx", "1"), ("libx", "2"), ("liby", "1")]
    files = map(library, ["a/libfreetype.so.6", "a/libx.so", "a/liby.so.1", "a/liby.so.2"])
    found = versions(sbom(*((*name, "", "") for name in names)), *files)

    assert [version for _, version, _ in found] == ["2.14.3", None, None, None]


def test_the_library_outranks_the_sbom_and_that_the_file_name():
    files = [replace(library("a/libz.so.1"), stated_version="1.3"), library("a/libb-1.2.3.so")]
    listed = sbom(("zlib1g", "1.2", "", "a/libz.so.1"), ("b", "1.2.4", "", "a/libb-1.2.3.so"))

    assert versions(listed, *files, library("a/libc3-2.0.1.so"), module()) == [
        ("libb", "1.2.4", "sbom"),
        ("libc3", "2.0.1", "file name"),
        ("libz", "1.3", "library"),
    ]


@pytest.mark.parametrize(
    ("purl", "version", "release"),
    [
        ("pkg:deb/debian/x", "1:1.2.13.dfsg-1", "1.2.13"),
        ("pkg:deb/debian/x", "5.6.1+really5.4.5-1+b1", "5.4.5"),
        ("pkg:apk/alpine/x", "14.2.0-r6", "14.2.0"),
        ("pkg:generic/x", "2.0.0-rc1", "2.0.0-rc1"),
    ],
)
def test_what_a_distribution_adds_to_a_version_is_dropped(purl, version, release):
    assert Component("x", version, purl, "").release == release


@pytest.mark.parametrize(
    "document",
    [
        b"\xff",
        b"[]",
        b"[" * 100_000,
        b'{"components": [1, {"name": [], "version": "1"}, {"name": "x", "version": 1}]}',
        b'{"components": [{"name": "ssl", "version": "1", "purl": "pkg:cargo/ssl@1"}]}',
    ],
    ids=range(5),
)
def test_an_sbom_that_tells_nothing_of_libraries(document):
    assert list(read_components(document)) == []


def test_another_systems_libraries_are_listed(wheelcheck, tmp_path):
    names = ["demo/.dylibs/libtiff.6.dylib", "demo/.dylibs/QtCore", "demo/_core.so"]
    files = dict.fromkeys(names, b"\xcf\xfa\xed\xfe") | {"demo/.dylibs/README": "text"}
    files[SBOM] = json.dumps({"components": [{"name": "libtiff", "version": "4.7"}]}).encode(
        "utf-16"
    )
    words = wheelcheck("show", Wheel(files, "macosx_11_0_arm64").write(tmp_path)).words

    assert "libtiff 4.7 from the SBOM (libtiff 4.7) version not known: QtCore " in words


def test_a_bare_library_does_not_bundle_itself():
    assert versions(library("libz.so.1"), metadata=None) == []
