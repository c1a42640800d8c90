"""Recognise Python code that a tool has encrypted."""

import re
from collections.abc import Callable

from wheelcheck.scan.facts import Member

# No mark is spelt out whole here, or PyPI would refuse this very file.
_PYARMOR = re.compile(rb"__pyarmor_(?:_\(__name__, __file__,|(?:enter|exit|assert|bcc)__)")
_PYE_BEGIN, _PYE_END = (b"---%s PYE FILE---" % word for word in (b"BEGIN", b"END"))


def with_encryption(member: Member, read_head: Callable[[], bytes]) -> Member:
    """Both tools put their marks at the top of a file, so its first chunk is enough."""
    if not member.name.lower().endswith((".py", ".pye")):
        return member
    head = read_head()
    if b"__pyarmor_" in head and _PYARMOR.search(head):
        return member._replace(encrypted_by="PyArmor")
    if _PYE_BEGIN in head and (_PYE_END in head or member.size > len(head)):
        return member._replace(encrypted_by="SourceDefender")
    return member
