"""The functions that the package exports."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from wheelcheck.audit.baseline.file import read_baseline
from wheelcheck.audit.run import Audit, Report
from wheelcheck.config.project import configure
from wheelcheck.importer.names import module_names
from wheelcheck.index.options import SupplyOptions
from wheelcheck.model.settings import Settings
from wheelcheck.requirements.request import RequirementInputs
from wheelcheck.scan.options import ScanOptions
from wheelcheck.support.errors import WheelcheckError
from wheelcheck.support.typed_lists import words_in
from wheelcheck.targets.choice import Targets, choose_targets
from wheelcheck.targets.policy.policies import load_policies

StrPath = str | os.PathLike[str]

# A library must not fork its caller, who may have threads.
_IN_PROCESS = ScanOptions(jobs=1)


def show(*inputs: StrPath) -> Report:
    """What do the inputs need? The report has facts and no findings.

    Raises WheelcheckError if no input can be read; others are listed in `Report.unreadable`.
    """
    options = replace(_IN_PROCESS, estimates_stripping=True)
    return Audit.of(_strings(inputs), make_settings(), options).show()


def check(
    *inputs: StrPath,
    config: StrPath | None = None,
    preset: str | None = None,
    policy: str | None = None,
    policy_file: StrPath | None = None,
    exclude: Iterable[str] = (),
    baseline: StrPath | None = None,
) -> Report:
    """Are the inputs' tags true, and do they meet the rules? The options are the command's.

    No configuration is read unless `config` names it. Raises WheelcheckError for a bad option, or
    if no input can be read.
    """
    _require_text(preset=preset, policy=policy)
    project = configure(
        _path(config),
        preset=preset,
        policy=policy,
        policy_file=_path(policy_file),
        exclude=_strings(exclude),
    )
    baseline_path = _path(baseline) or project.baseline
    recorded = read_baseline(baseline_path) if baseline_path else None
    options = replace(_IN_PROCESS, estimates_stripping=project.settings.limits_size)
    return Audit.of(_strings(inputs), project.settings, options).check(recorded)


def fit(
    *inputs: StrPath,
    targets: Iterable[StrPath] = (),
    glibc: str | None = None,
    cpu: str | None = None,
    gpus: Iterable[str] = (),
    driver: str | None = None,
    python: str | None = None,
    imports: Iterable[str] = (),
    requirements: Iterable[StrPath] = (),
    extras: Iterable[str] = (),
    groups: Iterable[str] = (),
    download: bool = True,
    cache: bool = True,
) -> Report:
    """Will the inputs run on the targets, or with none given, on this machine?

    With `imports`, only a process that imports these modules, in this order, is judged. The
    last five options are for requirements and lock files. Raises WheelcheckError for a bad option,
    if no input can be read, or if an index cannot be reached.
    """
    _require_text(glibc=glibc, cpu=cpu, driver=driver, python=python)
    names = module_names(_strings(imports))
    chosen = choose_targets(
        _strings(targets),
        glibc=glibc,
        cpu=cpu,
        gpus=_strings(gpus),
        driver=driver,
        python=python,
        default_here=True,
    )
    settings = make_settings(targets=chosen)
    listed = RequirementInputs.among(*map(_strings, (inputs, requirements, extras, groups)))
    if not listed.files:
        return Audit.of(inputs, settings, replace(_IN_PROCESS, linux_only=True)).fit(names)
    from wheelcheck.audit.requirements import fit_requirements

    options = SupplyOptions(_IN_PROCESS, use_cache=cache, may_download=download)
    return fit_requirements(listed, settings, options, names)[0]


def make_settings(
    policy: str | None = None,
    policy_file: StrPath | None = None,
    exclude: Iterable[str] = (),
    targets: Targets | None = None,
) -> Settings:
    policies = load_policies(_path(policy_file))
    held_to = None if policy is None else policies.named(policy)
    return Settings(policies, held_to, words_in(_strings(exclude)), targets or Targets())


def _require_text(**options: object) -> None:
    """A version must not be a number, since 2.30 would lose its zero."""
    for name, value in options.items():
        if not isinstance(value, str | None):
            raise WheelcheckError(f"`{name}` must be a string in quotes, not {value!r}")


def _path(value: StrPath | None) -> Path | None:
    return None if value is None else Path(*_strings([value]))


def _strings(values: Iterable[StrPath] | StrPath) -> tuple[str, ...]:
    """A lone string counts as one value, not as its letters."""
    is_one = isinstance(values, str | bytes) or not isinstance(values, Iterable)
    try:
        return tuple(map(os.fsdecode, [values] if is_one else values))  # type: ignore[arg-type]
    except TypeError:
        raise WheelcheckError(f"strings or paths are wanted, not {values!r}") from None
