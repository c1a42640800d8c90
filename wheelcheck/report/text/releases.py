"""The result of `find` as text."""

from collections.abc import Sequence
from itertools import groupby

from wheelcheck.find.result import InstallPlan, RejectedRelease, SearchResult
from wheelcheck.model.findings import Severity
from wheelcheck.model.merging import one_for_each_cause
from wheelcheck.report.text.page import Page
from wheelcheck.support.wording import counted, listed

_MAX_REASONS = 3


def write_search_result(page: Page, result: SearchResult) -> None:
    _write_passed_over(page, "Passed over", result.passed_over)
    for install in result.installs:
        _write_passed_over(
            page, "Dependencies held back" if result.project else "Held back", install.held_back
        )
        _write_warnings(page, install)
    page.gap()
    if not result.found:
        page.line(_why_not_found(result), "not found: ", colour="red")
        for reason in result.reasons:
            page.line(reason, "  - ")
    elif result.project:
        page.line(
            f"{result.project} {result.version} is the newest that fits", "found: ", 0, "green"
        )
    else:
        count = len({project for install in result.installs for project in install.releases})
        page.line(
            f"releases of {counted(count, 'package')} that fit together", "found: ", 0, "green"
        )
    for install in result.installs:
        page.heading(f"For {install.platform}:")
        page.command(install.command)
    for offer in result.backports:
        releases = listed((" ".join(pair) for pair in offer.releases.items()), 8)
        where = f" for {offer.platform}" if result.backports[1:] else ""
        page.gap()
        page.line(f"A backport would allow {releases}{where}, going by the tags of the wheels:")
        page.command(offer.command)


def _why_not_found(result: SearchResult) -> str:
    if result.project is None:
        return f"no set of releases for `{result.requirement}` fits"
    if not result.not_tried:
        return f"no release of `{result.requirement}` fits"
    left = counted(len(result.not_tried), "release")
    return (
        f"the tries ran out with {left} left; raise `--tries`, "
        f"or go on from there by asking for `<={result.not_tried[0]}`"
    )


def _write_passed_over(page: Page, heading: str, releases: Sequence[RejectedRelease]) -> None:
    if releases:
        page.heading(heading)
    for (project, reasons), similar in groupby(releases, lambda item: (item.project, item.reasons)):
        versions = [release.version for release in similar]
        if len(versions) > 3 and not page.verbose:
            page.line(f"{project} {versions[0]} to {versions[-1]} ({len(versions)} releases)", "  ")
        else:
            page.line(f"{project} {listed(versions, len(versions))}", "  ")
        shown = reasons if page.verbose else reasons[:_MAX_REASONS]
        for reason in shown:
            page.line(reason, "    - ")
        if rest := len(reasons) - len(shown):
            page.line(f"{rest:,} more; `-v` shows them all", "    - ")


def _write_warnings(page: Page, install: InstallPlan) -> None:
    warnings = one_for_each_cause(f for f in install.findings if f.severity is Severity.WARNING)
    page.gap()
    for rule, group in groupby(sorted(warnings, key=lambda f: f.rule), lambda f: f.rule):
        similar = list(group)
        for finding in similar if page.verbose else similar[:1]:
            where = (finding.wheel or "").partition("-")[0] or listed(finding.targets)
            more = f" ({len(similar) - 1:,} more of this rule)" if similar[1:] else ""
            text = f"{where}: {finding.message}{'' if page.verbose else more}"
            page.line(text, f"warning[{rule}]: ", hang=4, colour="yellow")
    not_checked_reasons: dict[str, str] = {}
    for item in install.not_checked:
        project = (item.wheel or "").partition("-")[0]
        where = "" if item.about_target else f" ({project})"
        where = where if project else f" on {listed(item.targets)}"
        not_checked_reasons.setdefault(item.what + where, item.brief_reason or item.reason)
    for what, reason in not_checked_reasons.items():
        page.line(f"{what}: {reason}", "not checked: ", hang=4)
