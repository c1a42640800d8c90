"""Wheels for macOS, Windows and other systems, whose native code is not read."""

from collections.abc import Iterator

from packaging.tags import mac_platforms

from wheelcheck.formats.wheel.systems import CODE_FORMAT_OF, system_of
from wheelcheck.model.evidence import FileEvidence, NameEvidence
from wheelcheck.model.findings import Area, Breaks, Finding, Fix, NotChecked, Severity
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.rules.wheel.tags import INVALID_TAG
from wheelcheck.scan.facts import PackageForm, module_suffix

RULES = RuleSet("Tags")

WRONG_SYSTEM = RULES.declare(
    id="wrong-system",
    severity=Severity.ERROR,
    area=Area.TAG,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A wheel for macOS, Windows or the like holds only another system's modules.",
    explanation="Only the first bytes of each file are read, which tell ELF, Mach-O, PE and "
    "WebAssembly apart. A renamed wheel, or a cross build that used the host's compiler, is the "
    "usual cause.",
    remedy="build the wheel on the system that its tag names, or correct the tag",
)

_FIRST_MACOS_OF = {"arm64": (11, 0), **dict.fromkeys(("x86_64", "i386", "ppc64", "ppc"), (10, 0))}
_MAC_HINT = "set MACOSX_DEPLOYMENT_TARGET to a release such as 14.0; arm64 needs at least 11.0"
_WINDOWS_PLATFORMS = ("win32", "win_amd64", "win_arm64", "win_arm32", "win_ia64")


@RULES.for_each_package("show", "check")
def list_unread_code(context: PackageContext) -> Iterator[NotChecked]:
    package = context.package
    if package.other_system and (files := [m.name for m in package.members if m.code_format]):
        what = f"native code for {package.other_system}"
        yield NotChecked(package.name, what, "wheelcheck does not read it", tuple(files))


@RULES.for_each_package("show", "check")
def list_unrun_android_code(context: PackageContext) -> Iterator[NotChecked]:
    if context.package.is_for_android and context.package.binaries:
        reason = "none ran it, and the targets are Linux machines"
        yield NotChecked(context.package.name, "loading on an Android device", reason)


@RULES.for_each_package("check")
def check_code_format(context: PackageContext) -> Iterator[Finding]:
    package = context.package
    wanted = CODE_FORMAT_OF.get(package.other_system or "")
    if wanted is None or any(member.code_format == wanted for member in package.members):
        return
    modules = [
        member
        for member in package.members
        if member.code_format and (module_suffix(member.name) or member.name.endswith(".pyd"))
    ]
    if modules:
        first = modules[0]
        message = (
            f"`{first.name}` is in the {first.code_format} format, "
            f"but {package.other_system} loads {wanted} files"
        )
        evidence = [FileEvidence(member.name, detail=member.code_format) for member in modules]
        yield WRONG_SYSTEM.finding(package, first.name, message, evidence)


@RULES.for_each_package("check")
def check_platform_tags(context: PackageContext) -> Iterator[Finding]:
    """A tag that no installer knows does no harm beside one that some installer does."""
    package = context.package
    if package.form is PackageForm.WHEEL and not any(map(_may_install, package.platform_tags)):
        for name in package.platform_tags:
            message = f"`{name}` is not a platform tag that installers are known to take"
            hint = _MAC_HINT if system_of(name) == "macOS" else None
            yield INVALID_TAG.finding(package, None, message, [NameEvidence(name)], hint=hint)


def _may_install(platform: str) -> bool:
    if platform.startswith("macosx_"):
        major, minor, *_ = *platform.split("_")[1:3], ""
        if not all(part.isdigit() and len(part) < 3 for part in (major, minor)):
            return False
        # From macOS 11 on, which every arm64 Mac has, pip lists the minor version 0 alone.
        return any(
            platform in mac_platforms(max((int(major), int(minor)), first_release), arch)
            for arch, first_release in _FIRST_MACOS_OF.items()
        )
    if platform.startswith("win"):
        return platform in _WINDOWS_PLATFORMS
    return platform == "any" or "linux" in platform or system_of(platform) is not None
