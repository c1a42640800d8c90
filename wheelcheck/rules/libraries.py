"""Needed libraries that the loader does not find in the packages."""

from collections.abc import Iterator
from typing import NamedTuple

from wheelcheck.data import read_toml
from wheelcheck.loader.libraries import Load, Need, Via
from wheelcheck.loader.system import LIBPYTHON
from wheelcheck.rules.case import Case, Subject
from wheelcheck.rules.model import Finding, Rule, Severity
from wheelcheck.rules.suppliers import possible_suppliers
from wheelcheck.scan.facts import Binary, Form, Member
from wheelcheck.scan.layout import SCRIPTS, relative_to_origin, shown
from wheelcheck.wording import quoted

LIBRARY_NOT_ALLOWED = Rule(
    "library-not-allowed",
    Severity.ERROR,
    "A needed library is neither in the wheel nor promised by the tag.",
    "A policy lists the few libraries that every system has. Any other must be in the wheel, or "
    "the import fails wherever that library happens not to be installed. Each library is reported "
    "once, with the chain that needs it and the folders tried. Symbols that it might define are "
    "listed as not checked.",
    "bundle the library, or pass `--exclude` if users are known to have it",
)
LIBRARY_UNREACHABLE = Rule(
    "library-unreachable",
    Severity.ERROR,
    "A needed library is in the wheel, but the loader does not find it.",
    "`$ORIGIN` is the folder that a file is installed into, which for `.data/` members is not "
    "their place in the archive. RUNPATH serves only a file's own needs, while RPATH also serves "
    "the libraries that it loads. A symbolic link or a file for another architecture under the "
    "right name does not help either.",
    "add the library's folder to the search path of the file that needs it",
)
LIBRARY_LOAD_ORDER = Rule(
    "library-load-order",
    Severity.WARNING,
    "A needed library is found only if something else has loaded it first.",
    "No search path reaches the library, but another module loads it, or Python code seems to open "
    "it, or a launcher may set LD_LIBRARY_PATH. Whether that always happens first cannot be told "
    "without running the code.",
    "add the library's folder to the search path of the file that needs it",
)
LIBRARY_FROM_DEPENDENCY = Rule(
    "library-from-dependency",
    Severity.WARNING,
    "A needed library may come from a declared dependency.",
    "The search path leads into a dependency's folder, or the names match, or the dependency is "
    "known to ship that library. This wheel alone cannot prove it. It does not spoil the tag.",
    "give the dependency's wheel in the same run, and the link is checked in full",
)
LIBPYTHON_LINKED = Rule(
    "libpython-linked",
    Severity.ERROR,
    "A file links to the interpreter's shared library.",
    "Many Python builds have no libpython, and where the interpreter is static the link loads a "
    "second one. Extension modules take their Python symbols from the running interpreter.",
    "drop `-lpython3.x` from the link line (in CMake, link to `Python::Module`)",
)
LIBRARY_SELDOM_INSTALLED = Rule(
    "library-seldom-installed",
    Severity.WARNING,
    "The policy allows a needed library, but current distributions do not install it.",
    "The policies still list libnsl.so.1. Default installations and container images of current "
    "Red Hat systems lack it, so the import fails there.",
    "drop it from the link line, or link with `-Wl,--as-needed`",
)
RULES = (
    LIBRARY_NOT_ALLOWED,
    LIBRARY_UNREACHABLE,
    LIBRARY_LOAD_ORDER,
    LIBRARY_FROM_DEPENDENCY,
    LIBPYTHON_LINKED,
    LIBRARY_SELDOM_INSTALLED,
)


class Absence(NamedTuple):
    """A need that one load looked for and found in no package."""

    load: Load
    need: Need


def absences(subject: Subject, binaries: list[Binary]) -> dict[str, list[Absence]]:
    """By library name; those that start from an extension module come first."""
    found: dict[str, list[Absence]] = {}
    for binary in binaries:
        for load, need in subject.links.needs_of(binary):
            if need.via is Via.OUTSIDE and not subject.settings.excludes(need.name):
                found.setdefault(need.name, []).append(Absence(load, need))
    return {
        name: sorted(found[name], key=lambda absence: not absence.load.root.is_extension)
        for name in sorted(found)
    }


def check_libraries(case: Case) -> Iterator[Finding]:
    for name, group in absences(case, case.binaries).items():
        if not case.platform.supplies(name) or any(a.need.obstacle for a in group):
            yield _gravest(case, group)
        elif reason := read_toml("libraries.toml")["seldom-installed"].get(name):
            yield _finding(case, LIBRARY_SELDOM_INSTALLED, group, f", but {reason}")


class _Verdict(NamedTuple):
    rule: Rule
    why: str  # Continues "`file` needs `library`".
    hint: str | None = None


