"""Generate `docs/reference/rules.md` from the rules themselves."""

import textwrap
from pathlib import Path

from wheelcheck.rules.registry import rules_by_heading

REFERENCE = Path(__file__).parent.parent / "docs/reference/rules.md"

_INTRODUCTION = """\
<!-- Made by `make docs` from wheelcheck/rules/. Edit the rules, not this page. -->
# Rules

`wheelcheck explain RULE` prints the same text. Each rule shows its usual severity.

| Severity | Meaning |
|---|---|
| error | The wheel fails somewhere that its tag or the target promises. |
| warning | A real risk, or a need that cannot be proved met. |
| note | Information. It never changes the verdict. |"""


def reference_text() -> str:
    blocks = [_INTRODUCTION]
    for title, rules in rules_by_heading().items():
        blocks.append(f"## {title}")
        for rule in rules:
            paragraphs = (
                f"**{rule.severity}**: {rule.summary}",
                rule.explanation,
                f"Remedy: {rule.remedy}.",
            )
            blocks += [
                f"### {rule.id}",
                *(textwrap.fill(p, 100, break_on_hyphens=False) for p in paragraphs),
            ]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    REFERENCE.write_text(reference_text())
