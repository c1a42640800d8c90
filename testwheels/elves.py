"""Small ELF files that need exactly what a test says, whatever the host's libraries are.

A symbol is written `name`, `name@VERSION`, or with a leading `?` for a weak reference.
"""

import struct
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from testwheels.toolchain import build

Uses = Mapping[str, Sequence[str]]  # Symbols by the library to link to; "" for none.

LIBC: Uses = {"libc.so.6": ["strlen@GLIBC_2.2.5"]}
EM_AARCH64, EM_PPC64 = 183, 21


def library(
    soname: str | None = None,
    *,
    defines: Sequence[str] = (),
    uses: Uses = LIBC,
    rpath: str | None = None,
    runpath: str | None = None,
    flags: Sequence[str] = (),
    code: str = "",
) -> bytes:
    arguments = ["-shared", "-fPIC", *flags, *([f"-Wl,-soname,{soname}"] if soname else [])]
    return _link(arguments, defines, uses, rpath, runpath, code)


def extension(entry_point: str = "PyInit__core", flags: Sequence[str] = (), **more: Any) -> bytes:
    return library(flags=["module.c", f"-DENTRY_POINT={entry_point}", *flags], **more)


def program(*, uses: Uses = LIBC, rpath: str | None = None, flags: Sequence[str] = ()) -> bytes:
    return _link(["start.c", "-fPIE", "-pie" if uses else "-static", *flags], (), uses, rpath)


@cache
def stub(soname: str, symbols: tuple[str, ...]) -> bytes:
    """Something to link against, in place of a library."""
    return library(soname, defines=[symbol.lstrip("?") for symbol in symbols], uses={})


def _link(
    arguments: list[str],
    defines: Sequence[str],
    uses: Uses,
    rpath: str | None,
    runpath: str | None = None,
    code: str = "",
) -> bytes:
    files: dict[str, bytes | str] = {
        f"stub{index}.so": stub(name, tuple(symbols))
        for index, (name, symbols) in enumerate(uses.items())
        if name
    }
    arguments = ["-nostdlib", "-O1", *arguments, "generated.c", "-Wl,--no-as-needed", *files]
    files["generated.c"] = code + _source(defines, [s for names in uses.values() for s in names])
    if script := _version_script(defines):
        files["versions.map"] = script
        arguments.append("-Wl,--version-script=versions.map")
    for path, style in ((rpath, "disable"), (runpath, "enable")):
        if path is not None:
            arguments += ["-Xlinker", f"-rpath={path}", f"-Wl,--{style}-new-dtags"]
    return build(*arguments, files=files)


def _source(defines: Sequence[str], references: Sequence[str]) -> str:
    lines = [""]
    for index, symbol in enumerate(defines):
        name = symbol.partition("@")[0]
        lines.append(f'int given{index}(void) __asm__("{name}");')
        lines.append(f"int given{index}(void) {{ return {index}; }}")
    for index, symbol in enumerate(references):
        weak = "__attribute__((weak))" if symbol.startswith("?") else ""
        lines.append(
            f'{weak} int taken{index}(void) __asm__("{symbol.lstrip("?").split("@")[0]}");'
        )
        lines.append(f"__attribute__((used)) static int (*use{index})(void) = taken{index};")
    return "\n".join(lines) + "\n"


def _version_script(defines: Sequence[str]) -> str:
    versions: dict[str, str] = {}
    for name, _, version in (symbol.partition("@") for symbol in defines):
        if version:
            versions[version] = f"{versions.get(version, '')} {name};"
    return "".join(f"{version} {{ global: {names} }};\n" for version, names in versions.items())


def patched(elf: bytes, offset: int, layout: str, value: int) -> bytes:
    changed = bytearray(elf)
    struct.pack_into("<" + layout, changed, offset, value)
    return bytes(changed)


def for_machine(elf: bytes, machine: int) -> bytes:
    """The file with another architecture in its header, for tests without a cross-compiler."""
    return patched(elf, 18, "H", machine)


def without_section_headers(elf: bytes) -> bytes:
    return patched(patched(elf, 40, "Q", 0), 60, "I", 0)


def segment_headers(elf: bytes, type: int) -> list[int]:
    """Where the program headers of a type lie in a 64-bit file."""
    (start,), (count,) = struct.unpack_from("<Q", elf, 32), struct.unpack_from("<H", elf, 56)
    offsets = range(start, start + 56 * count, 56)
    return [at for at in offsets if struct.unpack_from("<I", elf, at)[0] == type]


def dynamic_entry(elf: bytes, tag: int) -> int:
    """Where the first dynamic entry with a tag lies in a 64-bit file."""
    start, _, _, size = struct.unpack_from("<4Q", elf, segment_headers(elf, 2)[0] + 8)
    offsets = range(start, start + size, 16)
    return next(at for at in offsets if struct.unpack_from("<q", elf, at)[0] == tag)
