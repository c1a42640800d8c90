"""Classifiers, against the list that PyPI uses."""

import re
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from itertools import islice

from trove_classifiers import classifiers, deprecated_classifiers

from wheelcheck.model.findings import Severity
from wheelcheck.rules.release.pypi.fault import UploadFault, shown
from wheelcheck.support.errors import nearest
from wheelcheck.support.wording import quoted

_NUMBERED = re.compile(r"(.* :: )([0-9]{1,4})(?:\.([0-9]{1,4}))?")
_STEPS_AHEAD = 2  # How many releases of a framework or a Python the list may have missed.
_MOST_NAMED = 20  # Looking for the intended one takes some milliseconds each.
_UPGRADE = "if it is new, run `pip install --upgrade trove-classifiers`"


def refusals(stated: Iterable[str]) -> Iterator[UploadFault]:
    unlisted = sorted(set(stated) - classifiers, key=lambda one: (_is_next_in_series(one), one))
    return map(_refusal, islice(unlisted, _MOST_NAMED))


def _refusal(classifier: str) -> UploadFault:
    about, what = f"classifier {classifier}", f"the classifier {shown(classifier)}"
    if classifier.lower().startswith("private ::"):
        return UploadFault(
            about, f"{what}, which is there to prevent an upload", "drop it to publish"
        )
    if (successors := deprecated_classifiers.get(classifier)) is not None:
        hint = f"use {quoted(successors, joint='or')}" if successors else "drop it"
        return UploadFault(about, f"{what}, which is deprecated", hint)
    what += ", which is not in its list"
    guess = f"PyPI has not added it since trove-classifiers {version('trove-classifiers')}"
    if _is_next_in_series(classifier):
        return UploadFault(about, what, _UPGRADE, guess, Severity.WARNING)
    meant = nearest(classifier[:200], sorted(classifiers))
    if meant and _letters(meant) == _letters(classifier):
        return UploadFault(about, what, f"spell it `{meant}`")
    hint = f"the nearest in the list is `{meant}`" if meant else "drop it"
    return UploadFault(about, what, f"{hint}; {_UPGRADE}", guess)


def _letters(classifier: str) -> str:
    return "".join(classifier.lower().split())


def _is_next_in_series(classifier: str) -> bool:
    """Whether it names a version just after the listed ones, which is how the list mostly grows."""
    if not (match := _NUMBERED.fullmatch(classifier)):
        return False
    series, major, minor = match[1], int(match[2]), match[3] and int(match[3])
    steps = range(1, _STEPS_AHEAD + 1)
    earlier = [f"{major}.{minor - step}" for step in steps] if minor else []
    # Frameworks often reach a new major version, and languages all but never.
    if (minor or 0) < _STEPS_AHEAD and series.startswith(("Framework", "Environment")):
        earlier += [f"{major - step}{end}" for step in (0, *steps) for end in ("", ".0")]
    return any(series + number in classifiers for number in earlier)
