"""What the name of a licence tells."""

import re

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

# The families whose terms reach changed or linked code, as packages of all four kinds spell them.
_COPYLEFT = re.compile(
    r"(?<![a-z])([AL]?GPL|MPL|EPL|CPL|CDDL|EUPL|OSL|QPL|APSL|SSPL|MS-RL|CC-BY-SA|Sleepycat"
    r"|CeCILL(?!-B))(v|(?![a-z]))|(General|Mozilla|Eclipse) Public",
    re.IGNORECASE,
)
_GNU = re.compile(r"\b([AL]?GPL)-([0-9])(\.[0-9])?(\+)?(?![\w.-])", re.IGNORECASE)


def is_copyleft(name: str) -> bool:
    return bool(_COPYLEFT.search(name))


def spdx_expression(name: str) -> str | None:
    """None unless each licence in it has an SPDX identifier. Debian calls MIT's licence Expat."""
    spelt = re.sub(r"(?i)\bExpat\b(?![.-])", "MIT", _GNU.sub(_gnu_identifier, name))
    try:
        return canonicalize_license_expression(spelt)
    except InvalidLicenseExpression:
        return None


def _gnu_identifier(match: re.Match[str]) -> str:
    """Debian's `GPL-2+` is SPDX's `GPL-2.0-or-later`."""
    family, major, minor, or_later = match.groups()
    return f"{family}-{major}{minor or '.0'}-{'or-later' if or_later else 'only'}"
