"""What Android's loader looks at in a file, and other loaders do not."""

from typing import NamedTuple

from wheelcheck.formats.elf.dynamic import Dynamic, DynamicTag
from wheelcheck.formats.elf.image import ElfImage

ANDROID = "Android"  # The owner of the NDK's note, and our name for its C library, bionic.
BIONIC_LIBRARIES = ("libc.so", "libm.so", "libdl.so")
BIONIC_LOADERS = ("/system/bin/linker", "/system/bin/linker64")

_NT_ANDROID_TYPE_IDENT = 1
_DF_1_GLOBAL = 2


class AndroidFacts(NamedTuple):
    api_level: int | None = None  # The one that it was compiled for.
    gnu_hash_only: bool = False
    packed_table: bool = False  # It has DT_ANDROID_REL or DT_ANDROID_RELA.
    early_relr: bool = False  # It has DT_ANDROID_RELR, which came before DT_RELR.
    is_global: bool = False  # Linked with `-z global`, so files that are loaded later see it.
    section_fault: str = ""  # What bionic finds wrong with its section headers.


def api_level_of(image: ElfImage) -> int | None:
    for note in image.notes():
        if (note.owner, note.type) == (ANDROID, _NT_ANDROID_TYPE_IDENT) and note.payload[3:]:
            return int.from_bytes(note.payload[:4], "little")
    return None


def links_to_bionic(dynamic: Dynamic, interpreter: str | None) -> bool:
    """musl's library may also be called `libc.so`, but has no symbol versions."""
    return interpreter in BIONIC_LOADERS or any(
        need.library in BIONIC_LIBRARIES and need.version.partition("_")[0] == "LIBC"
        for need in dynamic.version_needs.values()
    )


def read_android_facts(dynamic: Dynamic) -> AndroidFacts:
    values = dynamic.values
    return AndroidFacts(
        api_level=api_level_of(dynamic.image),
        gnu_hash_only=DynamicTag.GNU_HASH in values and DynamicTag.HASH not in values,
        packed_table=DynamicTag.ANDROID_REL in values or DynamicTag.ANDROID_RELA in values,
        early_relr=DynamicTag.ANDROID_RELR in values,
        is_global=bool(values.get(DynamicTag.FLAGS_1, 0) & _DF_1_GLOBAL),
        section_fault=_section_fault(dynamic.image),
    )


def _section_fault(image: ElfImage) -> str:
    """The conditions of `ElfReader::ReadDynamicSection` in bionic's linker_phdr.cpp."""
    sections, segment = image.sections, image.segment("PT_DYNAMIC")
    if not sections:
        return "no section headers"
    section = next((s for s in sections if s.type == "SHT_DYNAMIC"), None)
    if section is None or segment is None:
        return "no `.dynamic` section"
    if (section.offset, section.size) != (segment.offset, segment.file_size):
        return "a `.dynamic` section that differs from PT_DYNAMIC"
    if section.link >= len(sections) or sections[section.link].type != "SHT_STRTAB":
        return "a `.dynamic` section that names no string table"
    return ""
