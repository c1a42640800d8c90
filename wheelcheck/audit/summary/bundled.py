"""The shared libraries that a package carries, and their versions where those can be told."""

import posixpath
from dataclasses import dataclass, replace
from enum import StrEnum

from wheelcheck.formats.elf.facts import ElfKind
from wheelcheck.formats.library_names import parse_library_name
from wheelcheck.formats.wheel.sboms import Component, components_by_file
from wheelcheck.scan.facts import Binary, Member, Package, PackageForm

# Libraries that state no release, and the one of the same project that does.
_RELEASED_WITH = {
    "libssl": "libcrypto",
    "libgssapi_krb5": "libkrb5",
    "libk5crypto": "libkrb5",
    "libkrb5support": "libkrb5",
    "libbrotlicommon": "libbrotlidec",
    "libavfilter": "libavutil",
    "libswscale": "libavutil",
    "libhdf5_hl": "libhdf5",
    "libgeos": "libgeos_c",
}


class VersionSource(StrEnum):
    LIBRARY = "library"  # A string or a constant in the library that `version_file` names.
    SBOM = "sbom"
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
    package: str | None = None  # The package that it came from, as the SBOM has it.
    package_version: str | None = None
    version_file: str | None = None  # Itself, or a library of its project that it is linked with.


def bundled_libraries(package: Package) -> tuple[BundledLibrary, ...]:
    members = _bundled_members(package)
    if not members:
        return ()
    binaries = {binary.name: binary for binary in package.binaries}
    names = [member.name for member in members]
    components = [component for member in package.members for component in member.components]
    listed = components_by_file(components, names, package.arch)
    libraries = [_describe(member, listed.get(member.name)) for member in members]
    stating: dict[str, list[Binary]] = {}
    for library in libraries:
        if (binary := binaries.get(library.file)) and binary.stated_version:
            stating.setdefault(library.name, []).append(binary)
    libraries = [_as_stated(library, binaries.get(library.file), stating) for library in libraries]
    return tuple(sorted(libraries, key=lambda library: (library.name.lower(), library.file)))


def _bundled_members(package: Package) -> list[Member]:
    """The shared libraries that are no extension modules, whether its own or another project's."""
    if package.other_system:
        return [member for member in package.files if _is_other_systems_library(member)]
    # A bare file bundles nothing, and an environment's own libraries stand in for the system's.
    if package.form is not PackageForm.JAR and not package.metadata:
        return []
    needed = {name for binary in package.binaries for name in binary.elf.needed}
    return [
        binary.member
        for binary in package.binaries
        if binary.elf.kind is ElfKind.LIBRARY and not binary.is_extension
        if binary.base_name.startswith("lib") or binary.base_name in needed
    ]


def _is_other_systems_library(member: Member) -> bool:
    folder, name = posixpath.split(member.name.lower())
    in_own_folder = folder.endswith((".libs", ".dylibs"))
    return bool(member.code_format) and (in_own_folder or name.endswith((".dll", ".dylib")))


def _describe(member: Member, component: Component | None) -> BundledLibrary:
    name, release, abi = parse_library_name(posixpath.basename(member.name))
    source = VersionSource.FILE_NAME if release else None
    library = BundledLibrary(name, release, member.name, member.size, source, abi)
    if component is None:
        return library
    return replace(
        library,
        version=component.release,
        version_source=VersionSource.SBOM,
        package=component.name,
        package_version=component.version,
    )


def _as_stated(
    library: BundledLibrary, binary: Binary | None, stating: dict[str, list[Binary]]
) -> BundledLibrary:
    """The code outranks an SBOM, which may list the release that a build was meant to have."""
    if binary is None:
        return library
    kin = stating.get(_RELEASED_WITH.get(library.name, ""), ())
    linked = (other for other in kin if _needs(binary, other) or _needs(other, binary))
    teller = binary if binary.stated_version else next(linked, None)
    if teller is None:
        return library
    source = VersionSource.LIBRARY
    return replace(
        library, version=teller.stated_version, version_source=source, version_file=teller.name
    )


def _needs(binary: Binary, library: Binary) -> bool:
    return library.base_name in binary.elf.needed or library.elf.soname in binary.elf.needed
