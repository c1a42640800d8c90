import gzip
import json
from functools import cache

import pytest

import wheelcheck as api
from testwheels.elves import EM_AARCH64, LIBC, extension, for_machine, library, program
from testwheels.environments import Venv
from testwheels.images import (
    LIBRARIES,
    Built,
    Link,
    docker_layout,
    glibc,
    installed,
    oci_layout,
    python,
    tar,
    unpack,
    venv,
)
from testwheels.profiles import profile
from testwheels.wheels import MODULE, Wheel

SITE = "usr/local/lib/python3.11/dist-packages"
EXTRA = f"{LIBRARIES}/libextra.so.1"


@cache
def extra(needs=None):
    return library("libextra.so.1", defines=["one"], uses={needs: []} if needs else {})


@cache
def demo(needs="libextra.so.1", symbol="one"):
    return Wheel({MODULE: extension(uses={**LIBC, needs: [symbol]}), "demo/__init__.py": ""})


def pure(project, version="1.0", **more):
    files = {f"{project}/__init__.py": ""}
    return Wheel(files, "any", "py3-none", project, version, **more)


def system():
    return {**glibc(), **python()}


def job():
    return {**system(), **installed(SITE, demo())}


@pytest.fixture
def save(tmp_path):
    def write(*layers, **more):
        (tmp_path / "job.tar").write_bytes(tar(docker_layout(Built(layers, **more))))
        return tmp_path / "job.tar"

    return write


def fit(path, target="centos-7", **more):
    return api.fit(path, targets=[target], **more)


def found(report):
    return [(finding.rule, finding.about) for finding in report.findings]


def sites(report):
    return {wheel.name: wheel.path.partition(":")[2] for wheel in report.wheels}


def test_every_form_gives_the_same_answer(wheelcheck, tmp_path):
    forms = {
        "saved.tar.gz": gzip.compress(tar(docker_layout(Built([job()])))),
        "oci.tar": tar(oci_layout(Built([job()]), compress=gzip.compress)),
        "exported": tar(job()),
    }
    unpack(forms, tmp_path), unpack(job(), tmp_path / "root")
    done = wheelcheck("fit", *forms, "root", "--target", "centos-7", "--format", "json", "-j", "2")

    assert done.status == 1
    assert [w["path"] for w in done.report["wheels"]] == [f"{n}:/{SITE}" for n in (*forms, "root")]
    assert sorted((f["rule"], *f["targets"]) for f in done.report["findings"]) == [
        ("library-missing", f"{name} on centos-7") for name in sorted([*forms, "root"])
    ]


def test_the_image_decides_and_not_the_target(save):
    newer = installed(SITE, demo("libc.so.6", "getentropy@GLIBC_2.25"))

    assert found(fit(save(system(), newer), "centos-7")) == []
    assert found(fit(save(system(), glibc("2.17"), newer), "rocky-9")) == [
        ("symbol-too-new", "GLIBC")
    ]


def test_a_backport_is_offered_for_the_images_glibc(save):
    newer = installed(SITE, demo("libc.so.6", "getentropy@GLIBC_2.25"))

    (finding,) = fit(save(system(), glibc("2.17"), newer), "rocky-9").findings
    assert "the image has up to GLIBC_2.17" in finding.message
    assert "--backport --plat manylinux_2_17_x86_64" in finding.hint


def test_the_hosts_libraries_do_not_count(tmp_path, monkeypatch):
    host = unpack({"libextra.so.1": extra()}, tmp_path / "host")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(host))
    root = unpack({**job(), EXTRA: Link(f"{host}/libextra.so.1")}, tmp_path / "root")

    assert found(api.fit(root)) == [("library-missing", "libextra.so.1")]


def test_a_library_outside_the_search_path_is_pointed_out(save):
    layers = job(), {"opt/x/lib/libextra.so.1": extra(), "etc/ld.so.conf": b"/opt/x/lib\n"}

    (finding,) = fit(save(*layers)).findings
    assert "the image has it in `/opt/x/lib`" in finding.hint
    for variable in (
        "LD_LIBRARY_PATH=:/opt/x/lib",
        "LD_LIBRARY_PATH=lib",
        "LD_PRELOAD=lib/libextra.so.1",
    ):
        assert found(fit(save(*layers, variables=[variable], working_folder="/opt/x"))) == []


def test_a_sandbox_sets_its_search_path_in_a_script(tmp_path):
    script = b'export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-"/opt"}"\n. /opt/more.sh\n'
    files = {"opt/libextra.so.1": extra(), ".singularity.d/env/10-docker2singularity.sh": script}
    report = fit(unpack({**job(), **files}, tmp_path / "box"))

    assert found(report) == []
    assert any("10-docker2singularity.sh:2" in item.reason for item in report.not_checked)


