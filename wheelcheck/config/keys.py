"""The keys of a config file, and what they mean."""

from functools import partial
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from voluptuous import All, In, Invalid, Length

from wheelcheck.config.files import parse_config, parse_preset
from wheelcheck.config.layers import MACHINE_KEYS, Layer
from wheelcheck.config.matrix import expected_wheels
from wheelcheck.formats.elf.architectures import ARCHITECTURES
from wheelcheck.model.findings import severity_named
from wheelcheck.model.settings import Ignore, Settings
from wheelcheck.rules.registry import rule_named
from wheelcheck.support import validation as v
from wheelcheck.support.errors import InputError, UnknownNameError, errors_prefixed
from wheelcheck.support.sizes import parse_size
from wheelcheck.support.typed_lists import phrases_in, words_in
from wheelcheck.targets.choice import Targets, choose_targets
from wheelcheck.targets.policy.policies import Policies, load_policies

_RULE = v.parsed(lambda name: rule_named(name).id)
_REASON = All(v.string, str.strip, Length(1, msg="{key} must say why the finding is acceptable"))
_WORDS = All(v.strings, words_in)
_GLOB = v.optional(All(v.string, str.strip))
_IGNORE = v.table({"rule": _RULE, "reason": _REASON, "file": _GLOB, "about": _GLOB}, "unknown")
_TABLES = "a list of tables, each with its name in [[double brackets]]"


def read_config(
    path: Path | None, preset: str | None, policy_file: Path | None
) -> tuple[Policies, list[Layer], Path | None, str | None]:
    """The policies, layers, baseline and `fail-on`. The last two arguments replace the file's."""
    content, name = parse_config(path) if path else ({}, "")
    if path and not name and path.name.lower() == "pyproject.toml":
        raise InputError(f"`{path}` has no `[tool.wheelcheck]` table")
    folder = path.parent if path else Path()
    in_folder = v.optional(All(v.string, folder.joinpath))
    run_keys: dict[str, v.Validator] = {
        "version": v.optional(v.format_version(1)),
        "preset": v.optional(v.parsed(parse_preset), {}) if preset is None else v.optional(str),
        "policy-file": in_folder,
        "baseline": in_folder,
        "fail-on": In((None, "error", "warning"), "{key} must be `error` or `warning`"),
    }
    with errors_prefixed(f"`{path}`"):
        # These come first: the version and the policies decide what is valid in the other keys.
        run = v.validate(content, v.table(run_keys), name, toml=True)
    policies = load_policies(policy_file or run["policy-file"])
    preset_content = run["preset"] if preset is None else parse_preset(preset)
    keys = wheel_keys(folder, policies)
    override = v.table({"wheel": _GLOB, "arch": v.optional(v.parsed(_arch))} | keys, "unknown")
    overrides = v.list_of(All(override, _selects_wheels), _TABLES)
    whole = v.table(run_keys | {"override": overrides, "matrix": expected_wheels} | keys, "unknown")
    layers = []
    with errors_prefixed(f"`{path}`"):
        for table, own in ((preset_content, False), (content, True)):
            top = v.validate(table, whole, name, toml=True)
            layers += [_layer(given, policies, own) for given in (top, *top["override"])]
    return policies, layers, run["baseline"], run["fail-on"]


def wheel_keys(folder: Path, policies: Policies) -> dict[str, v.Validator]:
    """The keys that an `[[override]]` can set too."""
    return {
        "policy": v.optional(v.parsed(policies.named)),
        "targets": v.optional(v.parsed(partial(_targets, folder), v.strings)),
        "cpu": v.optional(v.parsed(_cpus, v.strings)),
        "gpus": v.optional(v.parsed(lambda names: choose_targets(gpus=names), v.strings)),
        "max-driver": v.optional(v.parsed(lambda text: choose_targets(driver=text))),
        "allow-libraries": _WORDS,
        "forbid-libraries": _WORDS,
        "required-exports": v.mapping(_WORDS),
        "same-version": All(_WORDS, lambda globs: tuple(map(canonicalize_name, globs))),
        "max-size": v.optional(v.parsed(parse_size)),
        "pypi": v.optional(v.of_type("true or false", bool)),
        "severity": v.mapping(v.parsed(severity_named), keys=_RULE),
        "ignore": v.list_of(_IGNORE, _TABLES),
    }


def _layer(given: dict[str, Any], policies: Policies, own: bool) -> Layer:
    """`own` is false for a preset."""
    settings = Settings(
        policies,
        policy=given["policy"],
        max_size=given["max-size"],
        exclude=given["allow-libraries"],
        forbid=given["forbid-libraries"],
        required_exports=tuple(given["required-exports"].items()),
        same_version=given["same-version"],
        ignores=tuple(Ignore(**entry, own=own) for entry in given["ignore"]),
        severities=given["severity"],
        matrix=given.get("matrix", ()),
    )
    machines = {key: given[key] for key in MACHINE_KEYS if given.get(key) is not None}
    return Layer(settings, machines, given["pypi"], given.get("wheel"), given.get("arch"))


def _selects_wheels(override: dict[str, Any]) -> dict[str, Any]:
    if override["wheel"] is None and override["arch"] is None:
        raise Invalid("{key} or `arch` must say which wheels the override is for", ["wheel"])
    return override


def _targets(folder: Path, names: tuple[str, ...]) -> Targets:
    listed = (
        n for name in names for n in ([name] if (folder / name).exists() else phrases_in([name]))
    )
    return choose_targets(
        str(folder / name) if "/" in name or (folder / name).exists() else name for name in listed
    )


def _cpus(names: tuple[str, ...]) -> Targets:
    return Targets(tuple(choose_targets(cpu=name).machines[0] for name in phrases_in(names)))


def _arch(name: str) -> str:
    if name in ARCHITECTURES:
        return name
    raise UnknownNameError.among("architecture", name, ARCHITECTURES, "wheelcheck list policies")
