"""The systems other than Linux that wheels are built for, and the formats of their code."""

from collections.abc import Collection

from wheelcheck.formats.elf.android import ANDROID

# By the start of a platform tag.
_SYSTEMS = {
    "macosx_": "macOS",
    "win": "Windows",
    "mingw": "Windows",
    "ios_": "iOS",
    "android_": ANDROID,
    "pyodide_": "Emscripten",
    "pyemscripten_": "Emscripten",
    "emscripten_": "Emscripten",
    "wasi_": "WASI",
    "cygwin_": "Cygwin",
    "freebsd_": "FreeBSD",
    "netbsd_": "NetBSD",
    "openbsd_": "OpenBSD",
    "solaris_": "Solaris",
    "aix_": "AIX",
}
_FORMATS = {
    b"\x7fELF": "ELF",
    b"\xcf\xfa\xed\xfe": "Mach-O",
    b"\xce\xfa\xed\xfe": "Mach-O",
    b"\xfe\xed\xfa\xce": "Mach-O",
    b"\xca\xfe\xba\xbe": "Mach-O",
    b"\xca\xfe\xba\xbf": "Mach-O",
    b"\0asm": "WebAssembly",
}
CODE_FORMAT_OF = {
    "macOS": "Mach-O",
    "iOS": "Mach-O",
    "Windows": "PE",
    "Cygwin": "PE",
    "Emscripten": "WebAssembly",
    "WASI": "WebAssembly",
}


def system_of(platform: str) -> str | None:
    """None for Linux, for `any`, and for a tag that names no known system."""
    return next((name for start, name in _SYSTEMS.items() if platform.startswith(start)), None)


def other_system(platforms: Collection[str]) -> str | None:
    """The system of a wheel with these platform tags, unless one may be for Linux or Android."""
    systems = list(map(system_of, sorted(platforms)))
    return systems[0] if systems and all(systems) and ANDROID not in systems else None


def code_format(head: bytes, name: str) -> str:
    """The format of a file of native code that starts with `head`; empty for any other file."""
    if name.endswith(".class"):  # Java's files start as a universal Mach-O file does.
        return ""
    if head.startswith(b"MZ"):
        signature = int.from_bytes(head[0x3C:0x40], "little")
        return "PE" if head.startswith(b"PE\0\0", signature) else ""
    return _FORMATS.get(head[:4], "")
