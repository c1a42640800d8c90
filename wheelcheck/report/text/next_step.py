"""The lines that say what to do next."""

from wheelcheck.model.findings import NextStep
from wheelcheck.report.text.page import Page


def shortened_hint(page: Page, hint: str, step: NextStep | None) -> str:
    """A command that is longer than a line is printed once, at the end."""
    if step and step.command.isprintable() and len(step.command) > page.width:
        return hint.replace(f"`{step.command}`", "the command at the end")
    return hint


def write_next_step(page: Page, step: NextStep | None) -> None:
    """A command that would be printed with escapes in it could not be pasted, and is left out."""
    if step and step.command.isprintable():
        page.gap()
        page.line(f"{step.purpose}:", "next: ", colour="blue")
        page.command(step.command)
