"""Compile the sources in `src/` into ELF files."""

import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

SOURCES = Path(__file__).parent / "src"


def build(
    *arguments: str, compiler: str = "cc", files: Mapping[str, bytes | str] | None = None
) -> bytes:
    """Run a compiler and return its output.

    An argument that names a file under `src/` stands for that file. `files` are written into the
    build folder first, where other arguments can name them.
    """
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (files or {}).items():
            Path(folder, name).write_bytes(
                content.encode() if isinstance(content, str) else content
            )
        resolved = [str(SOURCES / word) if _is_source(word) else word for word in arguments]
        command = [compiler, *resolved, "-o", "output"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
        return Path(folder, "output").read_bytes()


def shared_library(
    *arguments: str, compiler: str = "cc", files: Mapping[str, bytes | str] | None = None
) -> bytes:
    return build("-shared", "-fPIC", "-O2", *arguments, compiler=compiler, files=files)


def _is_source(word: str) -> bool:
    return not word.startswith("-") and (SOURCES / word).is_file()
