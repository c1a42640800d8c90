"""Find the code in a site folder, and in the source folder of an editable install."""

import os
from collections.abc import Iterator

from wheelcheck.formats.zip.limits import Limits
from wheelcheck.sources.installed.files import fault_at
from wheelcheck.sources.installed.state import Fault
from wheelcheck.support.file_trees import FileTree, FolderEntry

_NO_CODE = ("__pycache__", ".git", ".hg", ".svn", "node_modules")
_OUTPUT = ("build", "_build", "_skbuild", "builddir", "dist")
_MARKS_OF_OTHER_TREES = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt"}
# A folder without code is taken for data if it has more entries than this, or lies so deep in
# other folders without code.
_DATA_ENTRIES = 200
_DATA_DEPTH = 4


def is_library(name: str) -> bool:
    return name.endswith(".so") or ".so." in name


def is_code(name: str) -> bool:
    return name.endswith((".py", ".pyc", ".so")) or ".so." in name


class Walk:
    """Gives paths, and faults that are named by paths. It follows links, to each folder once."""

    def __init__(self, tree: FileTree, limits: Limits) -> None:
        self._tree = tree
        self._limits = limits
        self._seen: set[str] = set()
        self._count = 0

    def site(self, site: str) -> Iterator[str | Fault]:
        pending = [site]
        while pending:
            if isinstance(entries := self._entries(folder := pending.pop(), site), Fault):
                yield entries
                continue
            for entry in entries:
                if not _is_folder(self._tree, entry):
                    is_wanted = is_code(entry.name) or (
                        folder == site and entry.name.endswith(".pth")
                    )
                    if is_wanted or (entry.is_symlink() and not self._tree.exists(entry.path)):
                        yield entry.path
                elif entry.name in _NO_CODE or (folder == site and entry.name.startswith("~")):
                    continue
                elif not entry.is_symlink():
                    pending.append(entry.path)
                elif self._is_new_place(entry.path, site):
                    yield from self.source(entry.path)

    def source(self, root: str, top_level: frozenset[str] = frozenset()) -> Iterator[str | Fault]:
        """The importable code under a folder. `top_level` has its names, if they are known."""
        pending = [(root, False, 0)]
        while pending:
            folder, in_package, depth = pending.pop()
            if isinstance(entries := self._entries(folder, root), Fault):
                if in_package or folder == root or os.path.basename(folder) in top_level:
                    yield entries
                continue
            names = {entry.name for entry in entries}
            is_package = any(name.startswith("__init__.") for name in names)
            if folder != root and not is_package and _is_other_tree(folder, names):
                continue
            in_package = in_package or is_package or folder.endswith(".libs")
            code = [
                e
                for e in entries
                if _may_be_code(self._tree, e, in_package) and not _is_folder(self._tree, e)
            ]
            yield from (entry.path for entry in code)
            if not code and folder != root and (depth >= _DATA_DEPTH or len(names) > _DATA_ENTRIES):
                continue
            only = top_level if folder == root and not is_package else frozenset()
            pending += [
                (entry.path, in_package, 0 if code else depth + 1)
                for entry in entries
                if _is_folder(self._tree, entry)
                and _may_hold_code(entry.name, in_package, only)
                and (not entry.is_symlink() or self._is_new_place(entry.path, root))
            ]

    def _entries(self, folder: str, root: str) -> list[FolderEntry] | Fault:
        try:
            entries = sorted(self._tree.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            return fault_at(self._tree, folder, folder, error)
        self._count += 1 + sum(is_code(entry.name) for entry in entries)
        what = f"its folders and code files come to {self._count:,} on reading `{root}`"
        self._limits.enforce("entries", self._count, what)
        return entries

    def _is_new_place(self, link: str, root: str) -> bool:
        """A link that leads into the tree, or to a folder above it, adds nothing."""
        target, real_root = f"{self._tree.realpath(link)}/", f"{self._tree.realpath(root)}/"
        is_new = not (
            target.startswith(real_root) or real_root.startswith(target) or target == "//"
        )
        is_new &= target not in self._seen
        self._seen.add(target)
        return is_new


def _is_folder(tree: FileTree, entry: FolderEntry) -> bool:
    return tree.isdir(entry.path) if entry.is_symlink() else entry.is_dir()


def _is_other_tree(folder: str, names: set[str]) -> bool:
    return os.path.basename(folder) in _OUTPUT or not _MARKS_OF_OTHER_TREES.isdisjoint(names)


def _may_be_code(tree: FileTree, entry: FolderEntry, in_package: bool) -> bool:
    """Outside a package only modules count. A library there may be anyone's."""
    name = entry.name
    if in_package:
        return is_code(name) or ("." not in name and tree.access(entry.path, os.X_OK))
    is_plain_library = name.startswith("lib") and ".cpython-" not in name and ".abi3." not in name
    return name.endswith(".py") or (name.endswith(".so") and not is_plain_library)


def _may_hold_code(name: str, in_package: bool, only: frozenset[str]) -> bool:
    if name in _NO_CODE or (only and name.removesuffix(".libs") not in only):
        return False
    is_visible = in_package and not name.startswith(".")
    return is_visible or name.isidentifier() or name.endswith(".libs")
