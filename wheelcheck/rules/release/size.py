"""The limit on a file's size, and whether stripping would get a wheel under it."""

from collections.abc import Iterator

from wheelcheck.model.evidence import Remark
from wheelcheck.model.findings import Area, Breaks, Finding, Fix, Severity
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.scan.facts import Member, Package, PackageForm
from wheelcheck.support.sizes import saving_text, size_text

PYPI_SIZE_LIMIT = 100 << 20
_MARGIN = 0.1  # How far the estimate may be off, as a share of the wheel.

RULES = RuleSet("Releases")

TOO_LARGE = RULES.declare(
    id="too-large",
    severity=Severity.ERROR,
    area=Area.NONE,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="The wheel is over the size limit.",
    explanation="The limit is `max-size`. With `--pypi` it defaults to PyPI's own 100 MiB, which "
    "projects can ask to have raised. For a Linux wheel, the finding estimates what "
    "`wheelcheck repair --strip` would save. `wheelcheck show` says where the bytes are.",
    remedy="leave files out or split the project; if the limit is higher for you, set `max-size`",
)


@RULES.for_each_package("check")
def check_size(context: PackageContext) -> Iterator[Finding]:
    package, settings = context.package, context.settings
    limit = PYPI_SIZE_LIMIT if settings.max_size is None and settings.pypi else settings.max_size
    if limit is None or package.size <= limit or package.form is PackageForm.INSTALLED:
        return
    whose = "the limit" if settings.max_size is not None else "PyPI's default limit"
    message = f"it is {size_text(package.size)}, over {whose} of {size_text(limit)}"
    if package.strip_saving is not None:
        message += (
            f"; `repair --strip` would save {saving_text(package.strip_saving, package.size)}"
        )
    evidence = [Remark(_with_sizes(member), topic="largest") for member in package.largest(3)]
    yield TOO_LARGE.finding(package, None, message, evidence, hint=_stripping(package, limit))


def _with_sizes(member: Member) -> str:
    packed = f"{size_text(member.packed_size)} packed, " if member.packed_size else ""
    return f"{member.name}, {packed}{size_text(member.size)} unpacked"


def _stripping(package: Package, limit: int) -> str | None:
    """The advice to strip, if that could be enough."""
    saving = package.strip_saving or 0
    left, margin = package.size - saving, min(package.size * _MARGIN, saving / 2)
    if left - margin > limit:
        return None
    outcome = "should" if left + margin <= limit else "may just"
    return f"run `wheelcheck repair --strip`, which {outcome} bring it under the limit"
