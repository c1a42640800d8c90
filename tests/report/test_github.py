import re
from collections import Counter
from urllib.parse import unquote

import pytest

from testwheels.hostile import NAMES
from wheelcheck.report.formats import FORMATS

COMMAND = re.compile(
    r"::(error|warning|notice) title=wheelcheck ([a-z -]+)(?:,file=([^:,]*))?::(.*)"
)


def annotations(run):
    *lines, last = run.text("github").splitlines()
    assert last.startswith(f"{run.json()['verdict']}: ")
    return [[unquote(part or "") for part in COMMAND.fullmatch(line).groups()] for line in lines]


def test_each_entry_is_one_command_and_errors_lead(any_run):
    report, verdict = any_run.json(), any_run.text("github").splitlines()[-1]
    told = Counter({word: int(n) for n, word in re.findall(r"(\d+) (error|warning|note)", verdict)})
    expected = ["error"] * (len(report["unreadable"]) + told["error"])
    expected += ["warning"] * told["warning"]
    notices = told["note"] + bool(report["not_checked"]) + bool(report["ignored"])
    assert [level for level, *_ in annotations(any_run)] == expected + ["notice"] * notices
    assert {f["rule"] for f in report["findings"]} <= {rule for _, rule, *_ in annotations(any_run)}


def test_annotations_name_the_culprit_and_the_omissions(checked, dist):
    by_title = {title: (file, text) for _, title, file, text in annotations(checked)}
    assert by_title["unreadable"][0].endswith(dist["broken"].name)
    assert any("\n- expf@GLIBC_2.27\nhint: " in text for *_, text in annotations(checked))
    assert "the CPU on centos-7" in by_title["not checked"][1]
    assert "left by the build" in by_title["ignored"][1]


def test_an_escape_in_a_name_is_not_decoded(hostile):
    assert any("x%0A::error::" in text for *_, text in annotations(hostile))


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("fixture", ["hostile", "hostile_shown"])
def test_no_format_lets_a_name_command_the_runner(request, fixture, name):
    text = request.getfixturevalue(fixture).text(name)
    assert not re.search(r"##(vso)?\[", text)
    assert all(line.isprintable() for line in text.split("\n"))
    commands = [line for line in text.splitlines() if line.lstrip().startswith("::")]
    assert all(name == "github" and COMMAND.fullmatch(line) for line in commands)


def test_json_keeps_names_exactly(hostile):
    assert {f"demo/{name}.so" for name in NAMES} <= {*hostile.json()["wheels"][0]["elf_files"]}
