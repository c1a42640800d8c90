"""Gather the GPU facts of one ELF file. Readers and tables load only for a file that needs them."""

import re
from collections.abc import Iterable

from wheelcheck.formats.elf.dynamic import Dynamic, DynamicTag
from wheelcheck.formats.elf.image import ElfImage
from wheelcheck.gpu import loaded
from wheelcheck.gpu.facts import FileGpu

# Every name in the library table starts like this.
_LIBRARY_PREFIXES = tuple(
    f"lib{start}"
    for start in ("MIOpen", "amd", "cu", "drm_", "hip", "hsa", "nccl", "npp", "nv", "rccl", "roc")
)
_DATA_SECTIONS = (".data", ".ldata", ".lrodata", ".rodata")
_RELOCATABLE_SECTION = "__nv_relfatbin"


def scan_gpu(dynamic: Dynamic, name: str) -> FileGpu:
    """The facts of the file at `name` in its wheel; equal to `NO_GPU` when there are none."""
    facts = FileGpu(linked=_gpu_libraries(dynamic.needed), bundled_as=_own_name(dynamic, name))
    facts = _with_device_code(facts, dynamic)
    search_path = dynamic.text(DynamicTag.RUNPATH) or dynamic.text(DynamicTag.RPATH) or ""
    if "dlopen" in dynamic.symbols.undefined_names:
        facts = _with_loaded_libraries(facts, dynamic, search_path)
    if facts.stubs or facts.static_cudart or facts.linked or facts.bundled_as or facts.fatbins:
        majors = [int(major) for major in re.findall(r"nvidia/cu(\d\d)/", search_path)]
        facts = facts._replace(
            search_path_major=majors[0] if len(set(majors)) == 1 else None,
            unjudged=(*facts.unjudged, *_unregistered_fatbins(dynamic.image)),
        )
    return facts


def _gpu_libraries(names: Iterable[str]) -> tuple[str, ...]:
    candidates = {name for name in names if name.startswith(_LIBRARY_PREFIXES)}
    if not candidates:
        return ()
    from wheelcheck.gpu.catalogue import library_named

    return tuple(sorted(filter(library_named, candidates)))


def _own_name(dynamic: Dynamic, path: str) -> str | None:
    soname, file_name = dynamic.text(DynamicTag.SONAME), path.rpartition("/")[2]
    if soname and _gpu_libraries([soname]):
        return soname
    # The loader finds a file by its name, but a bare `libcuda.so` may be a project's own backend.
    return file_name if ".so." in file_name and _gpu_libraries([file_name]) else None


def _with_device_code(facts: FileGpu, dynamic: Dynamic) -> FileGpu:
    image = dynamic.image
    if image.sections and not (image.section(".nv_fatbin") or image.section(".hip_fatbin")):
        return facts
    from wheelcheck.gpu.embedded.bundle import BundleReader
    from wheelcheck.gpu.embedded.fatbin import FatbinReader

    nvidia, amd = FatbinReader(dynamic), BundleReader(dynamic)
    fatbins, bundles = nvidia.read(), amd.read()
    return facts._replace(
        fatbins=fatbins,
        bundles=bundles,
        toolkit_major=max(nvidia.toolkit_majors, default=None),
        damage=(*nvidia.damage, *amd.damage),
        unjudged=tuple(sorted(nvidia.unjudged | amd.unjudged)),
    )


def _with_loaded_libraries(facts: FileGpu, dynamic: Dynamic, search_path: str) -> FileGpu:
    image = dynamic.image
    is_cudart = (facts.bundled_as or "").startswith("libcudart")
    static = not is_cudart and loaded.has_static_cudart(dynamic)
    facts = facts._replace(static_cudart=static)
    # NVIDIA's own libraries hold the function names of those that they call or trace.
    if facts.bundled_as:
        return facts
    # Symbol names can take 100 MB, so they are searched only if a cheaper test hints at CUDA.
    if not (facts.fatbins or "nvidia/" in search_path or loaded.has_xla_loader(image)):
        return facts
    if stubs := loaded.stubs_by_symbol(image):
        return facts._replace(stubs=tuple(sorted(stubs)))
    stubs = loaded.stubs_by_function_name(dynamic) - ({"cuda", "cudart"} if static else set())
    stubs -= {re.split(r"\.|-[0-9a-f]{8}", name)[0].removeprefix("lib") for name in facts.linked}
    return facts._replace(stubs=tuple(sorted(stubs)), stubs_stripped=bool(stubs))


def _unregistered_fatbins(image: ElfImage) -> list[str]:
    """Describe the fatbins that are not loaded at start-up, which therefore cannot be judged."""
    from wheelcheck.gpu.embedded.fatbin import count_fatbins

    # Data sections are large, and searched only to avoid saying that a file has no device code.
    names = (_RELOCATABLE_SECTION,) if image.section(".nv_fatbin") else _DATA_SECTIONS
    found = []
    for section in filter(None, map(image.section, names)):
        if count := count_fatbins(image, section.offset, section.offset + section.size):
            reason = "picked at run time" if section.name in _DATA_SECTIONS else "kept for linking"
            found.append(f"{count:,} fatbin{'s' * (count > 1)} in `{section.name}`, {reason}")
    return found
