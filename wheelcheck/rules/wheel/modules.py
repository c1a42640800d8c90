"""Whether Python finds, and can start, the extension modules and scripts."""

import re
import stat
from collections.abc import Iterator

from packaging.tags import Tag

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.architectures import ARCHITECTURES
from wheelcheck.formats.elf.facts import ElfKind
from wheelcheck.importer.steps import Necessity
from wheelcheck.model.evidence import FileEvidence, Remark
from wheelcheck.model.findings import Area, Breaks, Finding, Fix, Severity
from wheelcheck.rules.context import MachineContext, PackageContext
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.scan.facts import Binary, Member, Package, PackageForm, module_suffix
from wheelcheck.sources.layout import data_category
from wheelcheck.support.wording import listed, quoted

RULES = RuleSet("Python")

MISSING_ENTRY_POINT = RULES.declare(
    id="missing-entry-point",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="An extension module exports no `PyInit_` function or export hook for its name.",
    explanation="Hidden visibility, a missing C linkage or a renamed file makes the import fail. A "
    "plain library needs none, even under a module's suffix: one that creates no module is fine "
    "if another file links to it or the wheel's Python code opens libraries, and else a warning. "
    "So is a file that creates a module but that may be loaded in another way than by its own "
    "name. Whatever links to it, it is an error if the wheel's own Python code imports the file, "
    "and a warning if that import is in a function or under a condition.",
    remedy="declare the function with `PyMODINIT_FUNC`, under the module's own name",
)
NOT_A_MODULE = RULES.declare(
    id="not-a-module",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A file is named like an extension module, but is no shared library.",
    explanation="It may be empty, a Git LFS pointer, an object file, a detached debug file or "
    "another system's build. Python finds it by its name, and the import fails.",
    remedy="check the step that copies the built module into the wheel",
)
WRONG_MODULE_SUFFIX = RULES.declare(
    id="wrong-module-suffix",
    severity=Severity.ERROR,
    area=Area.TAG,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="An extension module's file name is for another interpreter than the tag's.",
    explanation="Python looks only for its own suffix, so the import raises ModuleNotFoundError. "
    "An `abi3` or `py3` tag promises future Pythons too, which no versioned suffix can serve, "
    "unless Requires-Python rules them out. If a `py3` wheel carries builds for several, it is a "
    "warning.",
    remedy="build with the interpreter that the tag names; for `abi3`, name the file `*.abi3.so`",
)
MODULE_IN_PURELIB = RULES.declare(
    id="module-in-purelib",
    severity=Severity.WARNING,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="An extension module is filed as pure Python.",
    explanation="Where purelib and platlib are different folders, it is installed into the one "
    "that is shared between platforms. A plain library there draws no finding.",
    remedy="tell the build back end that the package has extension modules",
)
NOT_EXECUTABLE = RULES.declare(
    id="not-executable",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A script or program has no execute permission in the archive.",
    explanation="pip takes the permission from the archive, so the installed command cannot be "
    "started. For a program outside `.data/scripts` it is a warning, since Python code may set the "
    "bit itself.",
    remedy="make the file executable before packing; CI artifact stores often drop the bit",
)

_PLAIN_MODULE_NAME = re.compile(r"(?!lib)\w+\.so")
_CREATES_A_MODULE = {"PyModule_Create2", "PyModuleDef_Init", "PyModule_FromDefAndSpec2"}
_CPYTHON_SUFFIX = re.compile(r"cpython-(?P<abi>[0-9]+[a-z]*)(-(?P<cpu>\w+)-(?P<system>.+))?")
_CPU_IN_SUFFIX = {"i686": "i386", "armv7l": "arm", "ppc64le": "powerpc64le", "ppc64": "powerpc64"}
_SYSTEMS_IN_SUFFIX = {
    "glibc": ("linux-gnu",),
    "musl": ("linux-gnu", "linux-musl"),  # Python called its musl builds `gnu` until 3.11.
    ANDROID: ("linux-android",),
}


