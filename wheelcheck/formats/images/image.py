"""An image: its files, and the variables that its processes start with."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from wheelcheck.formats.images.confined import ConfinedTree, ListedEntry
from wheelcheck.support.text_files import decode_text

# What Docker and Apptainer set if the image does not.
USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_MOUNTED = ("/proc", "/sys", "/dev")  # A container gets the host's in their place.


@dataclass(frozen=True, eq=False)
class Image:
    source: str  # The archive or folder, as the user named it.
    tree: ConfinedTree
    variables: Mapping[str, str] = field(default_factory=dict)
    working_folder: str = ""
    user: str = ""  # A name or a number, perhaps with `:group`.
    # What tells it from the other images of its archive, if there are any.
    tag: str = ""
    platform: str = ""
    unfollowed: tuple[str, ...] = ()  # The lines of scripts that may set further variables.

    @property
    def label(self) -> str:
        marks = " ".join(filter(None, (self.tag, self.platform)))
        return f"[{marks}]" if marks else ""

    @property
    def name(self) -> str:
        return (posixpath.basename(self.source) or self.source) + self.label

    def absolute(self, path: str) -> str:
        return posixpath.normpath("/" + posixpath.join(self.working_folder, path).lstrip("/"))

    def folders_in(self, variable: str) -> list[str]:
        """The entries of a search path. An empty one means the working folder."""
        value = self.variables.get(variable, USUAL_PATH if variable == "PATH" else "")
        return list(dict.fromkeys(map(self.absolute, value.split(":")))) if value else []

    def python_commands(self) -> Iterator[str]:
        """What `python` or `python3` may run, in the order of PATH."""
        for folder in self.folders_in("PATH"):
            paths = (posixpath.join(folder, name) for name in ("python3", "python", "pypy3"))
            yield from filter(self.tree.lexists, paths)

    def walk(self, unreadable: list[str] | None = None) -> Iterator[tuple[str, list[ListedEntry]]]:
        """Each folder and its entries, following no link. Clearing them skips what is below."""
        pending, count = ["/"], 0
        while pending:
            try:
                entries = sorted(self.tree.scandir(folder := pending.pop()))
            except OSError:
                if unreadable is not None:
                    unreadable.append(folder)
                continue
            count += len(entries)
            self.tree.limits.enforce("entries", count, f"it has at least {count:,} entries")
            yield folder, entries
            pending += (e.path for e in reversed(entries) if e.is_dir() and e.path not in _MOUNTED)

    @property
    def home(self) -> str:
        if home := self.variables.get("HOME"):
            return self.absolute(home)
        user = self.user.partition(":")[0] or "0"
        has_list = self.tree.isfile("/etc/passwd")
        lines = decode_text(self.tree.read_bytes("/etc/passwd")).split("\n") if has_list else ()
        for fields in (line.split(":") for line in lines):
            if len(fields) >= 6 and user in (fields[0], fields[2]):
                return self.absolute(fields[5])
        return "/root" if user in ("0", "root") else "/"
