"""Read the manual's pages, and the examples in them.

A `console` block holds commands that the tests run. Each follows a prompt, and is followed by lines
of its output, where `...` stands for any text. CONTRIBUTING.md describes the other blocks.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
MANUAL = sorted(ROOT.glob("docs/*/*.md"))
NOT_RUN = "# Not run by the tests"

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_PROMPT = re.compile(r"^(\w*)\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
_FILE_NAME = re.compile(r"# ([\w/-]+\.\w+)\n")
_STATUS = re.compile(r"# exits with (\d+)$")


class Block(NamedTuple):
    language: str
    text: str

    @property
    def file_name(self) -> str | None:
        """The file that the block is the contents of, if its first line names one."""
        named = _FILE_NAME.match(self.text)
        return named[1] if named else None

    @property
    def commands(self) -> list["ShownCommand"]:
        if self.language != "console":
            return []
        before, *parts = _PROMPT.split(self.text)
        if before:
            raise ValueError(f"a console block must start with a prompt: {before!r}")
        return [ShownCommand(*parts[at : at + 3]) for at in range(0, len(parts), 3)]


class ShownCommand(NamedTuple):
    host: str  # What stands before the prompt's `$`.
    line: str
    output: str

    @property
    def status(self) -> int:
        stated = _STATUS.search(self.line)
        return int(stated[1]) if stated else 0

    def missing_from(self, printed: str) -> str | None:
        """The first part of the output shown that `printed` lacks. Spacing does not count."""
        rest = _unwrapped(printed)
        for part in self.output.split("..."):
            _, found, after = rest.partition(_unwrapped(part) or "\0")
            if found:
                rest = after
            elif part.strip():
                return part
        return None


def _unwrapped(text: str) -> str:
    return " ".join(text.split())


def blocks_of(page: Path) -> list[Block]:
    return [Block(*found) for found in _BLOCK.findall(page.read_text())]


def prose_of(page: Path) -> str:
    return _BLOCK.sub("", page.read_text())


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def markdown_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (heading, *rows)]
    first, *others = (f"| {line} |" for line in lines)
    return "\n".join([first, "|---" * len(heading) + "|", *others])
