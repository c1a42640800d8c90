"""What `show` says of an input's bundled libraries, and of where its bytes are."""

import posixpath
from collections.abc import Sequence

from wheelcheck.audit.summary.bundled import BundledLibrary, VersionSource
from wheelcheck.report.text.page import Page
from wheelcheck.support.sizes import size_text

_MOST_NAMES = 40
_LONGEST_CELL = 40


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
