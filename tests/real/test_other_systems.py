"""pip is the judge of sdists, and of the tags of other systems' wheels."""

import subprocess
import tarfile

import pytest

import wheelcheck
from testwheels.sdists import Sdist, tar_entry
from testwheels.wheels import Wheel
from tools.programs import installed_program

# A backend inside the sdist spares pip the download of one.
BUILDABLE = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\n'
    'backend-path = ["."]\n',
    "backend.py": """
import os, shutil

def prepare_metadata_for_build_wheel(folder, config_settings=None):
    os.mkdir(f"{folder}/demo-1.0.dist-info")
    shutil.copy("PKG-INFO", f"{folder}/demo-1.0.dist-info/METADATA")
    return "demo-1.0.dist-info"
""",
}
SDISTS = {
    "plain": {},
    "zip": {"file_name": "demo-1.0.zip"},
    "renamed": {"file_name": "demo-1.1.tar.gz"},
    "second top entry": {"entries": [tar_entry("._demo-1.0")]},
    "path out": {"entries": [tar_entry("demo-1.0/../../x")]},
    "link inside": {"entries": [tar_entry("demo-1.0/x", tarfile.SYMTYPE, "PKG-INFO")]},
    "link out": {"entries": [tar_entry("demo-1.0/x", tarfile.SYMTYPE, "../../../x")]},
    "pipe": {"entries": [tar_entry("demo-1.0/x", tarfile.FIFOTYPE)]},
}


def pip_takes(folder, *options):
    pip = [installed_program("pip==26.3.1"), "download", "--no-index", "--no-build-isolation"]
    places = ["--find-links", folder, "--dest", folder / "taken"]
    return subprocess.run([*pip, *places, *options, "demo"], capture_output=True).returncode == 0


@pytest.mark.parametrize("kind", SDISTS)
def test_sdist_passes_if_pip_takes_it(kind, tmp_path):
    sdist = Sdist(BUILDABLE, **SDISTS[kind]).write(tmp_path)

    assert (wheelcheck.check(sdist).verdict == "pass") == pip_takes(tmp_path)


@pytest.mark.parametrize(
    "tag", ["macosx_14_0_arm64", "macosx_14_2_arm64", "macosx_10_9_universal2", "macosx_10_9_arm64"]
)
def test_mac_tag_passes_if_pip_takes_it_on_a_recent_mac(tag, tmp_path):
    wheel = Wheel({"demo.py": ""}, tag).write(tmp_path)
    recent = ["--platform=macosx_15_3_arm64", "--python-version=3.11", "--only-binary=:all:"]

    assert (wheelcheck.check(wheel).verdict == "pass") == pip_takes(tmp_path, *recent)
