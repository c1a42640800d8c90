"""Files that PyPI or twine refuses, each for one reason, and look-alikes that they take."""

import gzip
import io
import struct
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from testwheels.sdists import Sdist, tar_entry
from testwheels.wheels import Entries, Wheel, adding, editing, setting
from wheelcheck.audit.run import Audit, Report
from wheelcheck.config.project import configure
from wheelcheck.model.findings import Finding
from wheelcheck.scan.options import ScanOptions

INFO = "demo-1.0.dist-info"
# Joined here, since PyPI would refuse an sdist of ours that held the marks.
PYARMOR = "__pyarmor" + "__(__name__, __file__, b'PY000')"
PYE = "".join(f"---{word} PYE FILE---\n" for word in ("BEGIN", "END"))


class Rewritten(NamedTuple):
    """A file whose bytes are changed after it is packed."""

    built: Wheel | Sdist
    change: Callable[[bytes], bytes]

    def write(self, folder: Path) -> Path:
        path = self.built.write(folder)
        path.write_bytes(self.change(path.read_bytes()))
        return path


class Upload(NamedTuple):
    built: Wheel | Sdist | Rewritten
    about: str = ""  # Of the one finding; empty if the file is taken.
    mentions: str = ""
    refuser: str = "pypi"
    twine_sees_it: bool = False  # `twine check` fails too.


def check_for_pypi(*paths: Path) -> Report:
    options = ScanOptions(jobs=1, linking_only=True)
    return Audit.of([str(path) for path in paths], configure(pypi=True).settings, options).check()


def refusals(*paths: Path) -> list[Finding]:
    return [found for found in check_for_pypi(*paths).findings if found.rule.endswith("-refuses")]


def pure(*headers: str, files: dict[str, Any] | None = None, **changes: Any) -> Wheel:
    wheel = Wheel({"demo.py": "", **(files or {})}, "any", "py3-none", headers=headers)
    return replace(wheel, **changes)


def stating(metadata_version: str, *headers: str) -> Wheel:
    core = [f"Metadata-Version: {metadata_version}", "Name: demo", "Version: 1.0", *headers, ""]
    return with_metadata("\n".join(core).encode())


def with_metadata(content: bytes) -> Wheel:
    return pure(files={f"{INFO}/METADATA": content})


def described(text: str, content_type: str = "text/x-rst") -> Wheel:
    return pure(f"Description-Content-Type: {content_type}", "", text)


def with_entry_points(text: str | bytes) -> Wheel:
    return pure(files={f"{INFO}/entry_points.txt": text})


def _for_both(built: Wheel | Sdist, about: str, mentions: str) -> Upload:
    return Upload(built, about, mentions, twine_sees_it=True)


def _for_twine(built: Wheel, about: str, mentions: str) -> Upload:
    return Upload(built, about, mentions, "twine", twine_sees_it=True)


def _classifier(name: str, mentions: str) -> Upload:
    return Upload(pure(f"Classifier: {name}"), f"classifier {name}", mentions)


def _with_header(**attributes: Any) -> Wheel:
    return pure(tamper=setting("demo.py", **attributes))


def _with_folder_twice(entries: Entries) -> Entries:
    return adding("docs/")(adding("docs/")(entries))


def _with_gap_before_directory(content: bytes) -> bytes:
    (start,) = struct.unpack_from("<I", content, len(content) - 6)
    return content[:start] + bytes(8) + content[start:-6] + struct.pack("<IH", start + 8, 0)


def _patched(at: int, new: bytes) -> Rewritten:
    return Rewritten(pure(), lambda old: old[:at] + new + old[at:][len(new) :])


def _in_zip64_form(content: bytes) -> bytes:
    written = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(written, "w") as new:
        for entry in old.infolist():
            with new.open(entry.filename, "w", force_zip64=True) as member:
                member.write(old.read(entry))
    body, end = written.getvalue()[:-22], written.getvalue()[-22:]
    count, size, start = struct.unpack_from("<HII", end, 10)
    record = struct.pack("<4sQHHIIQQQQ", b"PK\6\6", 44, 45, 45, 0, 0, count, count, size, start)
    return body + record + struct.pack("<4sIQI", b"PK\6\7", 0, len(body), 1) + end


def _ending_in_a_zip(content: bytes) -> bytes:
    inner = io.BytesIO()
    with zipfile.ZipFile(inner, "w") as archive:
        archive.writestr("a", "")
    return gzip.compress(gzip.decompress(content) + inner.getvalue(), compresslevel=0)


_CORE = b"Metadata-Version: 2.4\nName: demo\nVersion: 1.0\n"
_UNICODE_PATH = struct.pack("<HHB4x", 0x7075, 5, 1)