def test_the_images_own_libraries_are_judged_too(save):
    assert found(fit(save(job(), {EXTRA: extra("libdeep.so")}))) == [
        ("library-missing", "libdeep.so")
    ]
    zlib = {f"{LIBRARIES}/libz.so.1": extra("libdeep.so"), EXTRA: extra("libz.so.1")}
    assert found(fit(save(job(), zlib))) == [("library-missing", "libdeep.so")]


def test_python_needs_its_loader_and_its_standard_library(save):
    assert found(fit(save(system(), {".wh.lib64": b""}))) == [
        ("library-missing", "/lib64/ld-linux-x86-64.so.2")
    ]
    (finding,) = fit(save(system(), {"usr/lib/.wh.python3.11": b""})).findings
    assert (finding.rule, finding.severity) == ("base-python-gone", "warning")


def test_a_venv_that_was_copied_without_its_python(save):
    site = "opt/env/lib/python3.11/site-packages"
    report = fit(save(system(), venv("opt/env", "usr/local"), installed(site, pure("alpha"))))

    assert report.verdict == "fail"
    assert "`/usr/local/bin/python3.11`, which is gone" in report.findings[0].message


def test_files_that_a_later_layer_removed_or_replaced(save):
    layers = system(), installed(SITE, pure("alpha"))

    assert found(fit(save(*layers, {f"{SITE}/.wh.alpha": b""}))) == [("file-gone", None)]
    assert found(fit(save(*layers, {f"{SITE}/alpha/__init__.py": b"1"}))) == [
        ("file-changed", None)
    ]


def test_the_driver_comes_from_the_host(save, tmp_path):
    wheel = demo("libcuda.so.1", "cuInit")
    image = save(system(), installed(SITE, wheel), {f"{LIBRARIES}/libcuda.so.1": b""})
    nodes = [profile("gpu1"), profile("gpu2", libc={"name": "musl", "version": "1.2"})]
    nodes.append(profile("login", driver=None, gpus=[]))
    (tmp_path / "nodes.json").write_text("\n".join(map(json.dumps, nodes)))
    report = fit(image, tmp_path / "nodes.json")

    assert fit(image).verdict == fit(wheel.write(tmp_path), image).verdict == "pass"
    assert {t.name: t.verdict for t in report.targets} == {"gpu[1-2]": "pass", "login": "fail"}
    assert ("driver-missing", "libcuda.so.1") in found(report)


def for_arm(files):
    return {
        name.replace("x86_64-linux-gnu/", "aarch64-linux-gnu/"): for_machine(content, EM_AARCH64)
        if isinstance(content, bytes) and content.startswith(b"\x7fELF")
        else content
        for name, content in files.items()
    }


def test_the_platform_must_be_the_targets(save, tmp_path):
    assert found(fit(save(system()), cpu="neoverse_n1"))[0][0] == "wrong-architecture"

    both = Built([system()]), Built([for_arm(system())], architecture="arm64")
    (tmp_path / "both.tar").write_bytes(tar(oci_layout(*both)))
    report = fit(tmp_path / "both.tar", cpu="haswell")
    assert [target.name for target in report.targets] == [f"{tmp_path}/both.tar[amd64] on centos-7"]
    assert found(report) == []


def test_musl_searches_the_folders_of_its_path_file(save):
    libc = {"libc.musl-x86_64.so.1": []}
    files = {
        **python("usr/local"),
        "usr/local/bin/python3.11": program(uses=libc, flags=["-Wl,-I/lib/ld-musl-x86_64.so.1"]),
        "lib/ld-musl-x86_64.so.1": library(uses={}, code='const char v[] = "\\0" "1.2.5";'),
        "opt/libextra.so.1": extra(),
    }
    site, path = "usr/local/lib/python3.11/site-packages", {"etc/ld-musl-x86_64.path": b"/lib:/opt"}
    module = installed(
        site, Wheel({"demo/_core.so": extension(uses={**libc, "libextra.so.1": []})})
    )

    assert found(fit(save(files, module))) == [("library-missing", "libextra.so.1")]
    assert found(fit(save(files, module, path))) == []
    assert found(fit(save(files, installed(site, demo()), path))) == [("wrong-libc", None)]


