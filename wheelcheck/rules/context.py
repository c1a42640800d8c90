"""What a rule is asked to judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

from packaging.requirements import Requirement

from wheelcheck.cpu.facts import WheelCpu
from wheelcheck.cpu.summary import summarise_cpu
from wheelcheck.formats.elf.architectures import ARCHITECTURES
from wheelcheck.gpu.facts import NO_GPU
from wheelcheck.gpu.summary import WheelGpu, summarise_gpu
from wheelcheck.loader.grouping import pins
from wheelcheck.loader.installation import Installation
from wheelcheck.loader.links import Links
from wheelcheck.loader.process import Load, Process
from wheelcheck.model.findings import Result
from wheelcheck.model.settings import Settings
from wheelcheck.scan.facts import Binary, Package, PackageForm
from wheelcheck.sources.installed.environment import Environment
from wheelcheck.support.versions import dotted
from wheelcheck.targets.installing import refusal
from wheelcheck.targets.machine import Machine
from wheelcheck.targets.policy.of_machine import platform_of
from wheelcheck.targets.policy.platform import Platform
from wheelcheck.targets.policy.tags import LinuxTag

if TYPE_CHECKING:
    from wheelcheck.importer.modules import PythonModules
    from wheelcheck.importer.source_files import UnreadableSource

# `repair` runs its checks on the input, and stops at their errors.
Command = Literal["show", "check", "fit", "repair"]

# What has been parsed of an installation's Python code serves every package and every node.
_MODULES: "WeakKeyDictionary[Installation, PythonModules]" = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class PackageContext:
    """A package, installed among the others that were given with it."""

    package: Package
    links: Links
    settings: Settings

    def with_links(self, links: Links) -> "PackageContext":
        """The same package linked another way, which changes nothing of its CPU and GPU code."""
        other = replace(self, links=links)
        vars(other).update(cpu=self.cpu, gpu=self.gpu, requirements=self.requirements)
        return other

    @property
    def policy(self) -> LinuxTag | None:
        """The policy that the user holds wheels to, unless this one is for another system."""
        policy, claimed = self.settings.policy, {tag.libc for tag in self.package.linux_tags}
        if policy is None or self.package.has_unread_code:
            return None
        is_for_other_libc = policy.libc and claimed and claimed.isdisjoint((None, policy.libc))
        return None if is_for_other_libc else policy

    @property
    def modules(self) -> "PythonModules":
        from wheelcheck.importer.modules import PythonModules  # Most runs need none of it.

        installation = self.links.installation
        if installation not in _MODULES:
            python = installation.environment.python if installation.environment else None
            _MODULES[installation] = PythonModules(installation.packages, python)
        return _MODULES[installation]

    @cached_property
    def results_on(self) -> dict[Platform, list[Result]]:
        """All that the linking rules have said of it, on each platform where they have finished."""
        return {}

    @cached_property
    def loads(self) -> list[Load]:
        """The loads that start in this package."""
        return self.links.loads_from(self.package.native_binaries)

    @cached_property
    def requirements(self) -> list[Requirement]:
        """Its own, and those of a wheel that pins it, as JAX's plugins pin their pjrt wheel."""
        package = self.package
        others = self.links.installation.packages_that_pin(package.project)
        pinning = [other for other in others if pins(other, package)]
        return [requirement for p in (package, *pinning) for requirement in p.requirements]

    @cached_property
    def cpu(self) -> WheelCpu:
        files = {binary.name: binary.cpu for binary in self.package.native_binaries}
        return summarise_cpu(files, self.package.arch or "")

    @cached_property
    def gpu(self) -> WheelGpu:
        files = {binary.name: binary.gpu for binary in self.package.native_binaries}
        if all(facts == NO_GPU for facts in files.values()):
            return WheelGpu()
        metadata = self.package.metadata
        return summarise_gpu(files, metadata.project if metadata else "", self.requirements)


