"""Files and wheels laid out as Android's NDK does it, made with the host's compiler."""

from collections.abc import Mapping, Sequence
from typing import Any

from testwheels import elves
from testwheels.wheels import Wheel

MODULE = "demo/_core.cpython-313-x86_64-linux-android.so"
BIONIC = {"libc.so": ["strlen@LIBC"]}
PYTHON = {"libpython3.13.so": ["PyModule_Create2"]}
_FLAGS = ("-Wl,-z,max-page-size=16384", "-Wl,--hash-style=both")


def note(level: int) -> str:
    """C code for the note that the NDK's start files put into every library."""
    return (
        '__asm__(".pushsection .note.android.ident, \\"a\\", @note; .balign 4; .long 8, 4, 1;"'
        f'".asciz \\"Android\\"; .long {level}; .popsection");'
    )


def library(
    soname: str, uses: elves.Uses | None = None, flags: Sequence[str] = (), **more: Any
) -> bytes:
    return elves.library(soname, uses={**BIONIC, **(uses or {})}, flags=[*_FLAGS, *flags], **more)


def extension(uses: elves.Uses = PYTHON, flags: Sequence[str] = (), **more: Any) -> bytes:
    return elves.extension(uses={**BIONIC, **uses}, flags=[*_FLAGS, *flags], **more)


def wheel(
    module: bytes, level: int = 24, files: Mapping[str, bytes] | None = None, **more: Any
) -> Wheel:
    more = {"platform": f"android_{level}_x86_64", "python": "cp313-cp313", **more}
    return Wheel({MODULE: module, **(files or {})}, **more)
