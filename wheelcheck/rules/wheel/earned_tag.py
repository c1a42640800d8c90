"""The oldest tag that is true of a package's contents, whatever it claims."""

from collections.abc import Iterator

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.architectures import ARCHITECTURES
from wheelcheck.model.findings import Breaks, Finding, errors_among
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.linking.registry import check_platform
from wheelcheck.support.versions import VersionNumber
from wheelcheck.targets.policy.platform import Platform
from wheelcheck.targets.policy.tags import LinuxTag


def tag_blockers(context: PackageContext, platform: Platform) -> Iterator[Finding]:
    """The errors that make a platform's tag untrue."""
    errors = errors_among(check_platform(context, platform))
    return (error for error in errors if error.breaks not in (Breaks.NO_TAG, Breaks.LINKS))


def newest_policy(context: PackageContext) -> Platform | None:
    """The most lenient listed policy for the package's code."""
    package = context.package
    if package.arch is None or not package.native_binaries:
        return None
    return next(
        context.settings.policies.listed(package.libc, package.arch, newest_first=True), None
    )


def candidate_platforms(context: PackageContext) -> Iterator[Platform]:
    """The listed policies that the package could carry, oldest first."""
    package, newest = context.package, newest_policy(context)
    if newest is None:
        return
    oldest: VersionNumber = ()
    if package.libc == "musl" and any(binary.elf.libc for binary in package.native_binaries):
        # musl has no symbol versions, so nothing can show that an older release would do.
        claimed = [tag.libc_version for tag in package.linux_tags if tag.libc == "musl"]
        oldest = min([*claimed, newest.libc_version])
    if package.libc == ANDROID:
        # Nor can anything show it for Android, where only the symbols of bionic are known.
        claimed = [tag.libc_version for tag in package.linux_tags if tag.libc == ANDROID]
        built_for = [(binary.elf.android.api_level or 0,) for binary in package.native_binaries]
        oldest = max([min(claimed, default=()), *built_for])
        if oldest > newest.libc_version:
            tag = LinuxTag(f"android_{min(oldest[0], 999)}", None)
            yield context.settings.policies.platform(tag, newest.arch)
    for platform in context.settings.policies.listed(newest.libc, newest.arch):
        if platform.libc_version >= oldest:
            yield platform


def best_tag(context: PackageContext) -> str | None:
    """None for code that no tag can describe, and for code that is not read."""
    package = context.package
    if package.has_unread_code:
        return None
    if not package.binaries:
        unread = any(member.damage or member.malformed for member in package.members)
        return None if unread else "any"
    if package.arch not in ARCHITECTURES or not package.native_binaries:
        return None
    earned = (
        platform
        for platform in candidate_platforms(context)
        if not any(tag_blockers(context, platform))
    )
    unportable = None if package.libc == ANDROID else f"linux_{package.arch}"
    return next((platform.tag for platform in earned), unportable)
