"""Follow METADATA or PKG-INFO on its way: twine parses and validates it, and then PyPI does."""

import codecs
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, cast

from packaging.metadata import InvalidMetadata, Metadata, RawMetadata, parse_email
from packaging.requirements import InvalidRequirement
from packaging.version import InvalidVersion

from wheelcheck.rules.release.pypi import classifiers, description, fields
from wheelcheck.rules.release.pypi.archives import BEFORE_LICENSE_FILES
from wheelcheck.rules.release.pypi.fault import UploadFault, shown

_CORRECT = "correct the field in the project's settings, and build again"
_BACK_END = "build it with a current back end"
_HINTS = {
    "metadata-version": _BACK_END,
    "license-expression": "use SPDX identifiers, as in `MIT OR Apache-2.0`, or `LicenseRef-NAME`",
    "description-content-type": "use `text/markdown`, `text/x-rst` or `text/plain`",
}
_MARKS_OF_ENCODINGS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Judgement(NamedTuple):
    by_pypi: tuple[UploadFault, ...]
    by_twine: tuple[UploadFault, ...] = ()
    page_lacks: str = ""  # A field that the project's page is the poorer without.
    why_not_rendered: str = ""


@lru_cache(maxsize=64)  # The wheels of a release mostly have the same text.
def judge(content: bytes) -> Judgement:
    if content.startswith(_MARKS_OF_ENCODINGS):
        what = "metadata that starts with a byte order mark, which hides its fields"
        return Judgement((UploadFault("encoding", what, "write it as plain UTF-8"),))
    stated, unparsed = parse_email(content)
    if stated.get("metadata_version", "").strip() in BEFORE_LICENSE_FILES:
        stated.pop("license_files", None)
    sent = _without_placeholders(stated)
    invalid = {refusal.about: refusal for refusal in _invalid_fields(sent)}
    by_twine = [_unparsed_field(field, values) for field, values in sorted(unparsed.items())]
    if sent != stated:
        by_twine += (one for one in _invalid_fields(stated) if one.about not in invalid)
    # A required field that twine could not parse only seems to be missing.
    by_pypi = [refusal for field, refusal in invalid.items() if field not in unparsed]
    if "metadata-version" not in invalid:
        by_pypi += fields.of_metadata_version(sent["metadata_version"])
    by_pypi += [*fields.refusals(sent), *classifiers.refusals(sent.get("classifiers", ()))]
    text, content_type = sent.get("description"), sent.get("description_content_type")
    if not text:
        lacks = "" if "description" in unparsed else "Description"
        return Judgement(tuple(by_pypi), tuple(by_twine), lacks)
    by_pypi += description.refusals(text, content_type)
    is_too_long = (
        description.is_restructured(content_type) and len(text) > description.LONGEST_RENDERED
    )
    return Judgement(
        tuple(by_pypi),
        tuple(by_twine),
        "" if content_type else "Description-Content-Type",
        f"it has over {description.LONGEST_RENDERED:,} characters" if is_too_long else "",
    )


def _without_placeholders(stated: RawMetadata) -> RawMetadata:
    """PyPI drops a field that is empty, or that has distutils' `UNKNOWN` as its last value."""

    def is_placeholder(value: object) -> bool:
        last = value[-1] if isinstance(value, list) and value else value
        return value in ("", [""]) or (isinstance(last, str) and last.strip() == "UNKNOWN")

    return cast(RawMetadata, {k: v for k, v in stated.items() if not is_placeholder(v)})


def _invalid_fields(raw: RawMetadata) -> Iterator[UploadFault]:
    try:
        Metadata.from_raw(raw)
    except RecursionError:
        yield UploadFault("metadata", "a field that is nested too deeply to be read", _CORRECT)
    except ExceptionGroup as group:
        for error in sorted(cast(list[InvalidMetadata], group.exceptions), key=str):
            # `file_names` and the rule `invalid-metadata` report these two.
            if not isinstance(error.__cause__, InvalidVersion | InvalidRequirement):
                yield _invalid_field(error, raw)


def _invalid_field(error: InvalidMetadata, raw: RawMetadata) -> UploadFault:
    field, reason = error.field, str(error)[:300]
    hint = _BACK_END if "introduced in" in reason else _HINTS.get(field, _CORRECT)
    value = raw.get(field.replace("-", "_"))
    if value is None and field in ("metadata-version", "name", "version"):
        return UploadFault(field, f"metadata with no {field.title()}", _BACK_END)
    # For this one field, packaging lists the choices in an order that differs from run to run.
    if field == "description-content-type" and hint != _BACK_END:
        return UploadFault(field, f"the Description-Content-Type {shown(str(value))}", hint)
    return UploadFault(field, f"the {field.title()} field: {reason}", hint)


def _unparsed_field(field: str, values: list[str]) -> UploadFault:
    if field == "project-url":
        fault = "repeats a label or is not UTF-8"
    elif values[1:]:
        fault = "is unknown, or may be given only once"
    else:
        fault = "is unknown or is not UTF-8"
    return UploadFault(field, f"the field {shown(field.title())}, which {fault}", _CORRECT)
