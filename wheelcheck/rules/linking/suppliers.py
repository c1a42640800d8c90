"""Which declared dependency may supply a library that is in none of the wheels given.

Declaring numpy does not excuse a missing libfoo, so some sign must tie the two together.
"""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from packaging.utils import canonicalize_name

from wheelcheck.loader.process import Load, Need
from wheelcheck.rules.context import PackageContext
from wheelcheck.sources.layout import PREFIX, SITE_PACKAGES
from wheelcheck.support.data import read_toml

_NATIVE_WORDS = {"runtime", "rt", "lib", "libs", "native"}
# Left by a build tool or a repair, and no distribution's own.
_BUILD_FOLDER = re.compile(r"_solib|build|[^/]*\.libs|.*\.\.|.*runfiles|lib(64)?(/|$)")
_EMPTY_WORDS = {"python", "lib", "libs", "cpu", "gpu"}


class Suppliers(NamedTuple):
    names: Sequence[str]
    guess: str  # The sign that points at them, in words.


def possible_suppliers(
    context: PackageContext, load: Load, need: Need, *, by_name: bool = False
) -> Suppliers | None:
    """The dependencies, under any extra, that the strongest sign points at.

    `by_name` leaves out the signs that are true of every dependency alike.
    """
    package, absent = context.package, _absent_dependencies(context)
    library = need.name.rpartition("/")[2]
    stem = _stem(library)
    beyond = _folders_beyond(context, load, need)
    signs: dict[str, Callable[[str], object]] = {
        "the dependency is known to ship a library of that name": lambda name: _is_known_to_supply(
            name, library
        ),
        "the search path leads to a folder that is named like the dependency": lambda name: any(
            _words(name) & _words(folder) for folder in beyond
        ),
        "the library is named like the dependency": lambda name: _words(name) & _words(stem),
        "the dependency is named like a package of this project's libraries": lambda name: (
            _NATIVE_WORDS & set(name.split("-")) and _shares_a_word(name, package.project)
        ),
    }
    for guess, points_at in signs.items():
        if names := [name for name in absent if points_at(name)]:
            return Suppliers(names, guess)
    if by_name or not absent:
        return None
    if package.mentions_library(f"lib{stem}"):
        return Suppliers(
            absent, "Python code names the library, so it may open a dependency's copy"
        )
    if any(_may_be_another_distributions(context, folder) for folder in beyond):
        return Suppliers(absent, "the search path leads to a folder that a dependency may install")
    return None


def suppliers_named_like(context: PackageContext, library: str) -> list[str]:
    """The same for a library that code opens itself, for which no search path gives a sign."""
    name, words = library.rpartition("/")[2], _words(_stem(library.rpartition("/")[2]))
    absent = _absent_dependencies(context)
    return [other for other in absent if _is_known_to_supply(other, name) or _words(other) & words]


def _absent_dependencies(context: PackageContext) -> list[str]:
    declared = {canonicalize_name(requirement.name) for requirement in context.package.requirements}
    plain, installation = read_toml("libraries.toml")["supply-nothing"], context.links.installation
    return sorted(name for name in declared - set(plain) if not installation.package_named(name))


def _stem(library: str) -> str:
    return re.sub(r"^lib|(-[0-9a-f]{8})?\..*", "", library)


def _is_known_to_supply(distribution: str, library: str) -> bool:
    return any(
        fnmatchcase(library, pattern)
        for name, patterns in read_toml("libraries.toml")["supplied-by"].items()
        if fnmatchcase(distribution, name)
        for pattern in patterns
    )


def _folders_beyond(context: PackageContext, load: Load, need: Need) -> list[str]:
    """The searched folders that no given wheel makes, from `site-packages` or the prefix."""
    folders = [place.folder or "" for place in load.search_path(need.needer)]
    known = context.links.installation.folders
    return [
        folder.removeprefix(SITE_PACKAGES).removeprefix(PREFIX).strip("/")
        for folder in folders
        if folder.startswith(PREFIX) and (folder not in known or folder == f"{PREFIX}/lib")
    ]


def _may_be_another_distributions(context: PackageContext, folder: str) -> bool:
    top = f"{SITE_PACKAGES}/{folder.partition('/')[0]}"
    return top not in context.links.installation.folders and not _BUILD_FOLDER.match(folder)


def _shares_a_word(name: str, project: str | None) -> bool:
    return bool(_words(name) & _words(project or ""))


def _words(name: str) -> set[str]:
    words = re.findall(r"[a-z]{3,}", name.lower())
    return {word.removeprefix("lib") or word for word in words} - _EMPTY_WORDS
