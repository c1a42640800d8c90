import html
import re
from dataclasses import replace

import cmarkgfm
from cmarkgfm.cmark import Options
from hypothesis import given, settings
from hypothesis import strategies as st

from testwheels.hostile import NAMES
from wheelcheck import show
from wheelcheck.audit.fit import TargetResult
from wheelcheck.audit.run import Report
from wheelcheck.model.evidence import Remark
from wheelcheck.model.findings import NotChecked
from wheelcheck.report.markdown import to_markdown
from wheelcheck.report.text.matrix import AREA_TITLES
from wheelcheck.rules.release.size import TOO_LARGE

OWN_TAGS = {*"h2 h3 p ul li strong code pre table thead tbody tr th td".split()}  # noqa: SIM905
PIECES = [*"`*_~[]()<>&!|\\#@$:-+=. \n1ab", "``", "www.a.b", "http://a.b", "a@b.c", "&lt;", "<i>"]


def rendered(markdown):
    """By GitHub's own parser, with raw HTML let through."""
    return cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE)


def tags(page):
    return re.findall(r"<([^ >]+)", page)


def words(page):
    return html.unescape(re.sub("<[^>]*>", "", page))


def test_it_makes_no_element_but_its_own(any_run):
    assert {tag.lstrip("/") for tag in tags(rendered(any_run.text("markdown")))} <= OWN_TAGS


def test_it_tells_everything(checked):
    text = words(rendered(checked.text("markdown")))
    assert text.startswith("wheelcheck check: fail")
    for expected in ("broken-1.0", "expf@GLIBC_2.27", "the CPU on centos-7", "the build <system>"):
        assert expected in text


def test_fit_has_its_matrix(fitted):
    rows = re.findall(r"<tr>(.*?)</tr>", rendered(fitted.text("markdown")), re.DOTALL)
    cells = {row[0]: row[1:8] for row in (words(row).strip().split("\n") for row in rows)}
    assert cells["gpu[01-02]"][:2] == ["ok", "ok"]
    assert cells["old01"][:2] == ["ok", "FAIL"]
    assert cells["down01"] == ["?"] * 7


def test_names_can_be_read(hostile):
    assert NAMES[0] in words(rendered(hostile.text("markdown")))


def test_backticks_do_not_end_the_block_of_facts(dist):
    report = show(dist["good"])
    compilers = {"`" * length + tail: ("f",) for length in (3, 300) for tail in ("", "<i>")}
    report = replace(report, wheels=(replace(report.wheels[0], compilers=compilers),))
    assert tags(rendered(to_markdown(report, verbose=False)))[-4:] == [
        "pre",
        "code",
        "/code",
        "/pre",
    ]


def report_with(text):
    finding = TOO_LARGE.finding("w", None, text, [Remark(text)], hint=text)
    return Report(
        "check",
        (),
        targets=(TargetResult(text, (), text, "pass", dict.fromkeys(AREA_TITLES, "pass")),),
        findings=(finding,),
        not_checked=(NotChecked(None, text, text),),
    )


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join))
def test_no_text_changes_the_structure(text):
    def structure(text):
        page = rendered(to_markdown(report_with(text), verbose=False))
        outside_code = words(re.sub("<code>.*?</code>", "", page))
        assert not re.search(r"[@#$]", outside_code)
        return [tag for tag in tags(page) if "code" not in tag]

    assert structure(text) == structure("plain")


def test_it_fits_a_job_summary():
    findings = [TOO_LARGE.finding(f"w{n}", None, "m" * 500, hint="h") for n in range(3000)]
    text = to_markdown(Report("check", (), findings=tuple(findings)), verbose=False)
    assert 900_000 < len(text.encode()) < 1 << 20
    assert "3,000 errors" in text and "too long for a job summary" in text
