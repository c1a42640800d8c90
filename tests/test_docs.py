import json
import re

import pytest

import wheelcheck
from testwheels.elves import extension
from testwheels.pairs.pair import wheel
from testwheels.profiles import profile
from tools import make_command_reference, make_json_reference, make_rule_reference
from tools.manual import MANUAL, NOT_RUN, ROOT, ShownCommand, anchors_of, blocks_of, prose_of
from wheelcheck.config.keys import wheel_keys
from wheelcheck.config.project import configure
from wheelcheck.formats.zip.limits import Limits
from wheelcheck.support.sizes import parse_size
from wheelcheck.targets.policy.policies import load_policies

PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "policies/README.md", *MANUAL]
GUIDES = [page for page in MANUAL if page.parent.name == "guides"]


def blocks(page, language):
    return [block.text for block in blocks_of(ROOT / page) if block.language == language]


@pytest.mark.parametrize("tool", [make_command_reference, make_json_reference, make_rule_reference])
def test_generated_pages_have_not_drifted(tool):
    assert tool.REFERENCE.read_text() == tool.reference_text(), "run `make docs`"


def test_links_lead_somewhere():
    anchors = {page: anchors_of(page) for page in PAGES}
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose_of(page)):
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors[target]):
                broken.append(f"{page.name}: {path}#{anchor}")

    assert broken == []


def test_pages_that_the_code_names_exist():
    files = [*ROOT.glob("wheelcheck/**/*.py"), *ROOT.glob("tools/*.py"), ROOT / "action.yml"]
    named = {name for file in files for name in re.findall(r"docs/[\w/-]+\.md", file.read_text())}

    assert named and [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("guide", GUIDES, ids=lambda page: page.stem)
def test_every_command_in_a_guide_is_run_or_marked(guide):
    """tests/real/test_manual.py runs the commands of console blocks, and writes the named files."""
    others = [b.text for b in blocks_of(guide) if not b.commands and not b.file_name]

    assert [text for text in others if not text.startswith(NOT_RUN)] == []
    assert re.findall(r"`wheelcheck [^`]*`", prose_of(guide)) == []


def test_the_examples_use_options_that_exist():
    options = {
        name: {flag for param in context.command.get_params(context) for flag in param.opts}
        for name, context in make_command_reference.command_contexts().items()
    }
    text = "\n".join(page.read_text() for page in PAGES)
    examples = re.findall(rf"(?m)(?:^|`|\$ |- )wheelcheck ({'|'.join(options)}) ([^`#|\n]*)", text)
    used = {
        (name, flag)
        for name, arguments in examples
        for flag in re.findall(r"(?<!\S)--?\w[\w-]*", arguments.partition(" -- ")[0])
    }

    assert used and {(name, flag) for name, flag in used if flag not in options[name]} == set()


@pytest.mark.parametrize(
    ("shown", "missing"),
    [
        ("one two\n...\nfour\n", None),
        ("one ...ee", None),
        ("one\nthree", "one\nthree"),
        ("three...one", "one"),
    ],
)
def test_shown_output_must_appear_in_order(shown, missing):
    assert ShownCommand("", "count", shown).missing_from("one\n  two three\nfour\n") == missing


def test_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()

    pages = [str(page.relative_to(ROOT)) for page in MANUAL]
    assert [page for page in pages if page not in readme] == []


def test_example_configuration_is_valid(tmp_path):
    (tmp_path / "nodes").mkdir()
    (tmp_path / "nodes/n1.json").write_text(json.dumps(profile("n1")))
    (tmp_path / "example.toml").write_text(blocks("docs/reference/configuration.md", "toml")[0])

    assert configure(tmp_path / "example.toml").settings.general.policy.policy == "manylinux_2_28"


def test_every_key_and_limit_is_documented():
    keys, limits = (
        (ROOT / f"docs/{name}.md").read_text()
        for name in ("reference/configuration", "reference/running")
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
