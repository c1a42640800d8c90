"""How PyPI wants a file, and a wheel's `.dist-info` folder, to be named."""

import os
from collections.abc import Iterator

from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from wheelcheck.formats.wheel.file_name import parse_wheel_name
from wheelcheck.formats.wheel.metadata import Metadata
from wheelcheck.rules.release.pypi.fault import UploadFault, shown
from wheelcheck.scan.facts import Package, PackageForm

_LONGEST_NAME = 255 - len(".metadata")  # PyPI stores a wheel's METADATA in a file beside it.
_BACK_END = "build it with a current back end"


def refusals(package: Package) -> Iterator[UploadFault]:
    metadata = package.metadata
    assert metadata is not None
    try:
        version = Version(metadata.version)
    except InvalidVersion:
        version = None
        what = f"the invalid version {shown(metadata.version)}"
        yield UploadFault("version", what, "use a PEP 440 version")
    if version and version.local:
        what = f"the local version {shown(metadata.version)}"
        yield UploadFault("version", what, f"drop `+{version.local}`")
    project = canonicalize_name(metadata.project).replace("-", "_")
    if package.form is PackageForm.WHEEL:
        yield from _of_wheel(package, metadata, project, version)
    elif version and package.path.name != (wanted := f"{project}-{version}.tar.gz"):
        yield UploadFault("name", f"an sdist that is not named {shown(wanted)}", _BACK_END)


def _of_wheel(
    package: Package, metadata: Metadata, project: str, version: Version | None
) -> Iterator[UploadFault]:
    file_name = package.path.name
    name = parse_wheel_name(file_name)
    if name and name.variant and not package.misnamed:
        what = f"`-{name.variant}` after the tags in the file name"
        yield UploadFault("name", what, "end the name with the platform tag")
    elif package.misnamed or not name or name.project != project:
        what = f"a file name that is not normalised, as `{project}-{metadata.version}-...` is"
        yield UploadFault("name", what, _BACK_END)
    elif version and not _is_valid(file_name):
        yield UploadFault("name", "a file name whose version or tags are not valid", _BACK_END)
    elif metadata.folder != (wanted := f"{name.project}-{name.version}.dist-info"):
        what = f"the folder {shown(metadata.folder)}: it looks for exactly {shown(wanted)}"
        yield UploadFault("dist-info", what, f"{_BACK_END}, and do not rename it")
    if (length := len(os.fsencode(file_name))) > _LONGEST_NAME:
        what = f"a file name of {length} bytes (at most {_LONGEST_NAME})"
        yield UploadFault("name length", what, "give the wheel fewer tags")


def _is_valid(file_name: str) -> bool:
    try:
        parse_wheel_filename(file_name)
    except InvalidWheelFilename:
        return False
    return True
