"""Pack files into a wheel with `wheel pack`, and spoil the result on purpose."""

import subprocess
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

MODULE = "demo/_core.cpython-311-x86_64-linux-gnu.so"
Entries = list[tuple[zipfile.ZipInfo, bytes]]


@dataclass(frozen=True)
class Wheel:
    files: Mapping[str, bytes | str]
    platform: str = "manylinux_2_17_x86_64"
    python: str = "cp311-cp311"
    project: str = "demo"
    version: str = "1.0"
    requires: Sequence[str] = ()
    headers: Sequence[str] = ()  # Further lines of METADATA.
    purelib: bool = False
    executable: Sequence[str] = ()
    tamper: Callable[[Entries], Entries] | None = None  # Applied after RECORD is written.
    rename: Callable[[str], str] = field(default=str)

    def write(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            for name, content in {**self._metadata(), **self.files}.items():
                path = Path(scratch, "tree", name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
                path.chmod(0o755 if name in self.executable else 0o644)
            command = [sys.executable, "-m", "wheel", "pack", "tree"]
            subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
            packed = next(Path(scratch).glob("*.whl"))
            if self.tamper:
                _rewrite(packed, self.tamper)
            destination = folder / self.rename(packed.name)
            destination.write_bytes(packed.read_bytes())
        return destination

    def _metadata(self) -> dict[str, str]:
        folder = f"{self.project}-{self.version}.dist-info"
        core = ["Metadata-Version: 2.4", f"Name: {self.project}", f"Version: {self.version}"]
        core += [f"Requires-Dist: {requirement}" for requirement in self.requires]
        core += self.headers
        wheel = ["Wheel-Version: 1.0", f"Root-Is-Purelib: {str(self.purelib).lower()}"]
        wheel += [f"Tag: {self.python}-{platform}" for platform in self.platform.split(".")]
        return {
            f"{folder}/METADATA": "\n".join(core) + "\n",
            f"{folder}/WHEEL": "\n".join(wheel) + "\n",
        }


def _rewrite(path: Path, tamper: Callable[[Entries], Entries]) -> None:
    with zipfile.ZipFile(path) as archive:
        entries = [(info, archive.read(info)) for info in archive.infolist()]
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(path, "w") as archive:
        for info, content in tamper(entries):
            archive.writestr(info, content)


def adding(name: str, content: bytes = b"") -> Callable[[Entries], Entries]:
    return lambda entries: [*entries, (zipfile.ZipInfo(name), content)]


def removing(suffix: str) -> Callable[[Entries], Entries]:
    return lambda entries: [entry for entry in entries if not entry[0].filename.endswith(suffix)]


def editing(suffix: str, change: Callable[[bytes], bytes]) -> Callable[[Entries], Entries]:
    return lambda entries: [
        (info, change(content) if info.filename.endswith(suffix) else content)
        for info, content in entries
    ]


def setting(suffix: str, **attributes: int) -> Callable[[Entries], Entries]:
    """Change fields of a member's ZIP header."""

    def tamper(entries: Entries) -> Entries:
        for info, _ in entries:
            for name, value in attributes.items() if info.filename.endswith(suffix) else ():
                setattr(info, name, value)
        return entries

    return tamper
