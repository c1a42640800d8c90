"""Foretell from a wheel's facts whether `repair --backport` would write it."""

from functools import partial
from typing import NamedTuple

from wheelcheck.formats.elf.facts import ElfKind
from wheelcheck.model.evidence import SymbolEvidence
from wheelcheck.model.findings import Finding, errors_among
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.environment.machines import NOT_INSTALLABLE
from wheelcheck.rules.linking.libraries import LIBRARY_NOT_ALLOWED
from wheelcheck.rules.linking.versions import PACKED_RELOCATIONS, SYMBOL_TOO_NEW
from wheelcheck.rules.registry import check_packages
from wheelcheck.rules.wheel.archive import SYMLINK_MEMBER
from wheelcheck.rules.wheel.earned_tag import tag_blockers
from wheelcheck.rules.wheel.foreign import check_foreign_files
from wheelcheck.scan.facts import PackageForm
from wheelcheck.targets.policy.lowering import (
    CXX_RUNTIME,
    Lowering,
    can_backport_to,
    lower,
    needs_newer_runtime,
    obstacle,
)
from wheelcheck.targets.policy.platform import Platform


class Cure(NamedTuple):
    """What backporting one wheel to one platform would come to."""

    symbols: frozenset[str]  # Those that it would rebind or replace.
    dropped_libraries: frozenset[str]
    needs_runtime: bool
    only_rebinds: bool  # `--rebind` would do, and the rule's own hint says so.

    def covers(self, finding: Finding) -> bool:
        if finding.rule == LIBRARY_NOT_ALLOWED.id:
            return finding.about in self.dropped_libraries
        if finding.rule != SYMBOL_TOO_NEW.id:
            return finding.rule in (PACKED_RELOCATIONS.id, NOT_INSTALLABLE.id)
        if finding.about in ("GLIBCXX", "CXXABI"):
            return self.needs_runtime
        names = {item.name for item in finding.details if isinstance(item, SymbolEvidence)}
        return finding.about in ("GLIBC", "GCC") and names <= self.symbols


def cure_for(context: PackageContext, platform: Platform) -> Cure | None:
    """None if the wheel would be refused. Whether a C++ runtime is at hand is not known here."""
    links, files = context.links, context.package.binaries_for(platform.arch, platform.libc)
    if not files or not can_backport_to(platform) or is_unsound(context, platform):
        return None

    def is_packaged(name: str) -> bool:
        return any(name in other.elf.exports for other in links.installation.owners)

    lowerings = {
        f: lower(f.elf, platform, partial(links.left_to_system, f), is_packaged) for f in files
    }
    changed = {file: found for file, found in lowerings.items() if found != Lowering()}
    cxx = [f for f in files if CXX_RUNTIME in f.elf.needed and links.left_to_system(f, CXX_RUNTIME)]
    cxx = [] if context.settings.excludes(CXX_RUNTIME) else cxx
    needs_runtime = any(needs_newer_runtime(file.elf, platform) for file in cxx)
    if any(found.unmet or found.unmet_needs for found in changed.values()):
        return None
    if any(obstacle(file.elf, platform) for file in files):
        return None
    only_rebinds = all(
        file.elf.kind is ElfKind.LIBRARY and found == Lowering(found.rebound)
        for file, found in changed.items()
    )
    cure = Cure(
        frozenset(
            old.name for found in changed.values() for old, _ in (*found.rebound, *found.replaced)
        ),
        frozenset(name for found in changed.values() for name in found.dropped_libraries),
        needs_runtime,
        only_rebinds and not needs_runtime,
    )
    return cure if all(map(cure.covers, tag_blockers(context, platform))) else None


def is_unsound(context: PackageContext, platform: Platform) -> bool:
    """Whether any repair would refuse it, as damaged or as holding another platform's files."""
    package = context.package
    has_record = package.form is PackageForm.WHEEL and package.metadata and package.metadata.record
    damage = check_packages("repair", [context]) if has_record else ()
    foreign = check_foreign_files(package, [(platform.arch, platform.libc)])
    return any(error.rule != SYMLINK_MEMBER.id for error in errors_among([*damage, *foreign]))
