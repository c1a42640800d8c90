"""The packages of Debian and its derivatives."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from wheelcheck.repair.licences.debian_copyright import (
    mentioned_licences,
    referenced_texts,
    stated_licences,
)
from wheelcheck.repair.licences.owner import Owner, ask, read_file, system_purl
from wheelcheck.support.file_trees import FileTree
from wheelcheck.support.wording import quoted

_COMMON = "/usr/share/common-licenses"


def owners(root: Path, tree: FileTree, paths: Sequence[str]) -> Iterator[tuple[str, Owner]]:
    # Where `/lib` is a link to `/usr/lib`, dpkg knows a file by one of its two names.
    packaged = [path for path in paths if path.startswith(("/usr/", "/lib", "/opt/"))]
    spellings = {name: path for path in packaged for name in (path, path.removeprefix("/usr"))}
    if not (spellings and tree.isfile("/var/lib/dpkg/status")):
        return
    query = ("dpkg-query", f"--admindir={root / 'var/lib/dpkg'}")
    lines = ask(*query, "--search", *spellings)
    packages = {
        spellings[file]: package
        for package, file in re.findall(r"(?m)^([\w.+:-]+): (/.*)$", lines)
        if file in spellings
    }
    if not packages:
        return
    shape = "--showformat=${binary:Package} ${Version}\\n"
    lines = ask(*query, "--show", shape, *sorted(set(packages.values())))
    found = {
        package: _owner(tree, package.partition(":")[0], version)
        for package, version in re.findall(r"(?m)^(\S+) (\S+)$", lines)
    }
    yield from ((path, found[package]) for path, package in packages.items() if package in found)


def _owner(tree: FileTree, name: str, version: str) -> Owner:
    purl, path = system_purl("deb", tree, name, version), f"/usr/share/doc/{name}/copyright"
    if not (content := read_file(tree, path)):
        return Owner(name, version, purl, "", {}, f"`{path}` cannot be read")
    text = content.decode("utf-8", "replace")
    available = [found.rpartition("/")[2] for found in tree.glob(_COMMON, "*")]
    common = {n: read_file(tree, f"{_COMMON}/{n}") for n in referenced_texts(text, available)}
    texts = {f"common-licenses/{n}": terms for n, terms in common.items() if terms}
    lost = [f"{_COMMON}/{n}" for n, terms in common.items() if not terms]
    gap = f"its copyright file refers to {quoted(lost)}, which cannot be read" if lost else ""
    main, others = stated_licences(text, name) or ("", mentioned_licences(text, common))
    texts = {f"{name}/copyright": content, **texts}
    return Owner(name, version, purl, main, texts, gap, others)
