"""What `$LIB` and `$PLATFORM` stand for in glibc's search paths. It differs between systems."""

import re
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

_TOKEN = re.compile(r"\$(?:(LIB|PLATFORM)(?![A-Za-z0-9_])|\{(LIB|PLATFORM)\})")
# Where Debian's multiarch name (`dpkg-architecture`) is not the architecture with `-linux-gnu`.
_MULTIARCH = {
    "i686": "i386-linux-gnu",
    "armv7l": "arm-linux-gnueabihf",
    "ppc64le": "powerpc64le-linux-gnu",
    "ppc64": "powerpc64-linux-gnu",
}
_DEBIAN_FAMILY = ("debian-", "ubuntu-")
_RED_HAT_FAMILY = ("alma-", "amazonlinux-", "centos-", "fedora-", "oraclelinux-", "rhel-", "rocky-")


class TokenValue(NamedTuple):
    token: str  # "LIB" or "PLATFORM"
    value: str
    where: str  # Continues "`$LIB` is `lib64`".
    is_common: bool = True
    distributions: tuple[str, ...] = ()  # How the names of those that are known to use it start.


TokenValues = frozenset[TokenValue]  # What one system gives some tokens: a value for each.


def values_of(token: str, arch: str) -> tuple[TokenValue, ...]:
    """There are none where they are not known, as for `$PLATFORM` on POWER, which names the CPU."""
    if token == "LIB":
        multiarch = "lib/" + _MULTIARCH.get(arch, f"{arch}-linux-gnu")
        debian = TokenValue(token, multiarch, "on Debian and Ubuntu", True, _DEBIAN_FAMILY)
        if arch in ("i686", "armv7l"):
            return debian, TokenValue(token, "lib", "on Red Hat systems", True, _RED_HAT_FAMILY)
        return (
            debian,
            TokenValue(token, "lib64", "on Red Hat systems", True, _RED_HAT_FAMILY),
            TokenValue(token, "lib", "where the system's libraries are in `/usr/lib`", False),
        )
    if arch == "x86_64":  # `init_cpu_features` in glibc's sysdeps/x86/cpu-features.c.
        return (
            TokenValue(token, arch, "on AMD and older Intel CPUs"),
            TokenValue(token, "haswell", "on Intel CPUs with AVX2"),
            TokenValue(token, "xeon_phi", "on Xeon Phi", False),
        )
    return (TokenValue(token, arch, f"on {arch}"),) if arch in ("aarch64", "i686") else ()


def combinations(tokens: Iterable[str], arch: str) -> Iterator[TokenValues]:
    """Every way in which a system may fill in the tokens."""
    return map(frozenset, product(*(values_of(token, arch) for token in sorted(set(tokens)))))


def spellings(entry: str, arch: str) -> list[tuple[str, TokenValues]]:
    """The entry as each kind of system reads it. `$ORIGIN` stays as it is."""
    tokens = [bare or braced for bare, braced in _TOKEN.findall(entry)]
    spelt = [(_filled(entry, values), values) for values in combinations(tokens, arch)]
    return spelt or [(entry, frozenset())]


def _filled(entry: str, values: TokenValues) -> str:
    by_token = {value.token: value.value for value in values}
    return _TOKEN.sub(lambda match: by_token[match[1] or match[2]], entry)


def as_bionic_reads(entry: str, arch: str) -> str:
    """It has one value for `$LIB`, and leaves `$PLATFORM` as it is."""
    lib = "lib" if arch in ("i686", "armv7l") else "lib64"
    return _TOKEN.sub(lambda match: lib if "LIB" in match.groups() else match[0], entry)


def value_on(distribution: str | None, token: str, arch: str) -> TokenValue | None:
    """The value, where a distribution's name settles it."""
    known = (v for v in values_of(token, arch) if (distribution or "").startswith(v.distributions))
    return next(known, None)
