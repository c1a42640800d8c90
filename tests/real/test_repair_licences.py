"""Licences from real package databases, and the SBOM before CycloneDX's own schema."""

import json
import subprocess
from pathlib import Path

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from packageurl import PackageURL
from packaging.metadata import Metadata

from testwheels.repair import MODULE, Workshop, contents, module, pip, returns
from tools.sysroots import conda_environment

INFO = "demo-1.0.dist-info"
SPEC = """\
Name: core
Version: 1.2
Release: 3
Summary: A library
License: LGPLv2+
%description
%package libs
Summary: A library
%description libs
%install
install -D {libs}/libcore.so.1 %{{buildroot}}/usr/lib64/libcore.so.1
mkdir -p %{{buildroot}}/usr/share/doc/core
for name in TERMS COPYING README; do echo $name >%{{buildroot}}/usr/share/doc/core/$name; done
%files libs
/usr/lib64/libcore.so.1
{split}
%license /usr/share/doc/core/TERMS
%doc /usr/share/doc/core/COPYING
%doc /usr/share/doc/core/README
"""


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)


def linked_to(shop, *libraries):
    flags = ["-Wl,--no-as-needed", *map(str, libraries)]
    return shop.wheel({MODULE: module(code=returns("compute", "42"), flags=flags)})


def packages_of(wheel):
    """Each component of a valid SBOM, with its texts, by the name in its package URL."""
    files = contents(wheel)
    sbom = files[f"{INFO}/sboms/wheelcheck.cdx.json"].decode()
    assert JsonStrictValidator(SchemaVersion.V1_4).validate_str(sbom) is None
    Metadata.from_email(files[f"{INFO}/METADATA"])
    return {
        PackageURL.from_string(component["purl"]).name: (
            component["licenses"],
            [files[text["value"]] for text in component.get("properties", ())],
        )
        for component in json.loads(sbom)["components"]
    }


def test_debian(shop):
    source = linked_to(shop, "-l:libbz2.so.1.0", "-l:libgomp.so.1", "-l:libgmp.so.10")
    done = shop.run("repair", source)
    packages = packages_of(done.wheel)

    for name, (_, texts) in packages.items():
        assert Path(f"/usr/share/doc/{name}/copyright").read_bytes() in texts
    assert Path("/usr/share/common-licenses/LGPL-3").read_bytes() in packages["libgmp10"][1]
    assert packages["libgmp10"][0] == [{"expression": "GPL-2.0-or-later OR LGPL-3.0-or-later"}]
    notes = done.out.partition("  note")[2]
    assert ("libgmp10" in notes, "libgomp1" in notes, "libbz2" in notes) == (True, True, False)
    for wheel in (source, done.wheel):
        assert shop.run("repair", wheel).wheel.read_bytes() == done.wheel.read_bytes()
    environment = shop.install(done.wheel, installer=pip)
    environment.run()
    assert (environment.site / INFO / "licenses/bundled-libraries/libgomp1/copyright").is_file()


@pytest.mark.parametrize("split", ["", "%files"], ids=["its own", "in a sibling"])
def test_rpm(shop, split):
    source, root = shop.wheel({MODULE: module(shop.core())}), shop.root / "root"
    (spec := shop.root / "core.spec").write_text(SPEC.format(libs=shop.libs, split=split))
    macros = [f"_topdir {shop.root}", "__os_install_post %{nil}", "_build_id_links none"]
    subprocess.run(["rpmbuild", "-bb", *(f"--define={m}" for m in macros), spec], check=True)
    install = ["rpm", "-i", "--nodeps", f"--root={root}", "--dbpath=/var/lib/rpm"]
    subprocess.run([*install, *shop.root.glob("RPMS/*/*.rpm")], check=True)
    done = shop.run("repair", source, "--ldpaths", root / "usr/lib64")

    licences = [{"license": {"name": "LGPLv2+"}}]
    assert packages_of(done.wheel) == {"core-libs": (licences, [b"COPYING\n", b"TERMS\n"])}
    assert "copyleft" in done.out
    (root / "usr/share/doc/core/COPYING").unlink()
    said = shop.run("repair", source, "--ldpaths", root / "usr/lib64").out
    assert "COPYING` is not installed" in " ".join(said.split())


def test_conda_forge(shop):
    folder = conda_environment("bzip2") / "lib"
    source = linked_to(shop, folder / "libbz2.so", folder / "libgomp.so.1")
    packages = packages_of(shop.run("repair", source, "--ldpaths", folder).wheel)

    assert b"Julian R Seward" in b"".join(packages["bzip2"][1])
    terms = b"".join(packages["libgomp"][1])
    assert b"RUNTIME LIBRARY EXCEPTION" in terms and b"GNU GENERAL PUBLIC LICENSE" in terms
