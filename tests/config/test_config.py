import subprocess
import sys
from pathlib import Path

import pytest

from testwheels import elves
from testwheels.elves import EM_AARCH64, extension, library
from testwheels.gpu import cubin
from testwheels.pairs.hardware import cpu_wheel, kernels
from testwheels.pairs.links import using
from testwheels.pairs.pair import wheel
from testwheels.wheels import Wheel
from wheelcheck.config.project import configure
from wheelcheck.targets.naming import describe

STACK = """
[[ignore]]
rule = "executable-stack"
file = "demo/*.so"
reason = "fixed upstream"
"""


@pytest.fixture
def gate(wheelcheck, tmp_path):
    def check(text, *wheels, options=(), name="wheelcheck.toml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        paths = [built.write(tmp_path / "dist") for built in wheels]
        return wheelcheck("check", *(paths or ["dist"]), "--format", "json", *options)

    return check


def rules(done):
    return [finding["rule"] for finding in done.report["findings"]]


@pytest.mark.parametrize(
    ("text", "built", "found"),
    [
        (
            'policy = "manylinux1"',
            lambda: wheel(using("libc.so.6", "accept4@GLIBC_2.10")),
            ["symbol-too-new"],
        ),
        (
            'targets = ["centos-7"]',
            lambda: wheel(extension(), platform="manylinux_2_28_x86_64"),
            ["not-installable"],
        ),
        ('cpu = ["haswell", "neoverse_n1"]', lambda: cpu_wheel("v3"), []),
        ('cpu = "x86-64-v2"', lambda: cpu_wheel("v3"), ["cpu-feature-missing"]),
        (
            'gpus = ["A100", "V100"]',
            lambda: kernels(cubin("80")),
            ["no-kernel-image", "gpu-native"],
        ),
        ("max-driver = 550", lambda: kernels(cubin("80", toolkit="13.0")), ["driver-too-old"]),
        ('max-driver = "550.54"', lambda: kernels(cubin("80")), []),
        ('allow-libraries = ["libgomp*"]', lambda: wheel(using("libgomp.so.1")), []),
        ('forbid-libraries = "libz.*"', lambda: wheel(using("libz.so.1")), ["library-forbidden"]),
        ('required-exports."*.so" = ["answer"]', lambda: wheel(extension()), ["export-missing"]),
        (
            "pypi = true",
            lambda: wheel(extension(), version="1.0+x"),
            ["pypi-refuses", "description-missing"],
        ),
        ('preset = "jax"', lambda: cpu_wheel("sandybridge"), []),
        ('preset = "jax"', lambda: cpu_wheel("v4"), ["cpu-feature-missing"]),
    ],
)
def test_keys(text, built, found, gate):
    assert rules(gate(text, built())) == found


def test_severities_and_fail_on(gate):
    built = wheel(extension(flags=["-Wl,-z,execstack"]))

    assert gate('severity.executable-stack = "warning"', built).status == 0
    assert gate('fail-on = "warning"\nseverity.executable-stack = "warning"', built).status == 1
    assert gate('fail-on = "warning"\nseverity.executable-stack = "note"', built).status == 0


def test_ignores_match_by_rule_and_file_and_are_counted(gate, wheelcheck):
    flags = ["-Wl,-z,execstack"]
    done = gate(STACK, wheel(extension(flags=flags), {"other/lib.so": library(flags=flags)}))

    assert [finding["file"] for finding in done.report["findings"]] == ["other/lib.so"]
    assert [item["reason"] for item in done.report["ignored"]] == ["fixed upstream"]
    assert "1 ignored" in wheelcheck("check", "dist").words
    assert "(like 1 other file)" in wheelcheck("check", "dist", "--no-config").words


def test_overrides_apply_by_name_and_architecture(gate):
    arm = elves.for_machine(
        library(uses={"libgomp.so.1": []}, flags=["-Wl,-z,max-page-size=65536"]), EM_AARCH64
    )
    text = """
        [[override]]
        arch = "aarch64"
        allow-libraries = ["libgomp.so.1"]
        [[override]]
        wheel = "My-Plugin"
        allow-libraries = ["libgomp.so.1"]
    """
    plugin = Wheel({"plugin/_core.so": using("libgomp.so.1")}, project="my_plugin")
    wheels = (
        Wheel({"demo/lib.so": arm}, "manylinux2014_aarch64"),
        plugin,
        wheel(using("libgomp.so.1")),
    )

    done = gate(text, *wheels, options=["--cpu-scan", "off"])

    assert [f["wheel"] for f in done.report["findings"]] == [
        "demo-1.0-cp311-cp311-manylinux_2_17_x86_64.whl"
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_byte_order_marks_and_crlf_change_nothing(encoding, newline, gate):
    text = "[tool.wheelcheck]\n" + STACK.replace("[[", "[[tool.wheelcheck.")
    saved = text.replace("\n", newline).encode(encoding)
    done = gate(saved, wheel(extension(flags=["-Wl,-z,execstack"])), name="pyproject.toml")

    assert (done.status, len(done.report["ignored"])) == (0, 1)


def test_the_nearest_file_counts_up_to_the_top_of_the_checkout(wheelcheck, tmp_path, monkeypatch):
    path = wheel(using("libgomp.so.1")).write(tmp_path)
    (tmp_path / "wheelcheck.toml").write_text('allow-libraries = "libgomp*"')
    (tmp_path / "project/src").mkdir(parents=True)
    (tmp_path / "project/pyproject.toml").write_text("[tool.other]")
    monkeypatch.chdir(tmp_path / "project/src")
    assert wheelcheck("check", path).status == 0

    (tmp_path / "project/.git").mkdir()
    assert wheelcheck("check", path).status == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('polcy = "x"', "`polcy` is not a known key; did you mean `policy`?"),
        ("max_size = 5", "did you mean `max-size`?"),
        (
            '[[override]]\nwheel = "a"\ngpu = "A100"',
            "`override[1].gpu` is not a known key; did you mean `gpus`?",
        ),
        ('[[override]]\npolicy = "manylinux1"', "must say which wheels"),
        ('[[ignore]]\nrule = "symbol-too-new"', "`ignore[1].reason` is missing"),
        ('[[ignore]]\nrule = "symbol-to-new"\nreason = "x"', "did you mean `symbol-too-new`?"),
        ('[ignore]\nrule = "x"', "must be a list of tables"),
        ('severity.float-mode = "fatal"', "unknown severity"),
        ('cpu = "haswel"', "in `cpu`: unknown CPU"),
        ("max-driver = 550.50", "must be a string in quotes"),
        ("gpus = [8.0]", "must be a list of strings"),
        ('max-size = "big"', "is not a number"),
        ("version = 2", "upgrade"),
        ("policy = ", "is not valid TOML"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(text, message, gate):
    done = gate(text)

    assert (done.status, done.err.count("\n")) == (2, 1)
    assert "wheelcheck.toml" in done.err and message in done.err


def test_a_dist_folder_is_grouped_by_python_and_has_a_floor(gate):
    def plugin(python, pin):
        files = {"plugin/_core.so": using("libm.so.6", "lgamma@GLIBC_2.23")}
        return Wheel(files, "manylinux_2_24_x86_64", python, "plugin", pin, [f"demo=={pin}"])

    pjrts = [
        Wheel({"demo/lib.so": library()}, python="py3-none", version=v) for v in ("1.0", "2.0")
    ]
    done = gate("", *pjrts, plugin("cp311-cp311", "2.0"), plugin("cp312-cp312", "2.0"))

    assert rules(done) == []
    assert [(len(s["wheels"]), s["best_tag"], s["versions"]) for s in done.report["sets"]] == [
        (2, "manylinux_2_24_x86_64", {"GLIBC": "2.23"})
    ] * 2


@pytest.mark.parametrize(
    ("spoil", "about"),
    [
        (lambda data: data + b"signature", "stray bytes"),
        (
            lambda data: data.replace(b"PK\1\2\x14\3\x14\0\0", b"PK\1\2\x14\3\x14\0\x08"),
            "descriptors",
        ),
    ],
)
def test_zip_forms_that_only_pypi_refuses(spoil, about, wheelcheck, tmp_path):
    path = wheel(extension()).write(tmp_path)
    path.write_bytes(spoil(path.read_bytes()))

    assert wheelcheck("check", path).status == 0
    findings = wheelcheck("check", path, "--pypi", "--format", "json").report["findings"]
    assert [f["about"] for f in findings if f["severity"] == "error"] == [about]


def test_pypi_size_limit_can_be_set(wheelcheck, tmp_path, monkeypatch):
    monkeypatch.setattr("wheelcheck.rules.release.size.PYPI_SIZE_LIMIT", 1024)
    path = wheel(extension()).write(tmp_path)

    assert "PyPI's default limit" in wheelcheck("check", path, "--pypi").words
    assert wheelcheck("check", path, "--pypi", "--max-size", "1M").status == 0


def test_format_1_still_opens_whole():
    project = configure(Path(__file__).parents[1] / "released/config-1.toml")
    settings = project.settings.general

    assert (project.baseline.name, project.fail_on) == ("baseline-1.json", "warning")
    assert (settings.policy.policy, settings.max_size, settings.pypi) == (
        "manylinux_2_28",
        200 << 20,
        True,
    )
    assert [describe(machine) for machine in settings.targets.machines] == [
        "glibc 2.28",
        "x86_64, x86-64-v3",
        "aarch64, neoverse_n1",
        "A100 (sm_80) and sm_90, driver 550.54",
    ]
    assert (
        settings.excludes("libgomp.so.1")
        and settings.forbids("libz.so.1")
        and settings.forbids("libcuda.so.1")
    )
    assert (settings.required_exports, settings.severities) == (
        (("demo/*.so", ("answer",)),),
        {"float-mode": "error"},
    )
    assert settings.ignores[-1][:4] == (
        "library-not-allowed",
        "demo/*",
        "libmpi*",
        "each site has its own MPI",
    )


def test_a_run_that_reads_no_file_imports_no_validator():
    script = "import sys, wheelcheck.api as a; a.configure(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert not {"voluptuous", "hjson"} & set(modules)
