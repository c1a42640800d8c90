"""Generate `docs/reference/commands.md` from the command line's own declarations."""

import inspect
import textwrap
from collections import Counter

import click

from tools.manual import ROOT, markdown_table
from wheelcheck.cli import wheelcheck

REFERENCE = ROOT / "docs/reference/commands.md"

_INTRODUCTION = """\
<!-- Made by `make docs` from wheelcheck/cli/. Edit the commands, not this page. -->
# Commands

`wheelcheck COMMAND --help` prints the same text, and `wheelcheck --version` prints the version.
[Running wheelcheck](running.md) describes the inputs and the exit statuses."""

Row = tuple[str, str]


def command_contexts() -> dict[str, click.Context]:
    top = click.Context(wheelcheck, info_name="wheelcheck")
    commands = {name: wheelcheck.get_command(top, name) for name in wheelcheck.list_commands(top)}
    return {name: click.Context(found, top, name) for name, found in commands.items() if found}


def reference_text() -> str:
    contexts = command_contexts()
    uses = Counter(row for context in contexts.values() for row in _options(context))
    shared = [row for row, count in uses.items() if count > 2]
    summaries = [(f"[`{name}`](#{name})", _paragraphs(c)[0]) for name, c in contexts.items()]
    blocks = [_INTRODUCTION, markdown_table(("Command", "Purpose"), summaries)]
    for name, context in contexts.items():
        usage = " ".join([context.command_path, *context.command.collect_usage_pieces(context)])
        blocks += [f"## {name}", f"```text\n{usage}\n```", *map(_markdown, _paragraphs(context))]
        if own := [row for row in _options(context) if row not in shared]:
            blocks.append(markdown_table(("Option", "Meaning"), own))
        if names := ", ".join(row[0] for row in _options(context) if row in shared):
            blocks.append(f"[Shared options](#shared-options): {names}.")
    blocks += ["## Shared options", markdown_table(("Option", "Meaning"), shared)]
    return "\n\n".join(blocks) + "\n"


def _paragraphs(context: click.Context) -> list[str]:
    return inspect.cleandoc(context.command.help or "").split("\n\n")


def _markdown(paragraph: str) -> str:
    if not paragraph.startswith("\b"):  # click's mark for lines that must not be wrapped
        return textwrap.fill(paragraph, 100, break_on_hyphens=False)
    _, title, lines = paragraph.split("\n", 2)
    return f"{title}\n\n```sh\n{textwrap.dedent(lines)}\n```"


def _options(context: click.Context) -> list[Row]:
    options = (p for p in context.command.params if isinstance(p, click.Option))
    records = filter(None, (option.get_help_record(context) for option in options))
    return [(f"`{flags}`", " ".join(meaning.split())) for flags, meaning in records]


if __name__ == "__main__":
    REFERENCE.write_text(reference_text())
