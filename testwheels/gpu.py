"""Fatbins, ROCm bundles and libraries that hold them, built with no GPU toolkit."""

import hashlib
import struct
import zlib
from collections.abc import Sequence
from functools import cache
from typing import Literal

import lz4.block  # type: ignore[import-untyped]
import zstandard

from testwheels.toolchain import SOURCES, shared_library

Compression = Literal["lz4", "zstd"] | None

PTX, CUBIN, LTO = 1, 2, 8
_SUFFIX_FLAGS = {"": 0, "a": 0x100000, "f": 0x200000}
_STUB_FUNCTIONS = {
    "cublas": "cublasSgemm_v2",
    "cuda": "cuDeviceGetCount",
    "cudart": "cudaGetDeviceCount",
    "cudnn": "cudnnCreate",
    "cufft": "cufftPlan1d",
    "nvml": "nvmlInit_v2",
}


def entry(
    kind: int, arch: str, payload: bytes, version: str = "1.7", compress: Compression = None
) -> bytes:
    """One entry of a fatbin. `arch` is like "80" or "90a"."""
    digits = arch.rstrip("af")
    flags, stored = 0x11 | _SUFFIX_FLAGS[arch[len(digits) :]], payload
    if compress == "lz4":
        flags, stored = flags | 0x2000, lz4.block.compress(payload, store_size=False)
    elif compress == "zstd":
        flags, stored = flags | 0x8000, zstandard.compress(payload)
    padded = stored + bytes(-len(stored) % 8)
    major, minor = map(int, version.split("."))
    packed, unpacked = (len(stored), len(payload)) if compress else (0, 0)
    sizes = struct.pack("<HHIQI4x", kind, 0x101, 64, len(padded), packed)
    return sizes + struct.pack("<HHI8xQ8xQ", minor, major, int(digits), flags, unpacked) + padded


def cubin(
    arch: str, *, toolkit: str = "12.9", kernels: bool = True, compress: Compression = None
) -> bytes:
    """An entry with an ELF file that has a symbol table and names its compiler."""
    major, minor = map(int, toolkit.split("."))
    abi, version = (8, 1) if major >= 13 else (7, 10 * major + minor)
    symbols = bytes(24) + struct.pack("<IBBHQQ", 0, 0x12, 0x10 if kernels else 0, 1, 0, 0)
    note = f"Cuda compilation tools, release {toolkit}".encode().ljust(48, b"\0")
    table = 64 + len(symbols) + len(note)
    ident = struct.pack("<4sBBBBB7x", b"\x7fELF", 2, 1, 1, 65 if abi == 8 else 51, abi)
    header = ident + struct.pack("<HHI16xQ4xH4xHHH", 2, 190, version, table, 64, 64, 3, 0)
    parts = ((0, 0, 0), (2, 64, len(symbols)), (7, 64 + len(symbols), len(note)))
    sections = b"".join(struct.pack("<4xI16xQQ24x", *part) for part in parts)
    return entry(CUBIN, arch, header + symbols + note + sections, compress=compress)


def ptx(
    arch: str, version: str = "8.8", *, kernels: bool = True, compress: Compression = None
) -> bytes:
    text = f".version {version}\n.target sm_{arch}\n.address_size 64\n"
    text += ".visible .entry kernel()\n{\nret;\n}\n" * kernels
    return entry(PTX, arch, text.encode() + b"\0", version, compress)


def fatbin(*entries: bytes) -> bytes:
    body = b"".join(entries)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def bundle(*targets: str, code: bytes = b"\x7fELF code") -> bytes:
    """A plain offload bundle with `code` for each target, such as "gfx90a:xnack+"."""
    ids = [b"host-x86_64-unknown-linux-gnu-"]
    for target in targets:
        triple = "hip-spirv64-amd-amdhsa" if target == "amdgcnspirv" else "hipv4-amdgcn-amd-amdhsa"
        ids.append(f"{triple}--{target}".encode())
    table = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(ids))
    offset = len(table) + sum(24 + len(id) for id in ids)
    for id in ids:
        size = 0 if id.startswith(b"host") else len(code)
        table += struct.pack("<QQQ", offset, size, len(id)) + id
        offset += size
    return table + code * len(targets)


def compressed(plain: bytes, version: int = 3, method: Literal["zlib", "zstd"] = "zstd") -> bytes:
    """A plain bundle in the compressed format of that version."""
    packed = zstandard.compress(plain) if method == "zstd" else zlib.compress(plain)
    sizes = {
        1: struct.pack("<I", len(plain)),
        2: struct.pack("<II", 24 + len(packed), len(plain)),
        3: struct.pack("<QQ", 32 + len(packed), len(plain)),
    }[version]
    digest = hashlib.md5(plain, usedforsecurity=False).digest()[:8]
    return b"CCOB" + struct.pack("<HH", version, method == "zstd") + sizes + digest + packed


@cache
def stand_in(soname: str) -> bytes:
    """An empty library with a soname, to link against or to bundle."""
    return shared_library("empty.c", "-nostdlib", f"-Wl,-soname,{soname}", files={"empty.c": ""})


def gpu_library(
    *arguments: str,
    fatbins: Sequence[bytes] = (),
    bundles: Sequence[bytes] = (),
    needs: Sequence[str] = (),
    stubs: Sequence[str] = (),
    static_cudart: bool = False,
    source: str = "",
) -> bytes:
    """A shared library with device code, DT_NEEDED entries and XLA-style stubs.

    `source` is more C to compile in. `arguments` go to the compiler: `-s` strips, and
    `-Wl,-rpath,...` or `-Wl,-soname,...` set those tags.
    """
    lines = [f'#include "{SOURCES / "gpu/carrier.h"}"', source, "STATIC_CUDART" * static_cudart]
    lines += [f"STUB({stub}, {_STUB_FUNCTIONS[stub]})" for stub in stubs]
    files: dict[str, bytes | str] = {soname: stand_in(soname) for soname in needs}
    for macro, containers in (("FATBIN", fatbins), ("BUNDLE", bundles)):
        for index, container in enumerate(containers):
            name = f"{macro.lower()}{index}"
            files[name] = container
            lines.append(f"{macro}({name})")
    files["carrier.c"] = "\n".join(lines)
    links = ["-Wl,--no-as-needed", *(f"./{soname}" for soname in needs), "-Wl,--as-needed"]
    return shared_library("carrier.c", *links, *arguments, files=files)
