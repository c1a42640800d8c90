"""Whether a package runs on the machines that the user names."""

from collections.abc import Iterator

from wheelcheck.rules.case import Subject
from wheelcheck.rules.cpu import check_cpu_model
from wheelcheck.rules.gpu import check_gpus
from wheelcheck.rules.model import NotChecked, Result


def check_machines(subject: Subject) -> Iterator[Result]:
    package = subject.package
    for machine in subject.settings.machines if package.native_binaries else ():
        if machine.cpu and machine.cpu.arch == package.arch:
            yield from check_cpu_model(subject, machine.cpu)
        elif machine.cpu:
            reason = f"it is a CPU for {machine.cpu.arch}, and the code is for {package.arch}"
            yield NotChecked(package.name, machine.cpu.name, reason)
        yield from check_gpus(subject, machine.gpus or (), machine.driver)
