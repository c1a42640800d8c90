"""What ten times the bytes, members, symbols, libraries or nodes cost."""

import json
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.measure import Command, Cost, cost_of, print_head, print_row, typical
from testwheels.elves import extension, library
from testwheels.pairs.pair import wheel
from testwheels.profiles import FLAGS, profile
from testwheels.toolchain import shared_library
from testwheels.wheels import Wheel

Work = Callable[[int, Path], Command]


def megabytes(count: int, folder: Path) -> Command:
    block = bytes(random.Random(0).choices(range(16), k=1_000_000))
    return ["check", wheel(extension() + block * count).write(folder)]


def members(count: int, folder: Path) -> Command:
    return ["check", Wheel({f"demo/d{n // 1000}/f{n}.py": "#" for n in range(count)}).write(folder)]


def symbols(count: int, folder: Path) -> Command:
    """One library defines them, and another needs them all."""
    numbers = range(count)
    given = {"a.s": ".data\n" + "".join(f".globl s{n}\ns{n}: .byte 0\n" for n in numbers)}
    flags = ["a.s", "-nostdlib", "-Wl,-z,noexecstack"]
    core = shared_library(*flags, "-Wl,-soname,libcore.so", files=given)
    taken = ".data\n" + "".join(f".quad s{n}\n" for n in numbers)
    user = shared_library(
        *flags, "libcore.so", "-Wl,-rpath,$ORIGIN", files={"a.s": taken, "libcore.so": core}
    )
    return ["check", Wheel({"demo/libcore.so": core, "demo/libuser.so": user}).write(folder)]


def libraries(count: int, folder: Path) -> Command:
    user = library(uses={"libcore.so": ["answer"]}, rpath="$ORIGIN")
    files = {f"demo/lib{n}.so": user for n in range(count)}
    files["demo/libcore.so"] = library("libcore.so", defines=["answer"])
    return ["check", Wheel(files).write(folder)]


def profiles(count: int, folder: Path) -> Command:
    """In a dozen groups."""
    (folder / "nodes").mkdir(parents=True)
    kinds = [
        (flags, driver)
        for flags in FLAGS.values()
        for driver in ("470.82", "535.54", "550.54", "580.95")
    ]
    for number in range(count):
        flags, driver = kinds[number % len(kinds)]
        node = profile(f"node{number:04}", cpu={"flags": flags}, driver=driver)
        (folder / f"nodes/node{number}.json").write_text(json.dumps(node))
    return ["fit", "--target", folder / "nodes", wheel(extension()).write(folder)]


SERIES: tuple[tuple[Work, int], ...] = (
    (megabytes, 50),
    (members, 10_000),
    (symbols, 20_000),
    (libraries, 200),
    (profiles, 500),
)


def measured(work: Work, count: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        command = ["wheelcheck", *work(count, Path(folder))]
        return typical([cost_of(command, Path(folder)) for _ in range(3)])


def main() -> None:
    print_head("What grows", "From", "Seconds added", "To", "Seconds added", "Ratio", "Peak MB")
    for work, count in SERIES:
        start, few, many = (measured(work, n) for n in (1, count, 10 * count))
        added = few.seconds - start.seconds, many.seconds - start.seconds
        print_row(
            *(work.__name__, f"{count:,}", f"{added[0]:.2f}", f"{10 * count:,}", f"{added[1]:.2f}"),
            *(f"{added[1] / added[0]:.1f}", f"{many.megabytes:.0f}"),
        )


if __name__ == "__main__":
    main()
