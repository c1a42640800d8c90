"""A Debian copyright file. It covers a whole source package, in a fixed format or as free text."""

import re
from collections.abc import Collection, Iterable, Iterator

_FIELD = re.compile(r"(?m)^([\w-]+):(.*(?:\n[ \t].*)*)")
_REFERENCE = re.compile(r"common-licen[sc]es(?:/([\w.+-]*)(?:\{([\w.,+-]*)\})?)?")
_TITLE = re.compile(r"(?i)(?:Mozilla|Eclipse|(?:Affero |Lesser |Library )?General) Public License")
# Packaging, build scripts, documents and tests, none of which is compiled into a library.
_NOT_COMPILED = re.compile(
    r"(^|/)(debian|build-aux|m4|docs?|man|po|tests?|testsuite|examples?)/"
    r"|(^|/|\*)(configure|config\.(guess|sub|rpath)|ltmain\.sh|install-sh|INSTALL|compile|depcomp"
    r"|missing|test-driver|ylwrap|Makefile(\.\w+)?)$|\.m4$"
)


def stated_licences(text: str, package: str) -> tuple[str, tuple[str, ...]] | None:
    """The main licence, which may be empty, and those of the other code. None for free text.

    The main one is that of a folder named like the package, as `libuuid/*` is for `libuuid1`, or
    else that of the source as a whole.
    """
    header, *paragraphs = map(_fields, re.split(r"\n\s*\n", text.strip()))
    if not any(key.startswith("format") for key in header):
        return None
    by_files: dict[str, str] = {}
    for fields in ({**header, "files": "*"}, *paragraphs):
        if name := fields.get("license", "").partition("\n")[0].strip():
            by_files |= dict.fromkeys(fields.get("files", "").replace(",", " ").split(), name)
    own_folder = f"/{package.removesuffix('t64').rstrip('0123456789.-')}/*"
    own = (name for files, name in by_files.items() if f"/{files}".endswith(own_folder))
    main = next(own, by_files.get("*", ""))
    others = (n for files, n in by_files.items() if n != main and not _NOT_COMPILED.search(files))
    return (main, tuple(dict.fromkeys(others))) if by_files else None


def referenced_texts(text: str, available: Collection[str]) -> list[str]:
    """The files of `/usr/share/common-licenses` that it refers to, whether or not they exist."""
    names = set(_references(text, available))
    if names & {"LGPL", "LGPL-3"}:
        names.add("GPL-3")  # The LGPL 3 is only a list of additions to it.
    return sorted(names)


def mentioned_licences(text: str, referenced: Iterable[str]) -> tuple[str, ...]:
    """For free text: the licences that it refers to by their file, or else by their title."""
    titles = _TITLE.findall(" ".join(text.split()))
    files = tuple(referenced)
    others = (title.title() for title in titles if not (files and "general" in title.lower()))
    return tuple(dict.fromkeys([*files, *others]))


def _fields(paragraph: str) -> dict[str, str]:
    return {key.lower(): value for key, value in _FIELD.findall(paragraph)}


def _references(text: str, available: Collection[str]) -> Iterator[str]:
    known = {_loosely(name): name for name in available}
    for start, endings in set(_REFERENCE.findall(text)):
        for name in ((start + ending).rstrip(".+-") for ending in endings.split(",")):
            if name:
                yield known.get(_loosely(name), name)
            else:  # It names the folder alone, and the files somewhere near.
                words = {word.rstrip(".+-") for word in re.findall(r"[\w.+-]+", text)}
                yield from words.intersection(available)


def _loosely(name: str) -> str:
    """People write `GPL-2.0` or `GPL2` for the file `GPL-2`."""
    return re.sub(r"-|v(?=[0-9])|\.0$", "", name.lower())
