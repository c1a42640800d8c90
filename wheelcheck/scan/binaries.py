"""Gather the linking, CPU and GPU facts of one ELF file."""

import mmap
from contextlib import suppress

from wheelcheck.cpu.facts import FileCpu
from wheelcheck.cpu.scan import scan_cpu
from wheelcheck.formats.elf.dynamic import Dynamic
from wheelcheck.formats.elf.facts import is_loadable, read_facts
from wheelcheck.formats.elf.image import ElfImage, MalformedElf, TableTooLarge
from wheelcheck.formats.elf.spans import read_spans
from wheelcheck.formats.elf.validation.validate import validate
from wheelcheck.gpu.facts import NO_GPU
from wheelcheck.gpu.scan import scan_gpu
from wheelcheck.scan.facts import Binary, Member
from wheelcheck.scan.numpy_use import scan_numpy_use
from wheelcheck.scan.options import ScanOptions
from wheelcheck.scan.stated_versions import stated_version
from wheelcheck.scan.strip_saving import strip_saving

ScannedMember = tuple[Member, Binary | None]  # Only a loadable ELF file has a binary.


def scan_elf(member: Member, data: bytes | mmap.mmap, options: ScanOptions) -> ScannedMember:
    try:
        image = ElfImage(data, options.limits.table)
        if not is_loadable(image):
            return member, None
        dynamic = Dynamic(image)
        with suppress(MalformedElf):  # `read_facts` names the first fault.
            count = dynamic.symbol_count
            options.limits.enforce("symbols", count, f"`{member.name}` has {count:,} symbols")
        elf = read_facts(dynamic)
        validate(dynamic, elf)
        image.release()
        if options.linking_only:
            return member, Binary(member, elf, FileCpu(elf.arch), NO_GPU)
        gpu = scan_gpu(dynamic, member.name)
        cpu = scan_cpu(dynamic, member.name, options.cpu_scan, options.jobs)
        numpy, version = scan_numpy_use(image, elf), stated_version(dynamic, member.name)
        spans, saving = read_spans(image), None
        if options.estimates_stripping:
            saving = strip_saving(image, spans, member.packed_size)
        return member, Binary(member, elf, cpu, gpu, numpy, spans, version, saving)
    except MalformedElf as error:
        return member._replace(malformed=str(error)), None
    except TableTooLarge as error:
        raise options.limits.exceeded("table", f"in `{member.name}`, {error}") from None
