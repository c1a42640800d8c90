"""C++ and Rust names as their authors wrote them."""

import re

_MANGLED = re.compile(r"(?<![\w/.-])_[ZR][A-Za-z0-9_$.]{2,2000}(?![\w$.])")
_LONGEST = 400


def demangled(text: str) -> str:
    """`text` with each mangled name in it made readable, or left as it is if that fails."""
    return _MANGLED.sub(_demangle, text)


def _demangle(match: re.Match[str]) -> str:
    import demangle

    try:
        readable: str = demangle.demangle(match[0])
    except Exception:  # The name comes from a wheel, and the raw form is always good enough.
        return match[0]
    return readable if len(readable) <= _LONGEST else readable[: _LONGEST - 3] + "..."
