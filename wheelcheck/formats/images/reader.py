"""Read the images in an archive or a folder."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePath

from wheelcheck.formats.images.apptainer import SandboxScripts
from wheelcheck.formats.images.confined import ConfinedTree, FolderTree
from wheelcheck.formats.images.identify import (
    HEAD_SIZE,
    compression_of,
    how_to_convert,
    is_layout,
    is_root,
    is_tar,
)
from wheelcheck.formats.images.image import USUAL_PATH, Image
from wheelcheck.formats.images.layers import LayeredTree
from wheelcheck.formats.images.manifests import Blob, Manifest, lacking, read_manifests
from wheelcheck.formats.images.storage import Span, Storage, inflating
from wheelcheck.formats.images.tar import tar_entries
from wheelcheck.formats.zip.identify import MISNAMED_SDIST, describe_non_archive
from wheelcheck.formats.zip.limits import Limits
from wheelcheck.support.errors import InputError, errors_prefixed
from wheelcheck.support.file_trees import DISK

_TOP = PurePath("/")


def read_images(path: Path, limits: Limits) -> list[Image]:
    """Raises InputError, with a message that does not repeat the path."""
    storage = Storage(limits)
    try:
        tree = FolderTree(path, limits) if path.is_dir() else _archive(path, storage)
        if not is_root(tree, _TOP) and (is_layout(tree, _TOP) or tree.isfile("manifest.json")):
            return list(_Layout(tree, storage, on_disk=path.is_dir()).images(str(path)))
        return [_unlayered(tree, path)]
    except OSError as error:
        what = "it" if error.filename in (None, str(path)) else f"`{error.filename}`"
        raise InputError(f"{what} cannot be read: {error.strerror}") from None


def _archive(path: Path, storage: Storage) -> LayeredTree:
    with DISK.open(path) as file:
        data = Span.of(file)
    head = data.read_at(0, HEAD_SIZE)
    compression = compression_of(head)
    if not is_tar(next(inflating(data, compression, HEAD_SIZE), b"") if compression else head):
        raise InputError(how_to_convert(head, path) or describe_non_archive(head, path.name))
    storage.limits.enforce("size", data.size, f"it has {data.size:,} bytes")
    storage.stored_size = data.size
    tree = LayeredTree(storage)
    tree.apply(tar_entries(storage.inflated(data), storage, is_verified=False))
    if len(names := tree.listdir(_TOP)) == 1 and not is_root(tree, _TOP):
        tree.descend(names[0])  # As `tar -cf job.tar job/` writes it.
    return tree


def _unlayered(tree: ConfinedTree, path: Path) -> Image:
    """A root as a folder, or as `docker export` writes it."""
    if not is_root(tree, _TOP):
        if any(map(tree.isfile, ("PKG-INFO", "pyproject.toml", "setup.py"))):
            raise InputError(MISNAMED_SDIST)
        raise InputError(
            "it is a tar archive with no image, system or Python project in it; unpack it"
        )
    scripts = SandboxScripts(tree, {"PATH": USUAL_PATH})
    return Image(str(path), tree, scripts.values(), unfollowed=tuple(scripts.unfollowed))


class _Layout:
    def __init__(self, tree: ConfinedTree, storage: Storage, on_disk: bool) -> None:
        self._tree = tree
        self._storage = storage
        self._on_disk = on_disk
        self._layers: dict[tuple[int, int, str], Span] = {}  # Images share their lower layers.

    def images(self, source: str) -> Iterator[Image]:
        manifests = read_manifests(self._tree)
        for manifest, (tag, platform) in zip(manifests, _marks(manifests), strict=True):
            tree = LayeredTree(self._storage)
            for number, blob in enumerate(manifest.layers, 1):
                self._storage.count_entry()
                with errors_prefixed(" of ".join(filter(None, (f"layer {number}", tag, platform)))):
                    tree.apply(tar_entries(self._layer(blob), self._storage, bool(blob.digest)))
            pairs = (variable.partition("=") for variable in manifest.variables)
            variables = {name: value for name, _, value in pairs}
            folder = posixpath.join("/", manifest.working_folder)
            yield Image(source, tree, variables, folder, manifest.user, tag, platform)

    def _layer(self, blob: Blob) -> Span:
        if not self._tree.isfile(blob.path):
            raise lacking(blob)
        status = self._tree.stat(blob.path)
        if (key := (status.st_dev, status.st_ino, blob.digest)) not in self._layers:
            with self._tree.open(blob.path) as file:
                stored = Span.of(file)
            if self._on_disk:
                size = self._storage.stored_size = self._storage.stored_size + stored.size
                self._storage.limits.enforce("size", size, f"it has {size:,} bytes or more")
            inflated = self._layers[key] = self._storage.inflated(stored)
            forms = dict.fromkeys((stored, inflated))
            if blob.digest and not any(blob.matches(form.chunks()) for form in forms):
                raise InputError(f"`{blob.path}` does not match its digest; save the image again")
        return self._layers[key]


def _marks(manifests: list[Manifest]) -> Iterator[tuple[str, str]]:
    """Of each image, the tag and the platform, as far as they are needed to tell it apart."""
    has_tags = len({manifest.tag for manifest in manifests}) > 1
    has_platforms = len({manifest.platform for manifest in manifests}) > 1
    seen = Counter[tuple[str, str]]()
    for manifest in manifests:
        tag, platform = manifest.tag * has_tags, manifest.platform * has_platforms
        seen[tag, platform] += 1
        yield (f"{tag}#{seen[tag, platform]}" if seen[tag, platform] > 1 else tag), platform
