"""Whether the tags that a package claims are true."""

from collections.abc import Iterator, Sequence

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.architectures import ARCHITECTURES
from wheelcheck.model.evidence import NameEvidence, Remark
from wheelcheck.model.findings import (
    Area,
    Breaks,
    Fix,
    NotChecked,
    Result,
    Severity,
    files_at_fault,
)
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.linking.registry import check_platform
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.rules.wheel.earned_tag import candidate_platforms, tag_blockers
from wheelcheck.rules.wheel.foreign import check_foreign_files
from wheelcheck.scan.facts import PackageForm
from wheelcheck.support.versions import dotted
from wheelcheck.support.wording import quoted
from wheelcheck.targets.policy.platform import Platform
from wheelcheck.targets.policy.tags import LinuxTag, parse_linux_tag

RULES = RuleSet("Tags")

UNPORTABLE_TAG = RULES.declare(
    id="unportable-tag",
    severity=Severity.WARNING,
    area=Area.TAG,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="The tag promises nothing about the systems that the wheel runs on.",
    explanation="`linux_x86_64` is what a plain build writes. It says only that the wheel was "
    "built on some Linux, and PyPI refuses it. The finding says which tag the wheel could carry; "
    "`--policy` holds it to one. A bare file or a jar has no tag, and draws this only if it meets "
    "no policy.",
    remedy="run `wheelcheck repair`",
)
INVALID_TAG = RULES.declare(
    id="invalid-tag",
    severity=Severity.ERROR,
    area=Area.TAG,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A platform tag is misspelt or too old, so no installer takes the wheel.",
    explanation="Tags look like `manylinux_2_28_x86_64`, `manylinux2014_aarch64`, "
    "`musllinux_1_2_x86_64` or `android_24_arm64_v8a`. pip knows none older than glibc 2.5 on "
    "x86, or 2.17 elsewhere; such a tag does no harm beside one that pip knows.",
    remedy="correct the tag in the file name and in WHEEL",
)


def promises(context: PackageContext) -> list[LinuxTag]:
    """The package's own Linux tags, and the policy that the user holds it to."""
    tags = list(context.package.linux_tags)
    if policy := context.policy:
        arches = [policy.arch] if policy.arch else [tag.arch for tag in tags]
        tags += [policy._replace(arch=arch) for arch in arches or [context.package.arch]]
    return sorted(set(tags), key=lambda tag: (tag.libc or "", tag.libc_version, tag.arch or ""))


def platforms(context: PackageContext) -> list[Platform]:
    """What the promises amount to, for the architectures that policies exist for."""
    policies = context.settings.policies
    return [
        policies.platform(tag, tag.arch)
        for tag in promises(context)
        if tag.libc and tag.arch in ARCHITECTURES
    ]


@RULES.for_each_package("check")
def check_tags(context: PackageContext) -> Iterator[Result]:
    package, tags = context.package, promises(context)
    for name in package.platform_tags:
        tag = parse_linux_tag(name)
        if ("linux" in name or name.startswith("android_")) and not (tag and tag.arch):
            yield INVALID_TAG.finding(
                package, None, f"`{name}` is not a platform tag", [NameEvidence(name)]
            )
    yield from _check_installable(context)
    yield from check_foreign_files(
        package, [(tag.arch, tag.libc or package.libc) for tag in tags if tag.arch in ARCHITECTURES]
    )
    if promised := platforms(context):
        yield from _without_repeats(context, promised)
    elif choices := list(candidate_platforms(context)):
        yield from _check_without_promise(context, choices)
    elif package.binaries:
        first = package.binaries[0].elf
        system = f"{first.libc} on {first.arch}" if first.libc else first.arch
        yield NotChecked(package.name, "libraries and symbols", f"no policy covers {system}")


@RULES.for_all_packages("check")
def list_unused_policy(contexts: Sequence[PackageContext]) -> Iterator[NotChecked]:
    """Among a whole release it goes without saying which files a policy is for."""
    if not any(context.policy for context in contexts):
        for context in contexts:
            if policy := context.settings.policy:
                reason = f"it is for wheels that use {policy.libc}"
                yield NotChecked(context.package.name, f"the policy {policy.policy}", reason)


def _check_installable(context: PackageContext) -> Iterator[Result]:
    package = context.package
    tags = {name: tag for name in package.platform_tags if (tag := parse_linux_tag(name))}
    served = {(tag.arch, tag.libc) for tag in tags.values() if not tag.is_too_old_to_install}
    for name, tag in tags.items():
        if tag.arch and (tag.arch, tag.libc) not in served:
            family = "android" if tag.libc == ANDROID else "manylinux"
            release = dotted(tag.oldest_installable).replace(".", "_")
            oldest = tag._replace(policy=f"{family}_{release}").name
            message = f"no machine installs `{name}`: the oldest tag that pip knows is {oldest}"
            hint = f"tag the wheel as {oldest}"
            yield INVALID_TAG.finding(package, None, message, [NameEvidence(name)], hint=hint)


def _without_repeats(context: PackageContext, promised: list[Platform]) -> Iterator[Result]:
    """A cause that breaks several tags is reported against the oldest of them."""
    seen: set[tuple[object, ...]] = set()
    for platform in promised:
        new: list[tuple[object, ...]] = []
        for result in check_platform(context, platform):
            if not (keys := _causes(result)) <= seen:
                new += keys
                yield result
        seen.update(new)


def _causes(result: Result) -> set[tuple[object, ...]]:
    if isinstance(result, NotChecked):
        return {(name,) for name in result.evidence or [""]}
    return {(result.rule, result.severity, result.file, item) for item in result.details or [None]}


def _check_without_promise(context: PackageContext, choices: list[Platform]) -> Iterator[Result]:
    package = context.package
    reachable = next(
        (p for p in choices if not any(f.breaks is Breaks.TAG for f in tag_blockers(context, p))),
        None,
    )
    obstacles = []
    for result in check_platform(context, reachable or choices[-1]):
        if isinstance(result, NotChecked) or result.breaks not in (
            Breaks.TAG,
            Breaks.TAG_UNTIL_BUNDLED,
        ):
            yield result
        elif result.severity is Severity.ERROR:
            obstacles.append(Remark(result.message, tuple(files_at_fault(result))))
    claimed = [tag for tag in package.platform_tags if tag.startswith("linux_")]
    if not claimed and (package.form is PackageForm.WHEEL or not obstacles):
        return
    hint: str | None
    message = f"{quoted(claimed)} promises nothing" if claimed else "it meets no policy as it is"
    if reachable is None:
        message += f"; not even {choices[-1].tag} is within reach without a rebuild"
        hint = "build in a manylinux or musllinux image"
    elif obstacles:
        message += f"; `repair` could reach {reachable.tag}, if the libraries that it bundles allow"
        hint = None
    else:
        message += f"; `retag` would reach {reachable.tag}"
        hint = "run `wheelcheck retag`"
    yield UNPORTABLE_TAG.finding(package, None, message, obstacles, hint=hint)
