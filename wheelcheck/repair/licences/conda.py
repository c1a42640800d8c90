"""The packages of a conda environment. Most keep their licences in conda's package cache."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote, urlencode

import msgspec

from wheelcheck.formats.images.confined import FolderTree
from wheelcheck.repair.licences.owner import Owner, looks_like_a_licence, read_file, read_texts
from wheelcheck.support.file_trees import FileTree


class _Link(msgspec.Struct):
    source: str | None = None


class _Record(msgspec.Struct):
    """A file of `conda-meta`."""

    name: str
    version: str
    files: list[str]
    build: str | None = None
    channel: str | None = None
    subdir: str | None = None
    license: str | None = None
    extracted_package_dir: str | None = None
    link: _Link | None = None


def owners(root: Path, tree: FileTree, paths: Sequence[str]) -> Iterator[tuple[str, Owner]]:
    for file in tree.glob("/conda-meta", "*.json"):
        try:
            record = msgspec.json.decode(read_file(tree, file), type=_Record)
        except (ValueError, msgspec.DecodeError, RecursionError):
            continue
        if owned := {f"/{name}" for name in record.files}.intersection(paths):
            yield from dict.fromkeys(owned, _owner(tree, record)).items()


def _owner(tree: FileTree, record: _Record) -> Owner:
    installed = (f"/{file}" for file in record.files if looks_like_a_licence(file))
    texts, gap = read_texts(tree, record.name, installed), ""
    folder = record.extracted_package_dir or (record.link and record.link.source)
    if folder and (cached := FolderTree(Path(folder))).isdir("/info"):
        files = [str(path.relative_to(folder)) for path in Path(folder).glob("info/licenses/**/*")]
        texts |= read_texts(cached, record.name, (f"/{f}" for f in (*files, "info/LICENSE.txt")))
    else:
        gap = "it is no longer in conda's package cache; repair before `conda clean`"
    return Owner(record.name, record.version, _purl(record), record.license or "", texts, gap)


def _purl(record: _Record) -> str:
    qualifiers = {"build": record.build, "channel": _channel_name(record), "subdir": record.subdir}
    query = urlencode({key: value for key, value in qualifiers.items() if value}, quote_via=quote)
    return f"pkg:conda/{quote(record.name)}@{quote(record.version, safe='')}?{query}".rstrip("?")


def _channel_name(record: _Record) -> str:
    """Not its address, which differs between mirrors and may hold a password or a token."""
    path = re.sub(r"^file:.*|^\w+://[^/]*|/t/[^/]+|/label/.*|[?#].*", "", record.channel or "")
    return path.rstrip("/").removesuffix(f"/{record.subdir}").rpartition("/")[2]