METADATA = {
    "full metadata": Upload(
        pure(
            f"Summary: {'s' * 512}",
            "Author-email: Ann Lee <ann@example.org>",
            "Maintainer-email: Ann <ann@example.org>, Bo <bo>",
            "Home-page: HTTPS://example.org/é",
            f"Project-URL: {'l' * 32}, http://example.org/a b",
            "License-Expression: mit OR (Apache-2.0 WITH LLVM-exception) OR LicenseRef-Own",
            "Classifier: License :: OSI Approved :: MIT License",
            "Provides-Dist: other==1.0",
            "Dynamic: License-File",
        )
    ),
    "placeholders": Upload(stating("2.1", "Home-page: UNKNOWN", "Author-email: ", "", "UNKNOWN")),
    "Windows line ends": Upload(with_metadata((_CORE + b"\nA\n=\n\nb\n").replace(b"\n", b"\r\n"))),
    "an early License-File": Upload(stating("2.1", "License-File: ../LICENSE")),
    "import names": Upload(stating("2.5", "Import-Name: demo")),
    "metadata 2.0": _for_both(stating("2.0"), "metadata-version", "2.0"),
    "no metadata version": _for_both(with_metadata(_CORE[22:]), "metadata-version", "no Metadata"),
    "a field before its time": _for_both(stating("2.1", "Dynamic: Summary"), "dynamic", "2.2"),
    "a dynamic version": _for_both(pure("Dynamic: Version"), "dynamic", "version"),
    "a byte order mark": _for_both(with_metadata(b"\xef\xbb\xbf" + _CORE), "encoding", "mark"),
    "a summary of two lines": _for_both(pure("Summary: a\n b"), "summary", "single line"),
    "a long summary": Upload(pure(f"Summary: {'s' * 513}"), "summary", "513"),
    "an invalid Python": _for_both(pure("Requires-Python: 3.9"), "requires-python", "3.9"),
    "an invalid extra": _for_both(pure("Provides-Extra: a b"), "provides-extra", "a b"),
    "an invalid version": _for_both(pure(version="1.0x"), "version", "1.0x"),
    "a local sdist": Upload(Sdist(version="1.0+cpu"), "version", "+cpu"),
    "a URL required": Upload(pure("Requires-Dist: a @ file:///a"), "dependency", "file:///a"),
    "a URL provided": Upload(pure("Provides-Dist: a @ file:///a"), "dependency", "file:///a"),
    "a bad obsolete": Upload(pure("Obsoletes-Dist: a b"), "obsoletes-dist", "a b"),
    "no address": Upload(pure("Author-email: ann"), "author-email", "@"),
    "a local address": Upload(pure("Maintainer-email: A <a@b.local>"), "maintainer-email", "local"),
    "no scheme": Upload(pure("Home-page: example.org"), "home-page", "example.org"),
    "an FTP URL": Upload(pure("Download-URL: ftp://example.org"), "download-url", "ftp"),
    "a git URL": Upload(pure("Project-URL: Code, git@example.org:a"), "project-url Code", "git@"),
    "no URL": Upload(pure("Project-URL: Docs"), "project-url Docs", "lacks"),
    "a long label": Upload(
        pure(f"Project-URL: {'l' * 33}, https://example.org"), f"project-url {'l' * 33}", "33"
    ),
    "no SPDX": _for_both(Sdist(headers=["License-Expression: BSD"]), "license-expression", "BSD"),
    "two licence fields": Upload(
        pure("License: MIT", "License-Expression: MIT"), "license and expression", "MIT"
    ),
    "a private sdist": Upload(
        Sdist(headers=["Classifier: Private :: No"]), "classifier Private :: No", "prevent"
    ),
    "deprecated": _classifier("Natural Language :: Ukranian", "Ukrainian"),
    "misspelt": _classifier("Typing::typed", "Typing :: Typed"),
    "made up": _classifier("Programming Language :: Python :: 3.99", "3.99"),
    "an unknown field": _for_twine(pure("Colour: red"), "colour", "unknown"),
    "a repeated field": _for_twine(pure("Name: demo"), "name", "once"),
    "a repeated label": _for_twine(pure(*["Project-URL: A, https://a.org"] * 2), "project-url", ""),
    "Latin-1": _for_twine(with_metadata(_CORE + b"Author: Ren\xe9\n"), "author", "UTF-8"),
    "a placeholder": _for_twine(pure("Requires-Python: UNKNOWN"), "requires-python", "UNKNOWN"),
}
DESCRIPTIONS = {
    "reStructuredText": Upload(described("Demo\n====\n\n.. code:: python\n\n   x = 1")),
    "Markdown": Upload(described("# Demo\n`a <b", "text/markdown; charset=UTF-8; variant=GFM")),
    "blank plain text": Upload(described(" ", "text/plain")),
    "a short underline": _for_both(described("Demo one\n====="), "description", "line 2"),
    "a Sphinx role": _for_both(described(":func:`a`", "Text/X-RST; a=b"), "description", "func"),
    "untyped Markdown": _for_both(Sdist(headers=["", "``a\n\n``"]), "description", "markdown"),
    "raw HTML": _for_both(described(".. raw:: html\n\n   <b>"), "description", "raw"),
    "only a comment": _for_both(described(".. nothing"), "description", "No content"),
    "blank Markdown": Upload(described("", "text/markdown"), "description", "white space"),
    "HTML": _for_both(described("a", "text/html"), "description-content-type", "text/html"),
}
NAMES = {
    "an sdist": Upload(Sdist(project="My.Demo", file_name="my_demo-1.0.tar.gz")),
    "a build tag": Upload(pure(rename=lambda name: name.replace("-py3", "-1-py3"))),
    "a hyphen": Upload(Sdist(project="my-demo"), "name", "my_demo-1.0.tar.gz"),
    "a version as typed": Upload(Sdist(version="1.0-rc1"), "name", "demo-1.0rc1.tar.gz"),
    "a ZIP sdist": Upload(Sdist(file_name="demo-1.0.zip"), "name", "demo-1.0.tar.gz"),
    "a variant": Upload(pure(rename=lambda n: n.replace(".whl", "-v3.whl")), "name", "-v3"),
    "a renamed wheel": Upload(pure(project="Demo", rename=str.lower), "dist-info", INFO),
    "a longer version": Upload(
        pure(rename=lambda name: name.replace("1.0", "1.0.0")), "dist-info", "demo-1.0.0"
    ),
    "a long name": Upload(pure(project="d" * 226), "name length", "247"),
    "scripts": Upload(with_entry_points("[gui_scripts]\na.b-é = m:f\nA.b-é = m:f\n[x]\na b = m")),
    "a path": Upload(with_entry_points("[console_scripts]\n../a = m:f"), "scripts", "../a"),
    "a colon": Upload(with_entry_points("[gui_scripts]\na:b = m:f"), "scripts", "a:b"),
    "a name twice": Upload(with_entry_points("[x]\na = m\na = n"), "entry points", "line 3"),
    "UTF-16": Upload(with_entry_points("[x]".encode("utf-16")), "entry points", "UTF-8"),
}
ARCHIVES = {
    "ZIP64": Upload(Rewritten(pure(files={"é.py": ""}), _in_zip64_form)),
    "an archive comment": Upload(Rewritten(pure(), lambda old: old[:-2] + b"\2\0hi")),
    "a member comment": Upload(_with_header(comment=b"hi"), "archive", "comment"),
    "a tab in a name": Upload(pure(files={"a\tb": ""}), "archive", "control character"),
    "a folder twice": Upload(pure(tamper=_with_folder_twice), "archive", "docs/"),
    "a cut extra field": Upload(_with_header(extra=b"\0\0"), "archive", "extra field"),
    "an extra field twice": Upload(_with_header(extra=_UNICODE_PATH * 2), "archive", "repeated"),
    "a gap": Upload(Rewritten(pure(), _with_gap_before_directory), "archive", "no member"),
    "a wrong size": Upload(_patched(22, b"\7"), "archive", "different sizes"),
    "a hidden descriptor": Upload(_patched(6, b"\x08"), "archive", "descriptor"),
    "a wrong count": Upload(_patched(-14, b"\1\0\1\0"), "archive", "end record"),
    "a blank row": Upload(pure(tamper=editing("RECORD", lambda r: r + b"\n")), "record", "blank"),
    "PyArmor": Upload(pure(files={"a.py": PYARMOR}), "encrypted code", "a.py"),
    "SourceDefender": Upload(Sdist({"a.pye": PYE}), "encrypted code", "a.pye"),
    "PyArmor in the docs": Upload(Sdist({"a.rst": PYARMOR})),
    "a licence": Upload(Sdist({"docs/COPYING": ""}, headers=["License-File: docs/COPYING"])),
    "no licence": Upload(Sdist(headers=["License-File: COPYING"]), "license", "COPYING"),
    "no PKG-INFO": _for_both(Sdist({"PKG-INFO": None, "a": ""}), "layout", "PKG-INFO"),
    "two folders": _for_both(Sdist(entries=[tar_entry("other/a")]), "layout", "other"),
    "a plain tar": Upload(Rewritten(Sdist(), gzip.decompress), "archive", "gzip", "pypi", True),
    "a ZIP as well": Upload(Rewritten(Sdist(), _ending_in_a_zip), "archive", "read as a ZIP"),
    "a sparse member": Upload(
        Sdist(entries=[tar_entry("demo-1.0/a", tarfile.GNUTYPE_SPARSE)]), "archive", "sparse"
    ),
}
UPLOADS = METADATA | DESCRIPTIONS | NAMES | ARCHIVES
