"""Boil a checked wheel down to what can be compared with the next build."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from wheelcheck.audit.summary.wheel import LibrarySupplier, WheelSummary
from wheelcheck.formats.elf.facts import ElfKind
from wheelcheck.gpu.facts import LibraryUsage
from wheelcheck.model.evidence import InstructionEvidence
from wheelcheck.model.findings import Finding, Severity, files_at_fault
from wheelcheck.model.slots import SDIST, Slot, is_for_other_system, slots_of, sorted_platforms
from wheelcheck.model.state import AcceptedFinding, BuildState, CarriedLibrary, driver_order
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.hardware.cpu import required_uses
from wheelcheck.rules.linking.versions import SYMBOL_TOO_NEW, needed_symbols
from wheelcheck.rules.wheel.earned_tag import newest_policy
from wheelcheck.scan.facts import Package
from wheelcheck.support.versions import split_version, version_order
from wheelcheck.targets.policy.tags import parse_linux_tag

StateKey = tuple[str, str]  # (project, platform)

_GLIBC_PART = re.compile(r"ld[-6].*|lib(c|m|mvec|dl|rt|pthread|util|anl|resolv)\.(so|musl).*")
_CHANGING_PARTS = (
    (r"\.(cpython-[^./]+|abi3t?|pypy[^./]+)\.so", ".so"),
    (r"(-[0-9a-f]{8})+(?=[.-])", ""),  # The hash that a repair adds.
    (r"(?<=\.so)(\.[0-9]+)+", ""),
    (r"^[^/]*\.(dist-info|data)/", r"*.\1/"),
)
_OPENED_AT_RUN_TIME = (
    LibraryUsage.STUB,
    LibraryUsage.STRIPPED_STUB,
    LibraryUsage.STATIC_RUNTIME_LOADS,
)
_LINKER_SYMBOLS = {"_init", "_fini", "_end", "_edata", "__bss_start"}


def key_of(state: BuildState) -> StateKey:
    return state.project, state.platform


def stable_name(name: str) -> str:
    """A file's name without the parts that differ between Pythons and releases."""
    for pattern, replacement in _CHANGING_PARTS:
        name = re.sub(pattern, replacement, name)
    return name


def as_accepted(finding: Finding) -> AcceptedFinding:
    listed = filter(None, (item.listed_name for item in finding.details))
    # Format 1 leaves out names with a space, and a baseline must go on accepting those.
    names = {stable_name(name) if "/" in name else name for name in listed if " " not in name}
    files = set(map(stable_name, files_at_fault(finding)))
    # Where a finding is about one thing in the whole wheel, its file is only the first example.
    wheel_wide = finding.about and finding.rule != SYMBOL_TOO_NEW.id
    file, about = "" if wheel_wide else stable_name(finding.file or ""), finding.about or ""
    return AcceptedFinding(
        finding.rule, str(finding.severity), file, about, tuple(sorted(names)), tuple(sorted(files))
    )


def is_accepted(fault: AcceptedFinding, old: BuildState, new: BuildState) -> bool:
    """Whether the old state had this fault too, no milder, and with all its symbols and files."""
    same = [
        other
        for other in old.faults
        if (other.rule, other.file, other.about) == (fault.rule, fault.file, fault.about)
        and (other.severity == fault.severity or other.severity == Severity.ERROR)
    ]
    if not same or not set(fault.names) <= {name for other in same for name in other.names}:
        return False
    files = set(fault.files or ())
    if any(other.files is None for other in same):
        return files.isdisjoint(_added_modules(old, new))
    return files <= {file for other in same for file in other.files or ()}


def _added_modules(old: BuildState, new: BuildState) -> set[str]:
    """The extension modules that the old wheel surely lacked, going by the exports of each.

    A state for several Pythons lists only the files that all its wheels have, so it is no proof.
    """
    added = new.exports.keys() - old.exports.keys() if len(old.pythons) == 1 else ()
    return {file for file in added if any(name.startswith("PyInit") for name in new.exports[file])}


def state_of(
    context: PackageContext, wheel: WheelSummary, findings: Iterable[Finding]
) -> BuildState:
    package, metadata = context.package, context.package.metadata
    claimed = [tag.policy for tag in package.linux_tags if tag.libc == package.libc]
    uses = required_uses(context.cpu, wheel.cpu.required)
    instructions = {item.use.feature: item for item in reversed(uses)}
    examples = {feature: _without_address(item) for feature, item in instructions.items()}
    versions, slots = _versions(context), slots_of(package)
    unscanned = package.native_binaries and wheel.cpu.covered is None
    libraries = {
        use.soname: "other" for use in context.gpu.libraries if use.how in _OPENED_AT_RUN_TIME
    }
    for library in wheel.libraries:
        part = "glibc" if _GLIBC_PART.fullmatch(library.name) else "policy"
        libraries[library.name] = part if library.source is LibrarySupplier.SYSTEM else "other"
    return BuildState(
        name=package.name,
        project=package.project or stable_name(package.path.name),
        platform=_platform_of(package),
        version=metadata.version if metadata else "the old file",
        tag=claimed[0] if claimed else None,
        versions=versions,
        pythons={
            f"{t.interpreter}-{t.abi}": (*claimed[:1], *highest_and_named(versions))
            for t in package.tags
        },
        cpu=None if unscanned else {name: examples.get(name, "") for name in wheel.cpu.required},
        gpu_targets=(*wheel.gpu.cubin, *wheel.gpu.ptx, *wheel.gpu.gfx),
        runs_on=tuple(row.target for row in wheel.gpu.generations if row.runs),
        driver=wheel.gpu.minimum_driver,
        libraries=libraries,
        compilers=_compilers(wheel.compilers),
        most_compilers=max((len(_compilers(b.elf.compilers)) for b in package.binaries), default=0),
        exports=_exports(context),
        size=package.size,
        faults=_in_order(
            as_accepted(finding)
            for finding in findings
            if finding.wheel == package.name and finding.severity is not Severity.NOTE
        ),
        slots=slots,
        bundled={
            CarriedLibrary(b.name, b.version or "", b.version_source or "", b.abi or ""): slots
            for b in wheel.bundled
        },
        instructions=instructions,
    )


