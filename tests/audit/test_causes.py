"""One cause is one finding, while ignores and baselines still name its parts."""

import click

from testwheels.elves import extension
from testwheels.facts import audit, demands, library, module, package, symbol
from testwheels.pairs.pair import wheel
from wheelcheck import check
from wheelcheck.audit.baseline.states import by_key
from wheelcheck.audit.run import by_cause
from wheelcheck.model.findings import NotChecked
from wheelcheck.model.settings import Ignore
from wheelcheck.report.omissions import in_few_lines
from wheelcheck.report.text.page import Page
from wheelcheck.report.text.report import write_text
from wheelcheck.targets.choice import choose_targets

OLD = "cp311-cp311-manylinux_2_17_x86_64"


def cxx(name, *versions):
    imports = [symbol(f"f{v[-1]}@{v}", "libstdc++.so.6") for v in versions]
    return module(name, needed=["libstdc++.so.6"], imports=imports)


def checked(built, baseline=None, **settings):
    judged = audit(built, **settings)
    return by_cause(judged.check(baseline), judged)


def needing(*names):
    return package(module(needed=names))


def test_one_old_cxx_runtime_is_one_finding_that_names_everything():
    files = cxx("demo/_a.so", "GLIBCXX_3.4.29", "CXXABI_1.3.11"), cxx("demo/_b.so", "CXXABI_1.3.13")
    (found,) = checked(package(*files, tag=OLD)).findings
    assert found.message == (
        "`demo/_a.so` and 1 more file need CXXABI_1.3.13 and GLIBCXX_3.4.29 from libstdc++, "
        "but manylinux_2_17 allows up to CXXABI_1.3.7 and GLIBCXX_3.4.19"
    )
    symbols = "f9@GLIBCXX_3.4.29", "f3@CXXABI_1.3.13", "f1@CXXABI_1.3.11"
    assert found.evidence == (*symbols, "also in: demo/_b.so")
    assert (found.about, len(found.parts)) == ("CXXABI, GLIBCXX", 3)


def test_a_short_cut_for_one_file_is_not_the_hint_for_all():
    easy = module(
        "demo/_a.so", needed=["libm.so.6"], imports=[symbol("exp@GLIBC_2.29", "libm.so.6")]
    )
    hard = module("demo/_b.so", needed=["libc.so.6"], imports=[symbol("unheard_of@GLIBC_2.18")])
    (found,) = checked(package(easy, hard, tag=OLD)).findings
    assert ["--rebind" in finding.hint for finding in (found, *found.parts)] == [False, True, False]


def test_outside_libraries_make_one_finding_for_each_kind():
    kinds = [
        ["libEGL.so.1", "libxcb.so.1"],
        ["libQt63DCore.so.6", "libQt6Pdf.so.6"],
        ["liba.so", "libb.so"],
        ["libodbc.so.2", "libpq.so.5"],
    ]
    own = [library(f"demo/{name}", soname=name) for name in ("libQt6Core.so.6", "libQt6Gui.so.6")]
    report = checked(package(module(needed=[name for kind in kinds for name in kind]), *own))
    assert sorted(list(finding.evidence[:2]) for finding in report.findings) == kinds


def test_files_of_which_the_same_is_said_are_one_finding():
    files = [module(f"demo/_{name}.so", demands=demands(forbids_dlopen=True)) for name in "abc"]
    (found,) = checked(package(*files)).findings
    assert found.message.startswith("`demo/_a.so` (like 2 other files) ")
    assert found.evidence[-2:] == ("also in: demo/_b.so", "also in: demo/_c.so")


def test_an_ignore_silences_one_library_and_not_its_neighbours():
    ignore = Ignore("library-not-allowed", None, "libb.so", "users have it", own=True)
    report = checked(needing("liba.so", "libb.so", "libc3.so"), ignores=(ignore,))
    assert [finding.about for finding in report.findings] == ["liba.so, libc3.so"]
    assert [item.finding.about for item in report.ignored] == ["libb.so"]


def test_a_baseline_accepts_each_library_and_no_new_one():
    before = audit(needing("liba.so", "libb.so"))
    baseline = by_key(before.states(before.check()))
    assert checked(needing("liba.so"), baseline).verdict == "pass"
    report = checked(needing("liba.so", "libb.so", "libnew.so"), baseline)
    assert {finding.about for finding in report.findings} == {"libnew.so"}


def test_fit_keeps_a_finding_for_each_wheel_and_tells_them_once():
    wheels = (
        package(cxx("a/_a.so", "GLIBCXX_3.4.29", "CXXABI_1.3.11"), project="a", tag=OLD),
        package(cxx("b/_b.so", "CXXABI_1.3.13"), project="b", tag=OLD),
    )
    judged = audit(*wheels, targets=choose_targets(["centos-7"]))
    report = by_cause(judged.fit(), judged)
    assert [finding.wheel for finding in report.findings] == [built.name for built in wheels]
    assert [row.why for row in report.blocked] == [finding.message for finding in report.findings]
    write_text(page := Page(200), report)
    (line,) = (line for line in click.unstyle(str(page)).splitlines() if "error[" in line)
    assert "need CXXABI_1.3.13 and GLIBCXX_3.4.29" in line


def test_omissions_with_one_cause_come_in_the_same_words():
    summary = "symbols", "nothing tells"
    items = [
        NotChecked("a", "1 symbol", "libx is unknown", ("x",), summary=summary),
        NotChecked("b", "2 symbols", "liby is unknown", ("x", "y"), summary=summary),
        NotChecked("b", "`libx`", "it may be in /opt"),
        NotChecked("b", "`liby`", "it may be in /opt"),
    ]
    assert [(item.wheel, item.what) for item in in_few_lines(items)] == [
        ("a", "2 symbols"),
        ("b", "2 symbols"),
        ("b", "`libx` and `liby`"),
    ]


def test_a_fault_that_the_builds_for_many_pythons_share_is_told_once():
    wheels = (
        package(
            module(f"demo/_a.cpython-{python}-x86_64-linux-gnu.so", needed=["libfoo.so.1"]),
            tag=f"cp{python}-cp{python}-manylinux_2_17_x86_64",
        )
        for python in (310, 311, 312)
    )
    write_text(page := Page(200), audit(*wheels).check())
    assert str(page).count("error[library-not-allowed]") == 1


def test_programs_get_the_single_findings_that_people_read_as_one(wheelcheck, tmp_path):
    names = ["liba.so", "libb.so"]
    path = wheel(extension(uses={name: [] for name in names})).write(tmp_path)

    assert "fail: 1 error" in wheelcheck("check", path).words
    in_json = wheelcheck("check", path, "--format", "json").report["findings"]
    assert [finding["about"] for finding in in_json] == names
    assert [finding.about for finding in check(path).findings] == names
