"""How a scan is carried out."""

from collections.abc import Callable
from dataclasses import dataclass, field

from wheelcheck.cpu.scan import Mode
from wheelcheck.formats.zip.limits import Limits
from wheelcheck.support.parallel import usable_cores

Progress = Callable[[str, int, int], None]  # (input's name, work done, total work)


@dataclass(frozen=True)
class ScanOptions:
    limits: Limits = field(default_factory=Limits)
    jobs: int = field(default_factory=usable_cores)
    cpu_scan: Mode = "auto"
    progress: Progress | None = None
    linking_only: bool = False  # Machine code and device code are left unread.
    estimates_stripping: bool = False  # It takes some time, and few questions need it.
    linux_only: bool = False  # The question has no answer for sdists and other systems' wheels.
