"""Facts about files that belong to no package: a site's libraries, or an interpreter."""

import stat
from functools import lru_cache
from pathlib import Path

from wheelcheck.cpu.facts import FileCpu
from wheelcheck.formats.elf.demands import LoadDemands, Stack
from wheelcheck.formats.elf.dynamic import VersionNeed
from wheelcheck.formats.elf.facts import ElfFacts, ElfKind
from wheelcheck.formats.elf.linkage import Definition, Import
from wheelcheck.gpu.facts import NO_GPU
from wheelcheck.scan.facts import Binary, Member
from wheelcheck.scan.packages import scan_linking_facts
from wheelcheck.support.file_trees import FileTree
from wheelcheck.targets.node_files import NodeLibrary

FileIdentity = tuple[int, int]  # Device and inode, by which the loader tells files apart.

_ANY_VERSION = (Definition("", True),)
_NO_DEMANDS = LoadDemands((), Stack.PLAIN, False, False, 0, 0, False, frozenset(), None)


def identity_of(tree: FileTree, path: str) -> FileIdentity | None:
    """None unless there is a regular file."""
    try:
        status = tree.stat(path)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def read_outside_file(tree: FileTree, path: str) -> Binary | Member:
    try:
        member, binary = scan_linking_facts(tree, Path(path))
    except OSError as error:
        return Member(path, path, 0, 0, damage=error.strerror or "it cannot be read")
    return binary or member


@lru_cache(maxsize=1024)
def recorded_library(library: NodeLibrary, arch: str) -> Binary:
    """Of what the library demands of the loader, a profile records only static TLS."""
    tls = library.static_tls
    elf = ElfFacts(
        kind=ElfKind.LIBRARY,
        arch=arch,
        demands=_NO_DEMANDS._replace(tls_size=tls, own_tls_is_static=tls > 0),
        libc=None,
        interpreter=None,
        soname=library.soname,
        needed=library.needed,
        rpath=library.rpath,
        runpath=library.runpath,
        version_needs=tuple(VersionNeed(*need, weak=False) for need in library.version_needs),
        versions=library.versions,
        imports=tuple(
            Import(name, version, giver, required=True)
            for name, giver, version in sorted(library.references)
        ),
        exports=dict.fromkeys(library.symbols or (), _ANY_VERSION),
        packed_relocations=False,
        compilers=(),
        exports_are_known=library.symbols is not None,
    )
    return Binary(Member(library.path, library.path, 0, 0), elf, FileCpu(arch), NO_GPU)
