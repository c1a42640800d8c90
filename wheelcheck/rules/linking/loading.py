"""What stops a file from loading, or harms the process, although all its needs are met."""

import posixpath
from collections.abc import Iterator

from wheelcheck.formats.elf.android import ANDROID, BIONIC_LOADERS
from wheelcheck.formats.elf.demands import Stack
from wheelcheck.formats.elf.facts import ElfKind
from wheelcheck.formats.elf.image import Segment
from wheelcheck.model.evidence import NameEvidence, Remark
from wheelcheck.model.findings import Area, Breaks, Finding, Fix, Severity
from wheelcheck.rules.context import PlatformContext
from wheelcheck.rules.rule_set import PlatformRuleSet
from wheelcheck.scan.facts import Binary
from wheelcheck.targets.policy import android

_SMALL_PAGE, _LARGE_PAGE = 4096, 65536
_LARGE_PAGE_SYSTEMS = {
    "aarch64": (Severity.WARNING, "as on RHEL 7 and 8 and on Grace systems"),
    "ppc64le": (Severity.ERROR, "as on every major distribution"),
    "ppc64": (Severity.ERROR, "as on every major distribution"),
}
_EXECUTABLE_STACK_BY_DEFAULT = {"x86_64", "i686", "armv7l", "s390x"}

RULES = PlatformRuleSet("Loading")

EXECUTABLE_STACK = RULES.declare(
    id="executable-stack",
    severity=Severity.ERROR,
    area=Area.LIBC,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="A library needs an executable stack, which glibc 2.41 refuses.",
    explanation="One assembly file without a `.note.GNU-stack` section is enough. On x86, 32-bit "
    "Arm and s390x a missing PT_GNU_STACK header means the same. From glibc 2.41 `dlopen` fails "
    "with `cannot enable executable stack`, and every manylinux tag includes those systems. "
    "Programs, and musl, are not affected.",
    remedy="link with `-Wl,-z,noexecstack`, or run `wheelcheck repair --clear-execstack`",
    remedy_for_users="install what `wheelcheck repair --clear-execstack` makes of it",
)
DLOPEN_FORBIDDEN = RULES.declare(
    id="dlopen-forbidden",
    severity=Severity.ERROR,
    area=Area.LIBC,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A library that Python must open is marked as not to be opened.",
    explanation="glibc refuses it with `shared object cannot be dlopen()ed`.",
    remedy="link without `-z nodlopen`",
)
TEXT_RELOCATIONS = RULES.declare(
    id="text-relocations",
    severity=Severity.WARNING,
    area=Area.LIBC,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="The loader must write to a file's code.",
    explanation="Some code was compiled without `-fPIC`, or is assembly with absolute addresses. "
    "SELinux and hardened services forbid making it writable, and processes cannot share its "
    "pages. Android refuses such a file, so there it is an error.",
    remedy="compile everything with `-fPIC`; `-Wl,-z,text` makes the linker name the object",
)
PAGE_SIZE = RULES.declare(
    id="page-size",
    severity=Severity.WARNING,
    area=Area.LIBC,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="Segments are laid out for small pages, and do not load on kernels with larger ones.",
    explanation="aarch64 kernels come with pages of 4, 16 or 64 KiB. On ppc64le 64 KiB are the "
    "norm, so there it is an error. On a target whose page size is known, only that size counts, "
    "and it is an error. Old releases of patchelf cause this when they add a segment. 64-bit "
    "Android devices may have pages of 16 KiB, and then refuse a segment that states a smaller "
    "alignment, unless they run the app in a compatibility mode.",
    remedy="link with `-Wl,-z,max-page-size=65536`, and use a current patchelf",
)
MISALIGNED_SEGMENT = RULES.declare(
    id="misaligned-segment",
    severity=Severity.ERROR,
    area=Area.LIBC,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A segment's file offset and address disagree, so it cannot be mapped.",
    explanation="They must be equal within a page, and before glibc 2.35 within the segment's "
    "stated alignment, which must be whole pages. Stripping a library after patchelf has changed "
    "it is the usual cause.",
    remedy="strip first and patch afterwards",
)
FLOAT_MODE = RULES.declare(
    id="float-mode",
    severity=Severity.WARNING,
    area=Area.LIBC,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="Loading a library makes the whole process flush subnormal numbers to zero.",
    explanation="GCC before 13 and Clang before 19 add such start-up code to a library that is "
    "linked with `-ffast-math` or `-Ofast`. Every other library then computes differently. It is "
    "recognised on x86_64 and aarch64, stripped or not.",
    remedy="leave `-ffast-math` and `-Ofast` off the link line; compiling with them does not cause "
    "this",
)
X87_PRECISION = RULES.declare(
    id="x87-precision",
    severity=Severity.WARNING,
    area=Area.LIBC,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="Loading a library lowers the precision of `long double` for all other code.",
    explanation="GCC adds such start-up code to a library that is linked with `-mpc32` or "
    "`-mpc64`. The importing thread, and each thread that it starts later, then rounds x87 "
    "arithmetic to 24 or 53 bits in place of 64. `-mpc80` sets what a process has anyway.",
    remedy="leave `-mpc32` and `-mpc64` off the link line",
)
PROGRAM_INTERPRETER = RULES.declare(
    id="program-interpreter",
    severity=Severity.ERROR,
    area=Area.LIBC,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A program names a loader in a place where ordinary systems have none.",
    explanation="Toolchains from Nix, Homebrew and some cross-compilers write their own loader's "
    "path. The shell then reports `No such file or directory` for a file that exists.",
    remedy="link with `-Wl,--dynamic-linker=` and the standard path",
)


