"""A wheel's `.dist-info` folder: METADATA, WHEEL and RECORD."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from email.message import Message
from email.parser import HeaderParser
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag
from packaging.utils import canonicalize_name

from wheelcheck.formats.wheel.file_name import parse_tags
from wheelcheck.formats.zip.limits import Limits
from wheelcheck.formats.zip.reader import Archive, DamagedMember

_BLANK_LINE = re.compile(r"\r?\n\r?\n")


class RecordRow(NamedTuple):
    name: str
    algorithm: str  # This and `digest` are empty when the row has no hash.
    digest: str
    size: str


@dataclass(frozen=True)
class Metadata:
    folder: str  # "demo-1.0.dist-info"
    project: str
    version: str
    requirements: tuple[Requirement, ...]
    requires_python: SpecifierSet | None
    tags: frozenset[Tag]
    build: str | None
    root_is_purelib: bool
    metadata_version: str
    license_files: tuple[str, ...]
    record: tuple[RecordRow, ...] | None
    problems: tuple[tuple[str, str], ...]  # (member, what is wrong with it)
    # Only an archive has these. An upload is judged by the exact bytes.
    content: bytes | None = None  # Of METADATA or PKG-INFO.
    entry_points: bytes | None = None
    record_has_blank_line: bool = False


def dist_info_folders(names: Iterable[str]) -> list[str]:
    tops = {name.partition("/")[0] for name in names if "/" in name}
    return sorted(top for top in tops if top.endswith(".dist-info"))


def read_metadata(archive: Archive, folders: list[str], file_name: str, limits: Limits) -> Metadata:
    wanted = _project_of(file_name)
    folder = next((folder for folder in folders if _project_of(folder) == wanted), folders[0])
    entries = {entry.filename: entry for entry in archive.entries}

    def content_of(name: str) -> bytes | None:
        if (entry := entries.get(f"{folder}/{name}")) is None:
            return None
        limits.enforce("metadata", entry.file_size, f"its {name} has {entry.file_size:,} bytes")
        try:
            return b"".join(archive.chunks(entry))
        except DamagedMember:
            return None  # The scan reports the damage when it hashes the member.

    contents = {name: content_of(name) for name in ("METADATA", "WHEEL", "RECORD")}
    rows = (contents["RECORD"] or b"").count(b",") // 2
    limits.enforce("members", rows, f"its RECORD lists {rows:,} members")
    texts = {n: c.decode("utf-8-sig", "replace") for n, c in contents.items() if c is not None}
    metadata = parse_metadata(folder, texts.get)
    expected = (f"{folder}/{name}" for name in contents)
    problems = [(name, "is missing") for name in expected if name not in entries]
    problems += [(other, "is a second `.dist-info` folder") for other in folders if other != folder]
    return replace(
        metadata,
        problems=(*problems, *metadata.problems),
        content=contents["METADATA"],
        entry_points=content_of("entry_points.txt"),
        record_has_blank_line="" in texts.get("RECORD", "").splitlines(),
    )


def parse_metadata(folder: str, text_of: Callable[[str], str | None]) -> Metadata:
    """`text_of` returns the text of a file in the folder, or None if it cannot be read."""
    problems = []
    core, wheel = _headers(text_of("METADATA")), _headers(text_of("WHEEL"))
    requirements = []
    for line in core.get_all("Requires-Dist", []):
        try:
            requirements.append(Requirement(line))
        except (InvalidRequirement, RecursionError):
            problems.append((f"{folder}/METADATA", f"has the invalid requirement `{line}`"))
    try:
        record = None if (text := text_of("RECORD")) is None else parse_record(text)
    except csv.Error as error:
        record = None
        problems.append((f"{folder}/RECORD", f"is not valid: {error}"))
    project, _, version = folder.removesuffix(".dist-info").partition("-")
    return Metadata(
        folder=folder,
        project=core.get("Name", project).strip(),
        version=core.get("Version", version).strip(),
        requirements=tuple(requirements),
        requires_python=_specifiers(core.get("Requires-Python")),
        tags=frozenset(
            tag for line in wheel.get_all("Tag", []) for tag in parse_tags(line.strip())
        ),
        build=wheel.get("Build", "").strip() or None,
        root_is_purelib=wheel.get("Root-Is-Purelib", "").strip().lower() == "true",
        metadata_version=core.get("Metadata-Version", "").strip(),
        license_files=tuple(name.strip() for name in core.get_all("License-File", [])),
        record=record,
        problems=tuple(problems),
    )


def parse_record(text: str) -> tuple[RecordRow, ...]:
    rows = []
    reader = csv.reader(io.StringIO(text, newline=""))
    for fields in filter(None, reader):
        if len(fields) != 3:
            raise csv.Error(f"line {reader.line_num} has {len(fields)} fields, not 3")
        algorithm, _, digest = fields[1].partition("=")
        rows.append(RecordRow(fields[0], algorithm, digest, fields[2]))
    return tuple(rows)


def _specifiers(text: str | None) -> SpecifierSet | None:
    try:
        return SpecifierSet(text) if text else None
    except InvalidSpecifier:
        return None  # pip ignores it too.


def _headers(text: str | None) -> Message:
    return HeaderParser().parsestr(_BLANK_LINE.split(text or "", maxsplit=1)[0])


def _project_of(name: str) -> str:
    return canonicalize_name(name.partition("-")[0])
