import json
import os
import subprocess
import sys

import pytest

import wheelcheck as api
from testwheels.pairs.links import using
from testwheels.pairs.pair import wheel
from wheelcheck.cli import _COMMANDS
from wheelcheck.rules.registry import RULES


@pytest.fixture(scope="module")
def too_new(tmp_path_factory):
    return wheel(using("libm.so.6", "expf@GLIBC_2.27")).write(tmp_path_factory.mktemp("api"))


def test_public_names():
    assert api.__all__ == [
        "Finding",
        "Report",
        "Severity",
        "WheelcheckError",
        "check",
        "fit",
        "show",
        "to_json",
    ]
    assert all(getattr(api, name) for name in api.__all__)


def test_functions_answer_like_the_commands(too_new, wheelcheck):
    for report, command in (
        (api.check(too_new), ["check"]),
        (api.show(str(too_new)), ["show"]),
        (
            api.fit(too_new, targets="centos-7", cpu="zen2"),
            ["fit", "--target=centos-7", "--cpu=zen2"],
        ),
    ):
        assert (
            json.loads(api.to_json(report))
            == wheelcheck(*command, too_new, "--format", "json").report
        )


def test_reports_are_plain_data(too_new):
    report = api.check(too_new)
    (finding,) = report.findings

    assert (report.verdict, report.wheels[0].best_tag) == ("fail", "manylinux_2_27_x86_64")
    assert (finding.severity, finding.evidence) == (api.Severity.ERROR, ("expf@GLIBC_2.27",))


def test_failures_are_one_exception(too_new):
    with pytest.raises(api.WheelcheckError, match="no such file"):
        api.check("missing.whl")
    with pytest.raises(api.WheelcheckError, match="unknown policy"):
        api.check(too_new, policy="nonsense")
    assert api.show(too_new, "missing.whl").verdict == "fail"


@pytest.mark.parametrize("command", _COMMANDS)
def test_every_help_has_an_example(command, wheelcheck):
    done = wheelcheck(command, "--help")

    assert done.status == 0 and f"wheelcheck {command}" in done.out.partition("Example")[2]


def test_verbose_may_come_before_the_command_as_for_auditwheel(wheelcheck, tmp_path):
    path = wheel(using("", *(f"gap{number:02}" for number in range(20)))).write(tmp_path)

    assert "gap19" not in wheelcheck("check", path).out
    assert "gap19" in wheelcheck("-v", "check", path).out


def test_version_and_unknown_command(wheelcheck):
    assert wheelcheck("--version").out == f"wheelcheck {api.__version__}\n"
    assert "did you mean `check`?" in wheelcheck("chekc").err


@pytest.mark.parametrize(("words", "offer"), [("che", "check"), ("check --pol", "--policy-file")])
def test_shell_completion(words, offer):
    line = {"COMP_WORDS": f"wheelcheck {words}", "COMP_CWORD": str(len(words.split()))}
    environment = {**os.environ, **line, "_WHEELCHECK_COMPLETE": "bash_complete"}

    assert f"plain,{offer}\n" in subprocess.check_output(
        [sys.executable, "-m", "wheelcheck"], env=environment, text=True
    )


def test_explain(wheelcheck):
    listing = wheelcheck("explain").out

    assert all(rule in listing for rule in RULES)
    assert RULES["static-tls"].explanation in wheelcheck("explain", "static-tls").words
    assert "did you mean `static-tls`?" in wheelcheck("explain", "static_tsl").err


@pytest.mark.parametrize(
    ("what", "entry"),
    [
        ("policies", "manylinux_2_17 2.17 3.4.19"),
        ("targets", "centos-7 glibc 2.17"),
        ("cpus", "haswell"),
        ("gpus", "A100"),
        ("presets", "jax"),
    ],
)
def test_list(what, entry, wheelcheck):
    assert entry in wheelcheck("list", what).words
