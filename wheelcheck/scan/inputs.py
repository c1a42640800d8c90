"""Scan all the inputs that a user gives."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from wheelcheck.formats.images.identify import is_image
from wheelcheck.scan.facts import Package
from wheelcheck.scan.options import ScanOptions
from wheelcheck.scan.packages import scan_file
from wheelcheck.sources.inputs import Inputs, Unreadable, find_files
from wheelcheck.support.errors import InputError
from wheelcheck.support.parallel import as_finished

__all__ = ["Inputs", "Unreadable", "scan_each", "scan_inputs"]

_SMALL_INPUT = 8 << 20


def scan_inputs(
    inputs: Inputs, options: ScanOptions, scanned: Sequence[Package | Unreadable] = ()
) -> tuple[list[Package], list[Unreadable]]:
    """Scan each file once. One bad input does not hide the others. `scanned` come last."""
    packages: list[Package] = []
    paths, unreadable = find_files(inputs, with_sdists=not options.linux_only)
    for result in scan_each(paths, options):
        if isinstance(result, Unreadable):
            unreadable.append(result)
        else:
            packages += result
    packages += (result for result in scanned if isinstance(result, Package))
    unreadable += (result for result in scanned if isinstance(result, Unreadable))
    if options.linux_only:
        unreadable += _without_linux_build(packages)
        packages = [package for package in packages if not package.has_unread_code]
    # Findings name their input, so two inputs must not share a name.
    namesakes: dict[str, list[Package]] = {}
    for package in packages:
        namesakes.setdefault(package.name, []).append(package)
    names = {p: name for group in namesakes.values() if group[1:] for p, name in _told_apart(group)}
    return [replace(p, name=names[p]) if p in names else p for p in packages], unreadable


def _without_linux_build(packages: Sequence[Package]) -> Iterator[Unreadable]:
    """An sdist or another system's wheel can be passed over beside a Linux wheel of its project."""
    served = {package.project for package in packages if not package.has_unread_code}
    for package in packages:
        if package.project not in served:
            reason = "it is a source distribution (sdist); build a wheel from it first"
            if system := package.other_system:
                reason = f"it is a wheel for {system} (`{package.platform_tags[0]}`), not for Linux"
            yield Unreadable(str(package.path), reason)


def _told_apart(namesakes: list[Package]) -> Iterator[tuple[Package, str]]:
    """Those in images get the shortest kind of place that differs for them all."""
    places = {}
    for package in namesakes:
        if (environment := package.environment) and environment.image:
            image, prefix = environment.image.system.image.name, environment.prefix
            places[package] = prefix, image, f"{image}:{prefix}", environment.site, package.path
        else:
            yield package, str(package.path.parent / package.name)
    kinds = list(zip(*places.values(), strict=True))
    distinct = next((kind for kind in kinds if len(set(kind)) == len(kind)), kinds and kinds[-1])
    for package, place in zip(places, distinct, strict=True):
        yield package, f"{package.name} in {place}"


def scan_each(paths: list[Path], options: ScanOptions) -> list[list[Package] | Unreadable]:
    """Small inputs are scanned in parallel. Large ones take turns, each using all the cores."""
    small = [path for path in paths if path.is_file() and path.stat().st_size < _SMALL_INPUT]
    small = [path for path in small if not is_image(path)]  # Its open files cannot be handed back.
    results = {}
    if len(small) > 1:
        quiet = replace(options, progress=None)
        for index, result in as_finished(partial(_scan_one, quiet), small, options.jobs):
            results[small[index]] = result
            if options.progress:
                options.progress(small[index].name, len(results), len(small))
    return [results[path] if path in results else _scan_one(options, path) for path in paths]


def _scan_one(options: ScanOptions, path: Path) -> list[Package] | Unreadable:
    try:
        return scan_file(path, options)
    except InputError as error:
        return Unreadable(str(path), str(error))
