"""Files that are built for another architecture or C library than the tag's."""

from collections.abc import Iterable, Iterator

from wheelcheck.model.evidence import FileEvidence
from wheelcheck.model.findings import Area, Breaks, Finding, Fix, Severity, errors_among
from wheelcheck.model.rules import OTHER_NODES, Rule
from wheelcheck.rules.context import MachineContext, PackageContext
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.scan.facts import Binary, Package
from wheelcheck.sources.layout import SCRIPTS
from wheelcheck.support.wording import listed

RULES = RuleSet("Tags")

WRONG_ARCHITECTURE = RULES.declare(
    id="wrong-architecture",
    severity=Severity.ERROR,
    area=Area.CPU,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="The code is for another architecture than the tag names.",
    explanation="It holds for an extension module or an installed script with no counterpart for "
    "the tag's architecture, and for a wheel with no file for it at all. A cross build that used "
    "the host's compiler, or a renamed wheel, is the usual cause.",
    remedy="build with a compiler for the tag's architecture, or correct the tag",
    remedy_for_users=OTHER_NODES,
)
WRONG_LIBC = RULES.declare(
    id="wrong-libc",
    severity=Severity.ERROR,
    area=Area.LIBC,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="The code is linked to another C library than the tag names.",
    explanation="manylinux promises glibc, musllinux musl and Android bionic, and none loads "
    "another's files. A static program needs no C library, so it may carry several tags.",
    remedy="build in an image with the tag's C library, or correct the tag",
)
FOREIGN_FILE = RULES.declare(
    id="foreign-file",
    severity=Severity.WARNING,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="The wheel carries a file that its platform cannot load.",
    explanation="The rest of the wheel fits its tag, so this is dead weight at best. If code opens "
    "the file, that fails. Such files are not checked any further.",
    remedy="leave the file out of this platform's wheel",
)
NATIVE_CODE_IN_PURE_WHEEL = RULES.declare(
    id="native-code-in-pure-wheel",
    severity=Severity.ERROR,
    area=Area.TAG,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A wheel tagged `any` holds native code.",
    explanation="Installers put it on every system, where the code runs on one kind alone. Build "
    "tools do this when a compiled file is added as package data.",
    remedy="give the wheel a platform tag",
)


@RULES.for_each_package("check")
def check_pure_wheel(context: PackageContext) -> Iterator[Finding]:
    package = context.package
    if "any" in package.platform_tags and package.binaries:
        arches = listed(sorted({binary.elf.arch for binary in package.binaries}))
        message = f"the tag `any` promises every platform, but the wheel holds code for {arches}"
        yield _finding(NATIVE_CODE_IN_PURE_WHEEL, package, list(package.binaries), message)


@RULES.for_each_machine
def check_code_suits_the_machine(context: MachineContext) -> Iterator[Finding]:
    if context.arch and not context.install_refusal:
        yield from errors_among(
            check_foreign_files(context.package, [(context.arch, context.libc)])
        )


def check_foreign_files(
    package: Package, systems: Iterable[tuple[str | None, str]]
) -> Iterator[Finding]:
    """`systems` are the pairs of architecture and C library that the package must serve."""
    systems = list(dict.fromkeys(systems))
    stray = set(package.binaries if systems else ())
    for arch, libc in systems:
        native = package.binaries_for(arch, libc)
        essential = _without_counterpart(package, native)
        stray -= {*native, *essential}
        if wrong := [binary for binary in essential if binary.elf.arch != arch]:
            message = f"`{wrong[0].name}` is built for {wrong[0].elf.arch}, not for {arch}"
            yield _finding(WRONG_ARCHITECTURE, package, wrong, message)
        if wrong := [binary for binary in essential if binary.elf.arch == arch]:
            message = f"`{wrong[0].name}` is linked to {wrong[0].elf.libc}, not to {libc}"
            yield _finding(WRONG_LIBC, package, wrong, message)
    if strays := [binary for binary in package.binaries if binary in stray]:
        message = (
            f"`{strays[0].name}` is built for {_platform(strays[0])} and cannot be loaded here"
        )
        yield _finding(FOREIGN_FILE, package, strays, message)


def _without_counterpart(package: Package, native: list[Binary]) -> list[Binary]:
    """The files for other platforms that the wheel cannot work without."""
    own, modules = set(native), {binary.module_path for binary in native}
    needed = {name for binary in native for name in binary.elf.needed}
    needed -= {binary.base_name for binary in native}
    return [
        binary
        for binary in package.binaries
        if binary not in own
        and (
            not native
            or (binary.is_extension and binary.module_path not in modules)
            or binary.member.installed.startswith(f"{SCRIPTS}/")
            or binary.base_name in needed
        )
    ]


def _platform(binary: Binary) -> str:
    return binary.elf.arch + (f" ({binary.elf.libc})" if binary.elf.libc else "")


def _finding(rule: Rule, package: Package, binaries: list[Binary], message: str) -> Finding:
    evidence = [FileEvidence(binary.name, detail=_platform(binary)) for binary in binaries]
    return rule.finding(package, binaries[0].name, message, evidence)
