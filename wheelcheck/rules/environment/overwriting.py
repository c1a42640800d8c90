"""Which distributions of an environment were written over by others."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from wheelcheck.formats.zip.reader import DamagedMember
from wheelcheck.rules.environment.file_roles import Role, role_of
from wheelcheck.scan.facts import Member, Package
from wheelcheck.sources.installed.state import InstallState

_LARGEST_NAMESPACE_FILE = 1500  # Bytes: one line of code under a licence notice.
_COMMENTS = re.compile(rb'#.*|(?s:""".*?""")')


@dataclass
class Overwrites:
    # The names of the files that differ, by (the one that lost, the one that won).
    lost: dict[tuple[Package, Package], list[str]] = field(default_factory=dict)
    # Installed paths that hold what another distribution wrote, whether that matters or not.
    explained: set[str] = field(default_factory=set)
    superseded: set[Package] = field(default_factory=set)  # By another version of the project.


def state_of(package: Package) -> InstallState:
    assert package.install_state
    return package.install_state


def find_overwrites(packages: Sequence[Package]) -> Overwrites:
    found = Overwrites()
    for loser, winner in rival_versions(packages):
        found.lost[loser, winner] = []
        found.superseded.add(loser)
    writers: dict[str, list[tuple[Package, Member]]] = {}
    for package in packages:
        written = state_of(package).written
        for member in package.members:
            if member.name in written and not member.damage:
                writers.setdefault(member.installed, []).append((package, member))
    for path, sharing in writers.items():
        if len(sharing) > 1 and (keeper := _keeper(sharing)):
            found.explained.add(path)
            for package, member in sharing:
                if package is not keeper and _matters(package, member):
                    pair = (package, keeper)
                    pair = (keeper, package) if (keeper, package) in found.lost else pair
                    found.lost.setdefault(pair, []).append(member.name)
    return found


def _keeper(sharing: list[tuple[Package, Member]]) -> Package | None:
    """The one whose file it is now: by its hash, or else because conda gives none."""
    matches = [(state_of(p).matches(m.name, m.digest), p) for p, m in sharing]
    return next((p for wanted in (True, None) for match, p in matches if match is wanted), None)


def _matters(package: Package, member: Member) -> bool:
    state = state_of(package)
    row, match = state.written[member.name], state.matches(member.name, member.digest)
    if match or (match is None and row.size in ("", str(member.size))):
        return False
    if member.name.endswith("/__init__.py") and _is_namespace_file(package, member):
        return not row.size.isdecimal() or int(row.size[:18]) > _LARGEST_NAMESPACE_FILE
    return role_of(row) is not Role.SPARE


def _is_namespace_file(package: Package, member: Member) -> bool:
    with suppress(DamagedMember):
        if package.read_member and member.size <= _LARGEST_NAMESPACE_FILE:
            code = _COMMENTS.sub(b"", package.read_member(member.name)).strip()
            return not code or b"extend_path" in code or b"declare_namespace" in code
    return False


def rival_versions(packages: Sequence[Package]) -> Iterator[tuple[Package, Package]]:
    versions: dict[str | None, dict[str, Package]] = {}
    for package in packages:
        if package.metadata and package.metadata.version:
            versions.setdefault(package.project, {})[package.metadata.version] = package
    for rivals in versions.values():
        if len(rivals) > 1:
            *losers, winner = sorted(rivals.values(), key=_intact_share)
            yield from ((loser, winner) for loser in losers)


def _intact_share(package: Package) -> float:
    """Of the files that it wrote outside its metadata folder."""
    state, own = state_of(package), f"{package.metadata.folder if package.metadata else ''}/"
    written = {name for name in state.written if not name.startswith(own)}
    intact = [
        member
        for member in package.members
        if member.name in written and state.matches(member.name, member.digest) is not False
    ]
    return len(intact) / len(written) if written else 0
