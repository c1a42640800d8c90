"""Spread the members of a source over the cores, and report progress."""

from collections.abc import Iterable, Iterator
from itertools import chain

from wheelcheck.scan.binaries import ScannedMember
from wheelcheck.scan.members import LARGE_MEMBER, scan_member
from wheelcheck.scan.options import ScanOptions
from wheelcheck.sources.source import SourceMember
from wheelcheck.support.parallel import as_finished

# Costs are in bytes: the number that could be inflated in the same time.
_BATCH_COST = 2 << 20  # The least work that is worth sending to another process.
_MEMBER_COST = 4096  # What any member costs, besides its contents.


def scan_members(
    members: Iterable[SourceMember], source_name: str, options: ScanOptions
) -> dict[SourceMember, ScannedMember]:
    """Scan the members that are to be hashed or may be ELF files, and leave out the others."""
    waiting = [m for m in dict.fromkeys(members) if m.hash_algorithm or m.may_be_elf()]
    waiting.sort(key=lambda member: member.size)
    total, done = sum(map(_cost, waiting)), 0

    def advance(cost: int) -> None:
        nonlocal done
        done += cost
        if options.progress:
            options.progress(source_name, done, total)

    def scan_batch(batch: list[SourceMember]) -> list[ScannedMember]:
        return [scan_member(member, options) for member in batch]

    # Inflating more than one core's share of the work would keep one worker busy long after the
    # rest. Such a member is scanned in this process, where it can use all the cores itself.
    results: dict[SourceMember, ScannedMember] = {}
    giants = []
    share = max(LARGE_MEMBER, total / max(options.jobs, 2))
    while waiting and waiting[-1].is_packed and waiting[-1].size > share:
        giants.append(waiting.pop())

    def scan_giants() -> None:
        results.update({member: scan_member(member, options, advance) for member in giants})

    batches = list(_batches(reversed(waiting)))
    if giants:  # This process cannot hand out work then, so each worker gets its share at once.
        count = min(max(options.jobs - 1, 1), len(batches))
        batches = [list(chain.from_iterable(batches[first::count])) for first in range(count)]
    meanwhile = scan_giants if giants else None
    for index, scanned in as_finished(scan_batch, batches, options.jobs, meanwhile):
        results.update(zip(batches[index], scanned, strict=True))
        advance(sum(map(_cost, batches[index])))
    return results


def _batches(members: Iterable[SourceMember]) -> Iterator[list[SourceMember]]:
    batch, cost = [], 0
    for member in members:
        batch.append(member)
        if (cost := cost + _cost(member)) >= _BATCH_COST:
            yield batch
            batch, cost = [], 0
    if batch:
        yield batch


def _cost(member: SourceMember) -> int:
    return member.size + _MEMBER_COST
