"""wheelcheck beside auditwheel, `wheel tags` and the floor, on published wheels."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import Command, Cost, cost_of, print_head, print_row, typical
from tools.published import published_wheel

RUNS = 5
JAXLIB = "jaxlib-0.10.2-cp311-cp311-manylinux_2_27_x86_64.whl"
SCIPY = "scipy-1.16.2-cp311-cp311-manylinux2014_x86_64.manylinux_2_17_x86_64.whl"
PJRT = "jax_cuda12_pjrt-0.10.2-py3-none-manylinux_2_27_x86_64.whl"
CFFI = "cffi-2.1.1-cp311-cp311-manylinux2014_x86_64.manylinux_2_17_x86_64.whl"
VTK = "vtk-9.7.3-cp311-cp311-manylinux2014_x86_64.manylinux_2_17_x86_64.whl"
PYSIDE = "pyside6_essentials-6.12.1-cp310-abi3-manylinux_2_34_x86_64.whl"
TORCH = "torch-2.14.1-cp311-cp311-manylinux_2_28_x86_64.whl"
# With the exit status of `check`. PySide6 needs libraries that no policy allows.
LARGE_WHEELS = {JAXLIB: 0, PJRT: 0, TORCH: 0, SCIPY: 0, PYSIDE: 1, VTK: 0}
FLOOR = [sys.executable, str(Path(__file__).with_name("floor.py").resolve())]


class Race(NamedTuple):
    wheel: str
    ours: str
    peer: str
    goal: float  # Times the peer's speed.


RACES = (
    Race(JAXLIB, "check", "auditwheel show", 2.6),
    Race(JAXLIB, "check --cpu-scan off", "auditwheel show", 3.3),
    Race(SCIPY, "check", "auditwheel show", 14),
    Race(PJRT, "check", "auditwheel show", 1.1),
    Race(CFFI, "check", "auditwheel show", 1.4),
    Race(
        JAXLIB,
        "retag --plat manylinux_2_28_x86_64",
        "wheel tags --platform-tag manylinux_2_28_x86_64",
        7.5,
    ),
    Race(JAXLIB, "repair", "auditwheel repair", 11),
)


def on_a_copy(command: Command, wheel: Path) -> Cost:
    """`wheel tags` writes beside its input."""
    with tempfile.TemporaryDirectory() as folder:
        return cost_of([*command, shutil.copy(wheel, folder)], Path(folder))


def release_of(wheel: str) -> str:
    return " ".join(wheel.split("-")[:2])


def beside_peers() -> None:
    print_head("Work", "Seconds", "MB", "Peer", "Its seconds", "Its MB", "Speed-up", "Goal")
    for race in RACES:
        wheel = published_wheel(race.wheel)
        commands = (["wheelcheck", *race.ours.split()], race.peer.split())
        # They take turns, so that a slow minute on the machine slows both.
        runs = [[on_a_copy(command, wheel) for command in commands] for _ in range(RUNS)]
        ours, peer = map(typical, zip(*runs, strict=True))
        print_row(
            f"`{race.ours.partition(' --plat')[0]}` {release_of(race.wheel)}",
            *(f"{ours.seconds:.2f}", f"{ours.megabytes:.0f}"),
            f"`{' '.join(race.peer.split()[:2])}`",
            *(f"{peer.seconds:.2f}", f"{peer.megabytes:.0f}"),
            *(f"{peer.seconds / ours.seconds:.1f}", f"{race.goal}"),
        )


def beside_the_floor() -> None:
    print_head("`check` of", "Seconds", "CPU seconds", "MB", "Floor's seconds", "Times the floor")
    for name, status in LARGE_WHEELS.items():
        wheel = published_wheel(name)
        runs = [
            (
                cost_of(["wheelcheck", "check", wheel], wheel.parent, status),
                cost_of([*FLOOR, wheel], wheel.parent),
            )
            for _ in range(RUNS)
        ]
        ours, floor = map(typical, zip(*runs, strict=True))
        print_row(
            release_of(name),
            *(f"{ours.seconds:.2f}", f"{ours.cpu_seconds:.2f}", f"{ours.megabytes:.0f}"),
            *(f"{floor.seconds:.2f}", f"{ours.seconds / floor.seconds:.1f}"),
        )


if __name__ == "__main__":
    beside_the_floor()
    print()
    beside_peers()
