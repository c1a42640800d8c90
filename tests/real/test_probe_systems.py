"""The probe under Python 2.7 and 3.6, on real system libraries, and as a DaemonSet."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

import wheelcheck
from tests.real.loaders import dlopen, run_under
from testwheels import elves
from testwheels.wheels import MODULE, Wheel
from tools.sysroots import conda_environment, conda_package, library_folder
from wheelcheck.cli import run
from wheelcheck.probe.run import SCRIPT
from wheelcheck.targets.profile.fields import machine_of
from wheelcheck.targets.profile.files import read_profiles
from wheelcheck.targets.profile.here import this_machine
from wheelcheck.targets.profile.probe_script import describe_root

DAEMONSET = Path(__file__).parents[2] / "docs/reference/daemonset.yaml"


@pytest.fixture(scope="module")
def python36():
    return conda_environment("python=3.6") / "bin/python"


@pytest.fixture(scope="module")
def python27():
    return conda_environment("python=2.7") / "bin/python"


def probed_by(python, tmp_path, *arguments, **variables):
    script = subprocess.check_output([sys.executable, "-m", "wheelcheck", "probe", "--script"])
    env = {"PATH": os.environ["PATH"], "LC_ALL": "C", **variables}
    output = subprocess.check_output([python, "-", *arguments], input=script, env=env)
    (tmp_path / "node.json").write_bytes(output)
    return json.loads(output), read_profiles(tmp_path / "node.json")[0][0]


def root_of(glibc, tmp_path, arch="x86_64"):
    shutil.copytree(library_folder(glibc, arch), tmp_path / "root/lib64")
    return tmp_path / "root"


def test_python_3_6_describes_the_same_machine(python36, tmp_path):
    _, machine = probed_by(python36, tmp_path)
    assert machine.python == ((3, 6), "cp36m", "cp")
    own = dict.fromkeys(("python", "libraries", "highest", "named_versions", "files"))
    assert replace(machine, **own) == replace(this_machine(), **own)


def test_old_pythons_describe_a_root(python27, python36, tmp_path):
    root = root_of("2.17", tmp_path)
    expected = describe_root(str(root), folders=["/lib64"])
    assert any("symbols" in library for library in expected["listing"]["libraries"])
    for python in (python27, python36):
        assert probed_by(python, tmp_path, "--root", root, "--folder=/lib64")[0] == expected


def test_python_2_7_describes_what_the_systems_python_3_does(python27, tmp_path):
    module = tmp_path / "gcc für alle"
    module.mkdir()
    shutil.copy(library_folder("2.28") / "libstdc++.so.6", module)
    (module / "nvidia-smi").write_text("#!/bin/sh\necho 'Tesla T4, 7.5, 550.54.14'\n")
    (module / "nvidia-smi").chmod(0o755)
    variables = {"LD_LIBRARY_PATH": str(module), "PATH": str(module), "LC_ALL": "C.UTF-8"}
    _, old = probed_by(python27, tmp_path, **variables)
    _, new = probed_by(
        shutil.which("python3", path="/usr/local/bin:/usr/bin"), tmp_path, **variables
    )
    assert old == new
    assert old.gpus
    assert str(module) in old.files.listed_folders


def test_python_2_7_runs_it_on_glibc_2_17(python27, tmp_path):
    with SCRIPT.open() as script:
        done = run_under("2.17", python27, "-", stdin=script)
    assert json.loads(done.stdout)["libc"] == {"name": "glibc", "version": "2.17"}


def in_python_2_7(python27, statements):
    source = f"import imp; probe = imp.load_source('probe', {str(SCRIPT)!r}); {statements}"
    return subprocess.check_output([python27, "-B", "-c", source], text=True, timeout=60).strip()


def test_python_2_7_is_never_the_python_to_install_for(python27, tmp_path):
    asking = f"print(probe.describe_python(probe.Files({str(tmp_path)!r})))"
    (tmp_path / "usr/bin").mkdir(parents=True)
    (tmp_path / "usr/bin/python2.7").touch()
    assert in_python_2_7(python27, asking) == "None"
    (tmp_path / "usr/bin/python3.6").touch()
    (tmp_path / "usr/bin/python3").symlink_to("python3.6")
    assert in_python_2_7(python27, asking) == "{'version': '3.6'}"


def test_python_2_7_does_not_wait_for_a_hung_nvidia_smi(python27, tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\n/bin/sleep 600\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    asking = "probe.NVIDIA_SMI_TIMEOUT = 0.2; print(probe.nvidia_gpus()[2])"
    assert in_python_2_7(python27, asking) == "no answer in 0.2 s"


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_a_listing_has_the_names_that_nm_shows(tmp_path, arch):
    root = root_of("2.28", tmp_path, arch)
    listed = machine_of(describe_root(str(root), folders=["/lib64"]), "root").files.libraries
    recorded = [library for library in listed if library.symbols is not None]
    assert len(recorded) > 10
    for library in recorded:
        command = ["nm", "-Dgj", "--defined-only", f"{root}{library.path}"]
        shown = subprocess.check_output(command, text=True).split()
        assert library.symbols == {name.partition("@")[0] for name in shown}


@pytest.mark.parametrize("module", [None, "2.28"])
@pytest.mark.parametrize("conda", [False, True])
def test_the_libstdcxx_is_the_one_that_an_extension_gets(python36, tmp_path, conda, module):
    python, variables = python36 if conda else sys.executable, {}
    if module:
        (tmp_path / "gcc").mkdir()
        shutil.copy(library_folder(module) / "libstdc++.so.6", tmp_path / "gcc")
        variables["LD_LIBRARY_PATH"] = str(tmp_path / "gcc")
    (tmp_path / "_core.so").write_bytes(elves.library(uses={"libstdc++.so.6": []}))
    # The import fails for want of an entry point, after the loader has done its part.
    importing = "try: import _core\nexcept ImportError: print(open('/proc/self/maps').read())"
    maps = subprocess.check_output([python, "-c", importing], cwd=tmp_path, env=variables)
    (loaded,) = {word for word in maps.decode().split() if "libstdc++" in word}
    profile, _ = probed_by(python, tmp_path, **variables)
    assert Path(profile["runtime"]["libstdc++.so.6"]["path"]).samefile(loaded)


@pytest.mark.parametrize(
    ("arch", "glibc"), [("x86_64", "2.12"), ("x86_64", "2.41"), ("aarch64", "2.17")]
)
def test_a_root_gives_its_architecture_and_release(tmp_path, arch, glibc):
    found = describe_root(str(root_of(glibc, tmp_path, arch)))
    assert (found["arch"], found["libc"]) == (arch, {"name": "glibc", "version": glibc})


def test_a_sysroot_is_read_where_it_lies():
    found = describe_root(str(next(conda_package("sysroot_linux-64=2.28").glob("*/sysroot"))))
    assert found["libc"]["version"] == "2.28"
    assert "libstdc++.so.6" not in found["libraries"]


def test_musl_gives_the_version_that_its_loader_prints(tmp_path):
    loader = Path("/lib/ld-musl-x86_64.so.1")
    (tmp_path / "lib").mkdir()
    shutil.copy(loader, tmp_path / "lib")
    found = describe_root(str(tmp_path))["libc"]
    assert found["name"] == "musl"
    usage = subprocess.run([loader], capture_output=True, text=True).stderr
    assert f"Version {found['version']}\n" in usage


@pytest.mark.parametrize("cache_format", ["new", "compat"])
def test_a_folder_counts_once_ldconfig_has_seen_it(tmp_path, cache_format):
    root = root_of("2.28", tmp_path)
    for folder in ("etc", "opt/mpi"):
        (root / folder).mkdir(parents=True)
    (root / "opt/mpi/libmpi.so.40").write_bytes(elves.library("libmpi.so.40"))
    (root / "etc/ld.so.conf").write_text("/opt/mpi\n")
    assert "libmpi.so.40" not in describe_root(str(root))["libraries"]
    subprocess.run(["/sbin/ldconfig", "-X", "-c", cache_format, "-r", root], check=True)
    assert "libmpi.so.40" in describe_root(str(root))["libraries"]


# What a module uses, and the releases on which it loads.
NEEDS = {
    "nothing new": ({"libc.so.6": ["memcpy@GLIBC_2.14"]}, {"2.17", "2.28"}),
    "glibc 2.27": ({"libm.so.6": ["expf@GLIBC_2.27"]}, {"2.28"}),
    "glibc 2.29": ({"libm.so.6": ["exp@GLIBC_2.29"]}, set()),
    "old C++": ({"libstdc++.so.6": ["_Znwm@GLIBCXX_3.4"]}, {"2.17", "2.28"}),
    "GCC 6": ({"libstdc++.so.6": ["_ZNSt6thread6_StateD2Ev@GLIBCXX_3.4.22"]}, {"2.28"}),
    "GCC 11": ({"libstdc++.so.6": ["_ZSt28__throw_bad_array_new_lengthv@GLIBCXX_3.4.29"]}, set()),
    "libmvec": ({"libmvec.so.1": ["_ZGVbN2v_cos@GLIBC_2.22"]}, {"2.28"}),
    "a missing library": ({"libnowhere.so.1": ["absent"]}, set()),
}


@pytest.mark.parametrize("glibc", ["2.17", "2.28"])
def test_fit_on_a_root_agrees_with_its_loader(tmp_path, glibc):
    profile = tmp_path / "root.json"
    assert run(["probe", "--root", str(root_of(glibc, tmp_path)), "-o", str(profile)]) == 0
    for name, (uses, loads_on) in NEEDS.items():
        (tmp_path / "_core.so").write_bytes(module := elves.extension(uses=uses))
        loads = dlopen(glibc, tmp_path / "_core.so") is None
        report = wheelcheck.fit(Wheel({MODULE: module}).write(tmp_path), targets=[profile])
        assert (report.verdict != "fail") == loads == (glibc in loads_on), name


def test_the_daemonset_meets_the_schema():
    manifest = yaml.safe_load(DAEMONSET.read_text())
    kubernetes_validate.validate(manifest, "1.34", strict=True)
    manifest["spec"]["template"]["spec"]["toleration"] = []
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(manifest, "1.34", strict=True)


@pytest.mark.parametrize("name", ["python3", "python2"])
def test_the_command_of_the_daemonset_prints_a_profile(python27, tmp_path, name):
    (container,) = yaml.safe_load(DAEMONSET.read_text())["spec"]["template"]["spec"]["containers"]
    command = [word.replace("/probe/probe.py", str(SCRIPT)) for word in container["command"]]
    (tmp_path / name).symlink_to(sys.executable if name == "python3" else python27)
    (tmp_path / "sh").symlink_to("/bin/sh")
    (tmp_path / "sleep").symlink_to("/bin/false")
    env = {"PATH": str(tmp_path), "NODE_NAME": "worker-3"}
    assert json.loads(subprocess.check_output(command, env=env))["name"] == "worker-3"
