"""The one command that helps most after a report."""

import shlex
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from wheelcheck.audit.backport_hints import as_argument, is_at_hand
from wheelcheck.audit.rewrite_advice import Rewrite, rewrite_for
from wheelcheck.audit.run import Audit, Report
from wheelcheck.model.findings import (
    Finding,
    NextStep,
    Severity,
    errors_among,
    needs_other_release,
)
from wheelcheck.rules.wheel.tags import UNPORTABLE_TAG
from wheelcheck.support.versions import dotted
from wheelcheck.support.wording import counted


class RepeatedOptions(NamedTuple):
    """What the user typed that another command must be told too."""

    for_find: Sequence[str] = ()
    for_repair: Sequence[str] = ()


def next_step(
    report: Report, audit: Audit | None, options: RepeatedOptions, warnings_fail: bool = False
) -> NextStep | None:
    warnings = [finding for finding in report.findings if finding.severity is Severity.WARNING]
    failing = list(errors_among(report.findings)) or (warnings if warnings_fail else [])
    step = None
    if audit and report.command == "check":
        unportable = [finding for finding in warnings if finding.rule == UNPORTABLE_TAG.id]
        step = _offered(failing, audit) or _rewrite(failing or unportable, audit, options)
    elif audit and report.command == "fit":
        step = _offered(failing, audit) or _search(failing, audit, options)
    return step or _explanation(failing)


def _offered(failing: Sequence[Finding], audit: Audit) -> NextStep | None:
    """The command that the most findings offer. One for a whole list must cure the whole list."""
    offers = Counter(finding.cure for finding in failing if finding.cure)
    if not offers or (audit.given_as and offers.total() < len(failing)):
        return None
    [(step, count)] = offers.most_common(1)
    return _with_share(step, count, failing)


def _with_share(step: NextStep, count: int, failing: Sequence[Finding]) -> NextStep:
    share = f" (for {count:,} of the {counted(len(failing), failing[0].severity)})"
    return step._replace(purpose=step.purpose + share * (count < len(failing)))


def _rewrite(failing: Sequence[Finding], audit: Audit, options: RepeatedOptions) -> NextStep | None:
    faults: dict[str | None, list[Finding]] = {}
    for finding in failing:
        faults.setdefault(finding.wheel, []).append(finding)
    paths: dict[Rewrite, list[str]] = {}
    cured = Counter[Rewrite]()
    for context in audit.contexts:
        own = faults.get(context.package.name)
        if own and is_at_hand(context.package) and (rewrite := rewrite_for(context, own)):
            paths.setdefault(rewrite, []).append(as_argument(context.package.path))
            cured[rewrite] += len(own)
    if not cured:
        return None
    [(rewrite, count)] = cured.most_common(1)
    command = shlex.join(["wheelcheck", *rewrite.arguments, *options.for_repair, *paths[rewrite]])
    return _with_share(NextStep(rewrite.purpose, command), count, failing)


def _search(failing: Sequence[Finding], audit: Audit, options: RepeatedOptions) -> NextStep | None:
    """Only a package with a portable tag can have come from an index."""
    names = {finding.wheel for finding in failing if needs_other_release(finding)}
    packages = [
        package
        for package in (context.package for context in audit.contexts)
        if package.name in names and (package.project or "")[:1].isalnum()
        if any(t.libc for t in package.linux_tags)
        if not (package.environment and package.environment.image)
    ]
    wanted = sorted({package.project or "" for package in packages})
    if audit.given_as:
        wanted = list(audit.to_search_for)
    if not wanted:
        return None
    pythons = [p.environment.python for p in packages if p.environment and p.environment.python]
    python = []
    if pythons and "--python" not in options.for_find:
        python = ["--python", dotted(pythons[0].version[:2]) + "t" * pythons[0].abi.endswith("t")]
    command = shlex.join(["wheelcheck", "find", *wanted, *options.for_find, *python])
    return NextStep("look for the newest releases that do run there", command)


def _explanation(failing: Sequence[Finding]) -> NextStep | None:
    if not failing:
        return None
    [(rule, _)] = Counter(finding.rule for finding in failing).most_common(1)
    return NextStep(
        "follow the advice in the findings, or read about the rule", f"wheelcheck explain {rule}"
    )
