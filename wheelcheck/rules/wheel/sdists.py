"""Whether pip could unpack a source distribution and start to build it."""

import posixpath
import stat
from collections.abc import Iterator

from wheelcheck.formats.sdist import BUILD_FILES, parse_sdist_name
from wheelcheck.model.evidence import FileEvidence
from wheelcheck.model.findings import Finding, NotChecked, Severity
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.rules.wheel.archive import (
    INVALID_LAYOUT,
    INVALID_METADATA,
    UNSAFE_PATH,
    leaves_folder,
    one_finding,
    release_identity,
)
from wheelcheck.scan.facts import Member, Package, PackageForm
from wheelcheck.support.wording import quoted

RULES = RuleSet("The archive")

_REBUILD = "build the sdist again with `python -m build --sdist`, and do not rename it"


@RULES.for_each_package("show", "check")
def list_unbuilt_code(context: PackageContext) -> Iterator[NotChecked]:
    if context.package.form is PackageForm.SDIST:
        yield NotChecked(context.package.name, "what an sdist builds", "wheelcheck runs no build")


@RULES.for_each_package("check")
def check_sdist(context: PackageContext) -> Iterator[Finding]:
    if (package := context.package).form is PackageForm.SDIST:
        yield from _check_paths(package)
        yield from _check_layout(package)
        yield from _check_package_info(package)


def _check_paths(package: Package) -> Iterator[Finding]:
    members = package.members
    for names, what in (
        ((m.name for m in members if leaves_folder(m.name)), "would be written outside its folder"),
        ((m.name for m in members if _links_outside(m)), "is a link that leads out of the sdist"),
        ((m.name for m in members if stat.S_ISFIFO(m.mode)), "is a device or a pipe"),
    ):
        yield from one_finding(UNSAFE_PATH, package, names, what, hint=_REBUILD)


def _links_outside(member: Member) -> bool:
    """A hard link names its target from the top of the archive."""
    if not member.link_target:
        return False
    start = posixpath.dirname(member.name) if member.is_symlink else ""
    return leaves_folder(posixpath.normpath(posixpath.join(start, member.link_target)))


def _check_layout(package: Package) -> Iterator[Finding]:
    """pip looks inside the top folder only if all the members lie in it."""
    names = {member.name for member in package.members if not leaves_folder(member.name)}
    tops = sorted({name.partition("/")[0] for name in names})
    root = f"{tops[0]}/" if len(tops) == 1 and tops[0] not in names else ""
    if any(root + file in names for file in BUILD_FILES):
        return
    message = "it has no `pyproject.toml` or `setup.py` at its top, so pip cannot build it"
    if tops[1:]:
        message += f": it unpacks to {quoted(tops)}, not to one folder"
    yield INVALID_LAYOUT.finding(package, None, message, map(FileEvidence, tops), hint=_REBUILD)


def _check_package_info(package: Package) -> Iterator[Finding]:
    metadata, name = package.metadata, parse_sdist_name(package.path.name)
    assert metadata is not None and name is not None
    file = posixpath.join(metadata.folder, "PKG-INFO")
    if not any(member.name == file for member in package.members):
        message = f"`{file}` is missing; pip can build without it, but PyPI refuses the file"
        yield INVALID_METADATA.finding(
            package, file, message, severity=Severity.WARNING, hint=_REBUILD
        )
        return
    for _, problem in metadata.problems:
        yield INVALID_METADATA.finding(package, file, f"`{file}` {problem}", hint=_REBUILD)
    # The version may itself hold a hyphen, so any hyphen may be the one that ends the project.
    parts = package.path.name.removesuffix(name.suffix).split("-")
    readings = (("-".join(parts[:at]), "-".join(parts[at:])) for at in range(1, len(parts)))
    inside = release_identity(metadata.project, metadata.version)
    if inside not in (release_identity(*reading) for reading in readings):
        message = (
            f"the file name says {name.project} {name.version}, "
            f"but PKG-INFO says {metadata.project} {metadata.version}"
        )
        yield INVALID_METADATA.finding(package, file, message, hint=_REBUILD)
