"""The manylinux, musllinux and Android policies, listed or not."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.architectures import ANDROID_ABIS, ARCHITECTURES
from wheelcheck.support.data import data_path, read_toml
from wheelcheck.support.errors import UnknownNameError
from wheelcheck.support.versions import FAMILIES, parse_version
from wheelcheck.targets.policy.android import OLDEST_LEVEL, ndk_libraries, newest_level
from wheelcheck.targets.policy.platform import Platform, PolicyTable
from wheelcheck.targets.policy.tags import LEGACY_NAMES, LinuxTag, parse_linux_tag


class Policies:
    """The shipped policies, and the user's own, which replace those of the same name."""

    def __init__(self, custom: Mapping[str, PolicyTable] | None = None) -> None:
        self._custom = custom or {}
        self._platforms: dict[tuple[str, str], Platform | None] = {}
        shipped = [
            path.name.removesuffix(".toml")
            for folder in ("manylinux", "musllinux", "android")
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
        if tag and tag.libc == ANDROID:
            exists = not tag.is_too_old_to_install
        if tag and exists and tag.arch in (None, *ARCHITECTURES):
            return tag
        names = [*(tag.policy for tag in self.tags), *LEGACY_NAMES]
        names += [
            LinuxTag(policy, arch).name
            for policy in names
            for arch in (ANDROID_ABIS if policy.startswith("android") else ARCHITECTURES)
        ]
        raise UnknownNameError.among("policy", name, names, "wheelcheck list policies")

    def listed(self, libc: str, arch: str, *, newest_first: bool = False) -> Iterator[Platform]:
        """The listed policies of an architecture, each read only when it is reached."""
        tags = self._android_tags(arch) if libc == ANDROID else self.tags
        for tag in reversed(tags) if newest_first else tags:
            if tag.libc == libc and (platform := self._listed_platform(tag, arch)):
                yield platform

    def platform(self, tag: LinuxTag, arch: str) -> Platform:
        """What a tag promises, whether or not a policy is listed for it."""
        assert tag.libc is not None
        has_table = tag.libc == ANDROID or tag._replace(arch=None) in self.tags
        if has_table and (listed := self._listed_platform(tag, arch)):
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
            self._platforms[tag.policy, arch] = (
                self._android_platform(tag, arch)
                if tag.libc == ANDROID
                else _platform_of(self.table(tag.policy), tag, arch)
            )
        return self._platforms[tag.policy, arch]

    def _android_tags(self, arch: str) -> list[LinuxTag]:
        """Every API level counts as listed, since bionic gains symbols with nearly each."""
        levels = range(OLDEST_LEVEL, newest_level() + 1) if arch in ANDROID_ABIS else ()
        return [LinuxTag(f"android_{level}", None) for level in levels]

    def _android_platform(self, tag: LinuxTag, arch: str) -> Platform:
        """A policy holds until the next one, and its libraries are the same for every ABI."""
        level = max(tag.libc_version, (OLDEST_LEVEL,))
        *_, name = (t.policy for t in self.tags if t.libc == ANDROID and t.libc_version <= level)
        table = self.table(name)
        added = {} if name in self._custom else ndk_libraries()
        libraries = [*table["libraries"], *(n for n, since in added.items() if (since,) <= level)]
        platform = _platform_of({**table, "versions": {arch: {}}}, tag, arch)
        assert platform is not None
        return replace(platform, libc_version=level, aliases=(), libraries=frozenset(libraries))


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
