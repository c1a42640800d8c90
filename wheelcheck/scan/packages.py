"""Scan a source, and gather the facts of its members into packages."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from wheelcheck.formats.images.identify import is_image
from wheelcheck.scan.binaries import ScannedMember
from wheelcheck.scan.facts import Binary, Package
from wheelcheck.scan.members import describe_member, scan_member
from wheelcheck.scan.options import ScanOptions
from wheelcheck.scan.overwritten import without_lost_binaries
from wheelcheck.scan.scheduling import scan_members
from wheelcheck.sources.files import FileMember
from wheelcheck.sources.inputs import open_sdist, open_source
from wheelcheck.sources.source import PackageForm, PackageListing, Source, SourceMember
from wheelcheck.support.errors import InputError
from wheelcheck.support.file_trees import FileTree


def scan_file(path: Path, options: ScanOptions) -> list[Package]:
    """Scan one input on disk. Raises InputError, with a message that does not repeat the path."""
    try:
        if sdist := open_sdist(path, options.limits):
            return scan_source(sdist, options)
        if is_image(path):
            from wheelcheck.sources.images.listing import image_sources

            sources = image_sources(path, options.limits)
            return [package for source in sources for package in scan_source(source, options)]
        with open_source(path, options.limits) as source:
            return scan_source(source, options)
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from None


def scan_elf_file(path: Path, options: ScanOptions) -> ScannedMember:
    """Scan and hash a regular file that belongs to no package, such as a system library.

    The member is named by `path`. There is no binary if the file cannot be read (see
    `Member.damage`), is malformed (see `Member.malformed`), or is not a loadable ELF file.
    Raises OSError if there is no such file.
    """
    return scan_member(FileMember(path, str(path), path.stat(), "sha256"), options)


def scan_linking_facts(tree: FileTree, path: Path) -> ScannedMember:
    """Like `scan_elf_file`, but it reads only the tables that the loader reads."""
    options = ScanOptions(jobs=1, linking_only=True)
    return scan_member(FileMember(path, str(path), tree.stat(path), tree=tree), options)


def scan_source(
    source: Source, options: ScanOptions, known: Mapping[str, ScannedMember] | None = None
) -> list[Package]:
    """`known` has the facts of members that need not be read again, by the member's name."""
    known = known or {}
    listed = [member for listing in source.listings for member in listing.members]
    scanned = scan_members((m for m in listed if m.name not in known), source.name, options)
    scanned.update((m, known[m.name]) for m in listed if m.name in known)
    packages = []
    for listing in source.listings:
        libraries = _scan_needed_libraries(listing, scanned, source.name, options)
        package = _package(listing, [*listing.members, *libraries], scanned)
        if package.form is PackageForm.FILE:
            _require_loadable(package)
        if package.form is PackageForm.JAR:
            packages += _split_by_platform(package)
        elif package.members or package.metadata or _has_to_answer(package, packages):
            packages.append(package)
    return without_lost_binaries(packages)


def _has_to_answer(empty: Package, earlier: list[Package]) -> bool:
    """An environment's faults need a package to belong to, and so does its interpreter."""
    return empty.install_state is not None and bool(empty.install_state.faults or not earlier)


def _scan_needed_libraries(
    listing: PackageListing,
    scanned: dict[SourceMember, ScannedMember],
    source_name: str,
    options: ScanOptions,
) -> list[SourceMember]:
    """Add to `scanned` what `find_library` has of the libraries needed, directly or not."""
    added: list[SourceMember] = []
    latest = scanned
    while listing.find_library and latest:
        needed = {name for _, binary in latest.values() if binary for name in binary.elf.needed}
        found = [m for name in sorted(needed) if (m := listing.find_library(name))]
        latest = scan_members((m for m in found if m not in scanned), source_name, options)
        added += [member for member in found if member in latest]
        scanned |= latest
    return added


def _package(
    listing: PackageListing,
    listed: Sequence[SourceMember],
    scanned: Mapping[SourceMember, ScannedMember],
) -> Package:
    by_name: dict[str, Binary] = {}
    for member in listed:
        by_name.pop(member.name, None)  # Of two members with one name, installers keep the later.
        if member in scanned and (binary := scanned[member][1]):
            by_name[member.name] = binary
    binaries = tuple(by_name[name] for name in sorted(by_name))
    # SBOMs, and the libraries that Python code opens, only matter in a package that has binaries.
    members = tuple(
        scanned[m][0] if m in scanned else describe_member(m, beside_binaries=bool(binaries))
        for m in listed
    )
    return Package(
        listing.name,
        listing.path,
        listing.form,
        members,
        binaries,
        listing.tags,
        listing.metadata,
        listing.misnamed,
        listing.archive,
        listing.environment,
        listing.read_member,
        listing.install_state,
    )


def _require_loadable(bare_file: Package) -> None:
    (member,) = bare_file.members
    if member.damage:
        raise InputError(f"it cannot be read: {member.damage}")
    if not bare_file.binaries and not member.malformed:
        raise InputError("it is an object file, debug file or device code, which no loader opens")


def _split_by_platform(jar: Package) -> list[Package]:
    """A jar carries files for many platforms and loads those of one, so each is a package."""
    musl_only = {binary.elf.arch for binary in jar.binaries if binary.elf.libc == "musl"}
    musl_only -= {binary.elf.arch for binary in jar.binaries if binary.elf.libc == "glibc"}
    platforms: dict[tuple[str, str], list[Binary]] = {}
    for binary in jar.binaries:
        arch = binary.elf.arch
        libc = binary.elf.libc or ("musl" if arch in musl_only else "glibc")
        platforms.setdefault((arch, libc), []).append(binary)
    if len(platforms) < 2:
        return [jar]
    elf_members = {binary.member for binary in jar.binaries}
    other_members = tuple(member for member in jar.members if member not in elf_members)
    packages: list[Package] = []
    for (arch, libc), binaries in sorted(platforms.items()):
        # The first package takes the other members, so that each is reported once.
        members = (*(() if packages else other_members), *(binary.member for binary in binaries))
        name = f"{jar.name} [{arch} {libc}]"
        packages.append(replace(jar, name=name, members=members, binaries=tuple(binaries)))
    return packages
