"""The platform tags that PyPI takes."""

import re
from collections.abc import Iterator

from wheelcheck.model.findings import Severity
from wheelcheck.rules.release.pypi.fault import UploadFault
from wheelcheck.scan.facts import Package
from wheelcheck.support.wording import quoted

_NEWEST_MACOS = 26
_LINUX = "x86_64|i686|aarch64|armv7l|ppc64le|s390x"
_MAC = "x86_64|arm64|universal2|universal|intel|i386|ppc|ppc64|fat|fat3|fat64"
_TAKEN = re.compile(
    "|".join(
        [
            "any",
            "win32|win_(amd64|arm64|ia64)",
            "linux_armv[67]l",
            "manylinux(1|2010)_(x86_64|i686)",
            f"manylinux2014_({_LINUX}|ppc64)",
            rf"manylinux_\d+_\d+_({_LINUX}|ppc64|riscv64)",
            rf"musllinux_\d+_\d+_({_LINUX}|riscv64)",
            rf"macosx_(10_\d+|1[1-5]_0|{_NEWEST_MACOS}_0)_({_MAC})",
            r"ios_\d+_\d+_(arm64|x86_64)_(iphoneos|iphonesimulator)",
            r"android_\d+_(arm64_v8a|armeabi_v7a|x86|x86_64)",
            r"pyemscripten_\d+_\d+_wasm32",
        ]
    )
)
# PyPI adds each macOS some weeks after it appears.
_COMING = re.compile(rf"macosx_({_NEWEST_MACOS + 1}|{_NEWEST_MACOS + 2})_0_({_MAC})")
_HINTS = {
    "linux_(x86_64|i686|aarch64|ppc64|ppc64le|s390x|riscv64)": "run `wheelcheck repair`",
    r"macosx_(1[1-9]|[2-9]\d)_[1-9].*": "from macOS 11 on, the tag's minor version must be 0",
    "(pyodide|emscripten)_.*": "build it with a `pyemscripten_*` tag",
}
_ELSEWHERE = "drop the tag, or publish this wheel on another index"


def refusals(package: Package) -> Iterator[UploadFault]:
    unlisted = [tag for tag in package.platform_tags if not _TAKEN.fullmatch(tag)]
    if refused := [tag for tag in unlisted if not _COMING.fullmatch(tag)]:
        hints = (hint for pattern, hint in _HINTS.items() if re.fullmatch(pattern, refused[0]))
        yield UploadFault("tag", f"the tag {quoted(refused)}", next(hints, _ELSEWHERE))
    elif unlisted:
        hint = "build for an older macOS, with MACOSX_DEPLOYMENT_TARGET"
        guess = f"macOS {_NEWEST_MACOS} is still the newest that PyPI lists"
        yield UploadFault("tag", f"the tag {quoted(unlisted)}", hint, guess, Severity.WARNING)
