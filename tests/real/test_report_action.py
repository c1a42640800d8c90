"""Lint the composite action and the recipes, and run the action's steps as a runner would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from testwheels import elves
from testwheels.hostile import MARK, hostile_inputs
from testwheels.wheels import MODULE, Wheel
from tools.sysroots import conda_package

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
INSTALL, CHECK = ACTION["runs"]["steps"]


def recipe(heading):
    section = (ROOT / "docs/guides/ci.md").read_text().partition(f"\n## {heading}\n")[2]
    return re.search(r"```yaml\n(.*?)```", section, re.DOTALL)[1]


def actionlint(workflow, folder):
    shutil.copy(ROOT / "action.yml", folder)
    (folder / ".git").mkdir()
    (folder / ".github/workflows").mkdir(parents=True)
    (folder / ".github/workflows/test.yml").write_text(workflow)
    command = [conda_package("actionlint") / "bin/actionlint", "-shellcheck=", "-pyflakes="]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def check_schema(name, path):
    command = [sys.executable, "-m", "check_jsonschema", f"--builtin-schema={name}", path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_action_keeps_to_its_schema():
    check_schema("github-actions", ROOT / "action.yml")


def test_the_gitlab_recipe_keeps_to_its_schema(tmp_path):
    (tmp_path / "ci.yml").write_text(recipe("GitLab"))
    check_schema("gitlab-ci", tmp_path / "ci.yml")


@pytest.mark.parametrize(("key", "status"), [("wheels:", 0), ("wheel:", 1)])
def test_the_github_recipe_calls_the_action_rightly(tmp_path, key, status):
    workflow = recipe("GitHub Actions").replace("OWNER/wheelcheck@REF", "./")
    done = actionlint(workflow.replace("wheels: dist/", f"{key} dist/"), tmp_path)
    assert done.returncode == status, done.stdout


def test_the_steps_lint(tmp_path):
    """actionlint reads the steps of workflows only, so they are put into one."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: output["value"] for name, output in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": [INSTALL, CHECK]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"job": job}}
    done = actionlint(yaml.safe_dump(workflow), tmp_path)
    assert done.returncode == 0, done.stdout
    assert "${{" not in INSTALL["run"] + CHECK["run"]


def run_step(step, folder, context, **environment):
    output, summary, script = (folder / name for name in ("output", "summary", "step.sh"))
    script.write_text(step["run"])
    for file in (output, summary):
        file.write_text("")
    context = {f"inputs.{k}": v["default"] for k, v in ACTION["inputs"].items()} | context
    environment |= {name: context[value.strip("${ }")] for name, value in step["env"].items()}
    environment |= {"RUNNER_TEMP": folder, "GITHUB_OUTPUT": output, "GITHUB_STEP_SUMMARY": summary}
    done = subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", script],
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
    return SimpleNamespace(
        status=done.returncode, log=done.stdout, outputs=outputs, summary=summary.read_text()
    )


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    checkout = tmp_path_factory.mktemp("checkout")
    for name in ("wheelcheck", "policies"):
        shutil.copytree(ROOT / name, checkout / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, checkout)
    context = {"inputs.python": sys.executable}
    done = run_step(INSTALL, tmp_path_factory.mktemp("run"), context, GITHUB_ACTION_PATH=checkout)
    assert done.status == 0, done.log
    return done.outputs["venv"]


@pytest.fixture
def action(venv, tmp_path):
    def run(**inputs):
        context = {f"inputs.{name.replace('_', '-')}": value for name, value in inputs.items()}
        return run_step(CHECK, tmp_path, context | {"steps.install.outputs.venv": venv})

    return run


def obeyed(log):
    """The lines that are not between `stop-commands` and its token."""
    return re.sub(r"(?ms)^::stop-commands::(\w{64})$.*?^::\1::\n", "", log).splitlines()


def test_a_good_wheel_passes(action, tmp_path):
    Wheel({MODULE: elves.extension()}).write(tmp_path / "dist")
    done = action()
    assert (done.status, done.outputs["verdict"], obeyed(done.log)) == (0, "pass", [])
    assert done.summary.startswith("## wheelcheck check: pass")
    promised = re.findall(r"[\w-]+\.\w+", ACTION["outputs"]["reports"]["description"])
    assert {*promised} <= {path.name for path in Path(done.outputs["reports"]).iterdir()}


@pytest.mark.parametrize(
    ("inputs", "status", "verdict"),
    [
        ({}, 0, "warn"),
        ({"fail_on": "warning"}, 1, "warn"),
        ({"arguments": "  --pypi\r\n\n--cpu=haswell\n"}, 1, "fail"),
        ({"config": "my rules.toml", "preset": "jax"}, 1, "fail"),
    ],
)
def test_inputs_reach_the_command(action, tmp_path, inputs, status, verdict):
    Wheel({MODULE: elves.extension()}, "linux_x86_64").write(tmp_path / "-my dist")
    (tmp_path / "my rules.toml").write_text('max-size = "100"')
    done = action(wheels="-my dist/*.whl\n", **inputs)
    assert (done.status, done.outputs["verdict"]) == (status, verdict), done.log
    assert any(
        line.startswith("::error" if verdict == "fail" else "::warning")
        for line in obeyed(done.log)
    )


def test_an_empty_dist_fails(action, tmp_path):
    (tmp_path / "dist").mkdir()
    done = action()
    assert (done.status, done.outputs) == (2, {})
    assert obeyed(done.log)[0].startswith("::error title=wheelcheck::Nothing was checked")


@pytest.mark.parametrize("name", ["wheels", "config", "preset", "baseline", "fail_on", "arguments"])
def test_an_input_is_never_run(action, tmp_path, name):
    done = action(**{name: f"$(touch {MARK})`touch {MARK}`\"; touch {MARK}; '\n::error::{MARK}"})
    assert done.status == 2 and not (tmp_path / MARK).exists()
    assert MARK not in "".join(obeyed(done.log))


def test_names_command_nothing(action, tmp_path):
    hostile_inputs(tmp_path / "dist")
    done = action()
    assert (done.status, done.outputs["verdict"]) == (2, "fail")
    assert all(re.match(r"::\w+ title=wheelcheck ", line) for line in obeyed(done.log))
