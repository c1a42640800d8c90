"""The folder that downloads are kept in between runs."""

import fcntl
import os
import shutil
from collections.abc import Callable
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "wheelcheck-dev"


def cached_folder(name: str, fill: Callable[[Path], object]) -> Path:
    """A folder that `fill` has filled once, also when parallel tests ask for it together."""
    folder = CACHE / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    marker = folder.with_name(folder.name + ".done")
    with folder.with_name(folder.name + ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not marker.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            marker.touch()
    return folder