@RULES.for_each_package("check", "fit")
def check_entry_points(context: PackageContext) -> Iterator[Finding]:
    package = context.package
    needed = {name for binary in package.binaries for name in binary.elf.needed}
    opens_libraries = any(member.opens is not None for member in package.members)
    files = [
        binary
        for binary in package.native_binaries
        if binary.elf.kind is ElfKind.LIBRARY
        and (binary.module_suffix or _PLAIN_MODULE_NAME.fullmatch(binary.base_name))
        and not binary.has_entry_point
    ]
    imports = context.modules.imports_of_files(package, files) if files else {}
    for binary in files:
        severity = _severity_by_symbols(binary, binary.base_name in needed, opens_libraries)
        evidence = [Remark(name, topic="exports") for name in _other_entry_points(binary)]
        guess = "Python imports the file by its own name"
        if step := imports.get(binary):
            evidence.append(Remark(f"{step.file}:{step.line}", topic="imported at"))
            is_sure = step.necessity is Necessity.REQUIRED
            severity = Severity.ERROR if is_sure else severity or Severity.WARNING
            guess = "the code that imports the file is run"
        if severity:
            yield MISSING_ENTRY_POINT.finding(
                package,
                binary.name,
                f"`{binary.name}` does not export `{binary.entry_points[0]}`",
                evidence,
                severity=severity,
                guess=None if severity is Severity.ERROR else guess,
            )


def _severity_by_symbols(binary: Binary, linked: bool, opens_libraries: bool) -> Severity | None:
    """How bad the lack of an entry point is, if no import of the file is to be seen."""
    others = _other_entry_points(binary)
    creates = not _CREATES_A_MODULE.isdisjoint(symbol.name for symbol in binary.elf.imports)
    if binary.module_suffix and not (others or creates):
        if linked or opens_libraries:
            return None
        certain = not binary.elf.exports
    elif binary.module_suffix:
        certain = not linked
    elif creates and not linked:
        certain = not any(name.startswith("PyInit_") for name in others)
    else:
        return None
    return Severity.ERROR if certain else Severity.WARNING


def _other_entry_points(binary: Binary) -> list[str]:
    return sorted(name for name in binary.elf.exports if "PyInit_" in name)


@RULES.for_each_package("check", "fit")
def check_module_files(context: PackageContext) -> Iterator[Finding]:
    package = context.package
    if package.form is not PackageForm.WHEEL or not package.linux_tags:
        return
    binaries = {binary.name for binary in package.binaries}
    for member in package.members:
        if not member.name.endswith(".so") or member.name in binaries or "/." in member.name:
            continue
        suffix = module_suffix(member.name) or ""
        reported = member.damage or member.malformed or member.is_symlink
        if ("linux" in suffix or suffix.startswith("abi3")) and not reported:
            message = f"`{member.name}` is named like a module, but is no ELF shared library"
            yield NOT_A_MODULE.finding(
                package, member.name, message, [Remark(f"{member.size:,} bytes", topic="size")]
            )


@RULES.for_each_package("check")
def check_suffixes(context: PackageContext) -> Iterator[Finding]:
    tags = {Tag(tag.interpreter, tag.abi, "any") for tag in context.package.tags}
    return _check_suffixes(context.package, sorted(tags, key=str), "the tag promises")


@RULES.for_each_machine
def check_suffixes_on_machine(context: MachineContext) -> Iterator[Finding]:
    if (python := context.machine.python) and context.binaries and not context.install_refusal:
        tag = Tag("{}{}{}".format(python.implementation, *python.version), python.abi, "any")
        yield from _check_suffixes(context.package, [tag], "the target runs")


