"""Download published wheels by file name: `python -m tools.published NAME` prints the path."""

import subprocess
import sys
from pathlib import Path

from tools.cache import cached_folder


def published_wheel(name: str) -> Path:
    project, version, *_, python, abi, platforms = name.removesuffix(".whl").split("-")
    release = f"3.{python[3:]}" if abi.startswith("cp3") else "3.11"

    def download(folder: Path) -> None:
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
        tags = [f"--platform={tag}" for tag in platforms.split(".")]
        wanted = [f"--python-version={release}", *tags, f"{project}=={version}"]
        done = subprocess.run([*pip, *wanted, "-d", folder], capture_output=True, text=True)
        if not (folder / name).exists():
            raise RuntimeError(f"pip did not download {name}:\n{done.stderr}")

    return cached_folder(f"wheels/{name.removesuffix('.whl')}", download) / name


if __name__ == "__main__":
    print(published_wheel(sys.argv[1]))
