"""Write `policies/symbols/bionic.txt` from the linker scripts in a clone of bionic.

python -m tools.make_bionic_symbols CLONE
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from wheelcheck.targets.policy.android import OLDEST_LEVEL

TABLE = Path(__file__).parent.parent / "policies" / "symbols" / "bionic.txt"
_ARCHES = {"aarch64": "arm64", "armv7l": "arm", "i686": "x86", "x86_64": "x86_64"}
_BLOCK = re.compile(r"^\w+ \{(.*)\n((?s:.*?))^\}", re.MULTILINE)
_SYMBOL = re.compile(r"^ +(\w+);(.*)", re.MULTILINE)


def symbols(script: str) -> Iterator[tuple[str, list[int | None]]]:
    """Each symbol with its first level on each architecture, from the comments of a script."""
    for block_tags, body in _BLOCK.findall(script):
        for name, tags in _SYMBOL.findall(body):
            yield name, [_level(tags.split(), block_tags.split(), a) for a in _ARCHES.values()]


def _level(own: list[str], of_block: list[str], arch: str) -> int | None:
    for tags in (own, of_block):
        if (only := {*_ARCHES.values(), "riscv64"}.intersection(tags)) and arch not in only:
            return None
    for tags in (own, of_block):
        values = dict(tag.split("=") for tag in tags if "=" in tag)
        if level := values.get(f"introduced-{arch}") or values.get("introduced"):
            return max(int(level), OLDEST_LEVEL)
    return OLDEST_LEVEL


def table(clone: Path) -> str:
    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", "-C", clone, *arguments], text=True)

    rows: dict[str, tuple[str, list[int | None]]] = {}
    for library in ("libc", "libm", "libdl"):
        for name, levels in symbols(git("show", f"HEAD:{library}/{library}.map.txt")):
            first, earlier = rows.get(name, (f"{library}.so", levels))
            pairs = zip(earlier, levels, strict=True)
            rows[name] = first, [min(filter(None, pair), default=None) for pair in pairs]
    # The highest level was still being developed, so its list may be incomplete.
    newest = max(level or 0 for _, levels in rows.values() for level in levels) - 1
    head = [
        f"# Made by tools/make_bionic_symbols.py from bionic {git('rev-parse', 'HEAD')[:12]}.",
        f"newest {newest}",
        f"architectures {' '.join(_ARCHES)}",
        "",
    ]
    body = (
        " ".join([name, library, *(str(level or ".") for level in levels)])
        for name, (library, levels) in sorted(rows.items())
        if any(levels)
    )
    return "\n".join([*head, *body]) + "\n"


if __name__ == "__main__":
    TABLE.write_text(table(Path(sys.argv[1])))
