"""Members that pip's `zipfile` refuses, although their contents match their checksums."""

import io
import zipfile

import pytest

from wheelcheck.formats.random_access import MemoryBytes
from wheelcheck.formats.zip.limits import Limits
from wheelcheck.formats.zip.reader import Archive, DamagedMember

LOCAL, CENTRAL = b"PK\3\4", b"PK\1\2"


def archive_with(record, offset, change):
    """Two members, with one byte changed in a record of the first."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("\xe9.py", "pass")
        archive.writestr("b.py", "pass")
    data = bytearray(buffer.getvalue())
    data[data.index(record) + offset] += change
    return bytes(data)


def first_member(data):
    archive = Archive(MemoryBytes(data), "demo.whl", Limits())
    return b"".join(archive.chunks(archive.entries[0]))


def test_the_unchanged_member_is_read():
    assert first_member(archive_with(LOCAL, 0, 0)) == b"pass"


@pytest.mark.parametrize(
    ("record", "offset", "change", "cause"),
    [
        pytest.param(LOCAL, 7, -8, "header disagrees", id="UTF-8 flag in the directory alone"),
        pytest.param(CENTRAL, 8, 0x20, "other than deflate", id="patch data"),
        pytest.param(CENTRAL, 8, 0x40, "encrypted", id="strong encryption"),
        pytest.param(CENTRAL, 20, 1, "overlaps the next", id="stored size"),
    ],
)
def test_refused_member(record, offset, change, cause):
    with pytest.raises(DamagedMember, match=cause):
        first_member(archive_with(record, offset, change))
