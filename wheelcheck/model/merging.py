"""One finding for each cause.

Rules judge each file and library apart, because ignores, baselines, repairs and the programs that
read reports name them singly. They are merged only for people.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from wheelcheck.model.evidence import Evidence, FileEvidence, SymbolEvidence
from wheelcheck.model.findings import (
    Finding,
    Grouping,
    files_at_fault,
    newest_version_needed,
    version_needed_by,
)
from wheelcheck.support.wording import counted


def one_for_each_cause(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """A merged finding stands where its first part stood."""
    causes: dict[Hashable, list[Finding]] = {}
    for index, finding in enumerate(findings):
        causes.setdefault((finding.wheel, cause_of(finding) or index), []).append(finding)
    return tuple(map(merged, causes.values()))


def cause_of(finding: Finding) -> Hashable:
    """Equal for findings that can be merged, and None for one that stands alone."""
    finding = parts_of(finding)[0]
    grouping = _grouping(finding)
    if grouping is None or grouping.own_words not in finding.message:
        return None
    return (
        (finding.rule, finding.severity, finding.targets, finding.fix, bool(finding.guess)),
        (grouping.kind, finding.message.replace(grouping.own_words, "", 1)),
        finding.hint if grouping.hint_rank is None else None,
    )


def parts_of(finding: Finding) -> tuple[Finding, ...]:
    return finding.parts or (finding,)


def merged(findings: Sequence[Finding]) -> Finding:
    """`findings` have one cause. The part that asks for the most gives the file."""
    if len(findings) == 1:
        return findings[0]
    parts = [part for finding in findings for part in parts_of(finding)]
    parts.sort(key=lambda part: (newest_version_needed(part), len(part.details)), reverse=True)
    lead, grouping = parts[0], _grouping(parts[0])
    assert grouping is not None
    words = grouping.summarise(parts)
    others = {part.guess for part in parts} - {lead.guess}
    return replace(
        lead,
        message=lead.message.replace(grouping.own_words, words, 1),
        hint=max(parts, key=lambda p: (p.grouping and p.grouping.hint_rank) or 0).hint,
        about=", ".join(names_in(parts)) or None,
        guess=f"{lead.guess} (and {len(others):,} more like it)" if others else lead.guess,
        details=_all_evidence(parts),
        blocks=tuple(dict.fromkeys(name for part in parts for name in part.blocks)),
        parts=tuple(parts),
    )


def names_in(parts: Iterable[Finding]) -> list[str]:
    return sorted({part.about for part in parts if part.about})


def files_need(parts: Sequence[Finding]) -> str:
    """Such as "`a.so` and 3 more files need"."""
    others = {name for part in parts for name in files_at_fault(part)} - {parts[0].file}
    if not others:
        return f"`{parts[0].file}` needs"
    return f"`{parts[0].file}` and {counted(len(others), 'more file')} need"


def symbols_needed(message_start: str) -> Grouping:
    """For a message that starts as "`a.so` needs 3 symbols"."""
    return Grouping("symbols", message_start, _files_need_symbols)


def reworded(grouping: Grouping, reword: Callable[[str], str]) -> Grouping:
    """For a finding whose message has been through `reword`."""
    summarise = partial(_reworded_summary, grouping, reword)
    return grouping._replace(own_words=reword(grouping.own_words), summarise=summarise)


def _reworded_summary(
    grouping: Grouping, reword: Callable[[str], str], parts: Sequence[Finding]
) -> str:
    return reword(grouping.summarise(parts))


def _files_need_symbols(parts: Sequence[Finding]) -> str:
    symbols = {item for part in parts for item in part.details if isinstance(item, SymbolEvidence)}
    return f"{files_need(parts)} {counted(len(symbols), 'symbol')}"


def _grouping(finding: Finding) -> Grouping | None:
    """Unless a rule knows better, files of which the very same is said have one cause."""
    if finding.grouping or not finding.file:
        return finding.grouping
    return Grouping(finding.about or "", f"`{finding.file}`", _like_other_files)


def _like_other_files(parts: Sequence[Finding]) -> str:
    others = len({part.file for part in parts}) - 1
    return f"`{parts[0].file}`" + (f" (like {counted(others, 'other file')})" if others else "")


def _all_evidence(parts: Sequence[Finding]) -> tuple[Evidence, ...]:
    """Every part's evidence, newest version first, and then the files that it does not name."""
    items = list(dict.fromkeys(item for part in parts for item in part.details))
    items.sort(key=version_needed_by, reverse=True)
    named = {parts[0].file, *(name for item in items for name in item.files_at_fault)}
    files = dict.fromkeys(part.file for part in parts if part.file and part.file not in named)
    grouping = parts[0].grouping
    first = grouping.list_parts(parts) if grouping and grouping.list_parts else ()
    return (*first, *items, *(FileEvidence(file, "also in") for file in files))
