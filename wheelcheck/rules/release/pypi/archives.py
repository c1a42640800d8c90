"""What PyPI asks of an archive's form, and of the members that it looks at."""

import configparser
import posixpath
import re
from collections.abc import Iterator

from wheelcheck.formats.wheel.metadata import Metadata
from wheelcheck.rules.release.pypi.fault import UploadFault
from wheelcheck.scan.facts import Package, PackageForm
from wheelcheck.support.wording import quoted

_MOST_RATIO, _RATIO_ABOVE = 50, 64 << 20
_LARGEST_SEARCHED = 5 << 20  # PyPI looks for encrypted code in no larger file.
_SCRIPT_NAME = re.compile(r"[\w.-]+")
# Before metadata 2.4, License-File has no defined meaning, and uploaders do not send it.
BEFORE_LICENSE_FILES = ("", "1.0", "1.1", "1.2", "2.0", "2.1", "2.2", "2.3")
_REPACK = "pack it again with `wheel unpack` and `wheel pack`"
_REBUILD = "build the sdist again with `python -m build --sdist`"


def refusals(package: Package) -> Iterator[UploadFault]:
    metadata, archive = package.metadata, package.archive
    assert metadata is not None and archive is not None
    is_wheel = package.form is PackageForm.WHEEL
    if is_wheel:
        yield from _of_zip(package)
        yield from _of_entry_points(metadata.entry_points or b"")
        if metadata.record_has_blank_line:
            yield UploadFault("record", "a RECORD with a blank line in it", _REPACK)
    else:
        yield from _of_top_folder(package, metadata)
    # An sdist of another kind is refused for its name already.
    for form, member in archive.oddities if is_wheel or package.path.suffix == ".gz" else ():
        what = f"{form}, as at `{member}`" if member else form
        yield UploadFault("archive", what, _REPACK if is_wheel else _REBUILD)
    yield from _of_licences(package, metadata)
    yield from _of_encrypted_code(package)


def _of_zip(package: Package) -> Iterator[UploadFault]:
    archive = package.archive
    assert archive is not None
    inflated = sum(member.size for member in package.members)
    if inflated > _RATIO_ABOVE and inflated > _MOST_RATIO * archive.size:
        ratio = inflated // archive.size
        what = f"a wheel that inflates to {ratio:,} times its size (at most {_MOST_RATIO})"
        yield UploadFault("ratio", what, "leave out the padding, or store that member uncompressed")
    if archive.data_descriptors:
        what = f"ZIP data descriptors, as on {quoted(archive.data_descriptors, 1)}"
        yield UploadFault("descriptors", what, _REPACK)
    if archive.stray_bytes:
        what = f"the {archive.stray_bytes:,} bytes of leading or trailing data in the ZIP"
        yield UploadFault("stray bytes", what, _REPACK)


def _of_top_folder(package: Package, metadata: Metadata) -> Iterator[UploadFault]:
    names = {member.name for member in package.members}
    folder = posixpath.normpath(metadata.folder)
    if folder == "." or any(posixpath.normpath(n).partition("/")[0] != folder for n in names):
        tops = sorted({name.partition("/")[0] for name in names})
        yield UploadFault(
            "layout", f"an sdist that unpacks to {quoted(tops)}, not one folder", _REBUILD
        )
    elif (wanted := f"{folder}/PKG-INFO") not in names:
        yield UploadFault("layout", f"an sdist with no member named exactly `{wanted}`", _REBUILD)


def _of_licences(package: Package, metadata: Metadata) -> Iterator[UploadFault]:
    if metadata.metadata_version in BEFORE_LICENSE_FILES:
        return
    names = {member.name for member in package.members}
    if package.form is PackageForm.WHEEL:
        folder, place = f"{metadata.folder}/licenses", "`licenses/`"
    else:
        folder, place = metadata.folder, "the sdist"
        names = {name.rstrip("/") for name in names}
    stated = (name for name in metadata.license_files if name)
    if absent := [name for name in stated if posixpath.join(folder, name) not in names]:
        what = f"a License-File that is not in {place}: {quoted(absent)}"
        yield UploadFault("license", what, "include the file, or drop the field")


class _EntryPoints(configparser.ConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return optionstr  # Names that differ only in case are different names.


def _of_entry_points(content: bytes) -> Iterator[UploadFault]:
    parser = _EntryPoints(delimiters=["="])
    try:
        parser.read_string(content.decode(), "entry_points.txt")
    except UnicodeError:
        yield UploadFault(
            "entry points", "an `entry_points.txt` that is not UTF-8", "save it as UTF-8"
        )
        return
    except configparser.Error as error:
        what = f"an `entry_points.txt` that is not valid: {' '.join(str(error).split())[:200]}"
        yield UploadFault(
            "entry points", what, "give each entry point once, as `name = module:object`"
        )
        return
    groups = filter(parser.has_section, ("console_scripts", "gui_scripts"))
    names = (name for group in groups for name in parser.options(group))
    if invalid := tuple(name for name in names if not _SCRIPT_NAME.fullmatch(name)):
        hint = "use only letters, digits, `_`, `.` and `-` in it"
        yield UploadFault("scripts", f"the script name {quoted(invalid)}", hint, names=invalid)


def _of_encrypted_code(package: Package) -> Iterator[UploadFault]:
    found = [m for m in package.members if m.encrypted_by and m.size <= _LARGEST_SEARCHED]
    for tool in sorted({member.encrypted_by for member in found}):
        names = quoted((member.name for member in found if member.encrypted_by == tool), 1)
        what = f"code that bears the marks of {tool}'s encryption, as in {names}"
        yield UploadFault(
            "encrypted code", what, "publish the code unencrypted, or on another index"
        )
