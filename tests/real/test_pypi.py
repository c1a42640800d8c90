"""`--pypi`, with twine and the files that PyPI did take as the judges."""

import re
from pathlib import Path

import pytest
from twine.commands.check import check as twine_check

from testwheels.uploads import UPLOADS, refusals
from tools.published import published_file

_NAMED = re.compile(r'"((?!demo-|app-|broken-)[\w.]+-\d[\w.-]+\.(?:whl|tar\.gz))"')
PUBLISHED = sorted(
    {
        name
        for path in Path(__file__).parent.glob("*.py")
        for name in _NAMED.findall(path.read_text())
    }
)
# PyPI has asked for normalised file names since 23 October 2025. These are from 2023 and 2024.
OLDER_THAN_THE_RULE = {"MarkupSafe-2.1.5": ["name"], "Pillow-10.0.0": ["name"]}


def twine_refuses(path):
    try:
        return twine_check([str(path)])
    except Exception:  # It raises several kinds for metadata that it cannot read.
        return True


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", UPLOADS)
def test_whatever_twine_check_refuses_is_refused(name, tmp_path):
    path = UPLOADS[name].built.write(tmp_path)

    assert twine_refuses(path) == UPLOADS[name].twine_sees_it
    assert refusals(path) or not UPLOADS[name].twine_sees_it


@pytest.mark.parametrize("name", PUBLISHED)
def test_no_published_file_is_refused_by_a_rule_of_its_time(name):
    release = "-".join(name.split("-")[:2])

    found = refusals(published_file(name))

    assert [finding.about for finding in found] == OLDER_THAN_THE_RULE.get(release, [])
