"""`fit` on an image of 2 GB, and on images with ever more entries and layers."""

import gzip
import hashlib
import json
import random
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

from benchmarks.environment import RELEASES, install
from benchmarks.measure import cost_of, print_head, print_row, typical
from testwheels.images import Built, docker_layout, glibc, python, tar
from tools.cache import cached_folder

RUNS = 3
SIZE, SMALL_FILES, MOST_MEGABYTES = 2 * 10**9, 100_000, 250
PYTHON = Path("/usr/bin/python3.11")
LIBRARIES = ("libstdc++.so.6", "libgcc_s.so.1", "libdl.so.2", "libpthread.so.0", "librt.so.1")
Layer = Callable[[tarfile.TarFile], None]


def system(archive: tarfile.TarFile) -> None:
    """This machine's Python and the libraries that the packages need."""
    linked = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", PYTHON], text=True))
    more = (f"/lib/x86_64-linux-gnu/{name}" for name in (*LIBRARIES, "libutil.so.1"))
    for path in (str(PYTHON), "/usr/lib/python3.11/os.py", *linked, *more):
        archive.add(Path(path).resolve(), path.lstrip("/"))


def packages(archive: tarfile.TarFile) -> None:
    folder = cached_folder(f"environments/{'-'.join(RELEASES)}", install)
    site = folder / "env/lib/python3.11/site-packages"
    archive.add(site, "usr/local/lib/python3.11/dist-packages")


def data(size: int) -> Layer:
    """Many small files, and one that has the rest of the size."""

    def fill(archive: tarfile.TarFile) -> None:
        noise = random.Random(0)
        for number in range(SMALL_FILES):
            info = tarfile.TarInfo(f"opt/data/{number // 50}/sample-{number}.bin")
            info.size = 1024
            archive.addfile(info, BytesIO(noise.randbytes(info.size)))
        with tempfile.NamedTemporaryFile() as weights:
            while weights.tell() + archive.offset < size:
                weights.write(noise.randbytes(1 << 20))
            weights.flush()
            archive.add(weights.name, "opt/weights.bin")

    return fill


def write_large_images(folder: Path) -> None:
    """The same image with plain layers, as `docker save` writes it, and with gzipped ones."""
    plain, packed = folder / "plain", folder / "gzip"
    digests, room = [], SIZE
    for number, layer in enumerate((system, packages, None)):
        for parent in (plain, packed):
            (parent / str(number)).mkdir(parents=True)
        path = plain / f"{number}/layer.tar"
        with tarfile.open(path, "w") as archive:
            (layer or data(room))(archive)
        room -= path.stat().st_size
        with path.open("rb") as file, gzip.open(packed / f"{number}/layer.tar", "wb", 1) as copy:
            digests.append(f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}")
            file.seek(0)
            shutil.copyfileobj(file, copy)
    config = {"architecture": "amd64", "os": "linux", "rootfs": {"diff_ids": digests}}
    listed = [{"Config": "config.json", "Layers": [f"{n}/layer.tar" for n in range(3)]}]
    for parent in (plain, packed):
        (parent / "config.json").write_text(json.dumps(config))
        (parent / "manifest.json").write_text(json.dumps(listed))
        with tarfile.open(parent.with_suffix(".tar"), "w") as archive:
            archive.add(parent, ".")
        shutil.rmtree(parent)


def write_many_entries(path: Path, layers: int, entries: int) -> None:
    """Each layer also deletes half of what the one before it added."""
    count = entries // layers // 3
    added = (
        {f"opt/{layer}/{n // 50}/{n}": b"" for n in range(2 * count)}
        | {f"opt/{layer - 1}/{n // 50}/.wh.{n}": b"" for n in range(count)}
        for layer in range(layers)
    )
    path.write_bytes(tar(docker_layout(Built([tar({**glibc(), **python()}), *map(tar, added)]))))


def write_tree(path: Path, entries: int) -> None:
    """One layer of empty files, a hundred to a folder."""
    count = entries * 100 // 101
    files = {f"usr/share/project-{n // 100}/include/header_{n}.h": b"" for n in range(count)}
    path.write_bytes(tar(docker_layout(Built([tar({**glibc(), **python()}), tar(files)]))))


def measure(title: str, path: Path, goal: str = "") -> None:
    command = ["wheelcheck", "fit", path.name, "--target", "centos-7"]
    cost = typical([cost_of(command, path.parent) for _ in range(RUNS)])
    print_row(
        title, f"{cost.seconds:.2f}", f"{cost.cpu_seconds:.2f}", f"{cost.megabytes:.0f}", goal
    )


def main() -> None:
    print_head("`fit` on an image", "Seconds", "CPU seconds", "MB", "Goal")
    with tempfile.TemporaryDirectory() as scratch:
        write_large_images(folder := Path(scratch))
        for name in ("plain", "gzip"):
            title = f"2 GB with jax, numpy, scipy and {SMALL_FILES:,} more files; {name} layers"
            measure(title, folder / f"{name}.tar", f"{MOST_MEGABYTES} MB")
        for layers, entries in ((10, 30_000), (1000, 30_000), (10, 120_000)):
            write_many_entries(folder / "many.tar", layers, entries)
            measure(f"{entries:,} entries in {layers:,} layers", folder / "many.tar")


if __name__ == "__main__":
    main()
