"""What ten times the input costs: `python -m benchmarks.scaling [SERIES...]`."""

import json
import random
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.images import write_many_entries
from benchmarks.measure import Command, Cost, cost_of, print_head, print_row, typical
from testwheels.elves import extension, library
from testwheels.environments import Venv
from testwheels.pairs.pair import wheel
from testwheels.profiles import FLAGS, profile
from testwheels.projects import LOCK_HEAD, lock_entry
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


def chain(count: int, folder: Path) -> Command:
    """As many modules, each of which loads the whole of one chain of libraries."""
    link = library("libA00000.so", uses={"libB00000.so": []}, defines=["here"], rpath="$ORIGIN")
    module = extension(uses={"libA00000.so": ["here"]}, rpath="$ORIGIN/..")
    files = {f"demo/libA{count:05}.so": library()}
    for number in range(count):
        own, following = b"libA%05d" % number, b"libA%05d" % (number + 1)
        files[f"demo/{own.decode()}.so"] = link.replace(b"libA00000", own).replace(
            b"libB00000", following
        )
        files[f"demo/m{number}/_core.abi3.so"] = module
    return ["check", Wheel(files).write(folder)]


def _projects(count: int) -> list[Wheel]:
    """Each has a module, and requires the one before it."""
    module = extension()
    return [
        Wheel({f"p{n}/_core.abi3.so": module}, project=f"p{n}", requires=[f"p{n - 1}"][:n])
        for n in range(count)
    ]


def wheels(count: int, folder: Path) -> Command:
    for built in _projects(count):
        built.write(folder / "dist")
    return ["check", "dist"]


def distributions(count: int, folder: Path) -> Command:
    return ["fit", Venv(_projects(count)).write(folder / "env")]


def lock_entries(count: int, folder: Path) -> Command:
    entries = [lock_entry(built.write(folder / "dist")) for built in _projects(count)]
    (folder / "pylock.toml").write_text(LOCK_HEAD + "".join(entries))
    return ["fit", "--target=rocky-9", "--python=3.11", "--no-cache", "pylock.toml"]


def image_layers(count: int, folder: Path) -> Command:
    write_many_entries(folder / "image.tar", count, 30 * count)
    return ["fit", "--target=centos-7", "image.tar"]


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
    (megabytes, 100),
    (members, 10_000),
    (symbols, 20_000),
    (libraries, 200),
    (chain, 100),
    (wheels, 400),
    (distributions, 500),
    (lock_entries, 200),
    (image_layers, 300),
    (profiles, 500),
)


def measured(work: Work, count: int, runs: int = 5) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        command = ["wheelcheck", *work(count, Path(folder))]
        return typical([cost_of(command, Path(folder)) for _ in range(runs)])


def main(names: Sequence[str]) -> None:
    print_head("What grows", "From", "Seconds added", "To", "Seconds added", "Ratio", "Peak MB")
    for work, count in SERIES:
        if names and work.__name__ not in names:
            continue
        start, few, many = (measured(work, n) for n in (1, count, 10 * count))
        added = few.seconds - start.seconds, many.seconds - start.seconds
        print_row(
            *(
                work.__name__.replace("_", " "),
                f"{count:,}",
                f"{added[0]:.2f}",
                f"{10 * count:,}",
                f"{added[1]:.2f}",
            ),
            *(f"{added[1] / added[0]:.1f}", f"{many.megabytes:.0f}"),
        )


if __name__ == "__main__":
    main(sys.argv[1:])