def _check_suffixes(package: Package, tags: list[Tag], claim: str) -> Iterator[Finding]:
    modules: dict[str, list[Binary]] = {}
    for binary in package.native_binaries:
        if binary.has_entry_point:
            modules.setdefault(binary.module_path, []).append(binary)
    for builds in modules.values():
        unserved = [tag for tag in tags if not _is_served(package, tag, builds)]
        if unserved:
            promised = listed(f"{tag.interpreter}-{tag.abi}" for tag in unserved)
            suffixes = quoted(f".{build.base_name.partition('.')[2]}" for build in builds)
            message = (
                f"{claim} {promised}, but only Pythons that look for {suffixes} "
                f"find `{builds[0].name}`"
            )
            several = len(builds) > 1 and all(tag.abi == "none" for tag in unserved)
            severity = Severity.WARNING if several else None
            yield WRONG_MODULE_SUFFIX.finding(package, builds[0].name, message, severity=severity)


def _is_served(package: Package, tag: Tag, builds: list[Binary]) -> bool:
    """Whether every interpreter that installs `tag` imports one of the builds."""
    builds = [build for build in builds if not build.name.endswith((".pyd", ".dylib"))]
    if any(
        build.module_suffix is None or build.module_suffix.startswith("abi3") for build in builds
    ):
        return True
    suffixes = [build.module_suffix or "" for build in builds]
    if not tag.interpreter.startswith(("cp", "py")):
        return any(not suffix.startswith("cpython") for suffix in suffixes)
    built_for = {_cpython_abi(package, suffix) for suffix in suffixes}
    if tag.abi.startswith("cp"):
        return tag.abi.removeprefix("cp") in built_for
    versions = {abi.rstrip("dmu") for abi in built_for}
    if tag.abi == "none" and tag.interpreter.startswith("cp"):
        return tag.interpreter.removeprefix("cp") in versions
    allowed = package.metadata.requires_python if package.metadata else None
    minors = range(int(tag.interpreter[3:]) if tag.interpreter[3:].isdigit() else 0, 40)
    return allowed is not None and all(
        f"3{minor}" in versions for minor in minors if allowed.contains(f"3.{minor}.99")
    )


def _cpython_abi(package: Package, suffix: str) -> str:
    """`311` for `cpython-311-x86_64-linux-gnu`; empty if no CPython on this platform takes it."""
    match = _CPYTHON_SUFFIX.fullmatch(suffix)
    if not match:
        return ""
    if match["cpu"]:
        arch = package.arch or ""
        systems = _SYSTEMS_IN_SUFFIX[package.libc]
        # What Python calls an architecture that no policy covers is not known.
        other_cpu = arch in ARCHITECTURES and match["cpu"] != _CPU_IN_SUFFIX.get(arch, arch)
        if other_cpu or not match["system"].startswith(systems):
            return ""
    return match["abi"]


@RULES.for_each_package("check")
def check_placement(context: PackageContext) -> Iterator[Finding]:
    package = context.package
    if package.form is not PackageForm.WHEEL or package.metadata is None or not package.linux_tags:
        return
    root = "purelib" if package.metadata.root_is_purelib else "platlib"
    misfiled = [
        binary.name
        for binary in package.native_binaries
        if binary.has_entry_point and (data_category(binary.name) or root) == "purelib"
    ]
    if misfiled:
        how = "" if data_category(misfiled[0]) else " (WHEEL says `Root-Is-Purelib: true`)"
        message = f"the extension module `{misfiled[0]}` is installed into purelib{how}"
        yield MODULE_IN_PURELIB.finding(package, misfiled[0], message, map(FileEvidence, misfiled))


@RULES.for_each_package("check", "fit")
def check_execute_bits(context: PackageContext) -> Iterator[Finding]:
    package = context.package
    if package.other_system == "Windows":
        return
    programs = {b.name for b in package.native_binaries if b.elf.kind is ElfKind.PROGRAM}
    for member in package.members if package.form is PackageForm.WHEEL else ():
        is_command = data_category(member.name) == "scripts"
        if (member.name in programs or (is_command and member.is_script)) and not _executable(
            member
        ):
            message = f"`{member.name}` is stored without execute permission"
            severity = None if is_command else Severity.WARNING
            yield NOT_EXECUTABLE.finding(package, member.name, message, severity=severity)


def _executable(member: Member) -> bool:
    """As pip decides it."""
    return stat.S_ISREG(member.mode) and bool(member.mode & 0o111)
