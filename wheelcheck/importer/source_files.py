"""Read and parse Python files on demand, once each."""

import ast
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from wheelcheck.importer.excerpts import about_libraries
from wheelcheck.importer.index import Module
from wheelcheck.scan.facts import Member, Package
from wheelcheck.support.errors import InputError

# A syntax tree takes up to a few hundred times the memory of its source.
LARGEST_SOURCE = 2 << 20
_WORTH_CUTTING = 8 << 10
_NO_PARAMETERS = ast.arguments([], [], None, [], [], None, [])


class UnreadableSource(NamedTuple):
    package: Package
    file: str
    reason: str  # A clause, such as "it is larger than 2 MiB".


class SourceFiles:
    def __init__(self) -> None:
        self.unreadable: list[UnreadableSource] = []
        self._trees: dict[tuple[Package | None, Member | None], ast.Module | None] = {}
        self._folded: dict[ast.FunctionDef, bytes] = {}  # The source of each folded function.
        self._refused: set[tuple[Package, str]] = set()

    def text(self, package: Package, member: Member) -> bytes | None:
        if member.size > LARGEST_SOURCE:
            self.refuse(package, member, f"it is larger than {LARGEST_SOURCE >> 20} MiB")
        elif member.damage or package.read_member is None:
            self.refuse(package, member, member.damage or "its contents are not at hand")
        else:
            try:
                return package.read_member(member.name)
            except InputError as error:
                self.refuse(package, member, str(error))
        return None

    def tree(self, module: Module) -> ast.Module | None:
        tree = self._cached(module, fold=False)
        for function in _functions(tree.body) if tree else ():
            self.unfold(function)
        return tree

    def outline(self, module: Module) -> ast.Module | None:
        """Its tree, in which a function may have no signature or body until `unfold` is called.

        Most of a tree is in functions that no import calls, and a large import reads thousands.
        """
        return self._cached(module, fold=True)

    def excerpt(self, module: Module) -> ast.Module | None:
        """Its tree, in which the functions that have nothing to do with libraries may be empty."""
        package, member = module.package, module.member
        if package and member and member.size > _WORTH_CUTTING:
            with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
                return _quietly_parsed(about_libraries(self.text(package, member) or b""))
        return self.tree(module)

    def unfold(self, function: ast.FunctionDef) -> ast.FunctionDef:
        if text := self._folded.pop(function, None):
            # The padding keeps the line numbers, and the `if` allows a method's indentation.
            start = b"if 1:" if function.col_offset else b""
            padded = start + b"\n" * (function.lineno - 1) + text
            with suppress(SyntaxError, RecursionError, MemoryError):
                whole = next(_functions(_quietly_parsed(padded).body))
                function.args, function.returns = whole.args, whole.returns
                function.body = whole.body
        return function

    def _cached(self, module: Module, fold: bool) -> ast.Module | None:
        key = module.package, module.member
        if key not in self._trees and module.package and module.member:
            self._trees[key] = self._parse(module.package, module.member, fold)
        return self._trees.get(key)

    def refuse(self, package: Package, member: Member, reason: str) -> None:
        if (package, member.name) not in self._refused:
            self._refused.add((package, member.name))
            self.unreadable.append(UnreadableSource(package, member.name, reason))

    def _parse(self, package: Package, member: Member, fold: bool) -> ast.Module | None:
        if (text := self.text(package, member)) is None:
            return None
        try:
            tree = _quietly_parsed(text)
        except (SyntaxError, ValueError):
            reason = "the Python that runs wheelcheck cannot parse it"
        except (RecursionError, MemoryError):
            reason = "it is nested too deeply"
        else:
            lines = text.splitlines(keepends=True) if fold else []
            for function in _functions(tree.body) if fold else ():
                source = b"".join(lines[function.lineno - 1 : function.end_lineno])
                self._folded[function] = source
                function.args, function.returns, function.body = _NO_PARAMETERS, None, []
            return tree
        self.refuse(package, member, reason)
        return None


def _quietly_parsed(text: bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def _functions(body: list[ast.stmt]) -> Iterator[ast.FunctionDef]:
    """Those at the top, and directly in a class or an `if` there."""
    for node in body:
        inner = node.body if isinstance(node, ast.ClassDef | ast.If) else [node]
        yield from (each for each in inner if isinstance(each, ast.FunctionDef))
