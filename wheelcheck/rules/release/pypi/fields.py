"""What PyPI asks of single metadata fields, beyond the specification."""

from collections.abc import Iterator
from email.utils import getaddresses, parseaddr

from packaging.metadata import RawMetadata
from packaging.requirements import InvalidRequirement, Requirement

from wheelcheck.model.findings import Severity
from wheelcheck.rules.release.pypi.fault import UploadFault, shown
from wheelcheck.support.wording import quoted

_NEWEST_METADATA = (2, 5)
_LONGEST_SUMMARY, _LONGEST_LABEL = 512, 32
_WHOLE_URL = "give a whole `https://` URL"


def refusals(sent: RawMetadata) -> Iterator[UploadFault]:
    if (length := len(sent.get("summary", ""))) > _LONGEST_SUMMARY:
        what = f"a Summary of {length:,} characters (at most {_LONGEST_SUMMARY})"
        yield UploadFault("summary", what, "shorten `description` in pyproject.toml")
    if sent.get("license") and sent.get("license_expression"):
        what = f"a License beside the License-Expression {shown(sent['license_expression'])}"
        yield UploadFault("license and expression", what, "keep only the expression")
    yield from _of_requirements(sent)
    yield from _of_address("Author-email", sent.get("author_email"))
    yield from _of_address("Maintainer-email", sent.get("maintainer_email"))
    yield from _of_urls(sent)


def of_metadata_version(valid_version: str) -> Iterator[UploadFault]:
    if tuple(map(int, valid_version.split("."))) > _NEWEST_METADATA:
        newest = ".".join(map(str, _NEWEST_METADATA))
        what, hint = f"Metadata-Version {valid_version}", f"have the back end write {newest}"
        guess = f"{newest} is still the newest that PyPI takes"
        yield UploadFault("metadata-version", what, hint, guess, Severity.WARNING)


def _of_requirements(sent: RawMetadata) -> Iterator[UploadFault]:
    direct = []
    for field, lines in (
        ("Requires-Dist", sent.get("requires_dist", ())),
        ("Provides-Dist", sent.get("provides_dist", ())),
        ("Obsoletes-Dist", sent.get("obsoletes_dist", ())),
    ):
        for line in lines:
            try:
                requirement = Requirement(line)
            except (InvalidRequirement, RecursionError):
                if field != "Requires-Dist":  # `invalid-metadata` reports that one.
                    what = f"the invalid {field} {shown(line)}"
                    yield UploadFault(
                        field.lower(), what, "write it like a requirement, as `name==1.0`"
                    )
                continue
            if requirement.url:
                direct.append(f"{requirement.name} @ {requirement.url}")
    if direct:
        yield UploadFault(
            "dependency", f"the direct URL in {quoted(direct)}", "require a published release"
        )


def _of_address(field: str, value: str | None) -> Iterator[UploadFault]:
    """PyPI does not look at a list of several addresses."""
    if not value or len(getaddresses([value])) != 1 or not (address := parseaddr(value)[1]):
        return
    from email_validator import EmailNotValidError, validate_email

    try:
        validate_email(address, check_deliverability=False)
    except EmailNotValidError as error:
        what = f"the {field} {shown(value)}: {str(error).rstrip('.')}"
        yield UploadFault(field.lower(), what, "give a real address, or none")


def _of_urls(sent: RawMetadata) -> Iterator[UploadFault]:
    for field, url in (
        ("Home-page", sent.get("home_page")),
        ("Download-URL", sent.get("download_url")),
    ):
        if url and not _is_web_url(url):
            yield UploadFault(field.lower(), f"the {field} {shown(url)}", _WHOLE_URL)
    for label, url in sent.get("project_urls", {}).items():
        about = f"project-url {label}".strip()
        if not label or not url:
            what = f"a Project-URL that lacks its label or its URL: {shown(label or url)}"
            yield UploadFault(about, what, "write it as `Label, https://...`")
        elif len(label) > _LONGEST_LABEL:
            what = f"the Project-URL label {shown(label)}, of {len(label):,} characters"
            yield UploadFault(about, what, f"shorten it to {_LONGEST_LABEL}")
        elif not _is_web_url(url):
            yield UploadFault(about, f"{shown(url)} as the Project-URL {shown(label)}", _WHOLE_URL)


def _is_web_url(url: str) -> bool:
    from rfc3986 import exceptions, uri_reference, validators

    validator = validators.Validator().allow_schemes("http", "https").require_presence_of("scheme")
    validator.check_validity_of("scheme", "host", "port", "path", "query")
    try:
        validator.validate(uri_reference(url).normalize())
    except exceptions.ValidationError:
        return False
    return True
