"""Whether a file can find out which features the CPU has."""

from collections.abc import Iterator

from wheelcheck.cpu.decode.isa import Isa
from wheelcheck.cpu.decode.traits import FEATURE_TEST
from wheelcheck.cpu.infer.prevalence import LARGE_FILE
from wheelcheck.cpu.layout.code import MachineCode
from wheelcheck.cpu.layout.pointers import Pointers
from wheelcheck.formats.elf.dynamic import Dynamic
from wheelcheck.formats.elf.image import PF_W

# Not `__getauxval`: outline atomics put that into nearly every aarch64 file.
_FEATURE_TEST_SYMBOLS = frozenset(
    (
        *("__cpu_model", "__cpu_features2", "__cpu_indicator_init", "__x86_get_cpu_features"),
        *("__x86_get_cpuid_feature_leaf", "__aarch64_cpu_features", "getauxval"),
    )
)
_CPUID = b"\x0f\xa2"
_CPUINFO = b"/proc/cpuinfo"
# On Arm, the instructions do not show that a function is a fallback. But a file with the string
# "neon" is likely to choose between NEON kernels and newer ones.
_FEATURE_TEST_STRINGS = {"EM_X86_64": (_CPUINFO,), "EM_AARCH64": (_CPUINFO, b"neon\0", b"NEON\0")}


def has_feature_test(dynamic: Dynamic, code: MachineCode, isa: Isa, pointers: Pointers) -> bool:
    """True when in doubt, since a wrong True only leaves a required feature at `present`."""
    image = dynamic.image
    if code.size > LARGE_FILE or pointers.resolvers:
        return True
    if dynamic.symbols.indirect or not _FEATURE_TEST_SYMBOLS.isdisjoint(dynamic.symbols.names):
        return True
    if image.machine == "EM_X86_64" and _has_cpuid(code, isa):
        return True
    section = image.section(".rodata")
    if section:
        ranges = [(section.offset, section.size)]
    else:
        ranges = [(s.offset, s.file_size) for s in image.loads if not s.flags & PF_W][:8]
    return any(
        any(image.find_all(text, start, start + size))
        for text in _FEATURE_TEST_STRINGS[image.machine]
        for start, size in ranges
    )


def _cpuid_places(window: bytes) -> Iterator[int]:
    """Its second byte is rare, and a search for one byte is ten times as fast as one for two."""
    at = 0
    while (at := window.find(_CPUID[1], at + 1)) >= 0:
        if window[at - 1] == _CPUID[0]:
            yield at - 1


def _has_cpuid(code: MachineCode, isa: Isa) -> bool:
    decoded = None
    for address, window in code.windows(0, 1 << 63):
        for at in _cpuid_places(window):
            index = code.index_at(address + at)
            if index is None:  # Assembly often has no unwind entry.
                return True
            if index != decoded:
                decoded, function = index, code.function(index)
                mask, size = isa.traits_of(function)
                if mask & FEATURE_TEST or size < len(function):
                    return True
    return False
