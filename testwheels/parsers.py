"""Each of our parsers by itself and in memory, with valid inputs for a fuzzer to start from.

`feed` may raise a WheelcheckError. Any other exception is a fault in the parser.
"""

import io
import json
import os
import tarfile
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from testwheels import images
from testwheels.elves import library
from testwheels.fuzzing import TIGHT, elf_seeds
from testwheels.gpu import bundle, compressed, cubin, fatbin, ptx
from testwheels.images import Built, Link
from testwheels.profiles import profile
from testwheels.wheels import Wheel
from wheelcheck.formats.elf.dynamic import Dynamic
from wheelcheck.formats.elf.image import ElfImage
from wheelcheck.formats.images.layers import LayeredTree
from wheelcheck.formats.images.reader import read_images
from wheelcheck.formats.images.storage import Span, Storage
from wheelcheck.formats.images.tar import tar_entries
from wheelcheck.formats.random_access import MemoryBytes
from wheelcheck.formats.wheel.metadata import parse_metadata
from wheelcheck.formats.zip.limits import Limits
from wheelcheck.formats.zip.reader import Archive, DamagedMember
from wheelcheck.gpu.embedded.bundle import BundleReader
from wheelcheck.gpu.embedded.containers import Damaged
from wheelcheck.gpu.embedded.fatbin import FatbinReader, count_fatbins
from wheelcheck.scan.binaries import scan_elf
from wheelcheck.scan.facts import Member
from wheelcheck.scan.options import ScanOptions
from wheelcheck.support.file_trees import DISK, FileTree
from wheelcheck.targets.profile.files import read_profiles

# A few bytes can claim gigabytes, which would only slow the fuzzer down.
_LIMITS = Limits(size=1 << 20)
_OPTIONS = ScanOptions(jobs=1, limits=_LIMITS, estimates_stripping=True)
_METADATA_FILES = ("METADATA", "WHEEL", "RECORD")
_NEXT_FILE = b"\n--next--\n"
_CHECKSUM = slice(148, 156)  # In a tar header.


class Parser(NamedTuple):
    feed: Callable[[bytes], object]
    seeds: Callable[[], Sequence[bytes]]


@cache
def _memory_file() -> Path:
    return Path(f"/proc/self/fd/{os.memfd_create('fuzzed')}")


def _as_file(data: bytes) -> Path:
    _memory_file().write_bytes(data)
    return _memory_file()


def _feed_zip(data: bytes) -> None:
    """pip reads wheels with `zipfile`, so it must get the same bytes from each member we accept."""
    archive = Archive(MemoryBytes(data), "fuzzed.whl", _LIMITS)
    archive.facts()
    with zipfile.ZipFile(io.BytesIO(data)) as judge:
        for ours, theirs in zip(archive.entries, judge.infolist(), strict=True):
            with suppress(DamagedMember):
                assert b"".join(archive.chunks(ours)) == judge.read(theirs)


def _zip_seeds() -> list[bytes]:
    seeds = []
    for method, is_zip64 in ((zipfile.ZIP_DEFLATED, False), (zipfile.ZIP_STORED, True)):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
            archive.comment = b"comment" * is_zip64
            for name in ("demo/", "demo/\xe9.py", "demo/b.py"):
                with archive.open(name, "w", force_zip64=is_zip64) as member:
                    member.write(b"pass\n" * 9 * name.endswith(".py"))
        seeds.append(buffer.getvalue())
    return seeds


def _feed_metadata(data: bytes) -> None:
    texts = (part.decode("utf-8", "replace") for part in data.split(_NEXT_FILE))
    parse_metadata("demo-1.0.dist-info", dict(zip(_METADATA_FILES, texts, strict=False)).get)


def _metadata_seeds() -> list[bytes]:
    requires = ["numpy[a]>=1,<3; extra == 'x' and python_version < '3.12'"]
    files = Wheel({"demo.py": ""}, requires=requires, headers=["Requires-Python: >=3.9"]).contents()
    return [_NEXT_FILE.join(files[f"demo-1.0.dist-info/{name}"] for name in _METADATA_FILES)]


def _feed_elf(data: bytes) -> None:
    scan_elf(Member("libfuzzed.so", "libfuzzed.so", len(data), 0o755), data, _OPTIONS)


@cache
def _carrier() -> bytes:
    return library(flags=TIGHT, uses={})


