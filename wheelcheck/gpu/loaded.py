"""CUDA libraries that a file uses without naming them in DT_NEEDED."""

from wheelcheck.formats.elf.constants import has_constant
from wheelcheck.formats.elf.dynamic import Dynamic
from wheelcheck.formats.elf.image import ElfImage

_RUNTIME_ERROR_TEXT = b"CUDA driver version is insufficient"
_DRIVER_NAME = b"libcuda.so.1"
_XLA_LOADER_TEXT = b"Could not load dynamic library"
_TABLE_SUFFIX = b"_tramp_table\0"


def has_static_cudart(dynamic: Dynamic) -> bool:
    """Whether the file has the CUDA runtime's error text and the driver library's name."""
    names_driver = _DRIVER_NAME in dynamic.library_names.endings
    return names_driver and has_constant(dynamic.image, _RUNTIME_ERROR_TEXT)


def has_xla_loader(image: ElfImage) -> bool:
    return has_constant(image, _XLA_LOADER_TEXT)


def stubs_by_symbol(image: ElfImage) -> set[str]:
    """The libraries that have a stub, from the local symbols of the stubs' jump tables."""
    names = image.section(".strtab")
    if names is None:
        return set()
    found, stubs = set(), _stub_table()
    for at in image.find_all(_TABLE_SUFFIX, names.offset, names.offset + names.size):
        stub = image.data[max(at - 16, 0) : at].rpartition(b"\0_")[2].decode("latin-1")
        if stub in stubs:
            found.add(stubs[stub]["library"])
    return found


def stubs_by_function_name(dynamic: Dynamic) -> set[str]:
    """The libraries that have a stub in a stripped file, from the names passed to `dlsym`."""
    # A name that the file imports is bound by the loader, not by a stub.
    bound = dynamic.symbols.undefined_names
    return {
        row["library"]
        for row in _stub_table().values()
        if row["function"] not in bound
        and has_constant(dynamic.image, row["function"].encode() + b"\0")
    }


def _stub_table() -> dict[str, dict[str, str]]:
    from wheelcheck.gpu.catalogue import library_table

    stubs: dict[str, dict[str, str]] = library_table()["stubs"]
    return stubs
