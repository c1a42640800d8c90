"""Tell once what was not checked for one reason. The JSON report and `-v` keep each item."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from wheelcheck.model.findings import NotChecked
from wheelcheck.support.wording import listed


def in_few_lines(items: Iterable[NotChecked]) -> Iterator[NotChecked]:
    """Items with one cause come back in the same words, and each with its own wheel."""
    causes: dict[Hashable, list[NotChecked]] = {}
    for item in items:
        causes.setdefault(_cause(item), []).append(item)
    for alike in causes.values():
        first, subjects = alike[0], dict.fromkeys(item.what for item in alike)
        if first.summary and len({(item.what, item.reason) for item in alike}) > 1:
            count = len({name for item in alike for name in item.evidence})
            what, reason = f"{count:,} {first.summary[0]}", f"{first.summary[1]}; `-v` names them"
        else:
            what, reason = listed(subjects), first.reason
        for item in {item.wheel: item for item in alike}.values():
            yield replace(item, what=what, reason=reason)


def _cause(item: NotChecked) -> Hashable:
    if item.about_target:
        return item  # Each has an option of its own.
    return item.summary or (item.wheel, item.reason), item.targets
