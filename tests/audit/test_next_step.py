"""The command that is suggested after a report."""

import shlex

import pytest

from testwheels.elves import extension
from testwheels.facts import audit, demands, library, module, package, symbol
from testwheels.pairs.pair import wheel
from wheelcheck.audit.next_step import RepeatedOptions, next_step
from wheelcheck.audit.run import by_cause
from wheelcheck.targets.choice import choose_targets

OLD, NEW = (f"cp311-cp311-manylinux_2_{minor}_x86_64" for minor in (17, 34))
QT = [library(f"demo/{name}", soname=name) for name in ("libQt6Core.so.6", "libQt6Gui.so.6")]


def uses(name, library="libc.so.6"):
    return module(needed=[library], imports=[symbol(name, library)])


def suggested(judged, report, *typed):
    step = next_step(by_cause(report, judged), judged, RepeatedOptions(typed))
    return step and step.command.removeprefix("wheelcheck ")


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ([module()], None),
        ([module(needed=["libfoo.so.1"])], "repair"),
        ([module(needed=["libQt6Pdf.so.6"]), *QT], "explain library-not-allowed"),
        ([uses("exp@GLIBC_2.29", "libm.so.6")], "repair --rebind --plat manylinux_2_17_x86_64"),
        ([uses("stat@GLIBC_2.33")], "repair --backport --plat manylinux_2_17_x86_64"),
        ([uses("__rseq_size@GLIBC_2.35")], "retag"),
        ([uses("unheard_of@GLIBC_2.99")], "explain symbol-too-new"),
        ([module(demands=demands(forbids_dlopen=True))], "explain dlopen-forbidden"),
    ],
)
def test_check_suggests_a_rewrite_only_if_it_would_cure_the_wheel(files, command, tmp_path):
    (path := tmp_path / "my $wheel.whl").touch()
    judged = audit(package(*files, tag=OLD, path=path))
    if command and not command.startswith("explain"):
        command += f" '{path}'"
    assert suggested(judged, judged.check()) == command


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("stat@GLIBC_2.33", "repair --backport --target centos-7 demo==1.0"),
        ("unheard_of@GLIBC_2.33", "find demo --target centos-7"),
    ],
)
def test_fit_suggests_a_backport_or_else_another_release(name, command):
    judged = audit(package(uses(name), tag=NEW), targets=choose_targets(["centos-7"]))
    assert suggested(judged, judged.fit(), "--target", "centos-7") == command


def test_the_commands_can_be_pasted_and_the_verdict_stays_last(wheelcheck, tmp_path):
    path = wheel(extension(), platform="linux_x86_64").write(tmp_path / "it's here")
    *_, command, _, verdict = wheelcheck("check", path).out.splitlines()
    assert verdict.startswith("warn: ")

    done = wheelcheck(*shlex.split(command)[1:])

    (written,) = (tmp_path / "wheelhouse").iterdir()
    assert done.out.endswith(f"\n  pip install wheelhouse/{written.name}\n")
    assert "next:" not in wheelcheck("check", written).out
