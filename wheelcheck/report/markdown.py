"""GitHub-flavoured Markdown, for a job summary or a comment."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby

from wheelcheck.audit.run import Report
from wheelcheck.model.findings import Finding, Severity
from wheelcheck.report import formats
from wheelcheck.report.release_tables import (
    LEGEND,
    MISSING,
    ReleaseTable,
    comparisons,
    release_tables,
)
from wheelcheck.report.text.matrix import AREA_TITLES, CELLS
from wheelcheck.support.ci_logs import without_commands
from wheelcheck.support.wording import listed, printable

_LARGEST = 1_000_000  # GitHub drops a job summary of over 1 MiB.
_MOST_OF_ONE_RULE = 10
_MOST_EVIDENCE = 6
_MOST_ROWS = 100
# Backslashes do not stop GitHub from making links, mentions, emoji or mathematics of these.
_LIVE_WORD = re.compile(r"[@#$`]|://|www\.|:[\w+-]{1,50}:|GH-[0-9]", re.IGNORECASE)
_PUNCTUATION = re.compile(r"[\\*~\[\]<>&!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")


def to_markdown(report: Report, *, verbose: bool) -> str:
    blocks = [without_commands(block) + "\n\n" for block in _blocks(report, verbose)]
    sizes = accumulate(len(block.encode()) for block in blocks)
    kept = [block for block, size in zip(blocks, sizes, strict=True) if verbose or size < _LARGEST]
    if len(kept) < len(blocks):
        kept.append("**The rest is too long for a job summary; `-v` writes it all.**")
    return "".join(kept).rstrip("\n") + "\n"


def _blocks(report: Report, verbose: bool) -> Iterator[str]:
    def some(items: list[str]) -> str:
        return "\n".join(f"- {item}" for item in _shortened(items, _MOST_ROWS, verbose))

    verdict = "" if report.command == "show" else f": {report.verdict}"
    yield f"## wheelcheck {report.command}{verdict}"
    yield f"{formats.headline(report).capitalize()}."
    if step := report.next_step:
        yield f"**Next:** {_prose(step.purpose)}: {_code(step.command)}"
    if report.unreadable:
        yield "### Could not be read"
        yield some([f"{_code(item.input)}: {_prose(item.reason)}" for item in report.unreadable])
    if compared := comparisons(report, verbose):
        yield some([f"Compared {_prose(old)} with {_prose(new)}" for old, new in compared])
    tables = list(release_tables(report))
    for table in tables:
        yield f"{_code(table.title)}: {table.contents}"
        yield _release(table)
    if any(table.has_numbers for table in tables):
        yield LEGEND
    if report.wheels:
        yield _wheels(report, verbose)
    if report.targets:
        yield _matrix(report)
        yield "`?` not checked, `-` not needed"
    for section in formats.sections(report, verbose):
        yield f"### {_code(section.title) if section.is_wheel else section.title}"
        for group in section.groups:
            name_wheels = not section.is_wheel and len(report.wheels) > 1
            yield _alike(group, report, name_wheels, verbose)
    if omissions := formats.omissions(report, verbose):
        yield "### Not checked"
        yield some([_prose(_lead(text)) + _in(wheels) for text, wheels in omissions.items()])
    if report.ignored:
        yield "### Ignored"
        yield some(
            [
                f"{_code(item.finding.rule)}: {_prose(item.finding.message)}"
                f"{_in([item.finding.wheel] if report.wheels[1:] else [])}. "
                f"Reason: {_prose(item.reason)}"
                for item in report.ignored
            ]
        )
    for wheel in report.wheels if report.command == "show" else ():
        yield f"### {_code(wheel.name)}"
        text = _fenceable(formats.facts_text(report, wheel, verbose))
        fence = _fence(text, 3)
        yield f"{fence}text\n{text}{fence}"


def _wheels(report: Report, verbose: bool) -> str:
    floors = {wheel.name: formats.floors(wheel) for wheel in report.wheels}
    columns = [c for c in next(iter(floors.values())) if any(f[c] for f in floors.values())]
    rows = [
        [_code(name), *(_code(own[column]) if own[column] else "-" for column in columns)]
        for name, own in floors.items()
    ]
    if rows[_MOST_ROWS:] and not verbose:
        rows[_MOST_ROWS:] = [[f"... and {len(rows) - _MOST_ROWS:,} more"]]
    return _table(["input", *columns], rows)


def _release(table: ReleaseTable) -> str:
    rows = (
        [_code(platform), *(cell.replace(MISSING, f"**{MISSING}**") for cell in cells)]
        for platform, cells in table.rows.items()
    )
    return _table(["platform", *map(_code, table.pythons)], rows)


def _matrix(report: Report) -> str:
    rows = []
    for target in report.targets:
        states = (target.areas[area] for area in AREA_TITLES)
        cells = [f"**{CELLS[state]}**" if state == "fail" else CELLS[state] for state in states]
        rows.append([_code(target.name), *cells, _prose(target.description)])
    return _table(["target", *AREA_TITLES.values(), "machine"], rows)


def _alike(findings: Sequence[Finding], report: Report, name_wheels: bool, verbose: bool) -> str:
    shown = findings if verbose else findings[:_MOST_OF_ONE_RULE]
    lines = []
    for finding, following in zip(shown, [*shown[1:], None], strict=True):
        lines.append(f"- **{finding.severity}** {_code(finding.rule)}: {_prose(finding.message)}")
        if name_wheels and finding.wheel:
            lines.append(f"  - in {_code(finding.wheel)}")
        if targets := formats.where(finding, report):
            lines.append(f"  - on {_prose(targets)}")
        if finding.severity is Severity.NOTE and not verbose:
            continue
        evidence = formats.evidence_of(finding, None if verbose else _MOST_EVIDENCE)
        lines += [f"  - {_code(item)}" for item in evidence]
        if finding.guess:
            lines.append(f"  - guess: {_prose(finding.guess)}")
        if following is None or following.hint != finding.hint:
            lines.append(f"  - hint: {_prose(finding.hint)}")
    if rest := len(findings) - len(shown):
        lines.append(f"- ... and {rest:,} more of this rule; `-v` shows them all")
    return "\n".join(lines)


def _shortened(items: list[str], most: int, verbose: bool) -> list[str]:
    if verbose or len(items) <= most:
        return items
    return [*items[:most], f"... and {len(items) - most:,} more; `-v` shows them all"]


def _lead(text: str) -> str:
    """At the start of a list item, `1.`, `+` or spaces would open another block."""
    return text if text[:1].isalpha() else f"about {text}"


def _in(wheels: Sequence[str | None]) -> str:
    names = listed(_code(wheel) for wheel in wheels if wheel)
    return f" (in {names})" if names else ""


def _table(titles: list[str], rows: Iterable[list[str]]) -> str:
    lines = [titles, ["---"] * len(titles), *rows]
    cells = ([cell.replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _prose(message: str) -> str:
    """A message with its code spans, and with nothing else that Markdown would act on."""
    pieces: list[tuple[bool, str]] = []
    for is_code, piece in formats.code_spans(printable(message)):
        words = [piece] if is_code else filter(None, re.split("( +)", piece))
        pieces += [(is_code or bool(_LIVE_WORD.search(word)), word) for word in words]
    # Spans that touch are joined, or their fences would run together.
    runs = ((code, "".join(p[1] for p in run)) for code, run in groupby(pieces, lambda p: p[0]))
    return "".join(
        _code(text) if code else _PUNCTUATION.sub(r"\\\g<0>", text) for code, text in runs
    )


def _code(text: str) -> str:
    text = _fenceable(printable(text)) or " "
    fence = _fence(text, 1)
    padding = " " if text.strip() and (text[0] in "` " or text[-1] in "` ") else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _fenceable(text: str) -> str:
    """GitHub's parser limits the length of a fence, so long runs of backticks are spelt out."""
    return re.sub("`{20,}", lambda run: "\\x60" * len(run[0]), text)


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
