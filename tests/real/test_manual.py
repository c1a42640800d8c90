"""The manual's commands, run in order as a reader would type them."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from testwheels import android, images
from testwheels.elves import LIBC, extension, library
from testwheels.environments import Venv, write_file
from testwheels.pairs.pair import wheel
from testwheels.pairs.processes import twins
from testwheels.profiles import write_cluster
from tools.manual import MANUAL, ROOT, blocks_of
from tools.old_python import python_on
from tools.published import published_release, published_wheel
from tools.sysroots import library_folder

PAGES = [p for p in (ROOT / "README.md", *MANUAL) if any(b.commands for b in blocks_of(p))]
PYZMQ = "pyzmq-27.3.0-cp311-cp311-manylinux_2_26_x86_64.manylinux_2_28_x86_64.whl"


def fresh_build(folder):
    """What a plain build leaves: a module that finds its library in the build folder."""
    write_file(folder / "build/libfoo.so.1", library("libfoo.so.1", defines=["foo"]))
    uses = {"libfoo.so.1": ["foo"], "libc.so.6": ["memcpy@GLIBC_2.14"]}
    module = extension(uses=uses, runpath=str(folder / "build"))
    wheel(module, platform="linux_x86_64").write(folder / "dist")


def two_releases(folder):
    """The job that builds one of the new wheels has failed."""
    shutil.copytree(published_release("psutil", "7.2.1"), folder / "last-release")
    shutil.copytree(published_release("psutil", "7.2.2"), folder / "dist")
    (folder / "dist/psutil-7.2.2-cp314-cp314t-win_arm64.whl").unlink()


def broken_environments(folder):
    venv.create(folder / ".venv", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / ".venv/bin/python", "install"]
    subprocess.run([*pip, "--no-compile", "--no-index", published_wheel(PYZMQ)], check=True)
    old = library_folder("2.17") / "libstdc++.so.6"
    write_file(folder / "gcc-4.8/lib64/libstdc++.so.6", old.read_bytes())
    Venv(twins()).write(folder / "twins")


def saved_image(folder):
    module = extension(uses={**LIBC, "libgomp.so.1": ["GOMP_parallel"]})
    packages = images.installed("opt/env/lib/python3.11/site-packages", wheel(module))
    image = images.Built([images.glibc() | images.python(), images.venv("opt/env") | packages])
    write_file(folder / "job.tar", images.tar(images.docker_layout(image)))


def android_wheel(folder):
    module = android.extension({**android.PYTHON, "libc.so": ["getrandom@LIBC_P"]})
    android.wheel(module, level=21).write(folder / "dist")


def private_wheel(folder):
    wheel(extension(), headers=["Classifier: Private :: Do Not Upload"]).write(folder / "dist")


# What the folder holds before a page's first command. Any other page starts in an empty one.
PREPARATIONS = {
    "ci": fresh_build,
    "from-auditwheel": fresh_build,
    "linking": fresh_build,
    "repair": fresh_build,
    "release-gate": two_releases,
    "cluster": write_cluster,
    "broken-environment": broken_environments,
    "images": saved_image,
    "android": android_wheel,
    "pypi": private_wheel,
}


def shell_setup(host, folder):
    """`centos7$` stands for a Python on CentOS 7's loader and libraries, with its own packages."""
    if not host:
        return f'wheelcheck() {{ "{sys.executable}" -m wheelcheck "$@"; }}'
    assert host == "centos7"
    return f"""
        export PIP_TARGET="{folder}/site" PYTHONPATH="{folder}/site" PIP_NO_COMPILE=0
        python() {{ "{python_on("2.17")}" "$@"; }}
        pip() {{ python -m pip "$@"; }}
    """


def run(lines, folder):
    return subprocess.run(
        ["bash", "-c", "\n".join(lines)],
        cwd=folder,
        env=os.environ | {"COLUMNS": "80", "GITHUB_STEP_SUMMARY": "summary.md"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.mark.skipif(sysconfig.get_python_version() != "3.11", reason="the pages show cp311 wheels")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_commands_print_what_the_page_shows(page, tmp_path):
    if prepare := PREPARATIONS.get(page.stem):
        prepare(tmp_path)
    exports = []
    for block in blocks_of(page):
        if block.file_name:
            write_file(tmp_path / block.file_name, block.text)
        for command in block.commands:
            done = run([shell_setup(command.host, tmp_path), *exports, command.line], tmp_path)
            transcript = f"$ {command.line}\n{done.stdout}"
            assert done.returncode == command.status, transcript
            assert command.missing_from(done.stdout) is None, transcript
            if command.line.startswith(("export ", "unset ")):
                exports.append(command.line)
    shutil.rmtree(tmp_path)


def test_make_demo():
    """`-o` keeps make from installing into the environment that the other tests are using."""
    prefix = Path(sys.executable).parents[1]
    shown = subprocess.check_output(
        ["make", "demo", f"VENV={prefix}", "-o", f"{prefix}/.ready"], cwd=ROOT, text=True
    )

    assert "2.27, for exp2f, expf, log2f, logf, powf" in shown
    assert "needs GLIBC_2.27 from libm.so.6" in shown
