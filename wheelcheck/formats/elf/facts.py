"""The facts about one ELF file that decide how it links and loads, as immutable data."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from wheelcheck.formats.elf.android import (
    ANDROID,
    AndroidFacts,
    links_to_bionic,
    read_android_facts,
)
from wheelcheck.formats.elf.architectures import ARCHITECTURES, architecture_of
from wheelcheck.formats.elf.demands import LoadDemands, read_demands
from wheelcheck.formats.elf.dynamic import Dynamic, DynamicTag, VersionNeed
from wheelcheck.formats.elf.image import ElfImage, MalformedElf, text_of
from wheelcheck.formats.elf.linkage import (
    Exports,
    Import,
    as_imports,
    read_exports,
    read_imports,
    read_inline_exports,
    read_replaceable,
)
from wheelcheck.formats.elf.runtimes import LinkedRuntimes, read_runtimes

_DF_1_NODEFLIB, _DF_1_PIE = 0x800, 0x08000000
_IRELATIVE = {  # The relocation type, from glibc's elf.h.
    "EM_X86_64": 37,
    "EM_386": 42,
    "EM_AARCH64": 1032,
    "EM_ARM": 160,
    "EM_PPC64": 248,
    "EM_S390": 61,
    "EM_RISCV": 58,
    "EM_LOONGARCH": 12,
}
_DEVICE_MACHINES = {"EM_CUDA", "EM_AMDGPU", "EM_BPF", "EM_QDSP6", "EM_INTEL205", "EM_NONE"}
_OTHER_SYSTEMS = {
    "ELFOSABI_FREEBSD": "FreeBSD",
    "ELFOSABI_NETBSD": "NetBSD",
    "ELFOSABI_OPENBSD": "OpenBSD",
    "ELFOSABI_SOLARIS": "Solaris",
}
_GLIBC_NAME = re.compile(r"lib[cm]\.so\.6|libpthread\.so\.0|libdl\.so\.2|ld-linux.*|ld64\.so\.\d")
_MUSL_NAME = re.compile(r"libc\.so|libc\.musl-.*|ld-musl-.*")


class ElfKind(StrEnum):
    LIBRARY = "library"
    PROGRAM = "program"


@dataclass(frozen=True, eq=False)
class ElfFacts:
    kind: ElfKind
    arch: str
    demands: LoadDemands
    libc: str | None  # "glibc", "musl", another system's name, or None if it names none.
    interpreter: str | None
    soname: str | None
    needed: tuple[str, ...]
    rpath: str | None
    runpath: str | None
    version_needs: tuple[VersionNeed, ...]
    versions: frozenset[str]  # The symbol versions that it defines.
    imports: tuple[Import, ...]
    exports: Exports
    packed_relocations: bool  # It has DT_RELR.
    compilers: tuple[str, ...]  # The lines of its `.comment` section.
    # The libraries that its constants name, if it imports `dlopen`, without itself and its needs.
    opens: tuple[str, ...] = ()
    reopens: tuple[str, ...] = ()  # Those that `opens` leaves out.
    replaceable: tuple[str, ...] = ()  # Its own symbols that it takes from whoever has them first.
    runtimes: LinkedRuntimes = field(default_factory=LinkedRuntimes)
    exports_are_known: bool = True  # A profile may leave out those of a node's library.
    inline_exports: Mapping[str, bool] = field(default_factory=dict)  # See `read_inline_exports`.
    skips_default_folders: bool = False  # Linked with `-z nodefaultlib`.
    # IFUNC is recorded only for files that musl may load, since glibc has no trouble with it.
    indirect_relocations: bool = False  # It has IRELATIVE relocations.
    indirect_exports: Mapping[str, bool] = field(default_factory=dict)  # Whether it uses each.
    split_relocations: bool = False  # See `Dynamic.has_split_relocations`.
    marked_plt: bool = False  # Linked with `-z mark-plt`, which glibc before 2.36 misreads.
    android: AndroidFacts = field(default_factory=AndroidFacts)  # Not read for files of glibc.

    @property
    def is_static(self) -> bool:
        return self.kind is ElfKind.PROGRAM and self.interpreter is None

    def __getstate__(self) -> dict[str, Any]:
        """Workers send these back. `pickle` is slow with named tuples, and imports are many."""
        return {**vars(self), "imports": tuple(zip(*self.imports, strict=True))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        imports = as_imports(zip(*state["imports"], strict=True))
        vars(self).update(state, imports=imports)

    def suits(self, libc: str) -> bool:
        """Whether it may be for a C library. A plain `libc.so` is musl's name and bionic's."""
        if (self.libc, libc) == ("musl", ANDROID):
            return not any("musl" in name for name in (self.interpreter or "", *self.needed))
        return self.libc in (None, libc)


def is_loadable(image: ElfImage) -> bool:
    """False for object files, core dumps, detached debug files and device code."""
    if image.type not in ("ET_DYN", "ET_EXEC") or image.machine in _DEVICE_MACHINES:
        return False
    without_contents = {section.name for section in image.sections if section.type == "SHT_NOBITS"}
    return without_contents.isdisjoint({".text", ".dynamic"})


def read_facts(dynamic: Dynamic) -> ElfFacts:
    image = dynamic.image
    if not image.loads:
        raise MalformedElf("it has no segment to load")
    if any(load.file_size and load.offset + load.file_size > image.size for load in image.loads):
        raise MalformedElf("a loaded segment runs past the end of the file")
    arch, interpreter = architecture_of(image), _interpreter(image)
    kind = ElfKind.PROGRAM if _is_program(dynamic, interpreter) else ElfKind.LIBRARY
    if kind is ElfKind.LIBRARY and not dynamic.entries:
        raise MalformedElf("it is a shared library without a dynamic segment")
    libc = _libc(dynamic, interpreter)
    linked = {dynamic.text(DynamicTag.SONAME), *dynamic.needed}
    return ElfFacts(
        kind=kind,
        arch=arch,
        demands=read_demands(dynamic, ARCHITECTURES.get(arch)),
        libc=libc,
        interpreter=interpreter,
        soname=dynamic.text(DynamicTag.SONAME),
        needed=(*dynamic.needed, *filter(None, [dynamic.text(DynamicTag.FILTER)])),
        rpath=dynamic.text(DynamicTag.RPATH),
        runpath=dynamic.text(DynamicTag.RUNPATH),
        version_needs=tuple(sorted(set(dynamic.version_needs.values()))),
        runtimes=read_runtimes(dynamic),
        versions=frozenset(dynamic.version_definitions.values()),
        imports=read_imports(dynamic, ARCHITECTURES.get(arch)),
        exports=read_exports(dynamic),
        inline_exports=read_inline_exports(dynamic) if "libstdc++.so.6" in dynamic.needed else {},
        packed_relocations=DynamicTag.RELR in dynamic.values,
        skips_default_folders=bool(dynamic.values.get(DynamicTag.FLAGS_1, 0) & _DF_1_NODEFLIB),
        indirect_relocations=libc != "glibc" and _has_indirect_relocations(dynamic),
        indirect_exports=_indirect_exports(dynamic) if libc != "glibc" else {},
        split_relocations=dynamic.has_split_relocations,
        marked_plt=arch == "x86_64" and DynamicTag.X86_64_PLT in dynamic.values,
        android=read_android_facts(dynamic) if libc != "glibc" else AndroidFacts(),
        compilers=_compilers(image),
        opens=tuple(name for name in dynamic.library_names.whole if name not in linked),
        reopens=dynamic.library_names.among(dynamic.text(DynamicTag.SONAME), dynamic.needed),
        replaceable=read_replaceable(dynamic),
    )


def _interpreter(image: ElfImage) -> str | None:
    if not (segment := image.segment("PT_INTERP")):
        return None
    raw = image.read(segment.offset, min(segment.file_size, 4096), "the interpreter's name")
    return text_of(raw.partition(b"\0")[0])


def _is_program(dynamic: Dynamic, interpreter: str | None) -> bool:
    if dynamic.image.type == "ET_EXEC" or dynamic.values.get(DynamicTag.FLAGS_1, 0) & _DF_1_PIE:
        return True
    # Old linkers set no PIE flag, and some libraries name an interpreter.
    return DynamicTag.DEBUG in dynamic.values and (interpreter is not None or not dynamic.needed)


def _libc(dynamic: Dynamic, interpreter: str | None) -> str | None:
    if system := _OTHER_SYSTEMS.get(dynamic.image.os_abi):
        return system
    owners = {note.owner for note in dynamic.image.notes()}
    if systems := owners & {ANDROID, "FreeBSD", "NetBSD", "OpenBSD"}:
        return min(systems)
    names = [name.rpartition("/")[2] for name in (interpreter or "", *dynamic.needed)]
    if any(map(_GLIBC_NAME.fullmatch, names)):
        return "glibc"
    if links_to_bionic(dynamic, interpreter):
        return ANDROID
    if any(map(_MUSL_NAME.fullmatch, names)):
        return "musl"
    return None


def _has_indirect_relocations(dynamic: Dynamic) -> bool:
    wanted = _IRELATIVE.get(dynamic.image.machine)
    return wanted in dynamic.relocation_uses


def _indirect_exports(dynamic: Dynamic) -> dict[str, bool]:
    symbols = dynamic.symbols
    return {symbols.names[index]: bool(dynamic.is_used[index]) for index in symbols.indirect}


def _compilers(image: ElfImage) -> tuple[str, ...]:
    section = image.section(".comment")
    if section is None:
        return ()
    raw = image.data[section.offset : section.offset + min(section.size, 1 << 16)]
    return tuple(sorted({text_of(line).strip() for line in raw.split(b"\0")} - {""}))