def _feed_device_code(data: bytes) -> None:
    start = len(_carrier())
    image = ElfImage(_carrier() + data)
    count_fatbins(image, start, image.size)
    reader = (FatbinReader if data.startswith(FatbinReader.magics) else BundleReader)(
        Dynamic(image)
    )
    with suppress(Damaged):
        assert start < reader.read_container(start, image.size) <= image.size


def _device_code_seeds() -> list[bytes]:
    plain = bundle("gfx90a:xnack+", "gfx1100")
    return [
        *(fatbin(cubin("80", compress=c), ptx("90a", compress=c)) for c in (None, "lz4", "zstd")),
        fatbin(ptx("75")),
        plain,
        compressed(plain, 1, "zlib"),
        *(compressed(plain, version) for version in (2, 3)),
    ]


def _feed_profiles(data: bytes) -> None:
    read_profiles(_as_file(data))


def _profile_seeds() -> list[bytes]:
    node = profile("n1", libraries=["libc.so.6", "libz.so.1"])
    line = json.dumps(node)
    edited = json.dumps(node, indent=1).replace('"notes": [],', '# By hand.\n"notes": ["a",],')
    log = f"Welcome\n0: {line}\n1: Killed\nsrun: error: n2: task 1: Exited\n"
    return [line.encode(), edited.encode(), log.encode(), f"n1: {line}\r\n".encode("utf-16")]


def _with_checksums(data: bytes) -> bytes:
    """Without this, almost any change to a tar header would be refused for its checksum."""
    fixed = bytearray(data)
    for start in range(0, len(data) - tarfile.BLOCKSIZE + 1, tarfile.BLOCKSIZE):
        header = memoryview(fixed)[start : start + tarfile.BLOCKSIZE]
        if bytes(header[257:262]) == b"ustar":
            header[_CHECKSUM] = b" " * 8
            header[_CHECKSUM] = b"%06o\0 " % sum(header)
    return bytes(fixed)


def _read_all(tree: FileTree, folder: str, depth: int = 4) -> None:
    for entry in tree.scandir(folder):
        assert tree.realpath(entry.path).startswith("/")
        with suppress(OSError):  # A link may lead nowhere.
            if tree.isfile(entry.path):
                assert len(tree.read_bytes(entry.path)) == tree.stat(entry.path).st_size
            elif depth and tree.isdir(entry.path):
                _read_all(tree, entry.path, depth - 1)


def _feed_layers(data: bytes) -> None:
    layers = list(map(_with_checksums, data.split(_NEXT_FILE)))
    with DISK.open(_as_file(b"".join(layers))) as file:
        whole = Span.of(file)
    tree, start = LayeredTree(storage := Storage(_LIMITS)), 0
    for layer in layers:
        stored = whole._replace(start=start, size=len(layer))
        tree.apply(tar_entries(storage.inflated(stored), storage, is_verified=True))
        start += len(layer)
    _read_all(tree, "/")


def _short_tar(files: images.Files) -> bytes:
    """Without the padding at the end, in which changes do nothing."""
    whole = images.tar(files)
    return whole[: -(-len(whole.rstrip(b"\0")) // tarfile.BLOCKSIZE) * tarfile.BLOCKSIZE]


def _layer_seeds() -> list[bytes]:
    lower = _short_tar({"a": None, "a/f": b"", "l": Link("a"), "h": Link("a/f", is_hard=True)})
    uppers: list[images.Files] = [
        {"l/.wh.f": b"", "l/g": b"text"},
        {"a/.wh..wh..opq": b"", "a/up": Link("../.."), "\xe9" * 60: b""},
    ]
    return [lower + _NEXT_FILE + _short_tar(upper) for upper in uppers]


def _feed_image(data: bytes) -> None:
    read_images(_as_file(_with_checksums(data)), _LIMITS)


def _image_seeds() -> list[bytes]:
    image = Built([_short_tar({"a": b""})], ["PATH=/bin"])
    layouts = images.docker_layout(image), images.oci_layout(image, attested=False)
    return [_short_tar(layout) + bytes(2 * tarfile.BLOCKSIZE) for layout in layouts]


PARSERS = {
    "zip": Parser(_feed_zip, _zip_seeds),
    "metadata": Parser(_feed_metadata, _metadata_seeds),
    "elf": Parser(_feed_elf, elf_seeds),
    "device-code": Parser(_feed_device_code, _device_code_seeds),
    "profile": Parser(_feed_profiles, _profile_seeds),
    "layers": Parser(_feed_layers, _layer_seeds),
    "image": Parser(_feed_image, _image_seeds),
}
