"""The files of an installed environment against what its installers wrote."""

import shlex
import sys
from collections.abc import Iterator, Sequence

from wheelcheck.formats.zip.reader import DamagedMember
from wheelcheck.loader.installation import Installation
from wheelcheck.model.evidence import FileEvidence
from wheelcheck.model.findings import (
    Area,
    Breaks,
    Finding,
    Fix,
    NextStep,
    NotChecked,
    Result,
    Severity,
)
from wheelcheck.model.rules import Rule
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.environment.commands import Commands, in_turn
from wheelcheck.rules.environment.file_roles import Role, role_of
from wheelcheck.rules.environment.overwriting import Overwrites, find_overwrites, state_of
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.scan.facts import Member, Package
from wheelcheck.sources.installed.hooks import parsed
from wheelcheck.sources.installed.state import Amiss, Fault
from wheelcheck.sources.installed.walking import is_code, is_library
from wheelcheck.support.wording import counted

RULES = RuleSet("Installed environments")

FILE_GONE = RULES.declare(
    id="file-gone",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="A file that was installed is gone, or is a link that leads nowhere.",
    explanation="Scratch file systems purge files that were not used for a while, and removing "
    "one of two distributions that share files takes the other's too. Python code and libraries "
    "are an error. Data is a warning, and so are conda's libraries outside Python, which are an "
    "error of their own if something needs them. Tests, documents, headers and scripts are a "
    "note. For conda's packages, `conda-meta` says what was installed.",
    remedy="reinstall the distribution",
)
FILE_CHANGED = RULES.declare(
    id="file-changed",
    severity=Severity.WARNING,
    area=Area.LIBRARIES,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="An installed file no longer has the hash that RECORD gives.",
    explanation="It may have been edited or patched on purpose. If it is older than RECORD, it is "
    "a note: the wheel's own RECORD was probably wrong, which pip does not test. It is an error "
    "if code was emptied or can no longer be loaded, as happens when a quota runs out. "
    "Scripts, tests and documents are not compared. conda rewrites files as it installs them, so "
    "only the error applies to its packages.",
    remedy="reinstall the distribution, unless the change was meant",
)
FILE_UNREADABLE = RULES.declare(
    id="file-unreadable",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="A file or folder of an environment cannot be read.",
    explanation="Python cannot read it either when the same user runs it. It is a warning if "
    "only data, tests or documents are affected.",
    remedy="have its owner make it readable with `chmod -R a+rX`, or reinstall the distribution",
)
DISTRIBUTION_OVERWRITTEN = RULES.declare(
    id="distribution-overwritten",
    severity=Severity.WARNING,
    area=Area.LIBRARIES,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="One installed distribution was written over another.",
    explanation="pip lets two distributions install the same file, as opencv-python and "
    "opencv-python-headless do, and the later one wins. Two versions of one project side by side "
    "count too. Identical files, and the `__init__.py` of a namespace package, do not.",
    remedy="uninstall both, then install the one that you want",
)
HALF_REMOVED = RULES.declare(
    id="half-removed",
    severity=Severity.WARNING,
    area=Area.LIBRARIES,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="A distribution was only partly installed or removed.",
    explanation="Its `.dist-info` folder lacks METADATA or RECORD, so nothing tells whether its "
    "files are all there. Or pip renamed a folder to start with `~`, and was stopped before it "
    "could remove it. A system's package manager may leave RECORD out.",
    remedy="remove what is left, then install the distribution again",
)
SOURCE_GONE = RULES.declare(
    id="editable-source-gone",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="The folder that an editable install imports from is gone.",
    explanation="An editable install holds only the path of its source or build folder. It is a "
    "warning if the path is in a `.pth` file that belongs to no distribution.",
    remedy="put the folder back, or install the project again from where it is now",
)

_SEVERITIES = {Role.CODE: Severity.ERROR, Role.DATA: Severity.WARNING, Role.SPARE: Severity.NOTE}


def environments_of(contexts: Sequence[PackageContext]) -> list[Installation]:
    installed = (context for context in contexts if context.package.install_state)
    return list(dict.fromkeys(context.links.installation for context in installed))


