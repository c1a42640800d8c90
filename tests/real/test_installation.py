"""The project as users get it: built, and installed outside the checkout."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from testwheels.elves import extension
from testwheels.pairs.links import CORE, core
from testwheels.pairs.pair import wheel
from testwheels.projects import LOCK_HEAD, lock_entry
from testwheels.repair import ANSWERS, MODULE, Workshop, module
from tools.old_python import python_on
from tools.sysroots import conda_environment

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository with the files of the working tree, so that uncommitted work is tested too."""
    folder = tmp_path_factory.mktemp("source")
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        run("git", *step, cwd=folder)
    return folder


def new_environment(folder, python=sys.executable):
    run(python, "-m", "venv", "--without-pip", folder)
    return [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "-q"]


def assert_backport_cures_a_lock(command, folder):
    shop = Workshop(folder)
    calls = module(flags=["backport/calls.c", "-Wl,--no-as-needed", "-lm"])
    new = shop.wheel({MODULE: calls}, platform="manylinux_2_36_x86_64")
    (folder / "pylock.toml").write_text(LOCK_HEAD + lock_entry(new))
    bare = {"cwd": folder, "env": {"PATH": "/usr/bin:/bin"}}
    fit = [command, "fit", "pylock.toml", "--python=3.11", "--no-cache", "--target"]

    assert "pass: " in run(*fit, "debian-12", **bare)
    assert subprocess.run([*fit, "centos-7"], capture_output=True, **bare).returncode == 1
    run(command, "repair", "--backport", "--target=centos-7", new, **bare)

    site = shop.install(*(folder / "wheelhouse").iterdir()).site
    run(python_on("2.17"), "-S", "-c", ANSWERS, env={"PYTHONPATH": str(site), "LD_BIND_NOW": "1"})


@pytest.mark.parametrize("form", ["wheel", "sdist", "git"])
def test_each_form_installs_and_works(form, source, tmp_path):
    if form != "git":
        run(sys.executable, "-m", "build", f"--{form}", "-o", tmp_path / "built", source)
    pip = new_environment(tmp_path / "env")
    run(*pip, f"git+file://{source}" if form == "git" else next((tmp_path / "built").iterdir()))
    (tmp_path / "libcore.so.1").write_bytes(core()["demo/libcore.so.1"])
    plain = wheel(extension(uses=CORE), platform="linux_x86_64").write(tmp_path)
    bare = {"cwd": tmp_path, "env": {"PATH": "/usr/bin:/bin", "LD_LIBRARY_PATH": str(tmp_path)}}
    command = tmp_path / "env/bin/wheelcheck"

    run(command, "repair", plain, **bare)

    reports = ["--report", "html=page.html", "--preset", "jax"]
    assert "pass: " in run(command, "check", "wheelhouse", *reports, **bare)
    assert "pass: " in run(command, "fit", "wheelhouse", "--target", "centos-7", **bare)
    assert "wheelcheck_profile" in run(command, "probe", "--script", **bare)
    assert run(tmp_path / "env/bin/python", "-m", "wheelcheck", "--version", **bare).startswith(
        "wheelcheck "
    )
    assert_backport_cures_a_lock(command, tmp_path / "project")
    installed = next((tmp_path / "env").glob("lib/*/site-packages/wheelcheck"))
    assert files_in(installed) == files_in(source / "wheelcheck") | {
        f"policies/{n}" for n in files_in(source / "policies")
    }


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {str(path.relative_to(folder)) for path in paths}


@pytest.mark.parametrize(
    ("platform", "system", "machine"),
    [
        ("manylinux2014_x86_64", "linux", "x86_64"),
        ("manylinux2014_aarch64", "linux", "aarch64"),
        ("macosx_11_0_arm64", "darwin", "arm64"),
    ],
)
def test_base_dependencies_are_binary_wheels(platform, system, machine, tmp_path):
    """pip evaluates markers for the machine that it runs on, so they are applied here."""
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    environment = {"sys_platform": system, "platform_machine": machine}
    needed = [
        r for r in map(Requirement, declared) if not r.marker or r.marker.evaluate(environment)
    ]
    pip = [sys.executable, "-m", "pip", "download", "-q", "--only-binary=:all:", "-d", tmp_path]

    run(
        *pip,
        "--python-version=3.11",
        f"--platform={platform}",
        *(f"{r.name}{r.specifier}" for r in needed),
    )

    assert len(list(tmp_path.glob("*.whl"))) >= len(needed)


def test_quick_tests_pass_on_python_3_13(source, tmp_path):
    """Those that lean on the interpreter: its syntax trees, layout, processes and threads."""
    python = conda_environment("python=3.13") / "bin/python"
    parts = "importer sources cli index cache requirements audit/test_processes.py test_api.py"
    tests = " ".join(f"tests/{part}" for part in parts.split())

    done = run(
        "make",
        "test",
        f"PYTHON={python}",
        f"VENV={tmp_path}/env",
        f"TESTS={tests}",
        "JOBS=0",
        cwd=source,
    )

    assert " passed" in done
