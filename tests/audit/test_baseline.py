import json
import shutil
from pathlib import Path

import pytest

from testwheels.elves import extension, library
from testwheels.pairs.links import MUSL, using
from testwheels.pairs.pair import wheel
from testwheels.wheels import MODULE, Wheel
from wheelcheck.audit.baseline.file import read_baseline, write_baseline

STORED = Path(__file__).parents[1] / "released"
ROOMY = "manylinux_2_28_x86_64"


def release(folder, version, *undefined, math="lgamma@GLIBC_2.23", python="311"):
    shutil.rmtree(folder, ignore_errors=True)
    module = extension(uses={"libm.so.6": [math], "": undefined})
    files = {MODULE.replace("311", python): module}
    return Wheel(files, ROOMY, f"cp{python}-cp{python}", version=version).write(folder)


def found(done):
    return [(f["rule"], f["evidence"]) for f in done.report["findings"] if f["severity"] != "note"]


@pytest.fixture
def recorded(wheelcheck, tmp_path):
    release(tmp_path / "dist", "1.0", "known_gap")
    assert (
        "accepting 1 finding: undefined-symbol"
        in wheelcheck("baseline", "dist", "-o", "last.json").words
    )
    return lambda: wheelcheck("check", "dist", "--baseline", "last.json", "--format", "json")


def test_accepted_findings_pass_in_the_next_release_and_python(recorded, tmp_path):
    release(tmp_path / "dist", "1.1", "known_gap", python="312")
    done = recorded()

    assert (done.status, found(done), len(done.report["ignored"])) == (0, [], 1)


def test_a_new_symbol_in_an_accepted_finding_fails(recorded, tmp_path):
    release(tmp_path / "dist", "1.1", "known_gap", "new_gap")

    assert found(recorded()) == [("undefined-symbol", ["known_gap", "new_gap"])]


def test_a_regression_fails_until_the_baseline_moves_forward(recorded, wheelcheck, tmp_path):
    release(tmp_path / "dist", "1.1", math="expf@GLIBC_2.27")
    assert found(recorded()) == [("floor-rose", ["expf@GLIBC_2.27"])]

    shutil.copy("last.json", "before.json")
    wheelcheck("baseline", "dist", "-o", "last.json")
    assert recorded().status == 0
    for new in ("dist", "last.json"):
        done = wheelcheck("diff", "before.json", new, "--format", "json")
        assert (done.status, found(done)) == (1, [("floor-rose", ["expf@GLIBC_2.27"])])


def test_recording_keeps_other_platforms_and_is_stable(recorded, wheelcheck, tmp_path):
    musl = wheel(extension(uses=MUSL), platform="musllinux_1_2_x86_64").write(tmp_path / "musl")
    assert "no earlier state" in wheelcheck("check", musl, "--baseline", "last.json").words

    wheelcheck("baseline", musl, "-o", "last.json")
    text = Path("last.json").read_text()
    wheelcheck("baseline", "dist", "-o", "last.json")

    assert list(json.loads(text)["projects"]["demo"]) == ["x86_64", "x86_64 musl"]
    assert Path("last.json").read_text() == text


def test_the_configuration_can_name_the_baseline(wheelcheck, tmp_path):
    release(tmp_path / "dist", "1.0", "known_gap")
    Path("wheelcheck.toml").write_text('baseline = "last.json"')

    assert [wheelcheck(command, "dist").status for command in ("check", "baseline", "check")] == [
        2,
        0,
        0,
    ]


def test_nothing_is_overwritten_by_mistake(recorded, wheelcheck, tmp_path):
    Path("notes.json").write_text('{"mine": 1}')
    before = Path("last.json").read_text()

    assert wheelcheck("baseline", "dist", "-o", "notes.json").status == 2
    assert wheelcheck("baseline", "dist", "missing.whl", "-o", "last.json").status == 2
    assert (Path("notes.json").read_text(), Path("last.json").read_text()) == (
        '{"mine": 1}',
        before,
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"wheelcheck_baseline": 1', '"wheelcheck_baseline": 2', "upgrade"),
        ('"size":', '"size": "big", "was":', "`projects.demo.x86_64.size` must be a whole number"),
        ('"projects"', "<<<<<<< HEAD", "not valid JSON"),
    ],
)
def test_a_broken_baseline_names_the_field(old, new, message, recorded):
    Path("last.json").write_text(Path("last.json").read_text().replace(old, new))
    done = recorded()

    assert done.status == 2 and "last.json" in done.err and message in done.err


def test_two_single_wheels_are_compared_whatever_their_names(wheelcheck, tmp_path):
    old = Wheel({"a/_core.so": extension()}, ROOMY, project="old_name").write(tmp_path)
    new = Wheel({"a/_core.so": using("libm.so.6", "expf@GLIBC_2.27")}, ROOMY).write(tmp_path)

    assert "it needs GLIBC_2.27" in wheelcheck("diff", old, new).words
    assert wheelcheck("diff", new, old).status == 0


def test_format_1_still_opens_whole(tmp_path):
    write_baseline(tmp_path / "again.json", read_baseline(STORED / "baseline-1.json"))

    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(
        (STORED / "baseline-1.json").read_text()
    )


def needing_libgone(folder, *files):
    shutil.rmtree(folder, ignore_errors=True)
    uses = {"libgone.so.1": ["gone"]}
    built = {
        f"demo/{name}.so": library(uses=uses)
        if "lib" in name
        else extension(f"PyInit_{name}", uses=uses)
        for name in files
    }
    Wheel(built).write(folder)


@pytest.mark.parametrize(
    ("files", "status", "status_without_files"),
    [
        (["a", "b"], 0, 0),
        (["b"], 0, 0),
        (["a", "b", "c"], 1, 1),
        (["a", "b", "libplugin"], 1, 0),
    ],
)
def test_a_finding_that_gains_a_file_is_new(
    files, status, status_without_files, wheelcheck, tmp_path
):
    needing_libgone(tmp_path / "dist", "a", "b")
    wheelcheck("baseline", "dist", "-o", "last.json")
    content = json.loads(Path("last.json").read_text())
    (accepted,) = content["projects"]["demo"]["x86_64"]["accepted"]
    assert accepted.pop("files") == ["demo/a.so", "demo/b.so"]
    Path("without.json").write_text(json.dumps(content))

    needing_libgone(tmp_path / "dist", *files)

    assert wheelcheck("check", "dist", "--baseline", "last.json").status == status
    assert wheelcheck("check", "dist", "--baseline", "without.json").status == status_without_files


def test_a_platform_is_dropped_by_replacing_the_baseline(wheelcheck, tmp_path):
    kept, dropped = (Wheel({"demo.py": ""}, p).write(tmp_path) for p in ("win_amd64", "win32"))
    check = ["check", kept, "--pypi", "--baseline", "last.json"]
    wheelcheck("baseline", kept, dropped, "-o", "last.json")

    assert "kept demo 1.0 for win32" in wheelcheck("baseline", kept, "-o", "last.json").words
    assert "`wheelcheck baseline --replace`" in wheelcheck(*check).words
    wheelcheck("baseline", kept, "-o", "last.json", "--replace")
    assert wheelcheck(*check).status == 0
