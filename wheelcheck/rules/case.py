"""What a rule is asked to judge."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from wheelcheck.loader.libraries import Load
from wheelcheck.loader.links import Links
from wheelcheck.scan.facts import Binary, Package
from wheelcheck.targets.platform import Platform
from wheelcheck.targets.policies import Policies
from wheelcheck.targets.tags import LinuxTag


@dataclass(frozen=True)
class Settings:
    """What the user asks for, beyond true tags."""

    policies: Policies
    policy: LinuxTag | None = None
    exclude: tuple[str, ...] = ()

    def excludes(self, library: str) -> bool:
        return any(fnmatchcase(library, pattern) for pattern in self.exclude)


@dataclass(frozen=True)
class Subject:
    """A package, installed among the others that were given with it."""

    package: Package
    links: Links
    settings: Settings

    @cached_property
    def loads(self) -> list[Load]:
        """The loads that start in this package."""
        native = set(self.package.native_binaries)
        return [load for load in self.links.loads if load.root in native]


@dataclass(frozen=True)
class Case(Subject):
    """A package on one platform."""

    platform: Platform

    @classmethod
    def of(cls, subject: Subject, platform: Platform) -> "Case":
        return cls(subject.package, subject.links, subject.settings, platform)

    @cached_property
    def binaries(self) -> list[Binary]:
        """The files that are built for this platform."""
        return self.package.binaries_for(self.platform.arch, self.platform.libc)
