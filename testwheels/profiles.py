"""Profiles like those that `wheelcheck probe` writes, for machines that the tests do not have."""

import json
from pathlib import Path
from typing import Any

_NEHALEM = "fpu cx8 cmov mmx fxsr sse sse2 ht syscall nx lm pni ssse3 cx16 sse4_1 sse4_2 popcnt"
_HASWELL = f"{_NEHALEM} aes pclmulqdq xsave avx f16c rdrand fma avx2 bmi1 bmi2 abm movbe erms"
_SKYLAKE = f"{_HASWELL} adx rdseed clflushopt clwb avx512f avx512bw avx512cd avx512dq avx512vl"
FLAGS = {
    "nehalem": _NEHALEM.split(),
    "haswell": _HASWELL.split(),
    "skylake_avx512": _SKYLAKE.split(),
}

_SYSTEM = (
    "ld-linux-x86-64.so.2 libanl.so.1 libc.so.6 libcrypt.so.1 libdl.so.2 libexpat.so.1 "
    "libgcc_s.so.1 libglib-2.0.so.0 libgobject-2.0.so.0 libgomp.so.1 libgthread-2.0.so.0 "
    "libm.so.6 libmvec.so.1 libpthread.so.0 libresolv.so.2 librt.so.1 libstdc++.so.6 libutil.so.1 "
    "libz.so.1"
)
LIBRARIES = sorted([*_SYSTEM.split(), *(f"libpackage{n}.so.{n % 7}" for n in range(480))])


def runtime(glibcxx: str = "3.4.25", cxxabi: str = "1.3.11", gcc: str = "7.0.0") -> dict[str, Any]:
    versions = {
        "libc.so.6": ["GLIBC_2.28", "GLIBC_PRIVATE"],
        "libstdc++.so.6": [
            f"CXXABI_{cxxabi}",
            "CXXABI_FLOAT128",
            "CXXABI_TM_1",
            f"GLIBCXX_{glibcxx}",
        ],
        "libgcc_s.so.1": [f"GCC_{gcc}"],
        "libz.so.1": ["ZLIB_1.2.9"],
        "libgomp.so.1": ["GOMP_4.5", "OMP_4.5"],
    }
    return {name: {"path": f"/lib64/{name}", "versions": own} for name, own in versions.items()}


def profile(name: str, **changes: Any) -> dict[str, Any]:
    """A Rocky 8 node with Python 3.11, a Skylake CPU and four A100s. `changes` replace fields."""
    return {
        "wheelcheck_profile": 1,
        "name": name,
        "python": {"implementation": "cp", "version": "3.11.9", "abi": "cp311"},
        "page_size": 4096,
        "gpus": [{"name": "NVIDIA A100-SXM4-80GB", "target": "8.0"} for _ in range(4)],
        "driver": "550.54.14",
        "notes": [],
        "cpu": {"model": "Intel(R) Xeon(R) Gold 6148 CPU", "flags": [*FLAGS["skylake_avx512"]]},
        "system": "Rocky Linux 8.10 (Green Obsidian)",
        "arch": "x86_64",
        "libc": {"name": "glibc", "version": "2.28"},
        "runtime": runtime(),
        "libraries": [*LIBRARIES],
    } | changes


def write_cluster(folder: Path) -> None:
    """Eight profiles in `nodes/`. One node has an older CPU, libstdc++, GPU and driver."""
    old = {
        "cpu": {"flags": FLAGS["nehalem"]},
        "runtime": runtime("3.4.19", "1.3.7"),
        "gpus": [{"name": "Tesla V100-SXM2-16GB", "target": "7.0"}],
        "driver": "470.82.01",
    }
    (folder / "nodes").mkdir()
    for name in (f"gpu0{number}" for number in range(1, 9)):
        node = profile(name, **(old if name == "gpu07" else {}))
        (folder / f"nodes/{name}.json").write_text(json.dumps(node))
