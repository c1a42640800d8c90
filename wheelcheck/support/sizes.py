"""Sizes as people write them."""

import re

from wheelcheck.support.errors import WheelcheckError

_POWERS = "KMGT"


def parse_size(text: str) -> int:
    """`100MiB` and `100M` count in 1024s, `100MB` in 1000s."""
    match = re.fullmatch(
        r"([0-9][0-9_]{0,20}(?:\.[0-9]+)?) ?(?:([KMGT])(IB|B)?|B)?", text.upper().strip()
    )
    if not match:
        raise WheelcheckError(f"`{text}` is not a number such as `500` or `100MiB`")
    unit = (1000 if match[3] == "B" else 1024) ** (_POWERS.find(match[2] or "-") + 1)
    return round(float(match[1].replace("_", "")) * int(unit))


def size_text(size: int) -> str:
    power = min(max(size.bit_length() - 1, 0) // 10, len(_POWERS))
    if not power:
        return f"{size} bytes"
    return f"{size / 1024**power:.1f}".removesuffix(".0") + f" {_POWERS[power - 1]}iB"


def saving_text(saving: int, whole: int) -> str:
    """An estimate, to follow "would save"."""
    if saving * 100 < whole or not saving:
        return "next to nothing"
    return f"about {size_text(saving)} ({saving / whole:.0%})"
