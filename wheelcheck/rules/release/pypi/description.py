"""Whether PyPI can render a project's description."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from wheelcheck.rules.release.pypi.fault import UploadFault

LONGEST_RENDERED = 1 << 20  # Characters. docutils takes some seconds for so many.
_MESSAGE = re.compile(r"<string>:(\d*): \(\w+/\d\) (.*)")
_CONFIG_FILES = "DOCUTILSCONFIG"


def is_restructured(content_type: str | None) -> bool:
    return _media_type(content_type) == "text/x-rst"


def refusals(text: str, content_type: str | None) -> Iterator[UploadFault]:
    """Markdown and plain text have no syntax errors, so only reStructuredText is rendered."""
    if _media_type(content_type) in ("text/x-rst", "text/markdown") and not text.strip(" \t\r\n"):
        hint = "write something in the README, or leave it out of the metadata"
        yield UploadFault("description", "a description of only white space", hint)
    elif (
        is_restructured(content_type) and len(text) <= LONGEST_RENDERED and (fault := _fault(text))
    ):
        hint = "correct the markup; PyPI knows no Sphinx roles, and forbids `raw` and `include`"
        if not content_type:
            hint = "correct the markup, or if it is Markdown, state the type `text/markdown`"
        what = f"a description that does not render as reStructuredText: {fault}"
        yield UploadFault("description", what, hint)


def _media_type(content_type: str | None) -> str:
    return (content_type or "text/x-rst").partition(";")[0].strip().lower()


@lru_cache(maxsize=8)  # The files of a release share one description.
def _fault(text: str) -> str | None:
    from readme_renderer import rst

    messages = io.StringIO()
    try:
        with _without_docutils_config():
            if rst.render(text, stream=messages) is not None:
                return None
    except Exception as error:  # docutils fails on PyPI's server in the same way.
        return f"docutils fails with {type(error).__name__}"
    first = messages.getvalue().strip().partition("\n")[0][:200]
    if match := _MESSAGE.match(first):
        return f"line {match[1]}: {match[2]}" if match[1] else match[2]
    return first


@contextmanager
def _without_docutils_config() -> Iterator[None]:
    """A `docutils.conf` here would overrule PyPI's settings, even its ban on reading files."""
    before = os.environ.get(_CONFIG_FILES)
    os.environ[_CONFIG_FILES] = ""
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(_CONFIG_FILES, None)
        else:
            os.environ[_CONFIG_FILES] = before
