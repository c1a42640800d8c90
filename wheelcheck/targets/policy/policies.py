"""The manylinux and musllinux policies, listed or not."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from wheelcheck.formats.elf.architectures import ARCHITECTURES
from wheelcheck.support.data import data_path, read_toml
from wheelcheck.support.errors import UnknownNameError
from wheelcheck.support.versions import FAMILIES, parse_version
from wheelcheck.targets.policy.platform import Platform, PolicyTable
from wheelcheck.targets.policy.tags import LEGACY_NAMES, LinuxTag, parse_linux_tag


class Policies:
    """The shipped policies, and the user's own, which replace those of the same name."""

    def __init__(self, custom: Mapping[str, PolicyTable] | None = None) -> None:
        self._custom = custom or {}
        self._platforms: dict[tuple[str, str], Platform | None] = {}
        shipped = [
            path.name.removesuffix(".toml")
            for folder in ("manylinux", "musllinux")
            for path in data_path(folder).iterdir()
            if path.name.endswith(".toml")
        ]
        tags = (LinuxTag(name, None) for name in {*shipped, *self._custom})
        self.tags = sorted(tags, key=lambda tag: (tag.libc, tag.libc_version))

    @property
    def has_custom(self) -> bool:
        return bool(self._custom)

    def table(self, name: str) -> PolicyTable:
        return self._custom.get(name) or read_toml(name.partition("_")[0], f"{name}.toml")

    def named(self, name: str) -> LinuxTag:
        """The policy that a user means by `name`, with or without an architecture."""
        spelt = name.strip().lower()
        tag = parse_linux_tag(spelt) or next(
            (tag for tag in self.tags if spelt in self.table(tag.policy)["aliases"]), None
        )
        exists = tag and any(
            known.libc_version[0] == tag.libc_version[0]
            for known in self.tags
            if known.libc == tag.libc
        )
        if tag and exists and tag.arch in (None, *ARCHITECTURES):
            return tag
        names = [*(tag.policy for tag in self.tags), *LEGACY_NAMES]
        names += [f"{policy}_{arch}" for policy in names for arch in ARCHITECTURES]
        raise UnknownNameError.among("policy", name, names, "wheelcheck list policies")

    def listed(self, libc: str, arch: str, *, newest_first: bool = False) -> Iterator[Platform]:
        """The listed policies of an architecture, each read only when it is reached."""
        for tag in reversed(self.tags) if newest_first else self.tags:
            if tag.libc == libc and (platform := self._listed_platform(tag, arch)):
                yield platform

    def platform(self, tag: LinuxTag, arch: str) -> Platform:
        """What a manylinux or musllinux tag promises, whether or not a policy is listed for it."""
        assert tag.libc is not None
        if tag._replace(arch=None) in self.tags and (listed := self._listed_platform(tag, arch)):
            return listed
        below = above = None
        for platform in self.listed(tag.libc, arch):
            if platform.libc_version > tag.libc_version:
                above = platform
                break
            below = platform
        base = below or above or Platform(tag.policy, arch, tag.libc, tag.libc_version)
        glibc = {"GLIBC": tag.libc_version} if tag.libc == "glibc" else {}
        return replace(
            base,
            name=tag.policy,
            aliases=(),
            libc_version=tag.libc_version,
            highest={**base.highest, **glibc},
            listed=False,
            next_listed=above,
        )

    def _listed_platform(self, tag: LinuxTag, arch: str) -> Platform | None:
        if (tag.policy, arch) not in self._platforms:
            self._platforms[tag.policy, arch] = _platform_of(self.table(tag.policy), tag, arch)
        return self._platforms[tag.policy, arch]


def load_policies(policy_file: Path | None = None) -> Policies:
    if not policy_file:
        return Policies()
    from wheelcheck.targets.policy.file import read_policy_file

    return Policies(read_policy_file(policy_file))


def _platform_of(table: PolicyTable, tag: LinuxTag, arch: str) -> Platform | None:
    if (versions := table["versions"].get(arch)) is None:
        return None
    assert tag.libc is not None
    families = {*versions, *(FAMILIES if tag.libc == "glibc" else ())} - {"named"}
    return Platform(
        name=tag.policy,
        arch=arch,
        libc=tag.libc,
        libc_version=tag.libc_version,
        aliases=tuple(table["aliases"]),
        highest={f: parse_version(versions[f]) if versions.get(f) else () for f in families},
        named_versions=frozenset(versions.get("named", ())),
        libraries=frozenset(table["libraries"]),
        forbidden={library: frozenset(names) for library, names in table["forbidden"].items()},
    )
