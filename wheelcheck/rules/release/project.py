"""The project's own rules, and its exceptions to the others."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from wheelcheck.model.evidence import Remark, SymbolEvidence
from wheelcheck.model.findings import Area, Breaks, Finding, Fix, Severity
from wheelcheck.model.settings import Ignore, Settings
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.support.wording import quoted

RULES = RuleSet("Releases")

LIBRARY_FORBIDDEN = RULES.declare(
    id="library-forbidden",
    severity=Severity.ERROR,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A file links to a library that the project rules out.",
    explanation="It applies to the patterns in `forbid-libraries`, less those in "
    "`allow-libraries`, wherever the library would come from. The jax preset rules out links to "
    "the GPU driver this way.",
    remedy="drop the link, or open the library on first use",
)
EXPORT_MISSING = RULES.declare(
    id="export-missing",
    severity=Severity.ERROR,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A symbol that the project requires is not exported.",
    explanation="`required-exports` maps a pattern on file names to symbols. Some file that "
    "matches must export each of them, so a pattern that matches no file fails too.",
    remedy="check the visibility flags and the version script",
)
UNUSED_IGNORE = RULES.declare(
    id="unused-ignore",
    severity=Severity.NOTE,
    area=Area.NONE,
    fixed_by=Fix.USER,
    breaks=Breaks.NO_TAG,
    summary="An ignore in the configuration matched no finding.",
    explanation="Either the fault is gone, and the entry would hide its return, or its pattern is "
    "wrong. Ignores in an override count only if that override applies to some input.",
    remedy="remove the entry, or correct it",
)


@dataclass(frozen=True)
class Ignored:
    finding: Finding
    reason: str


@RULES.for_each_package("check")
def check_project_rules(context: PackageContext) -> Iterator[Finding]:
    package, settings = context.package, context.settings
    for binary in package.binaries:
        for name in filter(settings.forbids, binary.elf.needed):
            message = f"`{binary.name}` links to `{name}`, which the project rules out"
            yield LIBRARY_FORBIDDEN.finding(package, binary.name, message, about=name)
    for pattern, symbols in () if package.has_unread_code else settings.required_exports:
        files = [binary for binary in package.binaries if fnmatchcase(binary.name, pattern)]
        if missing := [s for s in symbols if not any(s in file.elf.exports for file in files)]:
            message = f"no file that matches `{pattern}` exports {quoted(missing)}"
            first = files[0].name if files else None
            yield EXPORT_MISSING.finding(
                package, first, message, map(SymbolEvidence, missing), about=pattern
            )


def apply_ignores_and_severities(
    findings: Iterable[Finding], settings_of: Mapping[str, Settings]
) -> tuple[list[Finding], list[Ignored]]:
    """Apply the severities and ignores of each finding's wheel, by that wheel's name."""
    kept, ignored, used = [], [], set[Ignore]()
    general = next(iter(settings_of.values()))

    def apply(finding: Finding) -> None:
        settings = settings_of.get(finding.wheel or "", general)
        finding = replace(finding, severity=settings.severities.get(finding.rule, finding.severity))
        if matching := [ignore for ignore in settings.ignores if ignore.matches(finding)]:
            used.update(matching)
            ignored.append(Ignored(finding, matching[-1].reason))
        else:
            kept.append(finding)

    for finding in findings:
        apply(finding)
    for ignore in dict.fromkeys(i for settings in settings_of.values() for i in settings.ignores):
        if ignore.own and ignore not in used and ignore.rule != UNUSED_IGNORE.id:
            scope = "".join(
                f" for `{pattern}`" for pattern in (ignore.file, ignore.about) if pattern
            )
            message = f"the ignore of `{ignore.rule}`{scope} matched nothing"
            apply(
                UNUSED_IGNORE.finding(None, None, message, [Remark(ignore.reason, topic="reason")])
            )
    return kept, ignored
