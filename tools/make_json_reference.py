"""Generate `docs/reference/json.md` from the report's JSON Schema."""

import json
from collections.abc import Iterator
from typing import Any

from tools.manual import ROOT, markdown_table

REFERENCE = ROOT / "docs/reference/json.md"
SCHEMA = json.loads((ROOT / "wheelcheck/report/report.schema.json").read_text())

_INTRODUCTION = """\
<!-- Made by `make docs` from wheelcheck/report/report.schema.json. Edit that, not this page. -->
# The fields of the JSON report

This page lists what [report.schema.json](../../wheelcheck/report/report.schema.json) defines.
[Reports](reports.md#json) says how to get the report, and what may change in it."""

Schema = dict[str, Any]


def reference_text() -> str:
    blocks = [_INTRODUCTION]
    for name, part in {"report": SCHEMA, **SCHEMA["$defs"]}.items():
        if "properties" in part:
            table = markdown_table(("Field", "Type", "Meaning"), _rows(part))
            blocks += filter(None, [f"## {name}", part.get("description"), table])
    return "\n\n".join(blocks) + "\n"


def _rows(part: Schema, prefix: str = "") -> Iterator[tuple[str, str, str]]:
    for name, field in part.get("properties", {}).items():
        yield f"`{prefix}{name}`", _type(field), field.get("description", "")
        yield from _rows(field, f"{prefix}{name}.")


def _type(field: Schema) -> str:
    if "$ref" in field:
        name = field["$ref"].rpartition("/")[2]
        part = SCHEMA["$defs"][name]
        return f"[{name}](#{name})" if "properties" in part else _type(part)
    if values := field.get("enum", [field["const"]] if "const" in field else []):
        return ", ".join(f"`{json.dumps(value)}`" for value in values)
    kinds = [field["type"]] if isinstance(field["type"], str) else field["type"]
    if contents := field.get("items") or field.get("additionalProperties"):
        kinds = [f"{kinds[0]} of {_type(contents)}", *kinds[1:]]
    return ", or ".join(kinds)


if __name__ == "__main__":
    REFERENCE.write_text(reference_text())
