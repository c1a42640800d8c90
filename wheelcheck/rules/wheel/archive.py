"""The archive itself: its members, their names, and what the metadata says of them."""

from collections import Counter
from collections.abc import Iterable, Iterator

from packaging.tags import Tag
from packaging.utils import canonicalize_name, canonicalize_version

from wheelcheck.formats.wheel.file_name import parse_wheel_name
from wheelcheck.model.evidence import FileEvidence, NameEvidence
from wheelcheck.model.findings import Area, Breaks, Finding, Fix, NotChecked, Severity
from wheelcheck.model.rules import Rule
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.scan.facts import Package, PackageForm
from wheelcheck.sources.layout import is_misplaced_data
from wheelcheck.support.wording import counted, quoted
from wheelcheck.targets.policy.tags import parse_linux_tag

RULES = RuleSet("The archive")

DAMAGED_MEMBER = RULES.declare(
    id="damaged-member",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A member cannot be read back from the archive.",
    explanation="Its data is corrupt, fails the archive's checksum, is encrypted, or uses a "
    "compression method that PyPI does not accept. Nothing else about it can be checked.",
    remedy="download or build the wheel again",
)
MALFORMED_ELF = RULES.declare(
    id="malformed-elf",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="An ELF file is cut short or damaged in a part that the loader reads.",
    explanation="Its needs cannot be judged, so it never passes. Besides parts that are cut off, "
    "this covers segments that overlap, dynamic entries that lack their companions, hash and "
    "version tables that disagree with the names, relocations outside writable data, and "
    "initialisers or finalisers outside executable code. A file that links to musl is held to "
    "musl's loader, which reads less. An address that is wrong but lies in a segment of the right "
    "kind is not noticed, and of a hash table with more than 256 symbols, only a sample and the "
    "module's entry points are looked up. Section headers do not matter to the loader and may be "
    "absent or wrong. Object files, debug files and GPU code are not judged, and static programs "
    "and files packed with UPX need only be whole.",
    remedy="build the file again, and check the steps that strip or patch it",
)
UNSAFE_PATH = RULES.declare(
    id="unsafe-path",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A member's name leads out of the folder that it is installed into.",
    explanation="Installers refuse absolute names and `..`, and older tools overwrite whatever is "
    "there. In an sdist they also refuse devices, pipes, and links that lead out of it.",
    remedy="pack the wheel again from a clean folder",
)
INVALID_LAYOUT = RULES.declare(
    id="invalid-layout",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="Installers have no place for a member.",
    explanation="The `.data` folder may hold only `purelib`, `platlib`, `scripts`, `headers` and "
    "`data`, and one name cannot be both a file and a folder. An sdist must unpack to one "
    "folder with a `pyproject.toml` or `setup.py` in it.",
    remedy="move or remove the member, and pack the wheel again",
)
DUPLICATE_MEMBER = RULES.declare(
    id="duplicate-member",
    severity=Severity.ERROR,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="Two members are installed to the same place.",
    explanation="Tools disagree on which one wins, and PyPI refuses a name that is stored twice.",
    remedy="pack the wheel afresh instead of appending to it",
)
SYMLINK_MEMBER = RULES.declare(
    id="symlink-member",
    severity=Severity.ERROR,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A member is a symbolic link.",
    explanation="Wheels have no links: installers write a text file that holds the link's target. "
    "A `lib*.so` link that only a compiler would use is a warning.",
    remedy="store the file itself under the name that is used",
)
INVALID_METADATA = RULES.declare(
    id="invalid-metadata",
    severity=Severity.ERROR,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="The metadata is incomplete or contradicts the file name.",
    explanation="Installers need one `.dist-info` folder, with METADATA, WHEEL and RECORD, for the "
    "project and version that the file name gives. In an sdist, PKG-INFO must agree with the file "
    "name. Letter case and line endings do not matter.",
    remedy="build the wheel again instead of renaming or editing it",
)
TAGS_DISAGREE = RULES.declare(
    id="tags-disagree",
    severity=Severity.WARNING,
    area=Area.TAG,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="The tags in WHEEL are not those of the file name.",
    explanation="Installers choose by the file name, while `pip check` and uv later read WHEEL and "
    "may call the installed package unsupported. A legacy alias on one side only is fine.",
    remedy="change tags with a tool that rewrites WHEEL, not by renaming the file",
)
INVALID_FILE_NAME = RULES.declare(
    id="invalid-file-name",
    severity=Severity.WARNING,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="pip will refuse the wheel under this file name.",
    explanation="Browsers add ` (1)` to a second download. The wheel is judged by the tags in its "
    "WHEEL file.",
    remedy="give the file its original name back",
)


def one_finding(
    rule: Rule,
    package: Package,
    names: Iterable[str],
    what: str,
    severity: Severity | None = None,
    guess: str | None = None,
    hint: str | None = None,
) -> Iterator[Finding]:
    """One finding for all the members that `what` is true of, if there are any."""
    if found := sorted(set(names)):
        others = f", like {counted(len(found) - 1, 'other')}" if found[1:] else ""
        yield rule.finding(
            package,
            found[0],
            f"`{found[0]}` {what}{others}",
            map(FileEvidence, found),
            severity=severity,
            guess=guess,
            hint=hint,
        )


