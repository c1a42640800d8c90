"""What `show` says of an input's bundled libraries, and of where its bytes are."""

import posixpath
from collections.abc import Sequence

from wheelcheck.audit.summary.bundled import BundledLibrary, VersionSource
from wheelcheck.audit.summary.sizes import FileKind, SizeSummary
from wheelcheck.report.text.page import Page
from wheelcheck.support.sizes import saving_text, size_text

_MOST_NAMES = 40
_LONGEST_CELL = 40
_MOST_LARGE_FILES = 3
_ELF = (FileKind.MODULES, FileKind.LIBRARIES, FileKind.OTHER_NATIVE)


def write_bundled(page: Page, libraries: Sequence[BundledLibrary]) -> None:
    if not libraries:
        return
    page.heading("Bundled libraries")
    rows = [
        [
            page.shortened(library.name, _LONGEST_CELL),
            page.shortened(library.version or "?", _LONGEST_CELL),
            *([size_text(library.size)] if page.verbose else []),
            f"{library.file}; " * page.verbose + _origin(library),
        ]
        for library in libraries
        if library.version or page.verbose
    ]
    page.table(rows, indent=2)
    unknown = [library.name for library in libraries if not library.version]
    if unknown and not page.verbose:
        page.line(f"version not known: {page.few(unknown, _MOST_NAMES)}", "  ", hang=6)


def _origin(library: BundledLibrary) -> str:
    """Where its version came from."""
    if library.version_source is None:
        return "version not known"
    if library.version_source is VersionSource.FILE_NAME:
        return "from the file name"
    listed = f"{library.package} {library.package_version}"
    if library.version_source is VersionSource.SBOM:
        return f"from the SBOM ({listed})"
    teller = library.version_file or library.file
    origin = "the library" if teller == library.file else posixpath.basename(teller)
    disagrees = library.package_version and str(library.version) not in library.package_version
    return f"stated in {origin}; the SBOM has {listed}" if disagrees else f"stated in {origin}"


def write_sizes(page: Page, size: int, sizes: SizeSummary) -> None:
    if not sizes.parts:
        return
    page.heading("Size")
    is_zip = sizes.parts[0].packed is not None
    rows = [["", "packed", "unpacked", "files"]]
    total = sum(part.files for part in sizes.parts)
    for label, packed, unpacked, files in (
        *((part.kind, part.packed, part.unpacked, part.files) for part in sizes.parts),
        ("in all", size, sizes.unpacked, total),
    ):
        rows.append([label, size_text(packed or 0), size_text(unpacked), f"{files:,}"])
    page.table([row if is_zip else [row[0], *row[2:]] for row in rows], indent=2)
    if sizes.debug_information is not None and any(part.kind in _ELF for part in sizes.parts):
        page.field("debug", _debug_text(size, sizes))
    if sizes.gpu_code:
        page.field("GPU code", f"{size_text(sizes.gpu_code)} of the native code, unpacked")
    for index, file in enumerate(sizes.largest if total > 1 else ()):
        if index < _MOST_LARGE_FILES or page.verbose:
            text = size_text(file.unpacked) if file.packed is None else size_text(file.packed)
            page.field("" if index else "largest", f"{file.file} ({text}{' packed' * is_zip})")


def _debug_text(size: int, sizes: SizeSummary) -> str:
    amounts = {"debug information": sizes.debug_information, "symbol tables": sizes.symbol_tables}
    if not any(amounts.values()):
        return "no debug information or symbol tables"
    text = " and ".join(f"{size_text(n)} of {k}" if n else f"no {k}" for k, n in amounts.items())
    if sizes.strip_saving is None:
        return text
    saving = saving_text(sizes.strip_saving, size)
    return f"{text}, unpacked; `repair --strip` would save {saving}"
