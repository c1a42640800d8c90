"""The matrix of a release, and changes that many of its wheels share."""

import json
from dataclasses import replace

import pytest

from tests.report.test_schema import STRICT
from testwheels.facts import audit, library, package, sdist
from wheelcheck.audit.diff import diff
from wheelcheck.model.findings import NotChecked
from wheelcheck.report.as_json import to_json
from wheelcheck.report.html.page import to_html
from wheelcheck.report.markdown import to_markdown
from wheelcheck.report.text.page import Page
from wheelcheck.report.text.report import write_text

TAGS = [f"cp{n}-cp{n}-manylinux_2_17_x86_64" for n in (39, 310, 311)]


def as_text(report, verbose=False, width=80):
    write_text(page := Page(width, verbose), report)
    return str(page)


@pytest.fixture(scope="module")
def changed():
    def release(version, name, tags):
        wheels = (package(library(f"demo.libs/{name}"), version=version, tag=tag) for tag in tags)
        return audit(
            *wheels, package(version=version, tag="cp39-abi3-win32"), sdist("demo", version)
        )

    return diff(release("1.0", "libssl.so.1.1", TAGS), release("1.1", "libssl.so.3", TAGS[1:]))


def test_the_matrix_shows_what_is_there_and_what_is_missing(changed):
    assert (
        "                   cp39    cp39-abi3 cp310 cp311\n"
        "  manylinux_x86_64 MISSING -         2.17  2.17\n"
        "  win32            -       yes       -     -\n"
    ) in as_text(changed)
    assert "| `manylinux_x86_64` | **MISSING** | - | 2.17 |" in to_markdown(changed, verbose=False)
    assert '<td class="fail">MISSING</td>' in to_html(changed, verbose=False)


def test_a_wide_matrix_comes_in_parts(changed):
    assert "cp310 cp311\n  manylinux_x86_64 2.17  2.17\n" in as_text(changed, width=40)


def test_a_single_wheel_has_no_matrix():
    assert "cp311 " not in as_text(audit(package(), sdist()).check())


def test_a_shared_change_is_told_once_but_stays_with_each_wheel_in_json(changed):
    pages = [as_text(changed), *(to(changed, verbose=False) for to in (to_markdown, to_html))]
    content = json.loads(to_json(changed))

    assert [page.count("it bundles") for page in pages] == [1, 1, 1]
    assert as_text(changed, verbose=True).count("it bundles") == 2
    assert [f["about"] for f in content["findings"]].count("libssl") == 2
    assert content["compared"][0]["old"] == f"demo-1.0-{TAGS[1]}.whl"
    STRICT.validate(content)


def test_a_version_from_a_wheel_stays_text(changed):
    (release,) = changed.releases
    report = replace(changed, releases=(replace(release, version="<blink>\x1b"),))

    assert "<blink>\x1b" not in as_text(report)
    assert "`demo <blink>\\x1b`" in to_markdown(report, verbose=False)
    assert "<blink>" not in to_html(report, verbose=False)


def test_every_kind_of_input_is_named_among_many_omissions():
    systems = ["win32", "macosx_11_0_arm64", "ios_13_0_arm64_iphoneos", "pyodide_2024_0_wasm32"]
    wheels = [package(tag=f"cp3{n}-cp3{n}-manylinux_2_17_x86_64") for n in range(6, 27)]
    report = audit(*wheels, *(package(tag=f"py3-none-{s}") for s in systems), sdist()).check()
    others = [NotChecked(wheel.name, wheel.name, "a reason") for wheel in wheels]
    words = as_text(replace(report, not_checked=(*others, *report.not_checked)))

    assert "what an sdist builds" in words and "1 sdist" in " ".join(words.split())
