"""What the user asks of a package, beyond true tags."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from wheelcheck.targets.machine import Machine
from wheelcheck.targets.policies import Policies
from wheelcheck.targets.tags import LinuxTag


@dataclass(frozen=True)
class Settings:
    policies: Policies
    policy: LinuxTag | None = None
    exclude: tuple[str, ...] = ()
    machines: tuple[Machine, ...] = ()

    def excludes(self, library: str) -> bool:
        return any(fnmatchcase(library, pattern) for pattern in self.exclude)
