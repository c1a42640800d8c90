import json
import subprocess
import sys

import pytest
from trove_classifiers import classifiers

from testwheels.facts import findings, package
from testwheels.sdists import Sdist
from testwheels.uploads import UPLOADS, check_for_pypi, described, pure, refusals, stating
from wheelcheck.rules.release.pypi import description

RULES = ("pypi-refuses", "twine-refuses")


@pytest.mark.parametrize("name", UPLOADS)
def test_upload(name, tmp_path):
    upload = UPLOADS[name]
    found = refusals(upload.built.write(tmp_path))

    expected = [(f"{upload.refuser}-refuses", upload.about, "error")] if upload.about else []
    assert [(f.rule, f.about, f.severity) for f in found] == expected
    assert all(upload.mentions in f"{f.message} {f.hint}" for f in found)


TAKEN = """win32 win_arm64 linux_armv6l manylinux2014_ppc64 manylinux_2_39_riscv64
musllinux_1_2_s390x macosx_10_9_intel macosx_26_0_arm64 ios_13_0_arm64_iphonesimulator
android_24_armeabi_v7a pyemscripten_2026_0_wasm32"""
REFUSED = """win_arm32 linux_armv5l linux_aarch64 manylinux2010_aarch64 manylinux2014_riscv64
manylinux_2_36_loongarch64 musllinux_1_2_ppc64 macosx_14_2_arm64 macosx_16_0_arm64
macosx_11_0_aarch64 ios_13_0_armv7_iphoneos android_24_aarch64 pyodide_2025_0_wasm32
freebsd_14_1_amd64 macosx_27_0_arm64.linux_x86_64"""


@pytest.mark.parametrize(
    ("platforms", "severities"),
    [(TAKEN, []), (REFUSED, ["error"]), ("macosx_27_0_arm64", ["warning"])],
    ids=["taken", "refused", "coming"],
)
def test_platforms(platforms, severities):
    for platform in platforms.split():
        found = findings(package(tag=f"py3-none-{platform}"), pypi=True)
        assert [f.severity for f in found if f.rule in RULES] == severities, platform


def newest(series):
    numbers = (name.removeprefix(series).split(".") for name in classifiers if series in name)
    return max((int(n[0]), int(n[1])) for n in numbers if n[1:] and "".join(n).isdigit())


def test_a_classifier_that_may_be_new_is_never_a_sure_fault(tmp_path):
    python, django = "Programming Language :: Python :: ", "Framework :: Django :: "
    expected = {
        f"{python}3.{newest(python)[1] + 1}": ("warning", True),
        f"{django}{newest(django)[0] + 1}.0": ("warning", True),
        f"{python}4": ("error", True),
        "Framework :: Newcomer": ("error", True),
        "Private :: Ours": ("error", False),
    }
    found = refusals(pure(*(f"Classifier: {name}" for name in expected)).write(tmp_path))

    judged = {f.about.removeprefix("classifier "): (f.severity, bool(f.guess)) for f in found}
    assert judged == expected


def test_metadata_that_is_newer_than_pypi_is_known_to_take(tmp_path, monkeypatch):
    monkeypatch.setattr("wheelcheck.rules.release.pypi.fields._NEWEST_METADATA", (2, 4))
    (found,) = refusals(stating("2.5", "Summary: Not judged before").write(tmp_path))

    assert (found.about, found.severity) == ("metadata-version", "warning")


def test_a_release_has_one_sdist(tmp_path):
    Sdist().write(tmp_path), Sdist(project="other").write(tmp_path)
    assert refusals(tmp_path) == []

    Sdist(version="1.0.0").write(tmp_path)
    assert [found.about for found in refusals(tmp_path)] == ["second sdist"]


def test_a_missing_description_is_told_once(tmp_path):
    pure().write(tmp_path), Sdist().write(tmp_path)
    pure("", "text", project="other").write(tmp_path)

    found = check_for_pypi(tmp_path).findings
    missing = [f.about for f in found if f.rule == "description-missing"]
    assert missing == ["description", "description-content-type"]


@pytest.mark.parametrize(
    "markup",
    [
        ".. include:: {path}",
        ".. raw:: html\n   :file: {path}",
        ".. csv-table::\n   :url: file://{path}",
        ".. image:: {path}\n   :loading: embed",
    ],
)
def test_a_description_reads_no_file_whatever_docutils_is_told(markup, tmp_path, monkeypatch):
    """Each of these would render if it could read the file."""
    (tmp_path / "a.png").write_text("text")
    (tmp_path / "docutils.conf").write_text("[general]\nfile_insertion_enabled: 1\nraw_enabled: 1")
    monkeypatch.chdir(tmp_path)
    (found,) = refusals(described(markup.format(path=tmp_path / "a.png")).write(tmp_path))

    assert "disabled" in found.message or "deactivated" in found.message


def test_a_huge_description_is_listed_as_not_checked(tmp_path):
    path = described("`" + "a" * description.LONGEST_RENDERED).write(tmp_path)
    report = check_for_pypi(path)

    assert not report.findings
    assert "the description's markup" in [item.what for item in report.not_checked]


@pytest.mark.parametrize(
    "built",
    [
        described("".join(f"{' ' * depth}a\n\n" for depth in range(400))),
        pure(f"Requires-Dist: a; {'(' * 2000}os_name == 'a'{')' * 2000}"),
    ],
    ids=["description", "requirement"],
)
def test_deep_nesting_is_a_finding(built, tmp_path):
    assert check_for_pypi(built.write(tmp_path)).verdict == "fail"


def test_a_baseline_accepts_one_classifier_and_not_the_next(wheelcheck, tmp_path):
    old = pure("Classifier: Private :: A").write(tmp_path / "old")
    new = pure("Classifier: Private :: A", "Classifier: Private :: B").write(tmp_path / "new")
    wheelcheck("baseline", old, "--pypi", "-o", "base.json")
    done = wheelcheck("check", new, "--pypi", "--baseline", "base.json", "--format", "json")

    errors = [f["about"] for f in done.report["findings"] if f["severity"] == "error"]
    assert errors == ["classifier Private :: B"]


def test_the_libraries_are_imported_only_for_pypi(tmp_path):
    path = pure("Author-email: a@example.org", "Home-page: https://example.org", "", "a")
    script = """
import json, sys, wheelcheck
for config in None, sys.argv[2]:
    wheelcheck.check(sys.argv[1], config=config)
    print(json.dumps(list(sys.modules)))
"""
    (config := tmp_path / "wheelcheck.toml").write_text("pypi = true")
    output = subprocess.check_output([sys.executable, "-c", script, path.write(tmp_path), config])
    heavy = {"docutils", "email_validator", "packaging.metadata", "rfc3986", "trove_classifiers"}

    assert [heavy & set(json.loads(line)) for line in output.splitlines()] == [set(), heavy]
