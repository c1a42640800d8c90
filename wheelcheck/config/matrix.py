"""The `matrix` key: the Pythons and platforms that a release must have wheels for."""

import re
from typing import Any

from packaging.utils import canonicalize_name
from voluptuous import All, Invalid

from wheelcheck.formats.elf.architectures import ARCHITECTURES
from wheelcheck.formats.wheel.systems import system_of
from wheelcheck.model.settings import ExpectedWheels
from wheelcheck.model.slots import ANY, SDIST, SDIST_SLOT, Slot, split_platform
from wheelcheck.support import validation as v
from wheelcheck.support.errors import UnknownNameError, nearest
from wheelcheck.support.typed_lists import words_in
from wheelcheck.support.versions import VersionNumber

_PLATFORMS = (
    *(f"{libc}linux_{arch}" for libc in ("many", "musl", "") for arch in ARCHITECTURES),
    *(f"macosx_{arch}" for arch in ("x86_64", "arm64", "universal2", "intel")),
    *("win32", "win_amd64", "win_arm64"),
    *(f"android_{abi}" for abi in ("arm64_v8a", "x86_64", "armeabi_v7a", "x86")),
    *("ios_arm64_iphoneos", "ios_arm64_iphonesimulator", "ios_x86_64_iphonesimulator"),
    *(f"{family}_wasm32" for family in ("pyodide", "pyemscripten", "emscripten")),
    *(ANY, SDIST),
)
# The other systems' tags hold a release of the kernel, so no list could name them.
_LISTED_SYSTEMS = set(map(system_of, _PLATFORMS))
_PYTHON = re.compile(
    r"(?P<kind>cp|cpython|python|pp|pypy|graalpy|py|)(?P<major>[23])\.?(?P<minor>[0-9]{1,2})"
    r"(?P<suffix>t|-abi3t?|)"
)
_KINDS = {"": "cp", "cpython": "cp", "python": "cp", "pypy": "pp"}


def expected_wheels(value: object) -> tuple[ExpectedWheels, ...]:
    """One table, or a list of them."""
    if value == []:
        raise Invalid("{key} is empty, and so would check nothing")
    if isinstance(value, dict):
        return (_BLOCK(value),)
    return tuple(v.list_of(_BLOCK, "a table with `pythons` and `platforms`")(value))


def _python(name: str) -> str:
    if name.lower() in ("py2", "py3"):
        return name.lower()
    match = _PYTHON.fullmatch(name.lower())
    kind = match and _KINDS.get(match["kind"], match["kind"])
    if not match or (match["suffix"] and kind != "cp"):
        examples = "`cp312`, `cp314t`, `cp39-abi3`, `pp311` or `py3`"
        raise UnknownNameError(f"unknown Python `{name}`; write one such as {examples}")
    return f"{kind}{match['major']}{match['minor']}{match['suffix']}"


def _platform(name: str) -> tuple[str, VersionNumber]:
    platform, floor = split_platform(re.sub(r"[-.]", "_", name.lower()))
    if platform in _PLATFORMS or system_of(platform) not in _LISTED_SYSTEMS:
        return platform, floor
    examples = "`manylinux_x86_64`, `musllinux_aarch64`, `macosx_arm64`, `win_amd64` or `sdist`"
    meant = nearest(platform, _PLATFORMS)
    advice = f"did you mean `{meant}`?" if meant else f"write one such as {examples}"
    raise UnknownNameError(f"unknown platform `{name}`; {advice}")


def _each(parse: v.Validator) -> v.Validator:
    return v.parsed(lambda names: tuple(map(parse, words_in(names))), v.strings)


def _block(keys: dict[str, Any]) -> ExpectedWheels:
    if not keys["platforms"]:
        raise Invalid("{key} must name at least one platform", ["platforms"])
    slots = set()
    for platform, floor in keys["platforms"]:
        if platform == SDIST:
            slots.add(SDIST_SLOT)
        elif keys["pythons"]:
            slots.update(Slot(python, platform, floor) for python in keys["pythons"])
        else:
            raise Invalid("{key} must name at least one Python", ["pythons"])
    return ExpectedWheels(keys["projects"], frozenset(slots))


_KEYS = {
    "projects": _each(canonicalize_name),
    "pythons": _each(_python),
    "platforms": _each(_platform),
}
_BLOCK = All(v.table(_KEYS, "unknown"), _block)
