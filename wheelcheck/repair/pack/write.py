"""Write the new wheel: compress the changed members, and copy the others as stored."""

import errno
import hashlib
import stat
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import BinaryIO
from zipfile import ZIP_STORED, ZipInfo

from wheelcheck.formats.wheel.metadata import RecordRow
from wheelcheck.formats.zip.reader import Archive
from wheelcheck.formats.zip.writer import BLOCK, UNIX, ArchiveWriter, Header, Timestamp
from wheelcheck.repair.model import EXECUTABLE_MODE, EditedFile, Plan
from wheelcheck.repair.options import RewriteRequest
from wheelcheck.repair.pack.backport_record import BACKPORT_RECORD, backport_record
from wheelcheck.repair.pack.dist_info import record_file, with_tags
from wheelcheck.repair.pack.launcher import launcher_for
from wheelcheck.repair.plan.prediction import tags_for
from wheelcheck.scan.facts import Package
from wheelcheck.scan.members import encode_digest
from wheelcheck.support.errors import WheelcheckError

_DEFAULT_LEVEL = 6
_PLAIN_MODE = stat.S_IFREG | 0o644
_ZIP_TIMES = (315532800, 4354819198)  # From 1980 to the end of 2107.


class WheelPacker:
    def __init__(
        self, package: Package, archive: Archive, request: RewriteRequest, jobs: int
    ) -> None:
        assert package.metadata is not None
        self._package = package
        self._metadata = package.metadata
        self._archive = archive
        self._request = request
        self._jobs = jobs
        self._entries = {entry.filename: entry for entry in archive.entries}
        self._old_rows = {row.name: row for row in package.metadata.record or ()}
        self._record = f"{package.metadata.folder}/RECORD"
        self._rows: list[RecordRow] = []
        self._changed = False
        self.notes: list[str] = []

    def pack(self, plan: Plan, output: BinaryIO) -> None:
        level = (
            _DEFAULT_LEVEL
            if self._request.compression_level is None
            else self._request.compression_level
        )
        writer = ArchiveWriter(output, level, self._jobs)
        edited = {file.name: file for file in plan.files}
        generated = self._generated_members(plan)
        signatures = [self._record + suffix for suffix in (".jws", ".p7s")]
        names = dict.fromkeys([*self._entries, *edited, *generated])
        dist_info = f"{self._metadata.folder}/"
        for name in sorted(names, key=lambda name: name.startswith(dist_info)):
            if name in edited:
                self._add_edited(writer, edited[name])
            elif name in generated:
                self._add_bytes(writer, name, *generated[name])
            elif name not in (self._record, *signatures):
                self._copy(writer, self._entries[name])
        if self._changed:
            rows = [*self._rows, RecordRow(self._record, "", "", "")]
            self._add_bytes(writer, self._record, record_file(rows))
        for name in [name for name in (self._record, *signatures) if name in self._entries]:
            if not self._changed:
                self._copy(writer, self._entries[name])
            elif name in signatures:
                self.notes.append(f"`{name}` was left out, because it signs the old RECORD")
        writer.finish()

    def _generated_members(self, plan: Plan) -> dict[str, tuple[bytes, int | None]]:
        """The members other than ELF files that are new or changed, each with any new mode."""
        metadata, generated = self._metadata, dict[str, tuple[bytes, int | None]]()
        if (tags := tags_for(self._package, plan.tags)) != metadata.tags:
            name = f"{metadata.folder}/WHEEL"
            was_pure = "any" in self._package.platform_tags and "any" not in plan.tags
            generated[name] = with_tags(self._read(name) or b"", tags, was_pure), None
        for file in plan.files:
            if file.moved_from:
                generated[file.moved_from] = launcher_for(file.name), EXECUTABLE_MODE
        if plan.provenance:
            from wheelcheck.repair.pack.sbom import SBOM, sbom

            name = f"{metadata.folder}/{SBOM}"
            generated[name] = sbom(metadata, plan, self._read(name)), _PLAIN_MODE
        if plan.backport:
            with Path(self._package.path).open("rb") as source:
                digest = hashlib.file_digest(source, "sha256").hexdigest()
            name = f"{metadata.folder}/{BACKPORT_RECORD}"
            record = backport_record(self._package, digest, plan, self._read(name))
            generated[name] = record, _PLAIN_MODE
        return generated | {name: (text, _PLAIN_MODE) for name, text in plan.licence_texts.items()}

    def _read(self, name: str) -> bytes | None:
        entry = self._entries.get(name)
        return b"".join(self._archive.chunks(entry)) if entry else None

    def _header(self, name: str, mode: int | None = None) -> Header:
        """A new member takes its time from RECORD, so that the clock plays no part."""
        entry = self._entries.get(name) or self._entries[self._record]
        timestamp: Timestamp = entry.date_time
        if (epoch := self._request.source_date_epoch) is not None:
            timestamp = time.gmtime(min(max(epoch, _ZIP_TIMES[0]), _ZIP_TIMES[1]))[:6]
        if mode is None:
            return Header(name, timestamp, entry.external_attr, entry.create_system)
        return Header(name, timestamp, mode << 16, UNIX)

    def _copy(self, writer: ArchiveWriter, entry: ZipInfo) -> None:
        request, header = self._request, self._header(entry.filename)
        # Some build tools store their files, and count on the repair to compress them.
        uncompressed = request.repair and entry.compress_type == ZIP_STORED
        if entry.file_size and (request.compression_level is not None or uncompressed):
            writer.add(header, entry.file_size, self._archive.chunks(entry))
        else:
            writer.copy(header, entry, self._archive.stored_chunks(entry))
        if not entry.is_dir() and (row := self._old_rows.get(entry.filename)):
            self._rows.append(
                row._replace(digest=row.digest.rstrip("="), size=str(entry.file_size))
            )

    def _add_bytes(
        self, writer: ArchiveWriter, name: str, content: bytes, mode: int | None = None
    ) -> None:
        writer.add(self._header(name, mode), len(content), [content])
        self._add_record_row(name, hashlib.sha256(content).digest(), len(content))

    def _add_edited(self, writer: ArchiveWriter, file: EditedFile) -> None:
        from wheelcheck.repair.patch.apply import apply_edits

        assert self._request.repair is not None
        with tempfile.TemporaryDirectory(prefix="wheelcheck-") as folder:
            original, patched = (
                file.bundled_from or Path(folder, "original"),
                Path(folder, "patched"),
            )
            try:
                if not file.bundled_from:
                    with original.open("wb") as copy:
                        copy.writelines(self._archive.chunks(self._entries[file.before.name]))
                self.notes += apply_edits(file, original, patched, self._request.repair.patcher)
            except OSError as error:
                remedy = "set TMPDIR to a folder with room"
                if error.errno == errno.EFBIG:
                    remedy = "raise the limit on file size (`ulimit -f`)"
                raise WheelcheckError(
                    f"cannot patch `{file.before.name}` in the temporary folder: "
                    f"{error.strerror}; {remedy}"
                ) from None
            with patched.open("rb") as content:
                digest, size = hashlib.file_digest(content, "sha256").digest(), content.tell()
                is_new = file.name not in self._entries
                if not is_new and encode_digest(digest) == file.before.member.digest:
                    self._copy(writer, self._entries[file.name])  # There was nothing to strip.
                    return
                content.seek(0)
                header = self._header(file.name, file.mode if is_new else None)
                writer.add(header, size, iter(partial(content.read, BLOCK), b""))
        self._add_record_row(file.name, digest, size)

    def _add_record_row(self, name: str, digest: bytes, size: int) -> None:
        self._rows.append(RecordRow(name, "sha256", encode_digest(digest), str(size)))
        self._changed = True
