"""The least that any checker must do: inflate and hash each member, on one core."""

import hashlib
import sys
import zipfile

from zlib_ng import zlib_ng

vars(zipfile).update(zlib=zlib_ng, crc32=zlib_ng.crc32)

with zipfile.ZipFile(sys.argv[1]) as archive:
    for entry in archive.infolist():
        with archive.open(entry) as member:
            digest = hashlib.sha256()
            while chunk := member.read(1 << 20):
                digest.update(chunk)
