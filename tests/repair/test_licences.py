"""Licences from package databases that the tests write. `tests/real` has the managers' own."""

import json
import shutil

import pytest

from testwheels.repair import MODULE, contents
from wheelcheck.repair.licences.debian_copyright import referenced_texts, stated_licences
from wheelcheck.repair.licences.names import is_copyleft, spdx_expression

INFO = "demo-1.0.dist-info"
CARRIED = f"{INFO}/licenses/bundled-libraries"
COPYRIGHT = """\
Format: https://www.debian.org/doc/packaging-manuals/copyright-format/1.0/

Files: *
License: Expat

Files: debian/* m4/a.m4
License: GPL-3+

Files: tools/*
License: GPL-2+
 See `/usr/share/common-licenses/GPL-2'.
"""


def repair(shop, wheel, folder):
    """The plan's entry, the notes and the wheel, with the library moved into that folder."""
    shop.put(f"{folder}/libcore.so.1", (shop.libs / "libcore.so.1").read_bytes())
    done = shop.run("repair", wheel, "--ldpaths", shop.libs / folder, "--format", "json")
    (result,) = done.json["wheels"]
    (entry,) = result["plan"]["licences"]
    return entry, " ".join(result["notes"]), contents(done.wheel)


def conda(shop, **more):
    record = {"name": "core", "version": "1.2", "build": "h1_0", "subdir": "linux-64"}
    record |= {"files": ["lib/libcore.so.1"], "license": "LGPL-2.1-only"}
    record |= {"extracted_package_dir": str(shop.libs / "pkgs/core"), **more}
    shop.put("env/conda-meta/core-1.2-h1_0.json", json.dumps(record).encode())
    shop.put("env/conda-meta/cut-short.json", b'{"name": ')
    shop.put("pkgs/core/info/licenses/COPYING", b"the terms")


def test_conda_package(shop, linked):
    conda(shop, channel="https://me:secret@mirror.example/t/token/conda-forge/linux-64")
    shop.put("private", b"no licence")
    (shop.libs / "pkgs/core/info/licenses/link").symlink_to(shop.libs / "private")
    entry, notes, files = repair(shop, linked, "env/lib")

    assert [files[name] for name in entry["texts"]] == [b"the terms"]
    assert files[f"{INFO}/METADATA"] == contents(linked)[f"{INFO}/METADATA"]
    assert "copyleft licence is stated for `core` (LGPL-2.1-only)" in notes
    (component,) = json.loads(files[f"{INFO}/sboms/wheelcheck.cdx.json"])["components"]
    assert component["purl"] == "pkg:conda/core@1.2?build=h1_0&channel=conda-forge&subdir=linux-64"
    assert component["licenses"] == [{"expression": "LGPL-2.1-only"}]

    shutil.rmtree(shop.libs / "pkgs")
    entry, notes, _ = repair(shop, linked, "env/lib")
    assert (entry["texts"], "no licence text" in notes, "conda clean" in notes) == ([], True, True)


def test_no_text_of_the_wheel_is_replaced(shop, linked):
    conda(shop)
    earlier = {MODULE: contents(linked)[MODULE], f"{CARRIED}/core/COPYING": b"earlier terms"}
    entry, _, files = repair(shop, shop.wheel(earlier), "env/lib")

    assert files[f"{CARRIED}/core/COPYING"] == b"earlier terms"
    assert [files[name] for name in entry["texts"]] == [b"the terms"]


def test_a_name_from_a_database_stays_in_the_folder(shop, linked):
    conda(shop, name="../../../demo")
    assert repair(shop, linked, "env/lib")[0]["texts"] == [f"{CARRIED}/_./_./_./demo/COPYING"]


