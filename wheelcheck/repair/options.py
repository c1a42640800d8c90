"""What the user asks of `retag` and `repair`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from wheelcheck.targets.policy.tags import LinuxTag

PATCHERS = ("patchelf", "lief", "lief-patchelf", "none")


@dataclass(frozen=True)
class RepairOptions:
    """What `repair` may change inside a wheel."""

    lib_suffix: str = ".libs"
    first_folders: tuple[str, ...] = ()  # Searched where the loader searches LD_LIBRARY_PATH.
    library_path: tuple[str, ...] = ()  # LD_LIBRARY_PATH itself, which follows them.
    system_folders: tuple[str, ...] | None = None  # None means this machine's.
    include: tuple[str, ...] = ()
    clear_execstack: bool = False
    rebind: bool = False
    backport: bool = False
    runtime: Path | None = None  # The folder with a C++ runtime for `backport`.
    strip: bool = False
    patcher: str = "patchelf"


@dataclass(frozen=True)
class RewriteRequest:
    """How to write the new wheels, and into which folder."""

    folder: Path
    plat: LinuxTag | None = None  # None means the best true tag.
    repair: RepairOptions | None = None  # None for `retag`.
    only_plat: bool = False
    update_tags: bool = True
    check_isa: bool = False
    allow_pure: bool = False
    compression_level: int | None = None  # With a level, every member is compressed afresh.
    source_date_epoch: int | None = None
    dry_run: bool = False
    # For a hint that gives the command again: the options to keep, and each download's name.
    repeated_options: tuple[str, ...] = ()
    given_as: Mapping[PurePath, str] = field(default_factory=dict)