@RULES.for_each_platform
def check_loading(context: PlatformContext) -> Iterator[Finding]:
    for binary in context.binaries:
        elf, name = binary.elf, binary.name
        yield from _check_segments(context, binary)
        if elf.demands.text_relocations:
            is_android = context.platform.libc == ANDROID
            refusers = "Android refuses" if is_android else "SELinux systems refuse"
            message = f"`{name}` has text relocations, which {refusers}"
            severity = Severity.ERROR if is_android else None
            yield TEXT_RELOCATIONS.finding(
                context.package, name, message, [NameEvidence("DT_TEXTREL")], severity=severity
            )
        if elf.kind is ElfKind.PROGRAM:
            if elf.interpreter and not _has_loader(context, elf.interpreter):
                message = f"`{name}` starts only where `{elf.interpreter}` exists"
                yield PROGRAM_INTERPRETER.finding(context.package, name, message)
        elif any(load.in_interpreter for load in context.links.loads_of(binary)):
            yield from _check_opened_library(context, binary)


def _has_loader(context: PlatformContext, path: str) -> bool:
    if context.platform.libc == ANDROID:
        return path in BIONIC_LOADERS
    node = context.links.node
    return posixpath.dirname(path) in ("/lib", "/lib64") or bool(node and node.read(path))


def _check_opened_library(context: PlatformContext, binary: Binary) -> Iterator[Finding]:
    demands, name = binary.elf.demands, binary.name
    if (
        context.platform.libc == "glibc"
        and context.platform.includes((2, 41))
        and needs_executable_stack(binary)
    ):
        how = "asks for" if demands.stack is Stack.EXECUTABLE else "has no PT_GNU_STACK, implying"
        message = f"`{name}` {how} an executable stack, which glibc 2.41 and later refuse"
        yield EXECUTABLE_STACK.finding(context.package, name, message)
    if demands.forbids_dlopen and context.platform.libc == "glibc":
        yield DLOPEN_FORBIDDEN.finding(
            context.package, name, f"`{name}` is linked with `-z nodlopen`"
        )
    if demands.float_mode_setter is not None:
        message = f"`{name}` has -ffast-math start-up code that changes the process's float mode"
        evidence = [Remark(f"initialiser at {demands.float_mode_setter:#x}")]
        yield FLOAT_MODE.finding(context.package, name, message, evidence)
    if demands.x87_precision_setter is not None:
        message = f"`{name}` has start-up code that lowers the process's `long double` precision"
        evidence = [Remark(f"initialiser at {demands.x87_precision_setter:#x}")]
        yield X87_PRECISION.finding(context.package, name, message, evidence)


def needs_executable_stack(binary: Binary) -> bool:
    stack = binary.elf.demands.stack
    implied = stack is Stack.UNSTATED and binary.elf.arch in _EXECUTABLE_STACK_BY_DEFAULT
    return stack is Stack.EXECUTABLE or implied


def _check_segments(context: PlatformContext, binary: Binary) -> Iterator[Finding]:
    platform, segments = context.platform, binary.elf.demands.segments
    page_size = platform.machine.page_size if platform.machine else None
    # The kernel maps a program, and looks only at pages. Old glibc also holds to `p_align`.
    strict = binary.elf.kind is ElfKind.LIBRARY and platform.libc == "glibc"
    strict &= platform.libc_version < (2, 35)
    broken = [s for s in segments if _shift(s, max(_SMALL_PAGE, s.align * strict))]
    if broken := broken or [s for s in segments if strict and s.align % _SMALL_PAGE]:
        message = f"`{binary.name}` has a segment that is not aligned as the loader needs"
        yield MISALIGNED_SEGMENT.finding(
            context.package, binary.name, message, map(_describe, broken)
        )
    elif platform.libc == ANDROID:
        yield from _check_android_pages(context, binary)
    elif page_size and page_size > _SMALL_PAGE:
        yield from _check_pages(
            context, binary, page_size, strict, Severity.ERROR, "as on the target"
        )
    elif not page_size and platform.arch in _LARGE_PAGE_SYSTEMS:
        severity, where = _LARGE_PAGE_SYSTEMS[platform.arch]
        yield from _check_pages(context, binary, _LARGE_PAGE, strict, severity, where)


def _check_pages(
    context: PlatformContext,
    binary: Binary,
    page: int,
    strict: bool,
    severity: Severity,
    where: str,
) -> Iterator[Finding]:
    demands = binary.elf.demands
    if unfit := demands.unfit_for(page) or [
        s for s in demands.segments if strict and s.align < page
    ]:
        message = f"`{binary.name}` does not load where the page size is {page >> 10} KiB, {where}"
        evidence = map(_describe, unfit)
        yield PAGE_SIZE.finding(context.package, binary.name, message, evidence, severity=severity)


def _check_android_pages(context: PlatformContext, binary: Binary) -> Iterator[Finding]:
    demands, page = binary.elf.demands, android.PAGE_SIZE
    # bionic goes by the stated alignment, even where the layout would fit.
    unfit = [s for s in demands.segments if 1 < s.align < page] or demands.unfit_for(page)
    if unfit and binary.elf.arch in ("aarch64", "x86_64"):
        message = f"`{binary.name}` does not load on Android devices with 16 KiB pages"
        hint = f"link with `-Wl,-z,max-page-size={page}`"
        yield PAGE_SIZE.finding(
            context.package, binary.name, message, map(_describe, unfit), hint=hint
        )


def _shift(segment: Segment, unit: int) -> int:
    return (segment.address - segment.offset) % unit


def _describe(segment: Segment) -> Remark:
    place = f"offset {segment.offset:#x}, address {segment.address:#x}"
    return Remark(f"{place}, alignment {segment.align:#x}", topic="segment")
