"""Turn a signal that asks the process to end into an exception."""

import signal
import sys
from types import FrameType
from typing import NoReturn


class Interrupted(BaseException):
    """A signal asked the process to end.

    Like KeyboardInterrupt, it unwinds the stack, so that temporary files and workers are removed.
    """


def raise_on_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _raise_interrupted)
    if sys.platform != "win32":
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
            signal.signal(signal.SIGHUP, _raise_interrupted)
        sys.unraisablehook = _raise_again_soon


def _raise_interrupted(number: int, frame: FrameType | None) -> NoReturn:
    raise Interrupted(number)


def _raise_again_soon(dropped: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that is raised in a finaliser, and every import runs one."""
    if sys.platform != "win32" and isinstance(dropped.exc_value, Interrupted):
        (number,) = dropped.exc_value.args
        signal.signal(signal.SIGALRM, lambda _, frame: _raise_interrupted(number, frame))
        signal.setitimer(signal.ITIMER_REAL, 0.01)
    else:
        sys.__unraisablehook__(dropped)
