"""The functions behind `wheelcheck.show` and `wheelcheck.check`."""

import os
from collections.abc import Iterable
from pathlib import Path

from wheelcheck.audit import Audit, Report
from wheelcheck.rules.settings import Settings
from wheelcheck.scan.options import ScanOptions
from wheelcheck.targets.machine import Machine
from wheelcheck.targets.policies import Policies

StrPath = str | os.PathLike[str]


def show(*inputs: StrPath) -> Report:
    """What do the inputs need? The report has facts and no findings.

    Raises WheelcheckError if no input can be read; others are listed in `Report.unreadable`.
    """
    return Audit.of(inputs, make_settings(), ScanOptions(jobs=1)).show()


def check(
    *inputs: StrPath,
    policy: str | None = None,
    policy_file: StrPath | None = None,
    exclude: Iterable[str] = (),
) -> Report:
    """Are the inputs' tags true, and will they load? The options are those of the command.

    Raises WheelcheckError for a bad option, or if no input can be read.
    """
    settings = make_settings(policy, policy_file, exclude)
    return Audit.of(inputs, settings, ScanOptions(jobs=1)).check()


def make_settings(
    policy: str | None = None,
    policy_file: StrPath | None = None,
    exclude: Iterable[str] = (),
    machines: tuple[Machine, ...] = (),
) -> Settings:
    custom = None
    if policy_file is not None:
        from wheelcheck.targets.policy_file import read_policy_file

        custom = read_policy_file(Path(policy_file))
    policies = Policies(custom)
    patterns = (exclude,) if isinstance(exclude, str) else tuple(exclude)
    return Settings(
        policies, None if policy is None else policies.named(policy), patterns, machines
    )


def named_machines(cpu: str | None, gpus: Iterable[str], driver: str | None) -> tuple[Machine, ...]:
    from wheelcheck.cpu.models import cpu_named
    from wheelcheck.gpu.devices import driver_named, gpu_named

    machine = Machine(
        "target",
        cpu=cpu_named(cpu) if cpu else None,
        gpus=tuple(map(gpu_named, gpus)) or None,
        driver=driver_named(driver) if driver else None,
    )
    return (machine,) if machine != Machine("target") else ()