def _platform_of(package: Package) -> str:
    platforms = sorted_platforms(slot.platform for slot in slots_of(package))
    if platforms and all(name == SDIST or is_for_other_system(name) for name in platforms):
        return platforms[0]
    return f"{package.arch or 'any'}{'' if package.libc == 'glibc' else f' {package.libc}'}"


def _without_address(item: InstructionEvidence) -> str:
    use = item.use
    if use.example is None:
        return f"{use.certainty}, {use.reason} ({item.file})"
    return f"{use.certainty}, `{use.example.instruction.split()[0]}`"


def _in_order(faults: Iterable[AcceptedFinding]) -> tuple[AcceptedFinding, ...]:
    return tuple(sorted(set(faults), key=lambda fault: fault._replace(files=fault.files or ())))


def highest_and_named(versions: Iterable[str]) -> list[str]:
    """The highest of each family, and those that have no number."""
    ordered = sorted(versions, key=version_order)
    highest = {split_version(version)[0]: version for version in ordered}
    return [v for v in ordered if v in highest.values() or split_version(v)[1] is None]


def for_same_python(new: BuildState, old: BuildState) -> BuildState:
    """The old state with the floor that it had on the new wheel's own Python, if it had one."""
    floors = [old.pythons[python] for python in new.pythons if python in old.pythons]
    if len(set(floors)) != 1 or len(set(new.pythons.values())) > 1:
        return old
    tag = next(filter(parse_linux_tag, floors[0]), None)
    return replace(old, tag=tag, versions={word: () for word in floors[0] if word != tag})


def _compilers(comments: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for name in comments if not name.startswith(("Linker:", "mold ")))


def _versions(context: PackageContext) -> dict[str, tuple[str, ...]]:
    needed = needed_symbols(context, newest_policy(context))
    return {
        version: tuple(sorted(set().union(*files.values()))) for version, files in needed.items()
    }


def _exports(context: PackageContext) -> dict[str, tuple[str, ...]]:
    """C++ names are left out: templates come and go with every change to the code."""
    return {
        stable_name(root.name): tuple(
            sorted(
                name
                for name in root.elf.exports.keys() - _LINKER_SYMBOLS - root.elf.versions
                if not name.startswith(("_Z", "_R"))
            )
        )
        for root in (load.root for load in context.loads)
        if root.elf.kind is ElfKind.LIBRARY
    }


def by_key(states: Iterable[BuildState]) -> dict[StateKey, BuildState]:
    """The wheels for several Pythons become one state: the most that any needs."""
    groups: dict[StateKey, list[BuildState]] = {}
    for state in states:
        groups.setdefault(key_of(state), []).append(state)
    return {key: _merged(sorted(group, key=lambda s: s.name)) for key, group in groups.items()}


def _merged(states: Sequence[BuildState]) -> BuildState:
    last = states[-1]
    bundled: dict[CarriedLibrary, frozenset[Slot]] = {}
    for library, slots in (item for state in states for item in (state.bundled or {}).items()):
        bundled[library] = bundled.get(library, frozenset()) | slots
    # Of two wheels for one Python, the one for newer systems needs the most.
    by_tag = sorted(
        states, key=lambda s: t.libc_version if (t := parse_linux_tag(s.tag or "")) else ()
    )
    tags = [tag for state in states if (tag := parse_linux_tag(state.tag or ""))]
    scanned = [state.cpu for state in states if state.cpu is not None]
    return replace(
        last,
        name=f"{last.project} ({last.platform})" if states[1:] else last.name,
        tag=max(tags, key=lambda tag: tag.libc_version).policy if tags else None,
        versions={
            version: tuple(sorted({name for s in states for name in s.versions.get(version, ())}))
            for version in {version for state in states for version in state.versions}
        },
        cpu={name: example for cpu in scanned for name, example in cpu.items()}
        if scanned
        else None,
        pythons={python: floor for state in by_tag for python, floor in state.pythons.items()},
        gpu_targets=tuple(t for t in last.gpu_targets if all(t in s.gpu_targets for s in states)),
        runs_on=tuple(t for t in last.runs_on if all(t in s.runs_on for s in states)),
        driver=max((state.driver for state in states), key=driver_order),
        libraries={name: kind for state in states for name, kind in state.libraries.items()},
        compilers=tuple(sorted({name for state in states for name in state.compilers})),
        most_compilers=max(state.most_compilers for state in states),
        exports={
            file: tuple(sorted(set(names).intersection(*(s.exports[file] for s in states))))
            for file, names in last.exports.items()
            if all(file in state.exports for state in states)
        },
        size=max(state.size for state in states),
        faults=_in_order(fault for state in states for fault in state.faults),
        slots=frozenset(slot for state in states for slot in state.slots),
        bundled=None if last.bundled is None else bundled,
    )
