"""The release that a well-known library says it is, in a string or in its version function.

Only a file with the library's own name is asked, so a copy that is linked into another file does
not count. Symbol versions are no help: `OPENSSL_3.0.0` names an interface that later releases keep.
"""

import posixpath
import re
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from wheelcheck.cpu.constant_functions import constant_results
from wheelcheck.formats.elf.constants import constant_ranges
from wheelcheck.formats.elf.dynamic import Dynamic
from wheelcheck.formats.library_names import parse_library_name
from wheelcheck.support.versions import dotted

_RELEASE = rb"([0-9]{1,4}(?:\.[0-9]{1,4}){1,4}(?:[a-z]{1,2}\b|[-._]?(?i:alpha|beta|rc|dev)\w*)?)"
_AROUND = 64  # How much of the text before and after a marker is looked at.
_MOST_PLACES = 20_000


class _Text(NamedTuple):
    """A constant, as a pattern with `{}` for the release. Two that disagree tell nothing."""

    pattern: str
    marker: str = ""  # A literal part to search for, if that is not what stands before `{}`.

    def read(self, dynamic: Dynamic) -> str | None:
        image, found = dynamic.image, set[str]()
        pattern = re.compile(self.pattern.encode().replace(b"{}", _RELEASE))
        marker = (self.marker or self.pattern.partition("{}")[0]).encode()
        variables = [(s.offset, s.offset + s.size) for s in [image.section(".data")] if s]
        for start, end in (*constant_ranges(image), *variables):
            for at in islice(image.find_all(marker, start, end), _MOST_PLACES):
                near = pattern.finditer(image.data[max(at - _AROUND, start) : at + _AROUND])
                # A match far from this marker may be cut short, and has a marker of its own.
                middle = min(at - start, _AROUND)
                found.update(m[1].decode() for m in near if m.start() <= middle < m.end())
        return found.pop() if len(found) == 1 else None


class _VersionFunction(NamedTuple):
    """A function that only gives constants, and how the library packs its release into them."""

    name: str
    unpack: Callable[[int], tuple[int, ...]] | None = None  # None if it stores three numbers.

    def read(self, dynamic: Dynamic) -> str | None:
        numbers = constant_results(dynamic, self.name)
        if len(numbers) != (1 if self.unpack else 3) or not any(numbers):
            return None
        return dotted(self.unpack(numbers[0]) if self.unpack else numbers)


def _digits(base: int) -> Callable[[int], tuple[int, ...]]:
    return lambda number: (number // base**2, number // base % base, number % base)


def _postgresql(number: int) -> tuple[int, ...]:
    return divmod(number, 10_000) if number >= 100_000 else _digits(100)(number)


# A string that is nothing but a release. Only for libraries that hold no other library's.
_ALONE = _Text(r"(?<![ -~])(?=[0-9]+\.[0-9]+\.[0-9]+[^.0-9]){}\0", ".")
_WEBP = _digits(256)

# By a pattern on the library's name.
_STATEMENTS: dict[str, _Text | _VersionFunction] = {
    "libcrypto|libssl": _Text("OpenSSL {}(?:-fips| +FIPS)? +[0-9]+ [A-Z][a-z][a-z] "),
    "libgnutls": _Text("Enabled GnuTLS {} "),
    "libkrb5": _Text(r"KRB5_BRAND: \S+ {} ", "KRB5_BRAND: "),
    "libssh2": _Text(r"SSH-2\.0-libssh2_{}", "SSH-2.0-libssh2_"),
    "libcurl": _Text("libcurl/{}"),
    "libgit2": _Text("libgit2 {}"),
    "libkeyutils": _Text("keyutils-{}"),
    "libsodium|libsasl2|libgmp|libidn2|libnghttp[23]|libngtcp2": _ALONE,
    "libpq": _VersionFunction("PQlibVersion", _postgresql),
    "libsqlite3": _VersionFunction("sqlite3_libversion_number", _digits(1000)),
    "libzmq": _VersionFunction("zmq_version"),
    "librdkafka": _VersionFunction("rd_kafka_version", lambda number: _digits(256)(number >> 8)),
    "libz": _Text(" deflate {} Copyright"),
    "libbz2": _Text(r"{}, [0-9]+-[A-Z][a-z]+-20", "-20"),
    "liblzma": _ALONE,
    "libzstd": _VersionFunction("ZSTD_versionNumber", _digits(100)),
    "liblz4": _VersionFunction("LZ4_versionNumber", _digits(100)),
    "libbrotlidec": _VersionFunction("BrotliDecoderVersion", _digits(4096)),
    "libbrotlienc": _VersionFunction("BrotliEncoderVersion", _digits(4096)),
    "libpng[0-9]*": _Text("libpng version {}"),
    "libjpeg|libturbojpeg": _Text("libjpeg-turbo version {}"),
    "libtiff": _Text("LIBTIFF, Version {}"),
    "libwebp": _VersionFunction("WebPGetDecoderVersion", _WEBP),
    "libwebpmux": _VersionFunction("WebPGetMuxVersion", _WEBP),
    "libwebpdemux": _VersionFunction("WebPGetDemuxVersion", _WEBP),
    "libopenjp2|libharfbuzz": _ALONE,
    "liblcms2": _VersionFunction("cmsGetEncodedCMMversion", lambda n: (n // 1000, n % 1000 // 10)),
    "libav(codec|device|filter|format|util)|libsw(resample|scale)": _Text(
        "FFmpeg version n?{}", "FFmpeg version "
    ),
    "libaom": _Text("AOMedia Project AV1 ..coder v?{}", "AOMedia Project AV1 "),
    "libvpx": _Text("WebM Project VP. ..coder v{}", "WebM Project VP"),
    "libopus": _Text("libopus {}"),
    "libFLAC": _Text("reference libFLAC {}"),
    "libvorbis": _Text(r"Xiph\.Org libVorbis {}", "Xiph.Org libVorbis "),
    "libsndfile.*": _Text("libsndfile-{}"),
    "lib(scipy_)?openblas.*": _Text("OpenBLAS {}"),
    "libhdf5(_serial|_openmpi|_mpich)?": _Text("HDF5 library version: {}"),
    "libnetcdf": _Text(r"{} of [A-Z][a-z][a-z] [ 0-9][0-9] 20", " of "),
    "libgeos_c": _Text("{}-CAPI-", "-CAPI-"),
    "libproj": _Text(r"Rel\. {}, ", "Rel. "),
}


def stated_version(dynamic: Dynamic, path: str) -> str | None:
    name = parse_library_name(posixpath.basename(path)).name
    if not name.startswith("lib"):
        return None
    statement = next((s for names, s in _STATEMENTS.items() if re.fullmatch(names, name)), None)
    return statement.read(dynamic) if statement else None
