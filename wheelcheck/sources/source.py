"""The interface between every kind of input and the scan."""

import mmap
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import PurePath

from packaging.tags import Tag

from wheelcheck.formats.wheel.metadata import Metadata
from wheelcheck.formats.zip.reader import ArchiveFacts
from wheelcheck.sources.installed.environment import Environment
from wheelcheck.sources.installed.state import InstallState

# Gives the contents of a member by its name, after the scan. It must survive pickling.
MemberReader = Callable[[str], bytes]


class PackageForm(StrEnum):
    WHEEL = "wheel"
    SDIST = "sdist"
    JAR = "jar"
    FILE = "file"
    INSTALLED = "installed"


class SourceMember(ABC):
    """One file of a package, before it is scanned.

    Its methods are called in forked processes, so they must not rely on a shared file position.
    """

    __slots__ = ("hash_algorithm", "mode", "name", "size")
    is_packed = True  # It must be unpacked before its scan can begin.
    is_for_linux = True  # If not, its code is only told apart from other files, and not read.
    link_target = ""  # Of a link in a tar file.

    def __init__(self, name: str, size: int, mode: int, hash_algorithm: str | None) -> None:
        self.name = name
        self.size = size
        self.mode = mode
        # With None the scan reads no more than it needs, and takes `stated_digest` on trust.
        self.hash_algorithm = hash_algorithm

    @abstractmethod
    def installed_path(self) -> str:
        """Where it lies once installed, in the terms of `sources.layout`."""

    @abstractmethod
    def chunks(self) -> Iterator[bytes]:
        """Its contents in pieces of bounded size. Raises DamagedMember if they cannot be read."""

    def mapped(self) -> mmap.mmap | None:
        """Its contents as a memory map, if that is possible without copying them."""
        return None

    def packed_size(self) -> int:
        """The room that it takes in its archive, where each member is compressed alone."""
        return 0

    def stated_digest(self) -> str:
        """What identifies its contents when they are not hashed."""
        return ""

    def may_be_elf(self) -> bool:
        """False spares a member that is not hashed from being scanned."""
        return True


@dataclass(frozen=True, eq=False)
class PackageListing:
    """What is known of a package before its members are read. `Package` explains the fields."""

    name: str
    path: PurePath
    form: PackageForm
    members: Sequence[SourceMember]
    tags: frozenset[Tag] = frozenset()
    metadata: Metadata | None = None
    misnamed: bool = False
    archive: ArchiveFacts | None = None
    environment: Environment | None = None
    read_member: MemberReader | None = None
    install_state: InstallState | None = None
    # Looks up a library that becomes a member only if some binary in the source needs it.
    find_library: Callable[[str], SourceMember | None] | None = None


@dataclass(frozen=True, eq=False)
class Source:
    """One input. A member that several of its packages list is scanned once."""

    name: str  # For the progress display.
    listings: Sequence[PackageListing]
