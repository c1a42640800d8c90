import json

import pytest

from testwheels.facts import audit, package, sdist
from wheelcheck.audit.baseline.file import read_baseline, write_baseline
from wheelcheck.audit.baseline.states import by_key
from wheelcheck.config.matrix import expected_wheels

LINUX, MUSL, ARM = "manylinux_2_17_x86_64", "musllinux_1_2_x86_64", "manylinux_2_17_aarch64"
MAC, INTEL, FAT = "macosx_11_0_arm64", "macosx_10_9_x86_64", "macosx_10_9_universal2"
CP311, CP312, PURE = "cp311-cp311-", "cp312-cp312-", "py3-none-any"


def release(tags, version="1.1", project="demo"):
    return [
        sdist(project, version)
        if tag == "sdist"
        else package(project=project, version=version, tag=tag)
        for tag in tags
    ]


def recorded(*packages):
    old = audit(*packages)
    return by_key(old.states(old.check()))


def missing(report):
    found = (finding for finding in report.findings if finding.rule == "wheel-missing")
    return sorted(
        f"{item} {f.severity}".removesuffix(" error") for f in found for item in f.evidence
    )


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ([CP311 + LINUX, CP312 + LINUX], [CP311 + LINUX], [f"cp312-{LINUX}"]),
        ([CP311 + LINUX, CP312 + LINUX], [f"cp310-abi3-{LINUX}"], []),
        ([CP311 + LINUX, CP312 + LINUX], [f"cp312-abi3-{LINUX}"], [f"cp311-{LINUX}"]),
        ([CP311 + LINUX, CP311 + MAC], [PURE], []),
        ([f"cp311-abi3-{LINUX}"], [CP311 + LINUX, CP312 + LINUX], []),
        ([f"py3-none-{LINUX}"], [f"cp39-abi3-{LINUX}"], []),
        (["py2.py3-none-any"], [PURE], []),
        ([PURE], [CP311 + LINUX], ["py3-any warning"]),
        ([f"cp314-cp314t-{LINUX}"], [f"cp310-abi3-{LINUX}"], [f"cp314t-{LINUX}"]),
        ([f"pp311-pypy311_pp73-{LINUX}"], [CP311 + LINUX], [f"pp311-{LINUX}"]),
        ([CP311 + LINUX], [CP311 + "manylinux_2_28_x86_64"], []),
        ([CP311 + LINUX], [CP311 + MUSL], [f"cp311-{LINUX} warning"]),
        ([CP311 + MAC, CP311 + INTEL], [CP311 + FAT], []),
        ([CP311 + FAT], [CP311 + MAC, CP311 + INTEL], []),
        ([CP311 + FAT], [CP311 + MAC], [f"cp311-{FAT}"]),
        ([CP311 + FAT, CP311 + INTEL], [CP311 + FAT], [f"cp311-{INTEL} warning"]),
        ([CP311 + LINUX, PURE], [PURE], [f"cp311-{LINUX}"]),
        (
            [CP311 + LINUX, CP311 + "manylinux_2_28_x86_64"],
            [CP311 + "manylinux_2_28_x86_64"],
            [f"cp311-{LINUX}"],
        ),
        ([CP311 + LINUX, "sdist"], [PURE], ["sdist"]),
        ([CP311 + "android_24_x86_64"], [CP311 + LINUX], ["cp311-android_24_x86_64 warning"]),
    ],
)
def test_what_a_release_lacks_of_its_baseline(old, new, lost, tmp_path):
    write_baseline(tmp_path / "last.json", recorded(*release(old, "1.0")))
    baseline = read_baseline(tmp_path / "last.json")

    assert missing(audit(*release(new), pypi=True).check(baseline)) == lost
    assert missing(audit(*release(new)).check(baseline)) == []
    assert audit(*release(old)).check(baseline).findings == ()


