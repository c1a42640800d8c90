"""Architectures under the names that wheel tags use, with the other names that they go by."""

from typing import NamedTuple

from wheelcheck.formats.elf.android import api_level_of
from wheelcheck.formats.elf.image import ElfImage


class Architecture(NamedTuple):
    machine: str
    bits: int
    little_endian: bool
    glibc_loader: str
    copy_relocation: int
    static_tls_relocations: tuple[int, ...]
    tag_aliases: tuple[str, ...] = ()  # Wheel tags that are judged as this architecture.
    system_names: tuple[str, ...] = ()  # What systems and people call it. pip takes no such tag.
    archspec_family: str | None = None  # Where archspec's name differs.
    relative_relocation: int = 0  # Given where packed relocations can be unpacked.


ARCHITECTURES = {
    "x86_64": Architecture(
        "EM_X86_64",
        64,
        True,
        "ld-linux-x86-64.so.2",
        5,
        (18, 23),
        system_names=("amd64", "x86-64"),
        relative_relocation=8,
    ),
    "i686": Architecture(
        "EM_386", 32, True, "ld-linux.so.2", 5, (14, 37), ("i386", "i586"), ("i386",), "x86"
    ),
    "aarch64": Architecture(
        "EM_AARCH64",
        64,
        True,
        "ld-linux-aarch64.so.1",
        1024,
        (1030,),
        system_names=("arm64",),
        relative_relocation=1027,
    ),
    "armv7l": Architecture(
        "EM_ARM", 32, True, "ld-linux-armhf.so.3", 20, (19,), ("armv6l", "armv8l"), (), "arm"
    ),
    "ppc64le": Architecture("EM_PPC64", 64, True, "ld64.so.2", 19, (73,)),
    "ppc64": Architecture("EM_PPC64", 64, False, "ld64.so.1", 19, (73,)),
    "s390x": Architecture("EM_S390", 64, False, "ld64.so.1", 9, (56,)),
    "riscv64": Architecture("EM_RISCV", 64, True, "ld-linux-riscv64-lp64d.so.1", 4, (11,)),
    "loongarch64": Architecture(
        "EM_LOONGARCH", 64, True, "ld-linux-loongarch-lp64d.so.1", 4, (11,)
    ),
}
ARCH_BY_TAG_ALIAS = {alias: name for name, a in ARCHITECTURES.items() for alias in a.tag_aliases}
ARCH_BY_SYSTEM_NAME = {alias: name for name, a in ARCHITECTURES.items() for alias in a.system_names}
ARCH_BY_ARCHSPEC_FAMILY = {a.archspec_family or name: name for name, a in ARCHITECTURES.items()}
# What Android's tags call the architectures that it runs on (PEP 738).
ANDROID_ABIS = {"aarch64": "arm64_v8a", "armv7l": "armeabi_v7a", "i686": "x86", "x86_64": "x86_64"}

_EF_ARM_ABI_FLOAT_SOFT = 0x200


def architecture_of(image: ElfImage) -> str:
    """The wheel tag's name for the file's architecture, or a description if tags have none."""
    is_soft_float = image.machine == "EM_ARM" and image.flags & _EF_ARM_ABI_FLOAT_SOFT
    if is_soft_float and api_level_of(image) is None:  # armeabi-v7a passes floats that way.
        return "soft-float arm"
    for name, known in ARCHITECTURES.items():
        if known[:3] == (image.machine, image.bits, image.little_endian):
            return name
    machine = image.machine.removeprefix("EM_").lower()
    order = "" if image.little_endian else " big-endian"
    return f"{image.bits}-bit{order} {'machine ' if machine.isdigit() else ''}{machine}"
