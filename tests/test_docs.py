import json
import re
from pathlib import Path

import pytest

import wheelcheck
from testwheels.elves import extension
from testwheels.pairs.pair import wheel
from testwheels.profiles import profile
from tools.make_rule_reference import REFERENCE, reference_text
from wheelcheck.config.keys import wheel_keys
from wheelcheck.config.project import configure
from wheelcheck.formats.zip.limits import Limits
from wheelcheck.support.sizes import parse_size
from wheelcheck.targets.policy.policies import load_policies

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "policies/README.md", *sorted(ROOT.glob("docs/*/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_rule_reference_has_not_drifted():
    assert REFERENCE.read_text() == reference_text(), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https:|#)([^)#]+)", page.read_text())

    assert [link for link in links if not (page.parent / link).exists()] == []


def test_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()

    pages = [str(page.relative_to(ROOT)) for page in ROOT.glob("docs/*/*.md")]
    assert [page for page in pages if page not in readme] == []


@pytest.mark.parametrize("page", ["docs/reference/configuration.md", "docs/guides/release-gate.md"])
def test_example_configurations_are_valid(page, tmp_path):
    (tmp_path / "nodes").mkdir()
    (tmp_path / "nodes/n1.json").write_text(json.dumps(profile("n1")))
    (tmp_path / "example.toml").write_text(blocks(page, "toml")[0])

    assert configure(tmp_path / "example.toml").settings.general.policy.policy == "manylinux_2_28"


def test_every_key_and_limit_is_documented():
    keys, limits = (
        (ROOT / f"docs/{name}.md").read_text()
        for name in ("reference/configuration", "internals/linking")
    )
    rows = re.findall(r"\| `(\w+)` \|.*\| ([0-9][^|]*) \|", limits)

    names = wheel_keys(ROOT, load_policies())
    assert [key for key in names if f"| `{key}` |" not in keys] == []
    assert {name: parse_size(value.replace(",", "")) for name, value in rows} == vars(Limits())


def test_the_example_for_contributors_runs():
    names = {}
    exec(blocks("CONTRIBUTING.md", "python")[0], names)

    assert names["found"].about == "libfoo.so.1"


def test_api_page(tmp_path, monkeypatch, capsys):
    wheel(extension()).write(tmp_path / "dist")
    monkeypatch.chdir(tmp_path)

    exec(blocks("docs/reference/api.md", "python")[0], {})

    assert capsys.readouterr().out == "pass ['manylinux_2_5_x86_64']\n"
    assert all(
        f"`{name}" in (ROOT / "docs/reference/api.md").read_text() for name in wheelcheck.__all__
    )
