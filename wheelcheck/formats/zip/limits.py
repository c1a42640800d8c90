"""Limits on the size of an input, which protect against ZIP bombs and crafted tables."""

from dataclasses import dataclass

from wheelcheck.support.errors import InputError

RATIO_APPLIES_ABOVE = 256 << 20  # A smaller archive is harmless however well it compresses.


@dataclass(frozen=True)
class Limits:
    """The defaults are above what real inputs reach. An input that exceeds one is not checked.

    `benchmarks/limits.py` measures the memory that an input takes at each of them.
    """

    members: int = 110_000  # Of a wheel, a jar or an sdist.
    entries: int = 400_000  # Of an image, or found by searching an environment's folders.
    size: int = 64 << 30  # Bytes, inflated, of a whole archive.
    ratio: int = 100  # Inflated to stored size, of a whole archive.
    table: int = 3_000_000  # Entries in one ELF table.
    symbols: int = 800_000  # In one ELF file.
    metadata: int = 32 << 20  # Bytes of METADATA, WHEEL or RECORD.

    def enforce(self, limit: str, value: float, what: str) -> None:
        if value > getattr(self, limit):
            raise self.exceeded(limit, what)

    def exceeded(self, limit: str, what: str) -> InputError:
        return InputError(
            f"{what}, over the limit of {getattr(self, limit):,}; "
            f"if you trust it, raise that with `--limit {limit}=N`"
        )