def test_each_python_gets_its_own_folders(save):
    places = {
        "debian": "usr/lib/python3/dist-packages",
        "pipped": SITE,
        "local": "usr/local/lib/python3.11/site-packages",
        "invenv": "home/me/.cache/env/lib/python3.11/site-packages",
        "conda": "opt/conda/envs/job/lib/python3.12/site-packages",
        "user": "home/me/.local/lib/python3.12/site-packages",
        "onpath": "deps",
        "unused": "var/task",
        "cached": "opt/conda/pkgs/cached-1.0/site-packages",
    }
    layers = [installed(site, pure(name)) for name, site in places.items()]
    layers += [system(), python("usr/local"), venv("home/me/.cache/env")]
    layers += [python("opt/conda/envs/job", "3.12"), {"opt/conda/envs/job/conda-meta": None}]
    layers += [
        {"opt/conda/pkgs/cached-1.0/info/index.json": b"", "etc/passwd": b"me:x:7:7::/home/me:"}
    ]
    report = fit(save(*layers, variables=["PYTHONPATH=/deps"], user="7:7"))

    environments = {"debian": "pipped", "onpath": "local", "user": "conda"}
    assert sites(report) == {
        f"{name}==1.0": f"/{places[environments.get(name, name)]}" for name in list(places)[:-2]
    }
    assert found(report) == []
    assert [i.what for i in report.not_checked if not i.wheel] == ["the packages in `/var/task`"]


@pytest.mark.parametrize(("shared", "unmet"), [(True, []), (False, [("requirement-unmet", None)])])
def test_a_venv_may_see_the_systems_packages(shared, unmet, save):
    own = installed("env/lib/python3.11/site-packages", pure("alpha", requires=["beta"]))
    layers = system(), installed(SITE, pure("beta")), venv("env", system_packages=shared), own

    report = fit(save(*layers))

    assert found(report) == unmet
    assert ({"beta==1.0 in /env", "beta==1.0 in /usr"} <= sites(report).keys()) == shared


def test_packages_that_were_installed_for_another_version(save):
    left = installed("usr/local/lib/python3.10/site-packages", pure("alpha"))

    assert found(fit(save(glibc(), python("usr/local"), left))) == [("base-python-changed", None)]


def test_imports_are_judged_in_the_environment_that_has_them(save):
    site = "env/lib/python3.11/site-packages"
    layers = job(), venv("env"), installed(site, pure("alpha"), pure("demo", "2.0"))

    assert found(fit(save(*layers), imports=["alpha"])) == []
    assert found(fit(save(*layers), imports=["demo._core"])) == [
        ("library-missing", "libextra.so.1")
    ]
    in_venv = save(*layers, variables=["PATH=/env/bin:/usr/bin"])
    assert found(fit(in_venv, imports=["demo._core"])) == [("module-not-found", "demo._core")]


def test_an_image_as_the_target(save, tmp_path):
    wheel = demo().write(tmp_path)
    root = unpack({**system(), EXTRA: extra()}, tmp_path / "root")

    assert found(fit(wheel, root)) == []
    assert fit(wheel, root).targets[0].description == "x86_64, glibc 2.28, Python 3.11"
    assert found(fit(wheel, save(glibc()))) == [("library-missing", "libextra.so.1")]
    assert "runs cp312" in fit(wheel, save(glibc(), python(version="3.12"))).findings[-1].message


def test_an_environment_of_this_machine_in_an_image(save, tmp_path):
    environment = Venv([demo()]).write(tmp_path / "env")

    def faults(image):
        return [f.rule for f in fit(environment, image).findings if f.wheel == "demo==1.0"]

    assert faults(save(system())) == ["library-missing"]
    assert faults(save(system(), {EXTRA: extra()})) == []


@pytest.mark.parametrize("as_target", [False, True])
@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("job.sif", b"", "`apptainer build --sandbox job/ job.sif`"),
        ("job", bytes(32) + b"SIF_MAGIC\0", "`apptainer build --sandbox job.root/ job`"),
        ("job.sqsh", b"hsqs", "`unsquashfs -d job/ job.sqsh`"),
        ("job.tar", tar({"usr/bin/python3.11": b"", "etc": None}), "neither glibc nor musl"),
    ],
    ids=["sif", "sif-by-content", "squashfs", "no-libc"],
)
def test_what_cannot_be_judged_is_named(name, content, said, as_target, wheelcheck, tmp_path):
    (tmp_path / name).write_bytes(content)
    done = wheelcheck("fit", *([pure("a").write(tmp_path), "--target"] * as_target), name)

    assert (done.status, done.err.count("\n")) == (2, 1) and said in done.err


def test_an_image_without_python_is_no_pass(save, wheelcheck):
    done = wheelcheck("fit", save(glibc()))

    assert done.status == 2 and "holds no Python" in done.err


def test_the_limits_apply_to_a_target(save, wheelcheck, tmp_path):
    call = "fit", pure("alpha").write(tmp_path), "--target", save(system())

    assert wheelcheck(*call).status == 0
    assert "--limit entries=N" in wheelcheck(*call, "--limit", "entries=9").err
