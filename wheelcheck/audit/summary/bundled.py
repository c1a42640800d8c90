"""The shared libraries that a package carries, and their versions where those can be told."""

from dataclasses import dataclass
from enum import StrEnum

from wheelcheck.formats.elf.facts import ElfKind
from wheelcheck.formats.elf.library_names import parse_library_name
from wheelcheck.scan.facts import Binary, Package


class VersionSource(StrEnum):
    LIBRARY = "library"  # A string in the library itself.
    SBOM = "sbom"  # It is the version of the system package that the library came from.
    FILE_NAME = "file name"


@dataclass(frozen=True)
class BundledLibrary:
    """Several may share a name, as when a wheel has two builds of libgfortran."""

    name: str  # Such as `libssl`, without a hash or a version.
    version: str | None  # Of a release. Two can be compared only if one source told both.
    file: str
    size: int  # Unpacked.
    version_source: VersionSource | None = None
    abi: str | None = None  # The number in its file name, as in `.so.1.1`, which is no release.
    package: str | None = None  # The system package that it came from, as the SBOM has it.
    package_version: str | None = None


def bundled_libraries(package: Package) -> tuple[BundledLibrary, ...]:
    needed = {name for binary in package.binaries for name in binary.elf.needed}
    libraries = [
        _describe(binary)
        for binary in package.binaries
        if binary.elf.kind is ElfKind.LIBRARY and not binary.is_extension
        if binary.base_name.startswith("lib") or binary.base_name in needed
    ]
    return tuple(sorted(libraries, key=lambda library: (library.name.lower(), library.file)))


def _describe(binary: Binary) -> BundledLibrary:
    name, release, abi = parse_library_name(binary.base_name)
    source = VersionSource.FILE_NAME if release else None
    return BundledLibrary(name, release, binary.name, binary.member.size, source, abi)