def test_apk_package_with_its_text_in_a_sibling(shop, linked):
    library = "P:libcore\nV:1.2-r3\nL:MIT\no:core\nF:usr\nF:usr/lib\nR:libcore.so.1\nZ:Q1\n\n"
    shop.put("root/etc/os-release", b"ID=alpine\n")
    shop.put("root/lib/apk/db/installed", library.encode())
    entry, notes, _ = repair(shop, linked, "root/usr/lib")
    assert (entry["purl"], entry["spdx"]) == ("pkg:apk/alpine/libcore@1.2-r3", "MIT")
    assert "no licence text" in notes and "`core-doc`" in notes

    documents = "P:core-doc\nV:1.2-r3\no:core\nF:usr/share/licenses/core\nR:TERMS\n\n"
    shop.put("root/lib/apk/db/installed", (documents + library).encode())
    shop.put("root/usr/share/licenses/core/TERMS", b"the terms")
    _, notes, files = repair(shop, linked, "root/usr/lib")
    assert (files[f"{CARRIED}/libcore/TERMS"], notes) == (b"the terms", "")


@pytest.mark.skipif(not shutil.which("dpkg-query"), reason="dpkg reads the database")
def test_debian_package_with_the_texts_that_it_refers_to(shop, linked):
    status = "Package: libcore1\nStatus: install ok installed\nArchitecture: all\nVersion: 1:2\n"
    shop.put("root/var/lib/dpkg/status", status.encode())
    shop.put("root/var/lib/dpkg/info/libcore1.list", b"/lib/libcore.so.1\n")
    shop.put("root/usr/share/doc/core/copyright", COPYRIGHT.encode())
    (shop.libs / "root/usr/share/doc/libcore1").symlink_to("/usr/share/doc/core")
    assert "GPL-2`, which cannot be read" in repair(shop, linked, "root/usr/lib")[1]

    shop.put("root/usr/share/common-licenses/GPL-2", b"the GPL")
    entry, notes, files = repair(shop, linked, "root/usr/lib")
    assert [files[name] for name in entry["texts"]] == [COPYRIGHT.encode(), b"the GPL"]
    assert (entry["spdx"], entry["mentioned"]) == ("MIT", ["GPL-2+"])
    assert notes.startswith("a copyleft licence is mentioned for `libcore1`")


def test_a_library_of_no_package_is_named_in_a_dry_run_too(shop, linked):
    said = " ".join(shop.run("repair", linked, "--dry-run").out.split())
    assert "no licence text was found for `libcore.so.1`" in said


def test_the_folder_of_a_debian_library_has_its_main_licence():
    text = f"{COPYRIGHT}\nFiles: src/libcore/*\nLicense: Zlib\n"
    assert stated_licences(text, "libcore1") == ("Zlib", ("Expat", "GPL-2+"))
    assert stated_licences("This is free text.\n\nLicense: see below", "libcore1") is None


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("in /usr/share/common-licenses/GPL-2.", ["GPL-2"]),
        ('"/usr/share/common-licenses/GPL-2.0"', ["GPL-2"]),
        ("/usr/share/common-licenses/{BSD,GPL-2}", ["BSD", "GPL-2"]),
        ("the file BSD in /usr/share/common-licenses.", ["BSD"]),
        ("/usr/share/common-licenses/LGPL-3", ["GPL-3", "LGPL-3"]),
        ("under the BSD licence", []),
    ],
)
def test_references_as_maintainers_write_them(text, names):
    assert referenced_texts(text, ["BSD", "GPL-2", "GPL-3", "LGPL-3"]) == names


@pytest.mark.parametrize(
    ("name", "spdx", "copyleft"),
    [
        ("LGPL-2.1+ or Expat", "LGPL-2.1-or-later OR MIT", True),
        ("GPL-2.0-only", "GPL-2.0-only", True),
        ("MPL-2.0", "MPL-2.0", True),
        ("GPLv3+ with exceptions", None, True),
        ("BSD-3-clause", "BSD-3-Clause", False),
        ("CECILL-B", "CECILL-B", False),
        ("Simplified BSD, see the examples", None, False),
        ("", None, False),
    ],
)
def test_names(name, spdx, copyleft):
    assert (spdx_expression(name), is_copyleft(name)) == (spdx, copyleft)
