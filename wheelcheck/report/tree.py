"""How each library resolves, as data and as a drawing."""

from collections.abc import Iterator
from typing import NamedTuple

from wheelcheck.loader.libraries import Load, Need, Via
from wheelcheck.report.page import Page
from wheelcheck.rules.case import Subject
from wheelcheck.rules.libraries import folders_tried
from wheelcheck.rules.tags import candidates
from wheelcheck.targets.platform import Platform


class Branch(NamedTuple):
    """One needed library. A tree is the flat list of them, depth first."""

    depth: int
    name: str
    file: str | None
    via: str  # How it was found, or "system" or "not found".
    tried: tuple[str, ...]


class Tree(NamedTuple):
    root: str
    needs: tuple[Branch, ...]


def trees(subject: Subject) -> list[Tree]:
    platform = next(reversed(candidates(subject)), None)
    return [
        Tree(load.root.name, tuple(_branches(subject, load, platform))) for load in subject.loads
    ]


def _branches(subject: Subject, load: Load, platform: Platform | None) -> Iterator[Branch]:
    stack: list[tuple[int, Need]] = [(1, need) for need in reversed(load.needs[load.root])]
    expanded = {load.root}
    while stack:
        depth, need = stack.pop()
        if found := need.found:
            yield Branch(depth, need.name, found.name, need.via, ())
            if load.loaded_by.get(found) is need.needer and found not in expanded:
                expanded.add(found)
                stack += [(depth + 1, inner) for inner in reversed(load.needs[found])]
        elif platform and platform.supplies(need.name) and not need.obstacle:
            yield Branch(depth, need.name, None, "system", ())
        else:
            tried = folders_tried(subject, load, need) if need.via is Via.OUTSIDE else []
            yield Branch(depth, need.name, None, "not found", tuple(tried))


def write_trees(page: Page, subject: Subject) -> None:
    for tree in trees(subject):
        page.heading(tree.root)
        branches = tree.needs if page.verbose else _with_system_joined(tree.needs)
        for (twig, trunk), branch in zip(_strokes(branches), branches, strict=True):
            place = f" => {branch.file}" if branch.file and branch.via != Via.LOADED else ""
            page.hanging(f"{branch.name}{place} [{branch.via}]", twig, trunk)
            tried = branch.tried if page.verbose else branch.tried[:3]
            for folder in tried:
                page.hanging(f"tried {folder}", trunk + "  ", trunk + "    ")
            if rest := len(branch.tried) - len(tried):
                page.hanging(f"tried {rest} more; `-v` shows them", trunk + "  ", trunk)


def _with_system_joined(branches: tuple[Branch, ...]) -> tuple[Branch, ...]:
    """Neighbouring system libraries share a line."""
    joined: list[Branch] = []
    for branch in branches:
        if joined and joined[-1].via == branch.via == "system" and joined[-1].depth == branch.depth:
            joined[-1] = branch._replace(name=f"{joined[-1].name}, {branch.name}")
        else:
            joined.append(branch)
    return tuple(joined)


def _strokes(branches: tuple[Branch, ...]) -> list[tuple[str, str]]:
    """For each branch, the strokes before its first line and before its other lines."""
    strokes, more_below = [], set[int]()
    for branch in reversed(branches):
        more_below = {depth for depth in more_below if depth <= branch.depth}
        trunk = ["|   " if depth in more_below else "    " for depth in range(1, branch.depth + 1)]
        twig = "|-- " if branch.depth in more_below else "`-- "
        strokes.append(("".join(trunk[:-1]) + twig, "".join(trunk)))
        more_below.add(branch.depth)
    return strokes[::-1]