class PlatformContext:
    """A package on one platform."""

    def __init__(self, context: PackageContext, platform: Platform) -> None:
        self.package_context = context
        self.package = context.package
        self.links = context.links
        self.platform = platform
        own = self.package.binaries_for(platform.arch, platform.libc)
        self.binaries: list[Binary] = self.links.judged_with(self.package, own)

    @property
    def title(self) -> str:
        """The platform's name, spelt as the package's own tag spells it."""
        platform, claimed = self.platform, self.package.platform_tags
        spellings = (name for name in platform.aliases if f"{name}_{platform.arch}" in claimed)
        return platform.name if platform.tag in claimed else next(spellings, platform.name)


class MachineContext:
    """A package on one kind of machine."""

    def __init__(self, context: PackageContext, machine: Machine, command: Command) -> None:
        self.package_context = context
        self.package = package = context.package
        self.machine = machine
        self.command = command
        # A target with no architecture is one that pip would install the wheel on.
        claimed = [tag.arch for tag in package.linux_tags if tag.arch in ARCHITECTURES]
        installs_on = package.arch if package.arch in claimed else next(iter(claimed), None)
        self.arch = machine.arch or installs_on or package.arch
        self.libc = machine.libc or package.libc
        self.binaries = package.binaries_for(self.arch, self.libc)
        self.install_refusal = install_refusal(package, machine)

    @property
    def platform(self) -> Platform | None:
        """None if the machine names no system. Pure Python is the same on any architecture."""
        policies = self.package_context.settings.policies
        return platform_of(policies, self.machine, self.arch or "x86_64")

    @property
    def is_whole_machine(self) -> bool:
        """False where `check` holds a package to a CPU or GPU alone."""
        return self.command == "fit" or self.machine.is_system


@dataclass(frozen=True, eq=False)
class NodeContext:
    """The packages of one installation, which can meet in a process, on one kind of node."""

    contexts: Sequence[PackageContext]
    machine: Machine  # As the user gave it.
    system: Machine  # Without its search path, and with the environment's own Python.
    arch: str
    links: Links
    # Where the user has named the imports: what they load, and what each package makes global.
    imported: Sequence[tuple[Package, Load]] = ()
    opened_globally: Mapping[Package, Sequence[Binary]] = field(default_factory=dict)

    @property
    def environment(self) -> Environment | None:
        return self.links.installation.environment

    @property
    def modules(self) -> "PythonModules":
        return self.contexts[0].modules

    @property
    def platform(self) -> Platform | None:
        return platform_of(self.contexts[0].settings.policies, self.system, self.arch)

    def python_process(self) -> Process:
        return self.links.python_process(self.system.libc or "glibc")

    @cached_property
    def python_loads(self) -> Sequence[tuple[Package, Load]]:
        """What Python opens of each package. A library that nothing asks for is left out."""
        if self.links.in_order:
            return self.imported
        return [
            (package, load)
            for context in self.contexts
            if (package := context.package).arch == self.arch
            for load in context.loads
            if load.in_interpreter
            and (load.root.is_extension or package.may_open_library(load.root.base_name))
        ]


def unreadable_sources(installation: Installation) -> Sequence["UnreadableSource"]:
    """The Python files that the rules have needed so far, and could not follow."""
    return _MODULES[installation].unreadable if installation in _MODULES else ()


def install_refusal(package: Package, machine: Machine) -> str | None:
    """Why pip would refuse the package on the machine, if it would."""
    if package.form is not PackageForm.WHEEL:
        return None
    if reason := refusal(machine, package.tags):
        return reason
    allowed = package.metadata.requires_python if package.metadata else None
    if allowed and machine.python:
        release = dotted(machine.python.version[:2])
        if not any(allowed.contains(f"{release}.{patch}") for patch in (0, 99)):
            return f"it requires Python {allowed}, and the target runs {release}"
    return None
