"""Pack files into a source distribution."""

import io
import tarfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Sdist:
    # By their names in the top folder. None leaves out PKG-INFO or pyproject.toml.
    files: Mapping[str, str | None] = field(default_factory=dict)
    project: str = "demo"
    version: str = "1.0"
    headers: Sequence[str] = ()  # Further lines of PKG-INFO.
    file_name: str | None = None
    entries: Sequence[tarfile.TarInfo] = ()  # Further ones, which have no contents.

    def write(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / (self.file_name or f"{self.project}-{self.version}.tar.gz")
        if path.suffix == ".zip":
            with zipfile.ZipFile(path, "w") as zipped:
                for name, content in self.contents().items():
                    zipped.writestr(name, content)
            return path
        with tarfile.open(path, "w:gz") as archive:
            for name, content in self.contents().items():
                header = tarfile.TarInfo(name)
                header.size = len(content)
                archive.addfile(header, io.BytesIO(content))
            for header in self.entries:
                archive.addfile(header)
        return path

    def contents(self) -> dict[str, bytes]:
        core = ["Metadata-Version: 2.4", f"Name: {self.project}", f"Version: {self.version}"]
        files = {"PKG-INFO": "\n".join([*core, *self.headers, ""]), "pyproject.toml": ""}
        return {
            f"{self.project}-{self.version}/{name}": text.encode()
            for name, text in {**files, **self.files}.items()
            if text is not None
        }


def tar_entry(name: str, kind: bytes = tarfile.REGTYPE, target: str = "") -> tarfile.TarInfo:
    header = tarfile.TarInfo(name)
    header.type, header.linkname = kind, target
    return header
