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
FLOOR = [sys.executable, str(Path(__file__).with_name("floor.py").resolve())]


class Race(NamedTuple):
    wheel: str
    ours: str
    peer: str
    goal: float  # Times the peer's speed.


RACES = (
    Race(JAXLIB, "check", "auditwheel show", 1.5),
    Race(JAXLIB, "check --cpu-scan off", "auditwheel show", 2.7),
    Race(SCIPY, "check", "auditwheel show", 6),
    Race(PJRT, "check", "auditwheel show", 0.8),
    Race(CFFI, "check", "auditwheel show", 0.8),
    Race(
        JAXLIB,
        "retag --plat manylinux_2_28_x86_64",
        "wheel tags --platform-tag manylinux_2_28_x86_64",
        6,
    ),
    Race(JAXLIB, "repair", "auditwheel repair", 5),
)


def on_a_copy(command: Command, wheel: Path) -> Cost:
    """`wheel tags` writes beside its input."""
    with tempfile.TemporaryDirectory() as folder:
        return cost_of([*command, shutil.copy(wheel, folder)], Path(folder))


def main() -> None:
    print_head(
        "Work", "Seconds", "MB", "Peer", "Its seconds", "Its MB", "Speed-up", "Goal", "Floor's"
    )
    for race in RACES:
        wheel = published_wheel(race.wheel)
        commands = (["wheelcheck", *race.ours.split()], race.peer.split(), FLOOR)
        # They take turns, so that a slow minute on the machine slows all three.
        runs = [[on_a_copy(command, wheel) for command in commands] for _ in range(RUNS)]
        ours, peer, floor = map(typical, zip(*runs, strict=True))
        print_row(
            f"`{race.ours.partition(' --plat')[0]}` {' '.join(race.wheel.split('-')[:2])}",
            *(f"{ours.seconds:.2f}", f"{ours.megabytes:.0f}"),
            f"`{' '.join(race.peer.split()[:2])}`",
            *(f"{peer.seconds:.2f}", f"{peer.megabytes:.0f}"),
            *(
                f"{peer.seconds / ours.seconds:.1f}",
                f"{race.goal}",
                f"{peer.seconds / floor.seconds:.1f}",
            ),
        )


if __name__ == "__main__":
    main()
