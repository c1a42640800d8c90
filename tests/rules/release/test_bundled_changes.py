from dataclasses import replace

import pytest

from testwheels.facts import audit, library, package
from wheelcheck.audit.baseline.file import read_baseline, write_baseline
from wheelcheck.audit.baseline.states import by_key
from wheelcheck.audit.diff import diff


def bundling(*libraries, python="cp311"):
    """Each library is a file name, and perhaps the version that it states."""
    files = [
        replace(library(f"demo.libs/{name}"), stated_version=version or None)
        for name, _, version in (text.partition(" ") for text in libraries)
    ]
    return package(*files, tag=f"{python}-{python}-manylinux_2_17_x86_64")


def through_a_baseline(side, path):
    write_baseline(path, by_key(side.states(side.check())))
    return read_baseline(path)


def changes(old, new):
    return [(f.about, f.severity) for f in diff(old, new).findings if f.rule == "bundled-changed"]


@pytest.mark.parametrize(
    ("old", "new", "severity"),
    [
        (["libx-3e69114b.so.1 1.2"], ["libx-0badcafe.so.1 1.2"], None),
        (["libx.so.1"], ["libx.so.1 1.2"], None),
        (["libx.so.1 1.9"], ["libx.so.1 1.10"], "note"),
        (["libx.so.1 1.1.1w"], ["libx.so.1 1.1.1k"], "warning"),
        (["libx.so.1 1.9"], ["libx.so.1 2.0"], "warning"),
        (["libx.so.1.1"], ["libx.so.3"], "warning"),
        (["libx.so.3"], ["libx.so.3", "libx.so.5"], "warning"),
        ([], ["libx.so.1"], "warning"),
        (["libx.so.1"], [], "note"),
    ],
)
def test_a_library_that_came_went_or_changed(old, new, severity, tmp_path):
    before, after = audit(bundling(*old)), audit(bundling(*new))
    expected = [("libx", severity)] if severity else []

    assert changes(before, after) == expected
    assert changes(through_a_baseline(before, tmp_path / "last.json"), after) == expected


def test_each_python_is_held_to_its_own_libraries(tmp_path):
    wheels = [bundling("libx.so.1"), bundling("libx.so.2", "liby.so", python="cp312")]
    baseline = through_a_baseline(audit(*wheels), tmp_path / "last.json")
    newer = bundling("libx.so.2", "liby.so", python="cp313")

    assert changes(baseline, audit(*wheels, newer)) == changes(baseline, baseline) == []
    assert changes(baseline, audit(bundling("libx.so.2"), wheels[1])) == [("libx", "warning")]


def test_a_baseline_that_omits_them_causes_no_finding():
    side = audit(bundling("libx.so.1"))
    states = by_key(replace(state, bundled=None) for state in side.states(side.check()))
    report = diff(states, side)

    assert report.findings == ()
    assert "changes to bundled libraries" in [item.what for item in report.not_checked]
