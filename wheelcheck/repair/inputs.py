"""Sort the inputs into wheels to rewrite, files to leave alone, and those that cannot be read."""

from pathlib import Path
from typing import NamedTuple

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.repair.model import LeftAlone
from wheelcheck.scan.facts import Package, PackageForm
from wheelcheck.scan.options import ScanOptions
from wheelcheck.scan.packages import scan_file
from wheelcheck.sources.inputs import Inputs, Unreadable, find_files
from wheelcheck.support.errors import InputError, WheelcheckError

_SDIST = "it is a source distribution (sdist)"


class InputWheel(NamedTuple):
    package: Package
    state: tuple[int, ...]  # Of its file, before the scan.

    def require_unchanged(self) -> None:
        if _file_state(Path(self.package.path)) != self.state:
            raise InputError("it changed while it was being read")


class SortedInputs(NamedTuple):
    paths: list[Path]
    wheels: list[InputWheel]
    left_alone: list[LeftAlone]
    failures: list[Unreadable]


def sort_inputs(inputs: Inputs, options: ScanOptions, for_linux: bool) -> SortedInputs:
    """`for_linux`: a Linux tag or target was asked for, which no Android wheel can meet."""
    given = list(inputs)
    paths, failures = find_files(given, with_sdists=False)
    wheels, left_alone = [], []
    for path in paths:
        try:
            state = _file_state(path)
            packages = [] if path.is_dir() else scan_file(path, options)
            if packages and _is_left_alone(packages[0], for_linux):
                left_alone.append(LeftAlone(str(path), _why_left_alone(packages[0])))
            elif packages and packages[0].form is PackageForm.WHEEL:
                wheels.append(InputWheel(packages[0], state))
            else:
                raise InputError("it is not a wheel")
        except WheelcheckError as error:
            failures.append(Unreadable(str(path), str(error)))
    if not wheels:  # A run that has nothing to write must not pass.
        return SortedInputs(paths, [], [], [*failures, *(Unreadable(*f) for f in left_alone)])
    # A folder's sdists are only named, so that a damaged one does not fail the repair of a wheel.
    sdists = set(find_files(given)[0]).difference(paths)
    left_alone += (LeftAlone(str(path), _SDIST) for path in sorted(sdists))
    return SortedInputs(paths, wheels, left_alone, failures)


def _is_left_alone(package: Package, for_linux: bool) -> bool:
    return package.has_unread_code or (for_linux and package.libc == ANDROID)


def _why_left_alone(package: Package) -> str:
    if system := ANDROID if package.libc == ANDROID else package.other_system:
        return f"it is a wheel for {system} (`{package.platform_tags[0]}`), not for Linux"
    return _SDIST


def _file_state(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from None
    return status.st_ino, status.st_size, status.st_mtime_ns
