"""Download published files by name: `python -m tools.published NAME` prints the path.

The indexes are those that pip is set up with. pip itself would run an sdist's build to fetch it.
"""

import shutil
import sys
from contextlib import closing
from pathlib import Path

from packaging.version import Version

from tools.cache import cached_folder
from wheelcheck.formats.zip.limits import Limits
from wheelcheck.index.downloads import AS_STORED, hashes_of
from wheelcheck.index.indexes import Indexes
from wheelcheck.index.releases import IndexFile, release_of
from wheelcheck.index.settings import IndexOptions
from wheelcheck.index.urls import local_path


def published_file(name: str) -> Path:
    """A wheel for any system, or an sdist."""

    def download(folder: Path) -> None:
        with closing(Indexes(IndexOptions(), Limits())) as indexes:
            _save(_listing_of(name, indexes), folder / name, indexes)

    return cached_folder(f"wheels/{name.removesuffix('.whl')}", download) / name


published_wheel = published_file


def published_release(project: str, version: str) -> Path:
    """A folder with every file of a release."""

    def download(folder: Path) -> None:
        with closing(Indexes(IndexOptions(), Limits())) as indexes:
            for file in indexes.releases(project)[Version(version)].files:
                _save(file, folder / file.name, indexes)

    return cached_folder(f"releases/{project}-{version}", download)


def _listing_of(name: str, indexes: Indexes) -> IndexFile:
    project, version = release_of(name)
    release = indexes.releases(project).get(version) if version else None
    files = release.files if release else ()
    if found := next((file for file in files if file.name == name), None):
        return found
    others = "".join(f"\n  {file.name}" for file in files)
    raise RuntimeError(f"no index has {name}" + (others and f"; that release has:{others}"))


def _save(file: IndexFile, path: Path, indexes: Indexes) -> None:
    if local := local_path(file.url):
        shutil.copyfile(local, path)
    else:
        indexes.client.request(file.url, lambda r: path.write_bytes(r.content), lambda: AS_STORED)
    if not file.hashes <= hashes_of(path, file.hashes):
        raise RuntimeError(f"{file.name} does not have the hash that the index states")


if __name__ == "__main__":
    print(published_file(sys.argv[1]))
