"""Read policies in auditwheel's JSON format."""

import json
from pathlib import Path
from typing import Any

from voluptuous import All

from wheelcheck.support import validation as v
from wheelcheck.support.errors import InputError, errors_prefixed
from wheelcheck.support.text_files import read_text
from wheelcheck.support.versions import dotted, split_version
from wheelcheck.targets.policy.platform import PolicyTable
from wheelcheck.targets.policy.tags import parse_linux_tag

_NAMES = All(v.of_type("a list", list), v.strings, sorted)
_ENTRIES = All(v.of_type("a list", list), v.list_of(v.table({"name": v.string})))
_POLICY = v.table(
    {
        "symbol_versions": All(v.any_table, v.mapping(v.mapping(_NAMES))),
        "lib_whitelist": _NAMES,
        "aliases": v.optional(_NAMES, []),
        "blacklist": v.mapping(_NAMES),
    }
)


def read_policy_file(path: Path) -> dict[str, PolicyTable]:
    try:
        entries = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"policy file `{path}` is not JSON: {error}") from None
    tables: dict[str, PolicyTable] = {}
    with errors_prefixed(f"policy file `{path}`"):
        v.validate(entries, _ENTRIES)
        # auditwheel's files also hold a `linux` entry, which promises nothing.
        for entry in (entry for entry in entries if entry["name"] != "linux"):
            name, tag = entry["name"], parse_linux_tag(entry["name"])
            if tag is None or tag.arch:
                examples = "manylinux_2_28, musllinux_1_2 or android_24"
                raise InputError(f"`{name}` is not named like {examples}")
            with errors_prefixed(f"in {name}"):
                keys = v.validate(entry, _POLICY)
            tables[tag.policy] = {
                "aliases": keys["aliases"],
                "libraries": keys["lib_whitelist"],
                "versions": {a: _limits(own) for a, own in sorted(keys["symbol_versions"].items())},
                "forbidden": dict(sorted(keys["blacklist"].items())),
            }
    if not tables:
        raise InputError(f"policy file `{path}` holds no manylinux, musllinux or Android policy")
    return tables


def _limits(families: dict[str, list[str]]) -> dict[str, Any]:
    """The highest number of each family, and the versions that have no number."""
    limits = {}
    named = []
    for family, suffixes in sorted(families.items()):
        versions = [f"{family}_{suffix}" for suffix in suffixes]
        numbers = [split_version(version)[1] for version in versions]
        limits[family] = dotted(max(filter(None, numbers), default=()))
        named += [version for version, found in zip(versions, numbers, strict=True) if not found]
    return {**limits, "named": named} if named else limits
