"""Ask each package database above a library which package owns it."""

from collections.abc import Collection
from pathlib import Path

from wheelcheck.formats.images.confined import FolderTree
from wheelcheck.repair.licences import apk, conda, dpkg, rpm
from wheelcheck.repair.licences.owner import Owner


def owners_of(libraries: Collection[Path]) -> dict[Path, Owner]:
    """Those that no package owns are left out. The paths must be absolute, and free of links.

    Any folder above a library may be a conda environment or a sysroot, and the nearest counts.
    """
    owners: dict[Path, Owner] = {}
    roots = {root for library in libraries for root in library.parents}
    for root in sorted(roots, reverse=True):
        tree = FolderTree(root)
        for manager in (conda, dpkg, apk, rpm):
            unowned = {
                f"/{library.relative_to(root)}": library
                for library in libraries
                if library not in owners and library.is_relative_to(root)
            }
            for path, owner in manager.owners(root, tree, sorted(unowned)) if unowned else ():
                owners[unowned[path]] = owner
    return owners
