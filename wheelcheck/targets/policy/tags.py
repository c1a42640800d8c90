"""What a platform tag says."""

import re
from typing import NamedTuple

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.architectures import ANDROID_ABIS, ARCH_BY_TAG_ALIAS
from wheelcheck.support.versions import VersionNumber
from wheelcheck.targets.policy.android import OLDEST_INSTALLABLE_LEVEL

LEGACY_NAMES = {
    "manylinux1": "manylinux_2_5",
    "manylinux2010": "manylinux_2_12",
    "manylinux2014": "manylinux_2_17",
}
_TAG = re.compile(
    r"(?P<policy>linux|manylinux(?:1|2010|2014)|(?:many|musl)linux_[0-9]{1,3}_[0-9]{1,3})"
    r"(?:_(?P<arch>[a-z]\w*))?"
)
_ANDROID_TAG = re.compile(r"(android_[1-9][0-9]{0,2})(?:_(\w+))?")
_ARCH_BY_ANDROID_ABI = {abi: arch for arch, abi in ANDROID_ABIS.items()}
_LIBC_BY_FAMILY = {"manylinux": "glibc", "musllinux": "musl", "android": ANDROID}


class LinuxTag(NamedTuple):
    policy: str  # In the spelling of PEP 600, 656 or 738, or "linux".
    arch: str | None  # Under its Linux name, also for Android.

    @property
    def name(self) -> str:
        """As a wheel spells it."""
        names = ANDROID_ABIS if self.libc == ANDROID else {}
        return f"{self.policy}_{names.get(self.arch, self.arch)}" if self.arch else self.policy

    @property
    def libc(self) -> str | None:
        return _LIBC_BY_FAMILY.get(self.policy.partition("_")[0])

    @property
    def libc_version(self) -> VersionNumber:
        """For Android, the API level alone."""
        return tuple(map(int, self.policy.split("_")[1:]))

    @property
    def oldest_installable(self) -> VersionNumber:
        """Installers accept no tag with an older C library than this, on any machine."""
        if self.libc == ANDROID:
            return (OLDEST_INSTALLABLE_LEVEL,)
        if self.libc != "glibc":
            return ()
        # As in `packaging._manylinux.platform_tags`.
        return (2, 5) if self.arch in ("x86_64", "i686") else (2, 17)

    @property
    def is_too_old_to_install(self) -> bool:
        return self.libc_version < self.oldest_installable


def parse_linux_tag(tag: str) -> LinuxTag | None:
    """Read `manylinux2014_x86_64`, or a policy name alone. None for any other platform."""
    if not (match := _TAG.fullmatch(tag)):
        return _parse_android_tag(tag)
    policy, arch = match["policy"], match["arch"]
    return LinuxTag(LEGACY_NAMES.get(policy, policy), ARCH_BY_TAG_ALIAS.get(arch, arch))


def _parse_android_tag(tag: str) -> LinuxTag | None:
    match = _ANDROID_TAG.fullmatch(tag)
    if match is None or match[2] not in (None, *_ARCH_BY_ANDROID_ABI):
        return None
    return LinuxTag(match[1], _ARCH_BY_ANDROID_ABI.get(match[2]))
