"""A `dist/` folder as a release leaves it: wheels for every system, and an sdist."""

import tarfile
import zipfile

import pytest

from testwheels.elves import extension
from testwheels.pairs.other_systems import MAC_MODULE, MACH_O, PE, WINDOWS_MODULE
from testwheels.pairs.pair import wheel
from testwheels.sdists import Sdist, tar_entry
from testwheels.wheels import Wheel, editing


@pytest.fixture
def dist(tmp_path):
    for built in (
        wheel(extension()),
        Wheel({MAC_MODULE: MACH_O}, "macosx_11_0_arm64"),
        Wheel({WINDOWS_MODULE: PE, "demo-1.0.data/scripts/run": "#!python"}, "win_amd64"),
        Sdist(),
    ):
        built.write(tmp_path / "dist")
    return tmp_path / "dist"


def test_unread_code_is_listed_and_linux_rules_leave_it_alone(dist, wheelcheck):
    options = "--policy manylinux_2_28 --target centos-7 --cpu haswell --format json"
    report = wheelcheck("check", dist, *options.split()).report

    assert (len(report["wheels"]), report["findings"]) == (4, [])
    listed = {item["what"]: item["evidence"] for item in report["not_checked"]}
    assert listed["native code for macOS"] == [MAC_MODULE]
    assert listed["native code for Windows"] == [WINDOWS_MODULE]
    assert "what an sdist builds" in listed


def test_text_gathers_the_files_that_have_only_an_archive_to_judge(dist, wheelcheck):
    text = wheelcheck("check", dist).out

    assert "No findings in 3 inputs\n  1 for macOS, 1 for Windows and 1 sdist\n" in text
    assert "not checked: native code for Windows" in text and "win_amd64.whl" not in text


def test_a_long_list_of_wheels_still_says_what_was_not_checked(wheelcheck, tmp_path):
    for number in range(21):
        Wheel({WINDOWS_MODULE: PE}, "win_amd64", version=str(number)).write(tmp_path)

    assert wheelcheck("check", tmp_path).out.count("not checked: native code for Windows") == 1


def test_other_systems_earn_no_tag_and_do_not_spoil_the_badge(dist, wheelcheck):
    wheels = wheelcheck("show", dist, "--format", "json").report["wheels"]

    assert [(w["other_system"], w["is_sdist"]) for w in wheels if not w["best_tag"]] == [
        ("macOS", False),
        ("Windows", False),
        (None, True),
    ]
    assert "manylinux_2_" in wheelcheck("check", dist, "--format", "badge").out


def test_policy_for_the_other_c_library_is_listed_only_if_it_holds_no_wheel(
    dist, wheelcheck, tmp_path
):
    musl = Wheel({"demo.py": ""}, "musllinux_1_2_x86_64").write(tmp_path)
    alone = wheelcheck("check", musl, "--policy", "manylinux_2_28")

    assert alone.status == 0 and "not checked: the policy manylinux_2_28" in alone.out
    assert "the policy" not in wheelcheck("check", musl, dist, "--policy", "manylinux_2_28").out


def test_required_exports_are_asked_of_linux_wheels_alone(dist, wheelcheck, tmp_path):
    config = tmp_path / "wheelcheck.toml"
    config.write_text('required-exports = { "*.so" = ["absent"] }')
    report = wheelcheck("check", dist, "--config", config, "--format", "json").report

    assert ["linux" in finding["wheel"] for finding in report["findings"]] == [True]


def test_record_of_a_windows_wheel_is_checked(wheelcheck, tmp_path):
    spoilt = Wheel({WINDOWS_MODULE: PE}, "win32", tamper=editing(".pyd", lambda _: PE + b"x"))

    assert "error[record-mismatch]" in wheelcheck("check", spoilt.write(tmp_path)).out


def test_wheels_for_different_systems_are_not_installed_together(wheelcheck, tmp_path):
    def conflicts(platform):
        one = Wheel({"shared.py": "1"}, "macosx_11_0_arm64").write(tmp_path)
        other = Wheel({"shared.py": "2"}, platform, project="other").write(tmp_path)
        return "file-conflict" in wheelcheck("check", one, other).out

    others = ("macosx_14_0_arm64", "any", "macosx_11_0_x86_64", "manylinux_2_17_x86_64")
    assert list(map(conflicts, others)) == [True, True, False, False]


def test_fit_judges_the_linux_wheel_alone(dist, wheelcheck):
    done = wheelcheck("fit", dist, "--target", "centos-7", "--format", "json")

    assert (done.status, len(done.report["wheels"])) == (0, 1)


def test_fit_refuses_a_project_with_no_linux_wheel(dist, wheelcheck):
    Wheel({}, "win_amd64", project="other").write(dist)
    done = wheelcheck("fit", dist, "--target", "centos-7")

    assert done.status == 2 and "other-1.0" in done.err and "a wheel for Windows" in done.err
    assert "build a wheel from it" in wheelcheck("fit", dist / "demo-1.0.tar.gz").err


def test_other_archives_in_the_folder_are_passed_over(dist, wheelcheck):
    for name in ("docs.zip", "manual-1.0.zip", "demo-1.0-docs.zip"):
        with zipfile.ZipFile(dist / name, "w") as archive:
            archive.writestr("index.html", "")
    (dist / "._demo-1.0.tar.gz").write_bytes(b"\0\5\x16\7")
    Sdist(project="other").write(dist)
    done = wheelcheck("check", dist, "--format", "json")

    assert (done.status, len(done.report["wheels"])) == (0, 5)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: b"not an archive", "not the archive that its name promises"),
        (lambda content: content[:-20], "cut short"),
        (lambda content: content[:-8] + bytes(8), "damaged"),
        (lambda content: b"", "an empty file"),
    ],
)
def test_damaged_sdist_is_named(spoil, cause, dist, wheelcheck):
    sdist = dist / "demo-1.0.tar.gz"
    sdist.write_bytes(spoil(sdist.read_bytes()))
    done = wheelcheck("check", dist)

    assert done.status == 2 and sdist.name in done.err and cause in done.err


def test_sdist_past_a_limit_is_refused(dist, wheelcheck):
    done = wheelcheck("check", dist / "demo-1.0.tar.gz", "--limit", "members=1")

    assert done.status == 2 and "over the limit of 1" in done.err


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        (tar_entry("demo-1.0/../../x"), "outside its folder"),
        (tar_entry("demo-1.0/x", tarfile.LNKTYPE, "../y"), "leads out"),
        (tar_entry("demo-1.0/x", tarfile.SYMTYPE, "/etc/hosts"), "leads out"),
        (tar_entry("demo-1.0/x", tarfile.CHRTYPE), "a device or a pipe"),
    ],
)
def test_members_that_pip_refuses(entry, fault, wheelcheck, tmp_path):
    done = wheelcheck("check", Sdist(entries=[entry]).write(tmp_path))

    assert done.status == 1 and fault in done.out


@pytest.mark.parametrize(
    "sdist", [Sdist(project="py-3to2"), Sdist(version="1.0-1"), Sdist(project="a.B-c")]
)
def test_hyphens_in_the_name_of_an_sdist(sdist, wheelcheck, tmp_path):
    assert "pass: no findings" in wheelcheck("check", sdist.write(tmp_path)).out
