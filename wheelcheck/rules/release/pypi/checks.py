"""The rules of `--pypi`. The modules that they call are imported only then."""

from collections.abc import Iterator, Sequence

from packaging.utils import canonicalize_version

from wheelcheck.model.evidence import NameEvidence
from wheelcheck.model.findings import Area, Breaks, Finding, Fix, NotChecked, Result, Severity
from wheelcheck.model.rules import Rule
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.release.pypi.fault import UploadFault
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.scan.facts import Package, PackageForm
from wheelcheck.support.wording import quoted

RULES = RuleSet("Releases")

PYPI_REFUSES = RULES.declare(
    id="pypi-refuses",
    severity=Severity.ERROR,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="PyPI would refuse the upload.",
    explanation="With `--pypi`, wheels and sdists are held to PyPI's rules for core metadata, "
    "classifiers, licences, the description's markup, platform tags, the names of files and "
    "scripts, and the form of the archive. What PyPI may have begun to accept since, such as the "
    "classifier of the next Python, is a warning. Size, RECORD, duplicates and mismatched headers "
    "or versions have rules of their own.",
    remedy="correct it and build the wheel again",
)
TWINE_REFUSES = RULES.declare(
    id="twine-refuses",
    severity=Severity.ERROR,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="twine would refuse the metadata before it reaches PyPI.",
    explanation="PyPI judges only the fields that the uploader sends. With `--pypi` this reports "
    "what `twine check` and `twine upload` refuse besides: a field that is unknown, repeated or "
    "not UTF-8, and `UNKNOWN` or nothing where a value is needed. Another uploader may let it "
    "through.",
    remedy="correct or drop the field, or build with a current back end",
)
DESCRIPTION_MISSING = RULES.declare(
    id="description-missing",
    severity=Severity.NOTE,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="The project's page on PyPI would have no description, or one of no stated format.",
    explanation="These are the two warnings of `twine check`, and are reported with `--pypi`, "
    "once for a release. Without a stated format, PyPI reads the text as reStructuredText. Set "
    "the severity to `error` for the effect of `twine check --strict`.",
    remedy='set `readme = "README.md"` under `[project]` in pyproject.toml',
)


@RULES.for_each_package("check")
def check_upload(context: PackageContext) -> Iterator[Result]:
    if not _is_for_upload(context):
        return
    from wheelcheck.rules.release.pypi import archives, core_metadata, file_names, platforms

    package = context.package
    assert package.metadata is not None
    refusals = [*platforms.refusals(package), *file_names.refusals(package)]
    refusals += archives.refusals(package)
    if (content := package.metadata.content) is not None:
        judged = core_metadata.judge(content)
        refusals += judged.by_pypi
        yield from (_finding(TWINE_REFUSES, "twine", package, one) for one in judged.by_twine)
        if judged.why_not_rendered:
            yield NotChecked(package.name, "the description's markup", judged.why_not_rendered)
    yield from (_finding(PYPI_REFUSES, "PyPI", package, refusal) for refusal in refusals)


@RULES.for_all_packages("check")
def check_releases(contexts: Sequence[PackageContext]) -> Iterator[Result]:
    releases: dict[tuple[str | None, str], list[Package]] = {}
    for package in (context.package for context in contexts if _is_for_upload(context)):
        assert package.metadata is not None
        version = canonicalize_version(package.metadata.version)
        releases.setdefault((package.project, version), []).append(package)
    for files in releases.values():
        yield from _check_sdists(files)
        yield from _check_page(files)
    if releases:
        what = "whether PyPI has these names free, and room for the files"
        yield NotChecked(None, what, "wheelcheck does not ask PyPI")


def _is_for_upload(context: PackageContext) -> bool:
    return bool(context.settings.pypi and context.package.metadata and context.package.archive)


def _check_sdists(files: Sequence[Package]) -> Iterator[Finding]:
    by_name = {file.path.name: file for file in files if file.form is PackageForm.SDIST}
    # The one that PyPI would take comes first.
    names = sorted(by_name, key=lambda name: (not name.endswith(".tar.gz"), name != name.lower()))
    for name in names[1:]:
        what = f"a second sdist of a release, and there is also {quoted(names[:1])}"
        refusal = UploadFault("second sdist", what, "upload only one of them")
        yield _finding(PYPI_REFUSES, "PyPI", by_name[name], refusal)


def _check_page(files: Sequence[Package]) -> Iterator[Finding]:
    """PyPI takes the page from whichever file is uploaded first."""
    from wheelcheck.rules.release.pypi.core_metadata import judge

    lacking: dict[str, Package] = {}
    for file in files:
        if file.metadata and file.metadata.content is not None:
            lacking.setdefault(judge(file.metadata.content).page_lacks, file)
    for field, file in lacking.items():
        if field:
            message = f"the metadata has no `{field}` for the project's page on PyPI"
            yield DESCRIPTION_MISSING.finding(file, None, message, about=field.lower())


def _finding(rule: Rule, refuser: str, package: Package, refusal: UploadFault) -> Finding:
    verb = "refuses" if refusal.severity is Severity.ERROR else "may refuse"
    return rule.finding(
        package,
        None,
        f"{refuser} {verb} {refusal.what}",
        map(NameEvidence, refusal.names),
        about=refusal.about,
        hint=refusal.hint,
        guess=refusal.guess,
        severity=refusal.severity,
    )
