"""The command as a process: its environment, its signals and its pipes."""

import contextlib
import os
import pty
import random
import resource
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from testwheels.elves import extension, library
from testwheels.pairs.links import CORE, core
from testwheels.pairs.pair import wheel
from testwheels.wheels import Wheel
from wheelcheck.support.errors import WheelcheckError
from wheelcheck.support.parallel import fork_map

WHEELCHECK = [sys.executable, "-m", "wheelcheck"]


def run(*arguments, **options):
    return subprocess.run([*WHEELCHECK, *arguments], capture_output=True, text=True, **options)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """One library that is spooled to disk, and enough other members for several workers."""
    files = {f"demo/part{n}": random.Random(n).randbytes(1 << 20) for n in range(5)}
    files["demo/libbig.so"] = library() + bytes(20 << 20)
    return Wheel(files).write(tmp_path_factory.mktemp("large"))


def test_the_hosts_libraries_change_nothing(tmp_path):
    uses = {**CORE, "libgomp.so.1": [], "libc.so.6": ["gettid@GLIBC_2.30"], "": ["getrandom"]}
    path = wheel(extension(uses=uses, rpath=str(tmp_path / "host"))).write(tmp_path)
    commands = [[name, path, "--format", "json"] for name in ("check", "show")]
    before = [run(*command).stdout for command in commands]

    (tmp_path / "host").mkdir()
    (tmp_path / "host/libcore.so.1").write_bytes(core()["demo/libcore.so.1"])
    (tmp_path / "host/libgomp.so.1").write_bytes(library("libgomp.so.1"))
    variables = ("LD_LIBRARY_PATH", "AUDITWHEEL_LD_LIBRARY_PATH")
    environment = {**os.environ, **dict.fromkeys(variables, str(tmp_path / "host"))}
    after = [run(*command, env=environment, cwd=tmp_path / "host").stdout for command in commands]

    assert "libcore.so.1" in before[0] and "libgomp.so.1" in before[0]
    assert after == before


def test_nothing_from_the_wheel_is_run(tmp_path):
    mark = tmp_path / "ran"
    code = "int creat(const char *, int); __attribute__((constructor)) void go(void)"
    code += f'{{ creat("{mark}", 0600); }}'
    files = {"demo/libcore.so": library(code=code), "demo/__init__.py": f"open({str(mark)!r}, 'w')"}
    path = Wheel(files, python="py3-none").write(tmp_path)

    for command in ("check", "show", "fit", "repair"):
        assert run(command, path, cwd=tmp_path).returncode == 0
    assert not mark.exists()


def test_the_report_is_the_same_on_any_number_of_cores(large):
    one, three = (run("check", large, "--format", "json", "-j", jobs).stdout for jobs in "13")

    assert '"verdict": "pass"' in one and one == three


def test_a_full_temporary_folder_is_one_line(large, tmp_path):
    def cap_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    done = run("check", large, preexec_fn=cap_files, env={**os.environ, "TMPDIR": str(tmp_path)})

    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "TMPDIR" in done.stderr and not list(tmp_path.iterdir())


SIGNALLED_IN_A_FINALISER = """
import signal, time
from wheelcheck import cli
from wheelcheck.scan import scheduling
class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
def stall(*arguments):
    Finalised()
    time.sleep(60)
scheduling.scan_member = stall
cli.main()
"""


def test_a_signal_that_lands_in_a_finaliser_is_not_lost(large):
    command = [sys.executable, "-c", SIGNALLED_IN_A_FINALISER, "check", large, "-j", "1"]

    done = subprocess.run(command, capture_output=True, timeout=15)

    assert (done.returncode, done.stderr) == (128 + signal.SIGTERM, b"")


STALLED = """
import os, sys, time
from wheelcheck import cli
from wheelcheck.scan import scheduling
parent, scan_member = os.getpid(), scheduling.scan_member
def stall(*arguments):
    if os.getpid() == parent:
        return scan_member(*arguments)
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(60)
scheduling.scan_member = stall
cli.main()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_process_and_no_file(number, large, tmp_path):
    process = subprocess.Popen(
        [sys.executable, "-c", STALLED, "check", large, "-j", "3"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        # Under nohup the command would inherit an ignored signal, and rightly keep ignoring it.
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    workers = {int(process.stdout.readline()) for _ in range(2)}
    process.send_signal(number)

    assert (process.communicate(timeout=30)[1], process.returncode) == (b"", 128 + number)
    assert process.pid not in workers and not any(Path(f"/proc/{pid}").exists() for pid in workers)
    assert not list(tmp_path.iterdir())


def test_a_bug_is_not_mistaken_for_a_verdict():
    broken = "from wheelcheck import cli; cli.run = lambda arguments: 1 / 0; cli.main()"
    done = subprocess.run([sys.executable, "-c", broken], capture_output=True, text=True)

    assert (done.returncode, done.stderr.count("\n")) == (
        2,
        1,
    ) and "ZeroDivisionError" in done.stderr


def test_a_closed_pipe_ends_quietly(large):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*WHEELCHECK, "show", large], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)

    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("ending", ["{wheel} >&-", "gone.whl 2>/dev/full", "--odd 2>/dev/full"])
def test_a_stream_that_cannot_be_written_gives_status_2(ending, tmp_path):
    ending = ending.format(wheel=wheel(extension()).write(tmp_path))
    command = f"{shlex.join(WHEELCHECK)} show {ending}"
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)

    assert (done.returncode, "internal" in done.stderr) == (2, False)


@pytest.mark.parametrize("command", ["probe -o old.json", "show {wheel} --report json=old.json"])
def test_the_old_file_survives_a_full_disk(command, tmp_path):
    (tmp_path / "old.json").write_text("old")
    arguments = command.format(wheel=wheel(extension()).write(tmp_path / "dist")).split()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    done = run(
        *arguments,
        cwd=tmp_path,
        preexec_fn=limit,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
    )

    assert (done.returncode, (tmp_path / "old.json").read_text()) == (2, "old")
    assert {path.name for path in tmp_path.iterdir()} == {"dist", "old.json"}


def on_a_terminal(command, **environment):
    ours, theirs = pty.openpty()
    settings = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=settings):
        os.close(theirs)
        screen = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 1 << 16):
                screen += chunk
    os.close(ours)
    return screen.decode()


def test_a_terminal_gets_colour_and_a_progress_bar(large):
    impatient = "from wheelcheck.cli import main, output; output._PROGRESS_DELAY = 0; main()"
    screen = on_a_terminal([sys.executable, "-c", impatient, "check", large])

    assert "%" in screen and "\x1b[32m" in screen
    assert "\x1b[32m" not in on_a_terminal([*WHEELCHECK, "explain"], NO_COLOR="1")
    assert run("check", large).stderr == ""


def test_workers_keep_order_and_pass_errors_on():
    assert fork_map(lambda n: n * n, range(9), 3) == [n * n for n in range(9)]
    with pytest.raises(ZeroDivisionError):
        fork_map(lambda n: 1 // n, range(4), 2)
    with pytest.raises(WheelcheckError, match="worker process was killed"):
        fork_map(lambda n: os.kill(os.getpid(), signal.SIGKILL), range(4), 2)
