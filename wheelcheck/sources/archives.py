"""Wheels and jars as sources."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePath
from zipfile import ZipInfo

from wheelcheck.formats.random_access import RandomAccess
from wheelcheck.formats.wheel.file_name import parse_wheel_name
from wheelcheck.formats.wheel.metadata import dist_info_folders, read_metadata
from wheelcheck.formats.wheel.systems import other_system
from wheelcheck.formats.zip.identify import describe_non_wheel
from wheelcheck.formats.zip.limits import Limits
from wheelcheck.formats.zip.reader import Archive, DamagedMember
from wheelcheck.sources import layout
from wheelcheck.sources.source import (
    MemberReader,
    PackageForm,
    PackageListing,
    Source,
    SourceMember,
)
from wheelcheck.support.errors import InputError


class ArchiveMember(SourceMember):
    __slots__ = ("_archive", "_entry")

    def __init__(self, archive: Archive, entry: ZipInfo, hash_algorithm: str = "sha256") -> None:
        super().__init__(entry.filename, entry.file_size, entry.external_attr >> 16, hash_algorithm)
        self._archive = archive
        self._entry = entry

    def chunks(self) -> Iterator[bytes]:
        return self._archive.chunks(self._entry)

    def packed_size(self) -> int:
        return self._entry.compress_size


class _WheelMember(ArchiveMember):
    __slots__ = ()

    def installed_path(self) -> str:
        return layout.installed_path(self.name)


class _OtherSystemMember(_WheelMember):
    __slots__ = ()
    is_for_linux = False


class _JarMember(ArchiveMember):
    __slots__ = ()

    def installed_path(self) -> str:
        return layout.loose_path(self.name)


class ArchiveReader:
    """Reads the members of a wheel on disk after the scan has closed it."""

    def __init__(self, path: Path, limits: Limits) -> None:
        self._path, self._limits = path.absolute(), limits
        self._identity = _identity(path.stat())
        self._opened: tuple[Archive, dict[str, ZipInfo]] | None = None

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_opened": None}

    @property
    def size(self) -> int:
        return self._identity[0]

    def read_at(self, offset: int, count: int) -> bytes:
        # No file stays open, because a run may hold thousands of wheels.
        with self._path.open("rb", buffering=0) as file:
            if _identity(os.fstat(file.fileno())) != self._identity:
                raise InputError(f"`{self._path}` changed while it was being checked")
            return os.pread(file.fileno(), count, offset)

    def __call__(self, name: str) -> bytes:
        try:
            if self._opened is None:
                archive = Archive(self, self._path.name, self._limits)
                self._opened = archive, {entry.filename: entry for entry in archive.entries}
            archive, entries = self._opened
            return b"".join(archive.chunks(entries[name]))
        except OSError as error:
            raise InputError(f"`{self._path}` can no longer be read: {error.strerror}") from None
        except DamagedMember as error:
            raise InputError(f"`{name}` is damaged: {error}") from None


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def archive_source(
    data: RandomAccess, path: PurePath, limits: Limits, read_member: MemberReader | None = None
) -> Source:
    """The wheel or jar in `data`. `path` only names it, and need not exist."""
    archive = Archive(data, path.name, limits)
    if path.suffix not in (".jar", ".war"):
        return wheel_source(archive, path, limits, read_member)
    members = [_JarMember(archive, entry) for entry in archive.entries]
    return Source(path.name, [PackageListing(path.name, path, PackageForm.JAR, members)])


def wheel_source(
    archive: Archive, path: PurePath, limits: Limits, read_member: MemberReader | None = None
) -> Source:
    """Raises InputError unless the archive is a wheel."""
    names = [entry.filename for entry in archive.entries]
    if not (folders := dist_info_folders(names)):
        raise InputError(describe_non_wheel(names))
    metadata = read_metadata(archive, folders, path.name, limits)
    name = parse_wheel_name(path.name)
    # Some browsers add `-1` to the name of a second download, which looks like a variant label.
    if name and name.variant and name.variant.isdigit():
        name = None
    tags = name.tags if name else metadata.tags
    if not tags:
        raise InputError("neither its file name nor its WHEEL file gives the wheel's tags")
    kind = _OtherSystemMember if other_system({tag.platform for tag in tags}) else _WheelMember
    algorithms = {row.name: row.algorithm for row in metadata.record or ()}
    members = [
        kind(archive, entry, algorithms.get(entry.filename) or "sha256")
        for entry in archive.entries
    ]
    listing = PackageListing(
        path.name,
        path,
        PackageForm.WHEEL,
        members,
        tags,
        metadata,
        misnamed=name is None,
        archive=archive.facts(),
        read_member=read_member,
    )
    return Source(path.name, [listing])
