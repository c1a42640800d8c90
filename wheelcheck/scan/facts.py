"""The immutable facts that a scan gives: packages, their members and their binaries."""

import posixpath
import re
import stat
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from pathlib import PurePath
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.tags import Tag
from packaging.utils import canonicalize_name, canonicalize_version

from wheelcheck.cpu.facts import FileCpu
from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.facts import ElfFacts, ElfKind
from wheelcheck.formats.elf.linkage import Import
from wheelcheck.formats.elf.spans import NO_SPANS, FileSpans
from wheelcheck.formats.wheel.metadata import Metadata
from wheelcheck.formats.wheel.sboms import Component
from wheelcheck.formats.wheel.systems import other_system
from wheelcheck.formats.zip.reader import ArchiveFacts
from wheelcheck.gpu.facts import FileGpu
from wheelcheck.scan.numpy_use import NumpyUse
from wheelcheck.sources.installed.environment import Environment
from wheelcheck.sources.installed.state import InstallState
from wheelcheck.sources.source import MemberReader
from wheelcheck.sources.source import PackageForm as PackageForm
from wheelcheck.targets.policy.tags import LinuxTag, parse_linux_tag

_MODULE_SUFFIX = re.compile(r"\.(cpython-[^.]+|abi3t?(-[^.]+)?|pypy[^.]+|graalpy[^.]+)\.so")


def module_suffix(path: str) -> str | None:
    """`cpython-311-x86_64-linux-gnu` or `abi3`, if the file's name has such a part."""
    name = posixpath.basename(path)
    match = _MODULE_SUFFIX.fullmatch(name, max(name.find("."), 0))
    return match[1] if match else None


class Member(NamedTuple):
    """One file or folder entry of a package."""

    name: str
    installed: str  # Its path once installed. See `sources.layout`.
    size: int
    mode: int
    digest: str = ""  # Its hash as RECORD spells it, or else its source's `stated_digest`.
    damage: str = ""  # Why its contents could not be read.
    malformed: str = ""  # Why it is not a valid ELF file, although it starts like one.
    is_script: bool = False  # It starts with `#!`.
    opens: tuple[str, ...] | None = None  # The library names in Python code that uses ctypes.
    named_libraries: tuple[str, ...] = ()  # The whole ones among them, such as `libz.so.1`.
    opens_globally: bool = False  # That code mentions RTLD_GLOBAL.
    code_format: str = ""  # Such as "Mach-O", for native code in a wheel for another system.
    link_target: str = ""  # Of a link in an sdist.
    components: tuple[Component, ...] = ()  # What it lists, if it is an SBOM.
    packed_size: int = 0  # As a ZIP archive stores it.
    encrypted_by: str = ""  # Such as "PyArmor", for Python code in an archive.

    @property
    def is_symlink(self) -> bool:
        return stat.S_ISLNK(self.mode)


@dataclass(frozen=True, eq=False)
class Binary:
    """An ELF file that a loader could load."""

    member: Member
    elf: ElfFacts
    cpu: FileCpu
    gpu: FileGpu
    numpy: NumpyUse | None = None
    spans: FileSpans = NO_SPANS
    stated_version: str | None = None  # The release that a well-known library says it is.
    strip_saving: int | None = None  # An estimate, in bytes of its archive, if one was asked for.

    @property
    def name(self) -> str:
        return self.member.name

    @cached_property
    def base_name(self) -> str:
        return posixpath.basename(self.name)

    @property
    def module_name(self) -> str:
        """The last part of the name that Python would import it by."""
        stem = self.base_name.partition(".")[0]
        return posixpath.basename(posixpath.dirname(self.name)) if stem == "__init__" else stem

    @property
    def module_suffix(self) -> str | None:
        return module_suffix(self.name)

    @property
    def entry_points(self) -> tuple[str, ...]:
        """The symbols through which some Python could import it, the usual one first."""
        name, unicode = self.module_name, ""
        if not name.isascii():
            name, unicode = name.encode("punycode").decode(), "U"
        name = name.replace("-", "_")
        hooks = (f"PyInit{unicode}_", f"PyModExport{unicode}_", "_cffi_pypyinit_", "HPyInit_")
        return (*(hook + name for hook in hooks), *([f"init{name}"] if self._for_python_2 else []))

    def defines(self, symbol: Import) -> bool:
        definitions = self.elf.exports.get(symbol.name, ())
        return any(definition.satisfies(symbol.version) for definition in definitions)

    @cached_property
    def _for_python_2(self) -> bool:
        return any(symbol.name.startswith("Py_InitModule") for symbol in self.elf.imports)

    @cached_property
    def has_entry_point(self) -> bool:
        return any(symbol in self.elf.exports for symbol in self.entry_points)

    @cached_property
    def is_extension(self) -> bool:
        return self.elf.kind is ElfKind.LIBRARY and (
            self.has_entry_point or bool(self.module_suffix)
        )

    @property
    def module_path(self) -> str:
        """Its installed path without suffixes, which is the same for every build of a module."""
        return f"{posixpath.dirname(self.member.installed)}/{self.base_name.partition('.')[0]}"


