"""Which bytes of an ELF file are debug information, the symbol table or GPU code."""

from enum import StrEnum
from typing import NamedTuple

from wheelcheck.formats.elf.image import ElfImage, Section
from wheelcheck.formats.elf.payload import find_payload

_SHF_ALLOC = 2
_DEBUG_PREFIXES = (".debug", ".zdebug", ".stab", ".gdb_index", ".gnu.debuglto_")
_GPU_SECTIONS = (".nv_fatbin", "__nv_relfatbin", ".hip_fatbin")


class SpanKind(StrEnum):
    DEBUG = "debug"
    SYMBOLS = "symbols"  # `.symtab` and its names, which no loader reads.
    GPU = "gpu"


class NamedSpan(NamedTuple):
    start: int
    end: int
    kind: SpanKind


class FileSpans(NamedTuple):
    spans: tuple[NamedSpan, ...] = ()  # In the file's order, and without overlap.
    can_be_stripped: bool = False

    def size_of(self, kind: SpanKind) -> int:
        return sum(span.end - span.start for span in self.spans if span.kind is kind)


NO_SPANS = FileSpans()


def read_spans(image: ElfImage) -> FileSpans:
    spans: list[NamedSpan] = []
    for section in sorted(image.sections, key=lambda section: section.offset):
        start = max(section.offset, spans[-1].end if spans else 0)
        end = min(section.offset + section.size, image.size)
        if start < end and (kind := _kind(section)):
            spans.append(NamedSpan(start, end, kind))
    has_extras = any(span.kind is not SpanKind.GPU for span in spans)
    return FileSpans(tuple(spans), has_extras and not find_payload(image))


def _kind(section: Section) -> SpanKind | None:
    if section.type == "SHT_NOBITS":
        return None
    if section.flags & _SHF_ALLOC:
        return SpanKind.GPU if section.name in _GPU_SECTIONS else None
    if section.name in (".symtab", ".strtab"):
        return SpanKind.SYMBOLS
    return SpanKind.DEBUG if section.name.startswith(_DEBUG_PREFIXES) else None