def test_a_baseline_that_lists_no_wheels_is_held_to_its_pythons(tmp_path):
    tags = [CP311 + LINUX, CP312 + LINUX, CP311 + MUSL, "py2.py3-none-any"]
    write_baseline(path := tmp_path / "last.json", recorded(*release(tags, "1.0")))
    content = json.loads(path.read_text())
    for state in content["projects"]["demo"].values():
        del state["wheels"], state["bundled"]
    path.write_text(json.dumps(content))

    whole = audit(*release([*tags, CP311 + MAC, "sdist"]), pypi=True)
    assert missing(whole.check(read_baseline(path))) == []
    part = audit(*release(tags[1:]), pypi=True)
    assert missing(part.check(read_baseline(path))) == [f"cp311-{LINUX}"]


def test_each_cause_is_one_finding():
    old = [python + platform for python in (CP311, CP312) for platform in (LINUX, MUSL, ARM)]
    baseline = recorded(*release(old, "1.0"), *release([PURE], "1.0", "plugin"))
    report = audit(*release([CP311 + LINUX, CP311 + MUSL]), pypi=True).check(baseline)

    assert {f.about: f.message for f in report.findings if f.rule == "wheel-missing"} == {
        "demo cp312": "demo has no wheel for cp312 on 2 platforms, which 1.0 had",
        "demo manylinux_aarch64": "demo has no wheel for manylinux_aarch64, but 1.0 had 2",
        "plugin": "plugin has no file at all, but 1.0 had 1",
    }


@pytest.mark.parametrize(
    ("other", "is_stale"),
    [
        (release([CP312 + MAC], "1.0"), True),
        (release(["sdist"], "1.1rc1"), True),
        (release([CP312 + MAC], "1.1.0"), False),
        (release([CP312 + MAC], "1.1+cpu"), False),
        (release([PURE], "1.0", "plugin"), False),
    ],
)
def test_a_second_version_is_stale_only_in_a_whole_release(other, is_stale):
    def stale(**settings):
        found = audit(*release([CP311 + LINUX]), *other, **settings).check().findings
        return [finding.evidence for finding in found if finding.rule == "stale-file"]

    assert (stale(pypi=True), stale()) == ([(other[0].name,)] * is_stale, [])


def test_a_stale_wheel_fills_no_place():
    baseline = recorded(*release([CP311 + LINUX, CP312 + LINUX], "1.0"))
    files = [*release([CP311 + LINUX]), *release([CP312 + LINUX], "1.0")]

    assert missing(audit(*files, pypi=True).check(baseline)) == [f"cp312-{LINUX}"]


@pytest.mark.parametrize(
    ("keys", "tags", "lost"),
    [
        ({}, [f"cp39-abi3-{LINUX}"], []),
        ({}, [PURE], ["cp311-manylinux_x86_64"]),
        (
            {"platforms": "manylinux2014_x86_64"},
            [CP311 + "manylinux_2_28_x86_64"],
            [f"cp311-{LINUX}"],
        ),
        ({"platforms": "macosx_11_0_arm64 macosx_x86_64"}, [CP311 + FAT], []),
        ({"pythons": "cp311-abi3"}, [CP311 + LINUX], ["cp311-abi3-manylinux_x86_64"]),
        ({"projects": "Other"}, [CP311 + LINUX], ["cp311-manylinux_x86_64 warning"]),
    ],
)
def test_what_a_release_lacks_of_its_matrix(keys, tags, lost):
    matrix = expected_wheels({"pythons": "cp311", "platforms": "manylinux_x86_64"} | keys)

    assert missing(audit(*release(tags), matrix=matrix).check()) == lost


def test_a_pure_companion_is_not_held_to_the_matrix_and_a_gap_is_told_once():
    matrix = expected_wheels({"pythons": "cp311 cp312", "platforms": "manylinux_x86_64"})
    baseline = recorded(*release([CP311 + LINUX, CP312 + LINUX], "1.0"))
    files = [*release([CP311 + LINUX]), *release([PURE], project="plugin")]

    assert missing(audit(*files, matrix=matrix).check(baseline)) == ["cp312-manylinux_x86_64"]