@RULES.for_each_package("check", "fit", "repair")
def check_contents(context: PackageContext) -> Iterator[Finding]:
    """`installed_files` tells of an installed file that is unreadable or has been damaged."""
    package, state = context.package, context.package.install_state
    for damage in () if state else sorted({member.damage for member in package.members} - {""}):
        names = (member.name for member in package.members if member.damage == damage)
        yield from one_finding(DAMAGED_MEMBER, package, names, f"cannot be read: {damage}")
    for member in package.members:
        if member.malformed and not (
            state and state.is_altered(member.name, member.digest, member.size)
        ):
            message = f"`{member.name}` is not a valid ELF file: {member.malformed}"
            yield MALFORMED_ELF.finding(package, member.name, message)


@RULES.for_each_package("show")
def unread_members(context: PackageContext) -> Iterator[NotChecked]:
    """What `check_contents` finds, for a report that has no findings."""
    for member in context.package.members:
        if reason := member.damage or member.malformed:
            yield NotChecked(context.package.name, f"`{member.name}`", reason)


@RULES.for_each_package("check", "repair")
def check_names(context: PackageContext) -> Iterator[Finding]:
    package = context.package
    if package.form is not PackageForm.WHEEL:
        return
    places = Counter(member.installed for member in package.files)
    twice = (member.name for member in package.files if places[member.installed] > 1)
    yield from one_finding(DUPLICATE_MEMBER, package, twice, "shares its place with another member")
    links = {member.name for member in package.members if member.is_symlink}
    spare = {name for name in links if _is_for_linking(package, name.rpartition("/")[2])}
    what = "is a symbolic link, which installers write out as a text file"
    yield from one_finding(SYMLINK_MEMBER, package, links - spare, what)
    guess = "only a compiler uses a link that is named `lib*.so` and that no Python code names"
    yield from one_finding(SYMLINK_MEMBER, package, spare, what, Severity.WARNING, guess)


def leaves_folder(name: str) -> bool:
    return name.startswith(("/", "\\")) or ".." in name.replace("\\", "/").split("/")


def _is_for_linking(package: Package, name: str) -> bool:
    return name.startswith("lib") and name.endswith(".so") and not package.may_open_library(name)


@RULES.for_each_package("check", "fit", "repair")
def check_installable(context: PackageContext) -> Iterator[Finding]:
    """What makes pip refuse a wheel on any machine."""
    package, metadata = context.package, context.package.metadata
    if metadata is None or package.form is not PackageForm.WHEEL:
        return
    unsafe = (member.name for member in package.members if leaves_folder(member.name))
    yield from one_finding(
        UNSAFE_PATH, package, unsafe, "would be written outside the installation"
    )
    folders = context.links.installation.folders
    clashing = (
        m.name for m in package.files if m.installed in folders and not leaves_folder(m.name)
    )
    yield from one_finding(INVALID_LAYOUT, package, clashing, "is both a file and a folder")
    homeless = (member.name for member in package.files if is_misplaced_data(member.name))
    yield from one_finding(
        INVALID_LAYOUT, package, homeless, "is in no `.data` folder that pip knows"
    )
    for member, problem in metadata.problems:
        yield INVALID_METADATA.finding(package, member, f"`{member}` {problem}")
    name = parse_wheel_name(package.path.name)
    if package.misnamed or name is None:
        message = f"pip will refuse the file name; this is {metadata.project} {metadata.version}"
        tags = map(NameEvidence, sorted(map(str, package.tags)))
        yield INVALID_FILE_NAME.finding(package, None, message, tags)
        return
    inside = release_identity(metadata.project, metadata.version)
    if release_identity(name.project, name.version) != inside:
        message = (
            f"the file name says {name.project} {name.version}, "
            f"but METADATA says {metadata.project} {metadata.version}"
        )
        yield INVALID_METADATA.finding(package, f"{metadata.folder}/METADATA", message)


@RULES.for_each_package("check")
def check_inner_tags(context: PackageContext) -> Iterator[Finding]:
    package, metadata = context.package, context.package.metadata
    if metadata is None or package.form is PackageForm.SDIST:
        return
    file = f"{metadata.folder}/WHEEL"
    readable = any(member.name == file and not member.damage for member in package.members)
    if readable and _meanings(package.tags) != _meanings(metadata.tags):
        inner, outer = sorted(map(str, metadata.tags)), sorted(map(str, package.tags))
        message = (
            f"WHEEL gives {quoted(inner) or 'no tag'}, but the file name gives {quoted(outer)}"
        )
        yield TAGS_DISAGREE.finding(package, file, message)


def release_identity(project: str, version: str) -> tuple[str, str]:
    return canonicalize_name(project), canonicalize_version(version).replace("-", "_")


def _meanings(tags: frozenset[Tag]) -> set[object]:
    return {(t.interpreter, t.abi, parse_linux_tag(t.platform) or t.platform) for t in tags}