def _gravest(case: Case, group: list[Absence]) -> Finding:
    """One finding for a library, on the ways of loading it that fare worst."""
    verdicts = [_judge(case, absence) for absence in group]
    worst = min(verdicts, key=lambda verdict: verdict.rule.severity is not Severity.ERROR)
    alike = [a for a, verdict in zip(group, verdicts, strict=True) if verdict.rule is worst.rule]
    return _finding(case, worst.rule, alike, worst.why, worst.hint)


def _judge(case: Case, absence: Absence) -> _Verdict:
    load, need = absence
    if need.obstacle:
        why = f", but `{need.obstacle.name}` {_describe_obstacle(case, need.obstacle)}"
        return _Verdict(LIBRARY_UNREACHABLE, why, "store the library itself under that name")
    if "/" in need.name and not need.name.startswith("$"):
        hint = "give the library a soname (`-Wl,-soname`) and link again"
        return _Verdict(LIBRARY_NOT_ALLOWED, " by a path that exists only where it was built", hint)
    arch = need.needer.elf.arch
    if library := next(
        (b for b in case.links.libraries_named(need.name) if b.elf.arch == arch), None
    ):
        return _judge_unreachable(case, absence, library)
    if LIBPYTHON.fullmatch(need.name):
        return _Verdict(LIBPYTHON_LINKED, ", which many Python builds do not have")
    if suppliers := possible_suppliers(case, load, need):
        why = f", which is not in the wheel; the dependency {quoted(suppliers)} may supply it"
        return _Verdict(LIBRARY_FROM_DEPENDENCY, why)
    why = f", which is not in the wheel and which {case.platform.name} does not promise"
    return _Verdict(LIBRARY_NOT_ALLOWED, why)


def _judge_unreachable(case: Case, absence: Absence, library: Binary) -> _Verdict:
    load, need = absence
    if library.base_name == need.name.rpartition("/")[2]:
        why = f", but no search path leads to `{library.name}`"
        path = relative_to_origin(library.member.installed, need.needer.member.installed)
        hint = f"add `{path}` to the search path of `{need.needer.base_name}`"
    else:
        why = f", but the file with that soname is stored as `{library.name}`"
        hint = f"store the library as `{need.name}`"
    if helper := _loaded_beforehand(case, load, library):
        return _Verdict(LIBRARY_LOAD_ORDER, f"{why}; it is found only if {helper}", hint)
    return _Verdict(LIBRARY_UNREACHABLE, why, hint)


def _loaded_beforehand(case: Case, load: Load, library: Binary) -> str | None:
    """What could make up for the missing search path, in words."""
    if case.package.form is not Form.WHEEL:
        return "it is loaded first or is on LD_LIBRARY_PATH"
    if not load.in_interpreter:
        run_directly = load.root.member.installed.startswith(f"{SCRIPTS}/")
        return None if run_directly else "a launcher sets LD_LIBRARY_PATH"
    if library.elf.soname is None:
        return None  # Only a soname lets a loaded library answer to a name.
    for other in case.links.loads_of(library):
        root = other.root
        opened = any(package.opens(root.base_name) for package in case.links.environment.packages)
        if other.in_interpreter and opened:
            return f"Python code opens `{root.base_name}` first"
        if other.in_interpreter and root.is_extension:
            return f"`{root.name}` is imported first"
    return None


def _describe_obstacle(case: Case, obstacle: Member) -> str:
    if obstacle.is_symlink:
        return "is a symbolic link, which installers write out as a text file"
    if binary := case.links.environment.binaries.get(obstacle.installed):
        return f"is a {binary.elf.kind} for {binary.elf.arch}"
    return "is not a library that can be loaded"


def _finding(
    case: Case, rule: Rule, group: list[Absence], why: str, hint: str | None = None
) -> Finding:
    need = group[0].need
    message = f"`{need.needer.name}` needs `{need.name}`{why}"
    return rule.finding(case.package, need.needer.name, message, trace(case, group), hint=hint)


def folders_tried(subject: Subject, load: Load, need: Need) -> list[str]:
    return [
        f"{shown(place.folder) if place.folder else place.entry or '.'} "
        f"({place.kind} of {place.owner.base_name})"
        for place in (() if "/" in need.name else subject.links.loader.searched(load, need.needer))
    ]


def trace(subject: Subject, group: list[Absence]) -> list[str]:
    """The chain that needs a library, the folders tried, and the other files that need it."""
    load, need = group[0]
    chain = " -> ".join([*(binary.name for binary in load.chain(need.needer)), need.name])
    tried = [f"tried: {folder}" for folder in folders_tried(subject, load, need)]
    others = dict.fromkeys(other.needer.name for _, other in group if other.needer != need.needer)
    return [f"chain: {chain}", *tried, *(f"also needed by: {name}" for name in others)]