@RULES.for_all_packages("check", "fit")
def check_files(contexts: Sequence[PackageContext]) -> Iterator[Result]:
    for installation in environments_of(contexts):
        overwrites = find_overwrites(installation.packages)
        for (loser, winner), names in overwrites.lost.items():
            yield _overwritten(loser, winner, names, installation)
        for package in installation.packages:
            if package not in overwrites.superseded:
                commands = Commands(package, installation)
                yield from _gone(package, commands)
                yield from _changed(package, overwrites, commands)
                yield from _unreadable(package)
                yield from _half_removed(package, commands)
                yield from _sources_gone(package, commands)


@RULES.for_each_package("show", "check", "fit")
def list_unread_hooks(context: PackageContext) -> Iterator[NotChecked]:
    for fault in _faults(context.package, Amiss.UNREAD_HOOK):
        yield NotChecked(context.package.name, f"the modules of `{fault.name}`", fault.detail)


def _faults(package: Package, *kinds: Amiss) -> list[Fault]:
    state = package.install_state
    return [fault for fault in dict.fromkeys(state.faults if state else ()) if fault.kind in kinds]


def _gravest(
    rule: Rule,
    package: Package,
    files: list[tuple[Severity, FileEvidence, str]],
    hint: str | None,
    cure: NextStep | None = None,
) -> Iterator[Finding]:
    """One finding, for the files that matter most. Each comes with what is true of it."""
    for severity in Severity:
        if found := [(file, what) for own, file, what in files if own is severity]:
            found.sort(key=lambda pair: (not is_library(pair[0].name), pair[0].name))
            first, what = found[0]
            others = f", like {counted(len(files) - 1, 'other file')}" if files[1:] else ""
            message, evidence = f"`{first.name}` {what}{others}", (file for file, _ in found)
            yield rule.finding(
                package, first.name, message, evidence, hint=hint, severity=severity, cure=cure
            )
            return


def _severity(package: Package, name: str) -> Severity:
    state = state_of(package)
    if (row := state.written.get(name)) is None:
        return Severity.ERROR if package.metadata and is_code(name) else Severity.WARNING
    if state.conda_package and name.startswith("../") and not name.startswith("../../../lib/py"):
        return Severity.WARNING if is_library(name) else Severity.NOTE
    return _SEVERITIES[role_of(row)]


def _gone(package: Package, commands: Commands) -> Iterator[Finding]:
    files = [
        (
            _severity(package, fault.name),
            FileEvidence(fault.name, detail=fault.detail and f"a link to {fault.detail}"),
            f"is a link to `{fault.detail}`, which is gone" if fault.detail else "is gone",
        )
        for fault in _faults(package, Amiss.GONE, Amiss.DANGLING)
    ]
    return _gravest(FILE_GONE, package, files, commands.reinstall_hint(), commands.reinstall_step())


def _changed(package: Package, overwrites: Overwrites, commands: Commands) -> Iterator[Finding]:
    state, files = state_of(package), []
    for member in package.members:
        if member.damage or not state.is_altered(member.name, member.digest, member.size):
            continue
        row = state.written[member.name]
        # Moving an environment means rewriting the first line of each script.
        role = (
            Role.SPARE
            if member.is_script and row.name.startswith(("../", "bin/"))
            else role_of(row)
        )
        sizes = (
            f"{member.size} bytes, was {row.size}" if row.size not in ("", str(member.size)) else ""
        )
        evidence = FileEvidence(member.name, detail=sizes)
        is_explained = member.installed in overwrites.explained
        must_load = member.malformed or (role is Role.CODE and not is_explained)
        if must_load and (fault := _why_unloadable(package, member)):
            files.append((Severity.ERROR, evidence, f"has changed, and {fault}"))
        elif row.digest and role is not Role.SPARE and not is_explained:
            if member.name in state.untouched:
                files.append((Severity.NOTE, evidence, "differs from RECORD, but is older than it"))
            else:
                files.append((Severity.WARNING, evidence, "has changed since it was installed"))
    return _gravest(
        FILE_CHANGED, package, files, commands.reinstall_hint(), commands.reinstall_step()
    )


