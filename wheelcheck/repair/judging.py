"""Put a wheel, or the prediction of one, before the rules that `check` runs."""

import glob
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from wheelcheck.audit.run import Audit
from wheelcheck.formats.elf.architectures import ARCHITECTURES
from wheelcheck.loader.grouping import installations
from wheelcheck.loader.links import Links
from wheelcheck.model.findings import Area, Finding, Severity, errors_among
from wheelcheck.model.settings import Settings
from wheelcheck.repair.companions import Companions
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.registry import check_packages
from wheelcheck.rules.wheel import archive
from wheelcheck.rules.wheel.earned_tag import tag_blockers
from wheelcheck.rules.wheel.foreign import check_foreign_files
from wheelcheck.scan.facts import Package
from wheelcheck.targets.policy.tags import LinuxTag, parse_linux_tag

HARDWARE = (Area.CPU, Area.GPU, Area.DRIVER)  # No repair changes what a wheel needs of these.


@dataclass(frozen=True)
class WheelLinker:
    settings: Settings
    given: Package  # The wheel as it was read.
    companions: Companions

    def link(self, package: Package, excluded: Iterable[str] = ()) -> PackageContext:
        installation, _ = next(installations([package, *self.companions.of(self.given, package)]))
        return PackageContext(package, Links(installation), self.excluding(excluded).settings)

    def excluding(self, libraries: Iterable[str]) -> "WheelLinker":
        patterns = (*self.settings.exclude, *map(glob.escape, libraries))
        return replace(self, settings=replace(self.settings, exclude=patterns))


def faults(context: PackageContext) -> list[Finding]:
    """The errors and warnings that `check` gives for this one wheel."""
    others = [replace(context, package=p) for p in context.links.installation.packages[1:]]
    findings = Audit([context, *others]).check().findings
    return [
        f for f in findings if f.wheel == context.package.name and f.severity is not Severity.NOTE
    ]


def archive_errors(context: PackageContext) -> list[Finding]:
    """The errors in the archive itself, which packing it afresh would hide or carry along."""
    errors = errors_among(check_packages("repair", [context]))
    return [finding for finding in errors if finding.rule != archive.SYMLINK_MEMBER.id]


def why_tag_is_untrue(context: PackageContext, tag: LinuxTag) -> Iterator[Finding]:
    """All that makes a tag untrue."""
    assert tag.arch is not None
    package = context.package
    yield from errors_among(check_foreign_files(package, [(tag.arch, tag.libc or package.libc)]))
    if tag.libc and tag.arch in ARCHITECTURES:
        yield from tag_blockers(context, context.settings.policies.platform(tag, tag.arch))


def linux_tag(name: str) -> LinuxTag | None:
    """None unless it is a tag that can be judged."""
    tag = parse_linux_tag(name)
    return tag if tag and tag.arch in ARCHITECTURES else None
