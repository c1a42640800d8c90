"""Estimate how much smaller a member of a wheel would be after `repair --strip`.

Debug information deflates much better than code, so its share of a file says little about its
share of the archive. Deflating it all would take longer than the scan, so samples are deflated.
"""

from collections.abc import Iterator, Sequence

from zlib_ng import zlib_ng

from wheelcheck.formats.elf.image import ElfImage
from wheelcheck.formats.elf.spans import FileSpans, SpanKind

_SAMPLE = 8 << 10
_HISTORY = 32 << 10  # What deflate can refer back to.
_ONE_SAMPLE_IN = 32 * _SAMPLE
_FEWEST_SAMPLES, _MOST_SAMPLES = 4, 256
# A repair deflates a stripped file again with zlib-ng, which packs machine code this much less
# tightly than the zlib that built the wheel. `benchmarks/stripping.py` tests the estimate.
_REPACKING_LOSS = 0.028


def strip_saving(image: ElfImage, spans: FileSpans, packed_size: int) -> int:
    """In bytes of the archive. It is negative if there is less to remove than repacking adds."""
    if not spans.can_be_stripped or not packed_size:
        return 0
    removed = [range(s.start, s.end) for s in spans.spans if s.kind is not SpanKind.GPU]
    if packed_size >= image.size:  # It is stored as it is, and a repair deflates what it keeps.
        starts, ends = (0, *(r.stop for r in removed)), (*(r.start for r in removed), image.size)
        return packed_size - _deflated_size(image, list(map(range, starts, ends)))
    return min(_deflated_size(image, removed), packed_size) - round(packed_size * _REPACKING_LOSS)


def _deflated_size(image: ElfImage, parts: Sequence[range]) -> int:
    total, ratios = sum(map(len, parts)), []
    for sample in _samples(parts, total):
        history = image.data[max(sample.start - _HISTORY, 0) : sample.start]
        deflater = zlib_ng.compressobj(wbits=-15, zdict=history)
        deflated = deflater.compress(image.data[sample.start : sample.stop]) + deflater.flush()
        ratios.append(len(deflated) / len(sample))
    image.release()
    return round(total * sum(ratios) / len(ratios)) if ratios else 0


def _samples(parts: Sequence[range], total: int) -> Iterator[range]:
    """Spread evenly over the parts, as if those lay end to end."""
    count = min(max(total // _ONE_SAMPLE_IN, _FEWEST_SAMPLES), _MOST_SAMPLES)
    step = max(total // count, _SAMPLE)
    middle = min(step, total) // 2
    for part in parts:
        while middle < len(part):
            yield part[max(middle - _SAMPLE // 2, 0) :][:_SAMPLE]
            middle += step
        middle -= len(part)