def _why_unloadable(package: Package, member: Member) -> str | None:
    if member.size == 0:
        return "is now empty"
    if member.malformed:
        return f"is no valid ELF file: {member.malformed}"
    if is_library(member.name.rpartition("/")[2]):
        is_binary = any(binary.name == member.name for binary in package.binaries)
        return None if is_binary else "is no ELF file"
    python = package.environment.python if package.environment else None
    # A later Python may have syntax that this one refuses.
    if member.name.endswith(".py") and python and python.version <= sys.version_info[:2]:
        try:
            if package.read_member and parsed(package.read_member(member.name)) is None:
                return "is no valid Python"
        except DamagedMember as error:
            return f"cannot be read: {error}"
    return None


def _unreadable(package: Package) -> Iterator[Finding]:
    reasons = {fault.name: fault.detail for fault in _faults(package, Amiss.UNREADABLE)}
    reasons |= {member.name: member.damage for member in package.members if member.damage}
    written = state_of(package).written
    files = [
        (
            Severity.WARNING
            if name in written and role_of(written[name]) is not Role.CODE
            else Severity.ERROR,
            FileEvidence(name, detail=reason),
            f"cannot be read: {reason}",
        )
        for name, reason in reasons.items()
    ]
    return _gravest(FILE_UNREADABLE, package, files, None)


def _half_removed(package: Package, commands: Commands) -> Iterator[Finding]:
    site = state_of(package).site
    if faults := _faults(package, Amiss.NO_METADATA):
        hint = commands.reinstall_hint()
        if package.metadata and not commands.is_conda:
            # pip refuses to replace a distribution whose files it cannot list.
            removal = shlex.join(["rm", "-r", f"{site}/{package.metadata.folder}"])
            hint = f"reinstall it: `{in_turn(removal, commands.reinstall())}`"
        files = [(Severity.WARNING, FileEvidence(f.name), f.detail) for f in faults]
        yield from _gravest(HALF_REMOVED, package, files, hint)
    if faults := _faults(package, Amiss.SET_ASIDE):
        what = "was left behind by an uninstall or upgrade that did not finish"
        files = [(Severity.WARNING, FileEvidence(f.name.rpartition("/")[2]), what) for f in faults]
        removal = shlex.join(["rm", "-r", *(fault.name for fault in faults)])
        hint = f"run `{removal}`, and install that package again if you need it"
        yield from _gravest(HALF_REMOVED, package, files, hint)


def _sources_gone(package: Package, commands: Commands) -> Iterator[Finding]:
    severity = Severity.ERROR if package.metadata else Severity.WARNING
    files = [
        (severity, FileEvidence(fault.name), f"is gone, and `{fault.detail}` imports from it")
        for fault in _faults(package, Amiss.SOURCE_GONE)
    ]
    hint = "put it back, or remove that line"
    if package.metadata:
        hint = f"put it back, or reinstall from where the project is now: `{commands.reinstall()}`"
    return _gravest(SOURCE_GONE, package, files, hint)


def _overwritten(
    loser: Package, winner: Package, names: list[str], installation: Installation
) -> Finding:
    names = sorted(names, key=lambda name: (not is_library(name), name))
    if names:
        others = f" and {counted(len(names) - 1, 'other file')}" if names[1:] else ""
        message = f"`{winner.name}` was written over `{loser.name}`, in `{names[0]}`{others}"
    else:
        message = f"`{loser.name}` is still listed beside `{winner.name}`, whose files are in place"
    sides = [Commands(package, installation) for package in (winner, loser)]
    kept = next((side for side in sides if side.is_conda), sides[0])
    # Each run of pip removes one version, and takes the shared files with it.
    removals = [side.uninstall() for side in sides if not side.is_conda]
    if kept.is_target_folder:
        hint = "empty the folder, then install only one of them there"
    else:
        hint = f"keep only one of them, as in `{in_turn(*removals, kept.reinstall())}`"
    return DISTRIBUTION_OVERWRITTEN.finding(
        loser,
        names[0] if names else None,
        message,
        map(FileEvidence, names),
        about=winner.project,
        hint=hint,
    )
