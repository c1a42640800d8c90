"""Everything that is read from one ELF file."""

import mmap

from wheelcheck.elf.dynamic import Dynamic
from wheelcheck.elf.facts import is_loadable, read_facts
from wheelcheck.elf.image import ElfImage, MalformedElf, TableTooLarge
from wheelcheck.scan.facts import Binary, Member
from wheelcheck.scan.options import ScanOptions

Scanned = tuple[Member, Binary | None]


def scan_elf(member: Member, data: bytes | mmap.mmap, options: ScanOptions) -> Scanned:
    try:
        image = ElfImage(data, options.limits.table)
        if not is_loadable(image):
            return member, None
        dynamic = Dynamic(image)
        return member, Binary(member, read_facts(dynamic))
    except MalformedElf as error:
        return member._replace(malformed=str(error)), None
    except TableTooLarge as error:
        raise options.limits.refusal("table", f"in `{member.name}`, {error}") from None
