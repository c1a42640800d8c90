"""Lines of text for a terminal: wrapped, indented, and free of control characters."""

import re
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from wheelcheck.support.ci_logs import without_commands
from wheelcheck.support.demangling import demangled
from wheelcheck.support.wording import printable

if TYPE_CHECKING:
    from wheelcheck.model.evidence import Evidence

_CODE = re.compile(r"`[^`]*`")
_MOST_EVIDENCE = 8
_MOST_OF_ONE_LABEL = 3
_NARROWEST_COLUMN = 34


def _unbreakable(code: re.Match[str]) -> str:
    """A short command, or a whole one, stays on one line, so that it can be copied."""
    is_whole = (
        code[0].startswith(("`wheelcheck repair --backport ", "`conda ")) or " pip " in code[0]
    )
    return code[0].replace(" ", "\0") if is_whole or len(code[0]) < 50 else code[0]


class Page:
    def __init__(self, width: int = 80, verbose: bool = False) -> None:
        self.width = width
        self.verbose = verbose
        self._lines: list[str] = []

    def __str__(self) -> str:
        return without_commands("".join(line + "\n" for line in self._lines))

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def heading(self, text: str) -> None:
        self.gap()
        self._lines.append(click.style(printable(text), bold=True))

    def line(self, text: str, lead: str = "", hang: int | None = None, colour: str = "") -> None:
        """`lead`, then `text` wrapped with an indent of `hang` (default: the width of `lead`)."""
        self.hanging(text, lead, " " * (len(lead) if hang is None else hang), colour)

    def hanging(self, text: str, lead: str, indent: str, colour: str = "") -> None:
        lead = printable(lead)
        lines = textwrap.wrap(
            _CODE.sub(_unbreakable, printable(text)),
            self.width,
            initial_indent=lead,
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
        first, *rest = [line.replace("\0", " ") for line in lines] or [lead.rstrip()]
        if colour:
            first = click.style(lead, fg=colour, bold=True) + first[len(lead) :]
        self._lines += [first, *rest]

    def command(self, command: str) -> None:
        """On one line however long, so that it can be pasted."""
        self._lines.append(f"  {printable(command)}")

    def field(self, label: str, text: str) -> None:
        self.line(text, f"  {label:<11}")

    def table(self, rows: Sequence[Sequence[str]], indent: int = 0, gap: int = 2) -> None:
        """Aligned columns, of which the last one wraps."""
        cells = [[printable(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        for *first, last in cells:
            lead = "".join(
                cell.ljust(width + gap) for cell, width in zip(first, widths, strict=False)
            )
            self.line(last, " " * indent + lead)

    def wrapping_table(self, rows: Sequence[Sequence[str]], wrapped: int) -> None:
        """Aligned columns, of which the one at index `wrapped` takes the room that is left."""
        cells = [[printable(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) + 2 for column in zip(*cells, strict=True)]
        room = max(self.width + 2 - sum(widths) + widths[wrapped], _NARROWEST_COLUMN)
        widths[wrapped] = min(widths[wrapped], room)
        for row in cells:
            parts = textwrap.wrap(row[wrapped], widths[wrapped] - 2, break_on_hyphens=False)
            for index, part in enumerate(parts or [""]):
                texts = [cell if index == 0 else "" for cell in row]
                texts[wrapped] = part
                padded = (f"{text}  ".ljust(w) for text, w in zip(texts, widths, strict=True))
                self._lines.append("".join(padded).rstrip())

    def shortened(self, text: str, longest: int) -> str:
        return text if self.verbose or len(text) <= longest else text[: longest - 3] + "..."

    def few(self, items: Sequence[str], most: int) -> str:
        """The first items, demangled, and a count of the rest."""
        shown = items if self.verbose or len(items) <= most + 1 else items[:most]
        rest = f" and {len(items) - len(shown):,} more" if len(shown) < len(items) else ""
        return ", ".join(map(demangled, shown)) + rest

    def evidence(self, items: "Sequence[Evidence | str]", indent: int = 2) -> None:
        """Items with a label get a line each; plain names share lines."""
        groups: dict[str, list[str]] = {}
        for each in items:
            groups.setdefault("" if isinstance(each, str) else each.label, []).append(str(each))
        longest = 2000 if self.verbose else 120
        for label, group in groups.items():
            if not label and not any(" " in demangled(item) for item in group[:_MOST_EVIDENCE]):
                self.line(self.few(group, _MOST_EVIDENCE), " " * indent)
                continue
            most = _MOST_OF_ONE_LABEL if label else _MOST_EVIDENCE // 2
            most = 1 if label and len(group[0]) > 100 else most
            shown = group if self.verbose or len(group) <= most + 1 else group[:most]
            for item in shown:
                self.line(demangled(item, longest), " " * indent, hang=indent + 4)
            if rest := len(group) - len(shown):
                self.line(f"{label}{': ' if label else '... '}{rest:,} more", " " * indent)
