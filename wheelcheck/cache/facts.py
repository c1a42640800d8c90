"""A scanned wheel as bytes, and back. They are MessagePack, held to the facts' types."""

import hashlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePath

import msgspec
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.tags import Tag
from zlib_ng import zlib_ng

import wheelcheck
from wheelcheck.formats.wheel.metadata import Metadata
from wheelcheck.formats.zip.reader import ArchiveFacts
from wheelcheck.scan.facts import Binary, Member, Package, PackageForm
from wheelcheck.scan.options import ScanOptions

_LARGEST_CODE = 2 << 20  # The importer reads no larger file.


@dataclass(frozen=True)
class KeptCode:
    """A wheel's Python files, deflated, for the rules to read once the wheel is gone."""

    files: dict[str, bytes]

    def __call__(self, name: str) -> bytes:
        return zlib_ng.decompress(self.files[name])


@dataclass(frozen=True)
class _WheelFacts:
    members: tuple[Member, ...]
    binaries: tuple[Binary, ...]
    tags: frozenset[Tag]
    metadata: Metadata | None
    misnamed: bool
    archive: ArchiveFacts | None


def detached(package: Package) -> Package:
    """The package, with no further need of its file."""
    read = package.read_member
    code = {
        member.name: zlib_ng.compress(read(member.name), 1)
        for member in package.members
        if read and member.name.endswith((".py", ".pth"))
        if member.size <= _LARGEST_CODE and not member.damage
    }
    return replace(package, path=PurePath(package.path.name), read_member=KeptCode(code))


def key_for(sha256: str, file_name: str, options: ScanOptions) -> str:
    """All that a wheel's facts depend on."""
    how = f"{options.cpu_scan} {options.estimates_stripping} {options.limits}"
    return f"facts {sha256} {file_name} {how} {_own_version()}"


def to_bytes(package: Package) -> bytes | None:
    """For a `detached` package. None if it has a name or a number that the format cannot hold."""
    assert isinstance(package.read_member, KeptCode)
    facts = _WheelFacts(*(getattr(package, name) for name in _WheelFacts.__annotations__))
    try:
        packed = zlib_ng.compress(msgspec.msgpack.encode(facts, enc_hook=str), 1)
        return msgspec.msgpack.encode((packed, package.read_member.files))
    except (UnicodeError, OverflowError):
        return None


def from_bytes(content: bytes, file_name: str) -> Package | None:
    try:
        packed, code = msgspec.msgpack.decode(content, type=tuple[bytes, dict[str, bytes]])
        facts = msgspec.msgpack.decode(
            zlib_ng.decompress(packed), type=_WheelFacts, dec_hook=_parse
        )
    except (msgspec.DecodeError, zlib_ng.error):  # type: ignore[misc]  # See formats/zip/reader.py.
        return None
    path, form = PurePath(file_name), PackageForm.WHEEL
    return Package(file_name, path, form, read_member=KeptCode(code), **vars(facts))


def _parse(kind: type, text: str) -> object:
    if kind is Tag:
        return Tag(*text.split("-"))
    return Requirement(text) if kind is Requirement else SpecifierSet(text)


@cache
def _own_version() -> str:
    """With a hash of the code, since commits between two releases share a version number."""
    hasher = hashlib.sha256()
    for path in sorted(Path(wheelcheck.__file__).parent.rglob("*.py")):
        hasher.update(path.read_bytes())
    return f"{wheelcheck.__version__} {hasher.hexdigest()}"
