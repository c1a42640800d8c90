"""What differs when the packages lie in an image, or are judged against one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from wheelcheck.loader.installation import Installation
from wheelcheck.model.findings import Area, Finding, Fix, Result
from wheelcheck.model.merging import reworded
from wheelcheck.rules.context import Command, PackageContext
from wheelcheck.rules.linking.hidden import LIBRARY_HIDDEN
from wheelcheck.rules.linking.libraries import LIBRARY_MISSING
from wheelcheck.rules.linking.opened import OPENED_LIBRARY_MISSING
from wheelcheck.sources.installed.environment import PlaceInImage
from wheelcheck.targets.machine import Machine

if TYPE_CHECKING:
    from wheelcheck.targets.images import ImageSystem


def place_in_image(installation: Installation) -> PlaceInImage | None:
    return installation.environment.image if installation.environment else None


def in_container(
    system: "ImageSystem",
    others: Sequence["ImageSystem"],
    hosts: Sequence[Machine],
    command: Command,
) -> Iterator[Machine]:
    """The image on each host, unless its archive has the same image for that host's platform."""
    own = system.image.source, system.image.tag
    platforms = {other.arch for other in others if (other.image.source, other.image.tag) == own}
    for host in hosts:
        if command != "fit" and not host.is_system:
            yield host  # It is only a CPU or a GPU that the packages are held to.
        elif host.arch == system.arch or host.arch not in platforms:
            yield system.on(host)


def importing_environments(
    contexts: Mapping[Installation, Sequence[PackageContext]], names: Sequence[str]
) -> Iterator[Installation]:
    """Of each image, the environment that has most of the modules; of equals, the default one."""
    in_images: dict[object, list[Installation]] = {}
    for installation in contexts:
        if place := place_in_image(installation):
            in_images.setdefault(place.system, []).append(installation)
        else:
            yield installation
    wanted = {name.partition(".")[0] for name in names}

    def held(installation: Installation) -> int:
        own = contexts[installation]
        return len(wanted & {n for c in own for n in own[0].modules.top_level_names(c.package)})

    for found in in_images.values():  # The default one comes first.
        most = max(map(held, found)) if found[1:] else 0
        best = [installation for installation in found if not most or held(installation) == most]
        yield from best[:1] if best[0] is found[0] else best


def worded_for_image(results: Iterable[Result], machine: Machine) -> Iterator[Result]:
    """A container has no modules to load and no administrator. Its image must be built again."""
    system = machine.files.image if machine.files else None
    for result in results:
        if system and isinstance(result, Finding) and _is_about_software(result):
            message = _for_image(result.message)
            hint, advice = _hint(result, system) or result.hint, result.advice._replace(hint=None)
            grouping = result.grouping and reworded(result.grouping, _for_image)
            result = replace(result, message=message, hint=hint, advice=advice, grouping=grouping)
        yield result


def _for_image(words: str) -> str:
    return words.replace("the target", "the image")


def _is_about_software(finding: Finding) -> bool:
    areas = Area.LIBC, Area.CXX, Area.LIBRARIES
    return finding.advice.area in areas and finding.advice.fixed_by is not Fix.ADMINISTRATOR


def _hint(finding: Finding, system: "ImageSystem") -> str | None:
    if finding.rule in (LIBRARY_MISSING.id, OPENED_LIBRARY_MISSING.id):
        if folders := system.folders_with(finding.about or ""):
            return (
                f"the image has it in `{folders[0]}`, where the loader does not look; install it "
                "in a system folder, or add that one to LD_LIBRARY_PATH in the image's ENV"
            )
        return "install the library in the image"
    if finding.rule == LIBRARY_HIDDEN.id and "unload the module" in finding.hint:
        variable = "LD_PRELOAD" if "LD_PRELOAD" in finding.hint else "LD_LIBRARY_PATH"
        return f"take the copy that comes first out of {variable} in the image's ENV"
    if finding.advice.area is Area.CXX and finding.advice.fixed_by is not Fix.WHEEL:
        return "install a newer libstdc++ in the image, or build it on a newer base image"
    if "or run in a container" in finding.hint:
        return finding.hint.replace("or run in a container", "or use a newer base image")
    return None