@dataclass(frozen=True, eq=False)
class Package:
    """A wheel, an sdist, an installed distribution, an ELF file, or one platform of a jar."""

    name: str
    path: PurePath  # Names where it came from, which need not be a file on this machine.
    form: PackageForm
    members: tuple[Member, ...]
    binaries: tuple[Binary, ...]
    tags: frozenset[Tag] = frozenset()  # From its file name, or else from WHEEL.
    metadata: Metadata | None = None
    misnamed: bool = False  # Installers refuse the file name, so `tags` are those of WHEEL.
    archive: ArchiveFacts | None = None  # Only a wheel or an sdist has this.
    environment: Environment | None = None  # The one that it is installed in.
    # Parsing all Python code would cost far more than the scan, so it is read when it is needed.
    read_member: MemberReader | None = None
    install_state: InstallState | None = None

    @property
    def size(self) -> int:
        return self.archive.size if self.archive else sum(member.size for member in self.members)

    @property
    def files(self) -> list[Member]:
        """The members without folder entries, which installers skip."""
        return [member for member in self.members if not member.name.endswith("/")]

    def largest(self, count: int) -> list[Member]:
        """The files that take the most room in it."""
        return nlargest(count, self.files, key=lambda member: member.packed_size or member.size)

    @property
    def strip_saving(self) -> int | None:
        """About how many bytes `repair --strip` would save. None without an estimate."""
        savings = [b.strip_saving for b in self.binaries if b.strip_saving is not None]
        return max(sum(savings), 0) if savings and self.form is PackageForm.WHEEL else None

    @cached_property
    def project(self) -> str | None:
        """Its canonical name."""
        return canonicalize_name(self.metadata.project) if self.metadata else None

    @property
    def requirements(self) -> tuple[Requirement, ...]:
        return self.metadata.requirements if self.metadata else ()

    @cached_property
    def pinned(self) -> dict[str, set[str]]:
        """The exact versions that it requires, by project, both in their canonical forms."""
        pinned: dict[str, set[str]] = {}
        for requirement in self.requirements:
            for specifier in requirement.specifier:
                if specifier.operator in ("==", "==="):
                    versions = pinned.setdefault(canonicalize_name(requirement.name), set())
                    versions.add(canonicalize_version(specifier.version))
        return pinned

    @cached_property
    def platform_tags(self) -> list[str]:
        return sorted({tag.platform for tag in self.tags})

    @cached_property
    def other_system(self) -> str | None:
        """Such as "macOS", for a wheel that is not for Linux."""
        return other_system(self.platform_tags) if self.form is PackageForm.WHEEL else None

    @property
    def has_unread_code(self) -> bool:
        """Whether it is an sdist or another system's wheel, of which only the archive is judged."""
        return self.form is PackageForm.SDIST or self.other_system is not None

    @cached_property
    def is_for_android(self) -> bool:
        """Whether its tags name Android alone. Its code is read, but no target can run it."""
        return {tag.libc for tag in self.linux_tags} == {ANDROID}

    @cached_property
    def linux_tags(self) -> list[LinuxTag]:
        """The distinct Linux and Android platforms that it claims, oldest first."""
        tags = {tag for name in self.platform_tags if (tag := parse_linux_tag(name)) and tag.arch}
        return sorted(tags, key=lambda tag: (tag.libc or "", tag.libc_version, tag.arch))

    @cached_property
    def arch(self) -> str | None:
        """The architecture that its code is for, whatever its tag says."""
        claimed = [tag.arch for tag in self.linux_tags]
        modules = [binary for binary in self.binaries if binary.is_extension]
        found = Counter(binary.elf.arch for binary in modules or self.binaries)
        ranked = sorted(found, key=lambda arch: (arch not in claimed, -found[arch], arch))
        return next(iter([*ranked, *claimed]), None)

    @cached_property
    def libc(self) -> str:
        """The C library that its code is for, or failing that the one its tag names.

        Where neither tells, a module that links no C library may still have musl in its suffix.
        """
        claimed = [tag.libc for tag in self.linux_tags if tag.libc]
        native = [b for b in self.binaries if b.elf.arch == self.arch and b.elf.libc]
        modules = [binary for binary in native if binary.is_extension]
        found = {binary.elf.libc for binary in modules or native}
        if ANDROID in claimed and any(binary.elf.suits(ANDROID) for binary in modules or native):
            return ANDROID
        if not modules and not claimed:
            suffixes = [b.module_suffix or "" for b in self.binaries if b.elf.arch == self.arch]
            if any("-linux-musl" in suffix for suffix in suffixes):
                found = {"glibc" if any("-linux-gnu" in s for s in suffixes) else "musl"}
        choices = [libc for libc in (*claimed, "glibc", "musl") if libc in found]
        return next(iter([*choices, *claimed]), "glibc")

    @cached_property
    def opened_names(self) -> frozenset[str]:
        """The library names in those of its Python files that open libraries themselves."""
        return frozenset(name for member in self.members for name in member.opens or ())

    def mentions_library(self, library: str) -> bool:
        """Whether the library's name, up to its first dot, is among `opened_names`."""
        return library.partition(".")[0] in self.opened_names

    def may_open_library(self, library: str) -> bool:
        """Whether its Python code seems to open a library itself, by name or by pattern."""
        return self.mentions_library(library) or "*.so" in self.opened_names

    def binaries_for(self, arch: str | None, libc: str) -> list[Binary]:
        return [b for b in self.binaries if b.elf.arch == arch and b.elf.suits(libc)]

    @cached_property
    def native_binaries(self) -> list[Binary]:
        """The binaries for its own architecture and C library."""
        return self.binaries_for(self.arch, self.libc)
