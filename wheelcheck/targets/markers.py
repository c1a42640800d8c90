"""The values against which environment markers, such as `python_version < "3.12"`, are tested."""

import re

from wheelcheck.support.versions import VersionNumber, dotted

# Tags and targets name a Python without its patch release, which then counts as the latest one:
# `>=3.9.2` must not rule out Python 3.9.
_LATEST_PATCH = 99
# By their abbreviations in wheel tags, with `cpt` for free-threaded CPython.
_IMPLEMENTATIONS = {"cp": "CPython", "cpt": "CPython", "pp": "PyPy", "graalpy": "GraalVM"}
# `sys.implementation.name`, where that is not the name above in lower case.
_SYS_NAMES = {"GraalVM": "graalpy"}

SYSTEM_MARKER = re.compile(r"\b(os_name|sys_platform|platform_(system|machine|release|version))\b")
_MACOS = {"os_name": "posix", "platform_system": "Darwin", "sys_platform": "darwin"}
_WINDOWS = {"os_name": "nt", "platform_system": "Windows", "sys_platform": "win32"}
_ANDROID = {"os_name": "posix", "platform_system": "Android", "sys_platform": "android"}
# A 32-bit Python on 64-bit Windows reports the machine's architecture, not its own.
_OTHER_SYSTEMS = {
    "macosx_x86_64": (_MACOS, ["x86_64"]),
    "macosx_arm64": (_MACOS, ["arm64"]),
    "android_arm64_v8a": (_ANDROID, ["aarch64"]),
    "android_x86_64": (_ANDROID, ["x86_64"]),
    "win_amd64": (_WINDOWS, ["AMD64"]),
    "win_arm64": (_WINDOWS, ["ARM64"]),
    "win32": (_WINDOWS, ["x86", "AMD64"]),
}


def implementation_name(abbreviation: str) -> str:
    """The name that `platform.python_implementation()` gives, such as "PyPy" for "pp"."""
    return _IMPLEMENTATIONS.get(abbreviation, abbreviation)


def latest_patch_release(version: VersionNumber) -> str:
    return dotted((*version[:2], _LATEST_PATCH))


def marker_environment(implementation: str, version: VersionNumber, arch: str) -> dict[str, str]:
    """A value for every marker variable on a Linux machine, so that none comes from the host."""
    name, full_version = implementation_name(implementation), latest_patch_release(version)
    return {
        "implementation_name": _SYS_NAMES.get(name, name.lower()),
        "implementation_version": full_version,
        "os_name": "posix",
        "platform_machine": arch,
        "platform_python_implementation": name,
        "platform_release": "0",  # The kernel is not known.
        "platform_system": "Linux",
        "platform_version": "0",
        "python_full_version": full_version,
        "python_version": dotted(version[:2]),
        "sys_platform": "linux",
    }


def other_system_markers(platform: str) -> list[dict[str, str] | None]:
    """What differs from Linux on each kind of machine that takes, say, `win32`; None if unknown."""
    if platform not in _OTHER_SYSTEMS:
        return [None]
    system, machines = _OTHER_SYSTEMS[platform]
    return [{**system, "platform_machine": machine} for machine in machines]
