"""What `retag` and `repair` did, or would do, as text and as JSON."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from wheelcheck.audit.run import Report
from wheelcheck.model.findings import Finding
from wheelcheck.model.merging import one_for_each_cause
from wheelcheck.repair.edits.registry import EDIT_KINDS
from wheelcheck.repair.model import EditedFile, LeftAlone, Outcome, Plan, Provenance, RewriteResult
from wheelcheck.report.as_json import dump, plain
from wheelcheck.report.text.backport import write_backport
from wheelcheck.report.text.findings import write_alike
from wheelcheck.report.text.page import Page
from wheelcheck.support.wording import counted

_MOST_FILES = 12


def results_as_json(outcome: Outcome) -> str:
    return dump(
        {
            "wheels": list(map(_result, outcome.results)),
            "failed": plain(outcome.failures),
            "left_alone": plain(outcome.left_alone),
        }
    )


def _result(result: RewriteResult) -> dict[str, Any]:
    plan = result.plan
    return {
        "name": result.wheel,
        "written": result.written and str(result.written),
        "refusal": result.refusal,
        "plan": plan
        and {
            "name": plan.name,
            "tags": list(plan.tags),
            "dropped_tags": list(plan.dropped_tags),
            "edits": list(map(_file, plan.files)),
            "left": plain(plan.omitted),
            "limits": plain(plan.older_tag_blockers),
            "backport": plain(plan.backport),
            "licences": plain(plan.provenance),
        },
        "findings": plain(result.findings),
        "notes": list(result.notes),
        "copied": result.copied,
    }


def _file(file: EditedFile) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "file": file.name,
        "bundled_from": file.bundled_from and str(file.bundled_from),
        "moved_from": file.moved_from,
    }
    edits = {type(edit): edit for edit in file.edits}
    for kind in EDIT_KINDS:
        fields |= kind.json_fields(edits.get(kind))
    return fields


def write_results(page: Page, results: Sequence[RewriteResult], dry_run: bool) -> None:
    quiet = [result.wheel for result in results if result.copied and not result.findings]
    if quiet:
        verb = "Would be copied" if dry_run else "Copied"
        page.heading(f"{verb} unchanged: {counted(len(quiet), 'wheel')}")
        page.line(page.few(["==".join(name.split("-")[:2]) for name in quiet], 12), "  ")
    for result in results:
        if result.findings or not result.copied:
            _write_result(page, result, dry_run)


def write_left_alone(page: Page, files: Sequence[LeftAlone]) -> None:
    if files:
        page.heading(f"Left alone, and not copied: {counted(len(files), 'file')}")
    for file in files:
        page.line(f"{file.input}: {file.reason}", "  ", hang=4)


def _write_result(page: Page, result: RewriteResult, dry_run: bool) -> None:
    page.heading(result.wheel)
    if plan := result.plan:
        _write_plan(page, plan, in_full=dry_run or page.verbose)
        if plan.older_tag_blockers:
            page.gap()
            page.line("What still blocks an older tag:")
            for finding in one_for_each_cause(plan.older_tag_blockers):
                page.line(finding.message, "  ", hang=4)
                page.evidence(finding.details, indent=4)
    for note in result.notes:
        page.field("note", note)
    findings = one_for_each_cause(result.findings)
    _write_findings(page, findings)
    page.gap()
    if result.copied:
        page.line("it is copied unchanged, since no repair changes what it needs of the hardware")
        return
    if result.refusal or plan is None:
        page.line(result.refusal or "", "refused: ", hang=4, colour="red")
        return
    if findings:
        page.line(f"{counted(len(findings), 'fault')} will remain")
    if result.written:
        page.hanging(str(result.written), "wrote: ", "", colour="green")
    else:
        page.hanging(plan.name, "would write: ", "", colour="green")


def _write_plan(page: Page, plan: Plan, in_full: bool) -> None:
    dropped = f"; no longer {', '.join(plan.dropped_tags)}" if plan.dropped_tags else ""
    page.field("tags", ", ".join(plan.tags) + dropped)
    for library, reason in plan.omitted:
        page.field("leave", f"{library}, as {reason}")
    for file in plan.files:
        if file.bundled_from:
            page.field("bundle", f"{file.bundled_from} as {file.name}")
    for line in dict.fromkeys(_licence_of(entry) for entry in plan.provenance if entry.package):
        page.field("licence", line)
    if plan.backport:
        write_backport(page, plan.backport)
        if not in_full:
            page.field("patch", f"{counted(len(plan.files), 'file')}; `-v` shows each edit")
            return
    shown = [
        file
        for file in plan.files
        if any(_describe(file)) and (in_full or not file.bundled_from or _always_shown(file))
    ]
    shown.sort(key=lambda file: not _always_shown(file))
    most = len(shown) if in_full else max(_MOST_FILES, sum(map(_always_shown, shown)))
    for file in shown[:most]:
        page.field("patch", file.name)
        for line in _describe(file):
            page.line(line, " " * 15, hang=17)
    if shown[most:]:
        page.field("patch", f"{counted(len(shown) - most, 'more file')}; `-v` shows them all")


def _licence_of(entry: Provenance) -> str:
    package = " ".join(filter(None, (entry.package, entry.version)))
    return f"{package}: {entry.licence or ('see its text' if entry.texts else 'not stated')}"


def _always_shown(file: EditedFile) -> bool:
    return any(edit.always_shown for edit in file.edits)


def _describe(file: EditedFile) -> Iterator[str]:
    if file.moved_from:
        yield f"move it from {file.moved_from}, and leave a launcher there"
    for edit in file.edits:
        yield from edit.describe()


def _write_findings(page: Page, findings: Sequence[Finding]) -> None:
    ordered = sorted(findings, key=lambda finding: (finding.severity, finding.rule))
    for _, alike in groupby(ordered, lambda finding: (finding.severity, finding.rule)):
        write_alike(page, list(alike), Report("repair", ()))
