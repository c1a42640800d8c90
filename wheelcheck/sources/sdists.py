"""A source distribution as a source. Nothing in it is built or run."""

import posixpath
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from wheelcheck.formats.images.identify import HEAD_SIZE, compression_of, is_image
from wheelcheck.formats.images.storage import Span, Storage
from wheelcheck.formats.images.tar import TarEntry, tar_entries
from wheelcheck.formats.sdist import SdistName, holds_a_project
from wheelcheck.formats.wheel.metadata import Metadata, parse_metadata
from wheelcheck.formats.zip.framing import Oddity
from wheelcheck.formats.zip.identify import describe_non_archive
from wheelcheck.formats.zip.limits import Limits
from wheelcheck.formats.zip.reader import Archive, ArchiveFacts, DamagedMember
from wheelcheck.sources.archives import ArchiveMember
from wheelcheck.sources.layout import loose_path
from wheelcheck.sources.source import PackageForm, PackageListing, Source, SourceMember
from wheelcheck.support.errors import InputError
from wheelcheck.support.file_trees import DISK

_NOT_GZIP = Oddity("an sdist that is not a tar file compressed with gzip")


class _ZipMember(ArchiveMember):
    __slots__ = ()
    is_for_linux = False

    def installed_path(self) -> str:
        return loose_path(self.name)


class _TarMember(SourceMember):
    """It is not hashed, since the checksum of the compressed stream covers the whole archive."""

    __slots__ = ("_contents", "link_target")
    is_for_linux = False

    def __init__(self, entry: TarEntry) -> None:
        name = entry.name + "/" * stat.S_ISDIR(entry.mode)
        super().__init__(name, entry.contents.size if entry.contents else 0, entry.mode, None)
        self._contents = entry.contents
        self.link_target = entry.target

    def installed_path(self) -> str:
        return loose_path(self.name)

    def chunks(self) -> Iterator[bytes]:
        return self._contents.chunks() if self._contents else iter(())

    def may_be_elf(self) -> bool:
        return False


def sdist_source(path: Path, name: SdistName, limits: Limits) -> Source | None:
    """None if the archive holds something other than a Python project, such as an image."""
    with DISK.open(path) as file:
        data = Span.of(file)
    members: Sequence[SourceMember]
    if data.read_at(0, 2) == b"PK":
        archive = Archive(data, path.name, limits)
        members, facts = [_ZipMember(archive, e) for e in archive.entries], archive.facts()
        facts = facts._replace(oddities=(_NOT_GZIP,))
    elif is_image(path):  # It starts as a tar file or a compressed one.
        storage = Storage(limits, data.size)
        inflated = storage.inflated(data)
        found = tar_entries(inflated, storage, is_verified=inflated is not data)
        entries = list(islice(found, limits.members + 1))
        limits.enforce("members", len(entries), f"it has at least {len(entries):,} members")
        members = list(map(_TarMember, entries))
        facts = ArchiveFacts(data.size, (), 0, tuple(_oddities_of_tar(data, entries, limits)))
    else:
        raise InputError(describe_non_archive(data.read_at(0, 512), path.name))
    if not holds_a_project(member.name for member in members):
        return None
    folder = _top_folder(members)
    kept = _package_info(members, folder, limits)
    listing = PackageListing(
        path.name,
        path,
        PackageForm.SDIST,
        members,
        metadata=_metadata(folder, name, next(iter(kept.values()), None)),
        archive=facts,
        read_member=kept.__getitem__,
    )
    return Source(path.name, [listing])


def _oddities_of_tar(data: Span, entries: Sequence[TarEntry], limits: Limits) -> Iterator[Oddity]:
    if compression_of(data.read_at(0, HEAD_SIZE)) != "gzip":
        yield _NOT_GZIP
    if sparse := next((entry.name for entry in entries if entry.is_sparse), None):
        yield Oddity("a sparse member of a tar file", sparse)
    # gzip leaves a ZIP among the last members much as it is, and its end record can be found.
    with suppress(InputError, OSError):
        Archive(data, "", limits)
        yield Oddity("a tar file that can also be read as a ZIP")


def _top_folder(members: Sequence[SourceMember]) -> str:
    """The folder that holds the project's own files; empty if they lie at the top."""
    marks = (member.name for member in members if holds_a_project([member.name]))
    return posixpath.dirname(min(marks, key=lambda name: (name.count("/"), name)))


def _package_info(members: Sequence[SourceMember], folder: str, limits: Limits) -> dict[str, bytes]:
    wanted = posixpath.join(folder, "PKG-INFO")
    found = [member for member in members if member.name == wanted]
    if not found:
        return {}
    limits.enforce("metadata", found[-1].size, f"its PKG-INFO has {found[-1].size:,} bytes")
    try:
        return {wanted: b"".join(found[-1].chunks())}
    except DamagedMember as error:
        raise InputError(f"`{wanted}` is damaged: {error}") from None


def _metadata(folder: str, name: SdistName, content: bytes | None) -> Metadata:
    """Without PKG-INFO, the file name tells the project and the version."""
    stated = f"Name: {name.project}\nVersion: {name.version}\n"
    text = stated if content is None else content.decode("utf-8-sig", "replace")
    return replace(parse_metadata(folder, {"METADATA": text}.get), content=content)
