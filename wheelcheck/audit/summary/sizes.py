"""Where the bytes of a package are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from wheelcheck.audit.summary.bundled import BundledLibrary
from wheelcheck.formats.elf.spans import SpanKind
from wheelcheck.scan.facts import Member, Package

_LARGEST_FILES = 5


class FileKind(StrEnum):
    MODULES = "extension modules"
    LIBRARIES = "bundled libraries"
    OTHER_NATIVE = "other native code"
    GPU = "GPU code files"
    DEBUG = "debug files"
    PYTHON = "Python"
    DATA = "data and other"


_KIND_BY_SUFFIX = {
    suffix: kind
    for kind, suffixes in {
        FileKind.PYTHON: ("py", "pyi", "pyc"),
        FileKind.OTHER_NATIVE: ("a", "o"),
        FileKind.GPU: ("cubin", "fatbin", "ptx", "hsaco"),
        FileKind.DEBUG: ("debug", "dwp", "dwo"),
    }.items()
    for suffix in suffixes
}


@dataclass(frozen=True)
class SizePart:
    kind: FileKind
    files: int
    unpacked: int
    packed: int | None  # None unless the input is a ZIP archive.


@dataclass(frozen=True)
class LargeFile:
    file: str
    unpacked: int
    packed: int | None


@dataclass(frozen=True)
class SizeSummary:
    unpacked: int
    parts: tuple[SizePart, ...]  # Each file is in one. The largest comes first.
    largest: tuple[LargeFile, ...]
    # Unpacked bytes within its ELF files. None if its native code is not read.
    debug_information: int | None
    symbol_tables: int | None
    gpu_code: int | None
    strip_saving: int | None


def size_facts(package: Package, bundled: Iterable[BundledLibrary]) -> SizeSummary:
    native = {
        binary.name: FileKind.MODULES if binary.is_extension else FileKind.OTHER_NATIVE
        for binary in package.binaries
    }
    native |= {library.file: FileKind.LIBRARIES for library in bundled}
    files: dict[FileKind, list[Member]] = {}
    for member in package.files:
        files.setdefault(native.get(member.name) or _kind(member), []).append(member)
    is_zip = any(member.packed_size for member in package.members)

    def sizes(members: Sequence[Member]) -> tuple[int, int | None]:
        packed = sum(member.packed_size for member in members) if is_zip else None
        return sum(member.size for member in members), packed

    def within_code(kind: SpanKind) -> int | None:
        size = sum(binary.spans.size_of(kind) for binary in package.binaries)
        return None if package.has_unread_code else size

    parts = [SizePart(kind, len(members), *sizes(members)) for kind, members in files.items()]
    return SizeSummary(
        unpacked=sum(part.unpacked for part in parts),
        parts=tuple(sorted(parts, key=lambda part: -(part.packed or part.unpacked))),
        largest=tuple(LargeFile(m.name, *sizes([m])) for m in package.largest(_LARGEST_FILES)),
        debug_information=within_code(SpanKind.DEBUG),
        symbol_tables=within_code(SpanKind.SYMBOLS),
        gpu_code=within_code(SpanKind.GPU),
        strip_saving=package.strip_saving,
    )


def _kind(member: Member) -> FileKind:
    suffix = member.name.rpartition(".")[2]
    if member.code_format:
        return FileKind.MODULES if suffix in ("so", "pyd") else FileKind.OTHER_NATIVE
    return FileKind.OTHER_NATIVE if member.malformed else _KIND_BY_SUFFIX.get(suffix, FileKind.DATA)
