"""Whether pip on a machine would take a wheel with certain tags."""

from collections.abc import Iterable, Sequence
from functools import cache

from packaging import tags as packaging_tags
from packaging.tags import Tag

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.support.versions import dotted
from wheelcheck.targets.machine import Machine, Python
from wheelcheck.targets.policy.tags import parse_linux_tag


def refusal(machine: Machine, tags: Iterable[Tag]) -> str | None:
    """Why pip would refuse the tag that comes nearest to fitting. None if it accepts any tag."""
    reasons = [
        [*filter(None, (_platform_refusal(machine, tag), _python_refusal(machine, tag)))]
        for tag in sorted(tags, key=_oldest_first)
    ]
    fewest: list[str] = min(reasons, key=len, default=[])
    return "; ".join(fewest) or None


def _oldest_first(tag: Tag) -> tuple[object, ...]:
    linux = parse_linux_tag(tag.platform)
    return linux.libc_version if linux else (), str(tag)


def _platform_refusal(machine: Machine, tag: Tag) -> str | None:
    if tag.platform == "any":
        return None
    linux = parse_linux_tag(tag.platform)
    if linux is None or linux.arch is None or linux.libc == ANDROID:
        return f"`{tag.platform}` is not a Linux tag"
    if machine.arch and linux.arch != machine.arch:
        return f"it is for {linux.arch}, and the target is {machine.arch}"
    if linux.is_too_old_to_install:
        return f"pip knows no tag as old as `{tag.platform}`"
    if not linux.libc or not machine.libc:
        return None
    if linux.libc != machine.libc:
        return f"`{tag.platform}` is for {linux.libc}, and the target has {machine.libc}"
    if machine.libc_version and linux.libc_version > machine.libc_version:
        return (
            f"`{tag.platform}` asks for {linux.libc} {dotted(linux.libc_version)}, "
            f"and the target has {dotted(machine.libc_version)}"
        )
    return None


def _python_refusal(machine: Machine, tag: Tag) -> str | None:
    python = machine.python
    if python is None or (tag.interpreter, tag.abi) in _accepted(python):
        return None
    return f"it is for {tag.interpreter}-{tag.abi}, and the target runs {python.abi}"


@cache
def _accepted(python: Python) -> frozenset[tuple[str, str]]:
    return frozenset((tag.interpreter, tag.abi) for tag in accepted_tags(python, ["linux"]))


def accepted_tags(python: Python, platforms: Sequence[str]) -> list[Tag]:
    """In pip's order of preference."""
    version = python.version[:2]
    interpreter = f"{python.implementation}{version[0]}{version[1]}"
    if python.implementation == "cp":
        own = packaging_tags.cpython_tags(version, [python.abi], platforms)
    else:
        own = packaging_tags.generic_tags(interpreter, [python.abi], platforms)
    return [*own, *packaging_tags.compatible_tags(version, interpreter, platforms)]
