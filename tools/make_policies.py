"""Derive the manylinux, musllinux and Android policies from auditwheel's policy data."""

import json
import textwrap
from importlib.metadata import distribution
from pathlib import Path

from wheelcheck.targets.policy.file import read_policy_file
from wheelcheck.targets.policy.platform import PolicyTable

POLICIES = Path(__file__).parent.parent / "policies"


def policy_files() -> dict[Path, str]:
    auditwheel = distribution("auditwheel")
    credit = f"# Made by `make policies` from the data of auditwheel {auditwheel.version} (MIT).\n"
    files = {}
    for family in ("manylinux", "musllinux", "android"):
        source = Path(str(auditwheel.locate_file(f"auditwheel/policy/{family}-policy.json")))
        for name, table in read_policy_file(source).items():
            files[POLICIES / family / f"{name}.toml"] = credit + _as_toml(table)
    return files


def _as_toml(table: PolicyTable) -> str:
    lines = [_assignment(key, table[key]) for key in ("aliases", "libraries")]
    sections = {f"versions.{arch}": limits for arch, limits in table["versions"].items()}
    for title, values in {**sections, "forbidden": table["forbidden"]}.items():
        lines += ["", f"[{title}]", *(_assignment(key, value) for key, value in values.items())]
    return "\n".join(lines) + "\n"


def _assignment(key: str, value: str | list[str]) -> str:
    start, text = f"{json.dumps(key) if '.' in key else key} = ", json.dumps(value)
    if len(start + text) <= 100:
        return start + text
    items = textwrap.fill(
        text[1:-1] + ",", 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
    )
    return f"{start}[\n{items}\n]"


if __name__ == "__main__":
    for path, text in policy_files().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
