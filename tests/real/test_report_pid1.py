"""As in `docker build`: PID 1, with no terminal, no home and a read-only current folder."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tools.published import published_wheel
from wheelcheck.report.formats import FORMATS

SCIPY = "scipy-1.16.2-cp311-cp311-manylinux2014_x86_64.manylinux_2_17_x86_64.whl"
# The last step becomes a user whom /etc/passwd does not know.
ENTER = (
    'mount --bind . . && cd "$PWD" && mount -o remount,bind,ro . && '
    'exec unshare --map-user=54321 "$@"'
)
# The kernel ends a namespace with its PID 1, which would hide a leak. This one lists what is left.
WITNESS = """
import json, os, subprocess, sys
status = subprocess.run(sys.argv[2:], stdout=subprocess.DEVNULL).returncode
if sys.argv[1] == "wait":
    try:
        while True:
            os.wait()
    except ChildProcessError:
        pass
print(json.dumps([status, [name for name in os.listdir("/proc") if name.isdigit()]]))
"""


@pytest.fixture
def check():
    return [sys.executable, "-m", "wheelcheck", "check", published_wheel(SCIPY), "--jobs=2"]


@pytest.fixture
def contained(tmp_path):
    for name in ("here", "tmp"):
        (tmp_path / name).mkdir()

    @contextmanager
    def start(*command):
        namespaces = ["unshare", "--map-root-user", "--pid", "--kill-child", "--mount-proc"]
        with subprocess.Popen(
            [*namespaces, "sh", "-c", ENTER, "sh", *command],
            cwd=tmp_path / "here",
            env={"PATH": os.defpath, "TMPDIR": tmp_path / "tmp"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    yield start
    assert list(tmp_path.glob("*/*")) == []


def children(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                found.append(int(stat.parent.name))
    return found


def when_forked(process, depth):
    """The process `depth` levels below ours, once it has two workers."""
    while process.poll() is None:
        level = [process.pid]
        for _ in range(depth):
            level = [child for pid in level for child in children(pid)]
        if level and len(children(level[0])) >= 2:
            return level[0]
        time.sleep(0.01)
    pytest.fail(f"it forked no workers: {process.communicate()}")


def is_pid_1(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line for line in lines if line.startswith("NSpid")).split()[-1] == "1"


def test_the_container_is_as_bare_as_it_should_be(contained):
    script = "echo $$ ${HOME-none}; touch x; tty; getent passwd $(id -u) || echo nobody"
    with contained("sh", "-c", script) as process:
        out, err = process.communicate(timeout=120)
    assert out.splitlines() == ["1 none", "not a tty", "nobody"]
    assert "Read-only" in err


def test_it_writes_every_format_as_pid_1(contained, check, tmp_path):
    reports = [f"--report={name}={tmp_path}/{name}" for name in FORMATS]
    with contained(*check, *reports) as process:
        assert is_pid_1(when_forked(process, 1))
        out, err = process.communicate(timeout=120)
    assert (process.returncode, err, out) == (0, "", (tmp_path / "text").read_text())
    assert all((tmp_path / name).stat().st_size for name in FORMATS)


def test_a_report_into_the_read_only_folder_is_refused(contained, check):
    with contained(*check, "--report=html=page.html") as process:
        out, err = process.communicate(timeout=120)
    assert (process.returncode, out) == (2, "")
    assert err.endswith("its folder is read-only\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_pid_1_obeys_a_signal(contained, check, number):
    """The kernel gives PID 1 no default action, so `docker stop` needs a handler."""
    with contained(*check, "--cpu-scan=full") as process:
        os.kill(when_forked(process, 1), number)
        assert process.communicate(timeout=120) == ("", "")
    assert process.returncode == 128 + number


@pytest.mark.parametrize(
    ("number", "status"), [(0, 0), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_no_process_is_left(contained, check, number, status):
    """Not even a zombie. After SIGKILL, the workers must end by themselves."""
    patience = "wait" if number == signal.SIGKILL else "look"
    with contained(sys.executable, "-c", WITNESS, patience, *check) as process:
        os.kill(when_forked(process, 2), number)
        out, err = process.communicate(timeout=120)
    assert (json.loads(out), err) == ([status, ["1"]], "")


def test_the_witness_would_see_a_leak(contained):
    with contained(sys.executable, "-c", WITNESS, "look", "sh", "-c", "sleep 100 &") as process:
        assert len(json.loads(process.communicate(timeout=120)[0])[1]) == 2
