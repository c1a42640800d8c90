import json
from importlib.resources import files
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from testwheels import cpu
from testwheels.wheels import Wheel

SCHEMA = json.loads(files("wheelcheck.report").joinpath("report.schema.json").read_text())


def closed(definition):
    """The published schema leaves room for new fields; these tests must notice them."""
    return (
        definition | {"additionalProperties": False} if "properties" in definition else definition
    )


STRICT = Draft202012Validator(
    closed(SCHEMA) | {"$defs": {name: closed(part) for name, part in SCHEMA["$defs"].items()}}
)


def test_the_schema_is_one():
    Draft202012Validator.check_schema(SCHEMA)


def test_each_command_keeps_to_it(any_run):
    STRICT.validate(any_run.json())


def test_cpu_facts_keep_to_it(wheelcheck, tmp_path):
    library = cpu.assembled(["vzeroupper\nret"], constructor=True)
    wheel = Wheel({"demo/libavx.so": library}).write(tmp_path)
    report = wheelcheck("show", wheel, "--format=json").report
    assert report["wheels"][0]["cpu"]["files"][0]["features"]
    STRICT.validate(report)


@pytest.mark.parametrize("change", [{"severity": "fatal"}, {"evidence": "expf"}, {"new": 1}])
def test_it_refuses_a_wrong_finding(checked, change):
    report = checked.json()
    report["findings"][0] |= change
    assert not STRICT.is_valid(report)


def test_the_manual_names_every_field():
    manual = (Path(__file__).parents[2] / "docs/reference/json.md").read_text()
    parts = [SCHEMA, *SCHEMA["$defs"].values()]
    fields = {name for part in parts for name in part.get("properties", ())}
    assert not {name for name in fields if f"`{name}`" not in manual}
