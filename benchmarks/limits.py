"""The memory that an input takes just below each limit: `python -m benchmarks.limits`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.images import write_tree
from benchmarks.locks import FIT, pylock
from benchmarks.measure import Command, print_head, print_row
from benchmarks.scaling import Work, measured
from testwheels.toolchain import shared_library
from testwheels.wheels import Wheel
from wheelcheck.formats.zip.limits import Limits

_SPARE = 5000  # For what the generators add, such as folders and metadata.


def members(count: int, folder: Path) -> Command:
    """With names as long as those of a generated API client."""
    name = "demo/generated/resource_{}/operations/item_request_builder_{}.py"
    return ["check", Wheel({name.format(n // 50, n): "#" for n in range(count)}).write(folder)]


def entries(count: int, folder: Path) -> Command:
    write_tree(folder / "image.tar", count)
    return ["fit", "--target=centos-7", "image.tar"]


def _with_assembly(text: str, folder: Path) -> Command:
    files = {"a.s": f".data\n{text}"}
    library = shared_library("a.s", "-nostdlib", "-Wl,-z,noexecstack", files=files)
    return ["check", Wheel({"demo/libcore.so": library}).write(folder)]


def table(count: int, folder: Path) -> Command:
    return _with_assembly(f"cell: .rept {count}\n.quad cell\n.endr\n", folder)


def symbols(count: int, folder: Path) -> Command:
    definition = ".globl demo_function_{0}\ndemo_function_{0}: .byte 0\n"
    return _with_assembly("".join(map(definition.format, range(count))), folder)


def metadata(size: int, folder: Path) -> Command:
    """A lock file, which takes more memory for its size than a RECORD or an index's page."""
    text = pylock(1000 * size // len(pylock(1000)))
    (folder / "pylock.toml").write_text(text[: text.rindex("[[packages]]", 0, size)])
    return [*FIT[1:], "pylock.toml", "--no-download"]


def main(names: Sequence[str]) -> None:
    print_head("Limit", "Default", "Seconds", "Peak MB")
    work: Work
    for work in (members, entries, table, symbols, metadata):
        if work.__name__ in names or not names:
            limit = getattr(Limits(), work.__name__)
            cost = measured(work, limit - _SPARE, runs=1)
            figures = f"{limit:,}", f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}"
            print_row(f"`{work.__name__}`", *figures)


if __name__ == "__main__":
    main(sys.argv[1:])
