"""What a set of systems offers to the files that are loaded on it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.architectures import ARCHITECTURES
from wheelcheck.support.versions import VersionNumber, dotted, split_version
from wheelcheck.targets.machine import Machine
from wheelcheck.targets.policy.tags import LinuxTag

PolicyTable = Mapping[str, Any]  # The contents of one file in `policies/manylinux/`.

# musl is one file, which stands in for all of these libraries.
_MUSL_ITSELF = (
    *("libc.", "libm.", "libpthread.", "librt.", "libdl.", "libutil.", "libxnet."),
    "ld-musl-",
)
# An Android app that runs Python holds this library, and every module links to it.
_ANDROID_LIBPYTHON = re.compile(r"libpython3(\.[0-9]+[a-z]*)?\.so")


class Support(Enum):
    YES = auto()
    UNSURE = auto()
    NO = auto()


@dataclass(frozen=True, eq=False)
class Platform:
    """Every system that a policy promises: its C library release and all later ones.

    With a `machine`, it is that machine alone.
    """

    name: str  # "manylinux_2_17"
    arch: str
    libc: str  # "glibc", "musl" or "Android"
    libc_version: VersionNumber
    aliases: tuple[str, ...] = ()
    highest: Mapping[str, VersionNumber] = field(default_factory=dict)  # () when none is allowed
    named_versions: frozenset[str] = frozenset()
    libraries: frozenset[str] = frozenset()
    forbidden: Mapping[str, frozenset[str]] = field(default_factory=dict)
    listed: bool = True  # Whether a policy file describes this very tag.
    next_listed: "Platform | None" = None  # For a tag that lies between two listed policies.
    machine: Machine | None = None

    @property
    def tag(self) -> str:
        return LinuxTag(self.name, self.arch).name

    @property
    def is_probed(self) -> bool:
        """Whether `libraries` has all that there is, and not only what a policy promises."""
        return self.machine is not None and self.machine.libraries is not None

    def includes(self, release: VersionNumber) -> bool:
        """Whether it has systems with that release of the C library, or a later one."""
        return self.machine is None or self.libc_version >= release

    def supplies(self, library: str) -> bool:
        if self.libc == "musl":
            return library in self.libraries or is_musl_itself(library)
        if self.libc == ANDROID:
            return library in self.libraries or bool(_ANDROID_LIBPYTHON.fullmatch(library))
        return library in self.libraries or library == ARCHITECTURES[self.arch].glibc_loader

    def supports(self, version: str) -> Support:
        """Whether the system's libraries define a symbol version."""
        family, wanted = split_version(version)
        if family not in self.highest or version in self.named_versions:
            return Support.YES
        if wanted is not None and wanted <= self.highest[family]:
            return Support.YES
        if (
            self.machine
            and wanted is None
            and (version == "GLIBC_PRIVATE" or self.machine.named_versions is None)
        ):
            return Support.NO if version == "GLIBC_ABI_DT_RELR" else Support.UNSURE
        # A tag without a listed policy gives the glibc release, but not other libraries' versions.
        if self.listed or (family == "GLIBC" and not version.startswith("GLIBC_ABI_")):
            return Support.NO
        if self.next_listed and self.next_listed.supports(version) is Support.NO:
            return Support.NO
        return Support.UNSURE

    def limit(self, family: str) -> str:
        """The limit on a family of versions, in words that follow the platform's name."""
        highest = self.highest.get(family)
        verb = "has" if self.machine else "allows"
        return (
            f"{verb} up to {family}_{dotted(highest)}" if highest else f"{verb} no {family} version"
        )


def is_musl_itself(library: str) -> bool:
    return library.startswith(_MUSL_ITSELF)
