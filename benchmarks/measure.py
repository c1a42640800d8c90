"""Time whole processes."""

import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # The peak resident memory of the largest process.
    cpu_seconds: float  # User and system time, of all its processes.


# A child inherits its parent's peak memory, so a small process must be the one to start it.
_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
seconds, cpu_seconds = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
print(os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss, cpu_seconds)
"""


def cost_of(command: Command, folder: Path, expected_status: int = 0) -> Cost:
    os.sync()  # Writing back the last run's files would slow this one.
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *command]
    done = subprocess.run(launch, cwd=folder, capture_output=True, text=True, check=True)
    status, seconds, kibibytes, cpu_seconds = map(float, done.stdout.split())
    if status != expected_status:
        raise RuntimeError(f"{command} ended with {status:.0f}:\n{done.stderr}")
    return Cost(seconds, kibibytes * 1024 / 1e6, cpu_seconds)


def typical(costs: Sequence[Cost]) -> Cost:
    seconds, megabytes, cpu_seconds = zip(*costs, strict=True)
    return Cost(statistics.median(seconds), max(megabytes), statistics.median(cpu_seconds))


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_head(*titles: str) -> None:
    print_row(*titles)
    print("|" + "---|" * len(titles))
