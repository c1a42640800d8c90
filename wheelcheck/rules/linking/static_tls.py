"""Thread-local storage that must fit the little room that a running process has left."""

from collections.abc import Iterator

from wheelcheck.loader.process import Load
from wheelcheck.model.evidence import FileEvidence
from wheelcheck.model.findings import Area, Breaks, Finding, Fix, Severity
from wheelcheck.rules.context import PlatformContext
from wheelcheck.rules.rule_set import PlatformRuleSet
from wheelcheck.scan.facts import Binary

STATIC_TLS_ROOM = 1664  # The most that every glibc from 2.12 to 2.41 was seen to accept.
_STATIC_TLS_TIGHT = STATIC_TLS_ROOM - 128  # Less than this left is too little for libgomp.
_STATIC_TLS_ALIGNMENT = 64

RULES = PlatformRuleSet("Loading")

STATIC_TLS = RULES.declare(
    id="static-tls",
    severity=Severity.ERROR,
    area=Area.LIBC,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="Libraries need more static thread-local storage than a running process has left.",
    explanation=f"glibc keeps {STATIC_TLS_ROOM:,} bytes for all the libraries that are opened "
    "after start-up, and a library with one initial-exec variable takes room for all its "
    "variables. Past that the import fails with `cannot allocate memory in static TLS block`, as "
    "it does for variables aligned to over 64 bytes. It is a warning if only importing several of "
    "the wheel's modules gets there, or if less than 128 bytes are left. musl and Android keep "
    "no room at all. A stand-alone allocator that no Python code names is taken to be for "
    "LD_PRELOAD, which has no limit.",
    remedy="compile without `-ftls-model=initial-exec` (jemalloc: `--disable-initial-exec-tls`)",
    remedy_for_users="name the library in LD_PRELOAD",
)


@RULES.for_each_platform
def check_static_tls(context: PlatformContext) -> Iterator[Finding]:
    room = STATIC_TLS_ROOM if context.platform.libc == "glibc" else 0
    loads = (load for load in context.links.loads_from(context.binaries) if load.in_interpreter)
    distinct = {_first_alike(load) for load in loads if not _is_preloaded(context, load)}
    groups = {frozenset(static_tls_users(load)) for load in distinct}
    together = frozenset().union(*groups)
    if failing := [users for users in groups if _overflows(users, room)]:
        yield from (_static_tls_finding(context, users, Severity.ERROR) for users in failing)
    elif _overflows(together, _STATIC_TLS_TIGHT):
        yield _static_tls_finding(context, together, Severity.WARNING)


def _first_alike(load: Load) -> Load:
    """Loads of the same libraries need the same room, unless their roots have a part in it."""
    first = load.repeats or load
    roots = (one.root.elf.demands for one in (first, load))
    return load if any(root.tls_size or root.static_tls_symbols for root in roots) else first


def _is_preloaded(context: PlatformContext, load: Load) -> bool:
    """An allocator is for LD_PRELOAD, and start-up has room for any amount."""
    root = load.root
    return "malloc" in root.elf.exports and not (
        root.is_extension or context.package.mentions_library(root.base_name)
    )


def _overflows(users: frozenset[Binary], room: int) -> bool:
    demands = [binary.elf.demands for binary in users]
    return sum(d.tls_size for d in demands) > room or any(
        d.tls_alignment > _STATIC_TLS_ALIGNMENT for d in demands
    )


def _static_tls_finding(
    context: PlatformContext, users: frozenset[Binary], severity: Severity
) -> Finding:
    ordered = sorted(users, key=lambda binary: (-binary.elf.demands.tls_size, binary.name))
    sizes = {binary.name: binary.elf.demands.tls_size for binary in ordered}
    alignment = max(binary.elf.demands.tls_alignment for binary in ordered)
    need = f"{sum(sizes.values()):,} bytes of static TLS"
    libc = context.platform.libc
    room = f"glibc has {STATIC_TLS_ROOM:,}" if libc == "glibc" else f"{libc} has none"
    if alignment > _STATIC_TLS_ALIGNMENT:
        need, room = f"{need} aligned to {alignment}", f"{room} aligned to {_STATIC_TLS_ALIGNMENT}"
    first, others = ordered[0].name, " and other files need" if ordered[1:] else " needs"
    message = f"`{first}`{others} {need}; {room} for all imports"
    evidence = [FileEvidence(name, detail=f"{size:,} bytes") for name, size in sizes.items()]
    return STATIC_TLS.finding(context.package, first, message, evidence, severity=severity)


def static_tls_users(load: Load) -> list[Binary]:
    """All in the process that take room, if the load adds to them. Start-up has room for any."""
    files = load.process.opened
    reached = set().union(*(binary.elf.demands.static_tls_symbols for binary in files))
    users = [
        binary
        for binary in files
        if binary.elf.demands.tls_size
        and (
            binary.elf.demands.own_tls_is_static
            or not binary.elf.exports.keys().isdisjoint(reached)
        )
    ]
    adds = any(file in users or file.elf.demands.static_tls_symbols for file in load.new_files)
    return users if adds else []
