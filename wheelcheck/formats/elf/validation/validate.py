"""Run the checks in the order in which the loader meets the parts of a file."""

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.architectures import ARCHITECTURES
from wheelcheck.formats.elf.dynamic import Dynamic
from wheelcheck.formats.elf.facts import ElfFacts
from wheelcheck.formats.elf.validation.calls import check_calls
from wheelcheck.formats.elf.validation.entries import check_entries
from wheelcheck.formats.elf.validation.hashes import check_hash_table
from wheelcheck.formats.elf.validation.header import check_header
from wheelcheck.formats.elf.validation.loaded_file import LoadedFile
from wheelcheck.formats.elf.validation.relocations import check_relocations
from wheelcheck.formats.elf.validation.segments import check_segments
from wheelcheck.formats.elf.validation.symbols import check_symbols
from wheelcheck.formats.elf.validation.versions import check_versions


def validate(dynamic: Dynamic, facts: ElfFacts) -> None:
    """Raises MalformedElf. Files for other loaders than glibc, musl and bionic are not judged."""
    is_for_linux = facts.arch in ARCHITECTURES and facts.libc in (None, "glibc", "musl", ANDROID)
    if not is_for_linux or facts.is_static or not dynamic.entries:
        return
    # UPX ends a file with its mark. The code is not there until the first initialiser unpacks it.
    if b"UPX!" in dynamic.image.data[-64:]:
        return
    file = LoadedFile(dynamic, facts)
    check_header(file)
    check_segments(file)
    check_entries(file)
    check_hash_table(file)
    check_versions(file)
    check_relocations(file)
    check_symbols(file)
    check_calls(file)
