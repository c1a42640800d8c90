"""The rules that decide whether a package loads on a platform."""

from collections.abc import Iterator

from wheelcheck.model.findings import Result
from wheelcheck.rules.context import PackageContext, PlatformContext
from wheelcheck.rules.linking import (
    android,
    default_folders,
    interposition,
    libraries,
    loading,
    musl,
    runtimes,
    static_tls,
    symbols,
    system_sonames,
    versions,
)
from wheelcheck.targets.policy.platform import Platform

# Cheapest first, because the search for the best tag stops at the first error that breaks one.
PLATFORM_RULE_SETS = (
    versions.RULES,
    libraries.RULES,
    symbols.RULES,
    musl.RULES,
    android.RULES,
    default_folders.RULES,
    loading.RULES,
    static_tls.RULES,
    runtimes.RULES,
    system_sonames.RULES,
    interposition.RULES,
)


def check_platform(context: PackageContext, platform: Platform) -> Iterator[Result]:
    """The tag that a package claims is mostly the one that it earns, so the results are kept."""
    if platform in context.results_on:
        yield from context.results_on[platform]
        return
    on_platform, results = PlatformContext(context, platform), []
    for rule_set in PLATFORM_RULE_SETS:
        for check in rule_set.platform_checks:
            for result in check(on_platform):
                results.append(result)
                yield result
    context.results_on[platform] = results
