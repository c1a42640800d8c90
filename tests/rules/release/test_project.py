import pytest

from testwheels.facts import MODULE, audit, findings, member, module, package
from wheelcheck.formats.zip.reader import ArchiveFacts
from wheelcheck.model.evidence import Remark, SymbolEvidence
from wheelcheck.model.settings import Ignore


def test_a_library_that_the_project_forbids(only):
    found = only("library-forbidden", package(module(needed=["libz.so.1"])), forbid=("libz.*",))

    assert (found.file, found.about) == (MODULE, "libz.so.1")


def test_only_the_missing_exports_are_listed(only):
    required = (("demo/*.so", ("kept", "lost")),)
    found = only("export-missing", package(module(exports=["kept"])), required_exports=required)

    assert found.details == (SymbolEvidence("lost"),)


def test_a_wheel_over_the_limit_names_its_largest_member(only):
    wheel = package(member("small"), member("large", size=900))

    assert only("too-large", wheel, max_size=999).details[0].text.startswith("large,")
    assert findings(wheel, max_size=1000) == []


def test_an_ignore_that_matches_nothing():
    ignore = Ignore("static-tls", None, None, "it is preloaded", own=True)
    (found,) = audit(package(), ignores=(ignore,)).check().findings

    assert (found.rule, found.guess) == ("unused-ignore", None)
    assert found.details == (Remark("it is preloaded", topic="reason"),)


@pytest.mark.parametrize(
    ("about", "wheel"),
    [
        ("version", package(version="1.0+cu12")),
        ("name", package(project="Demo")),
        ("ratio", package(member("zeros", size=1 << 30))),
        ("descriptors", package(archive=ArchiveFacts(1000, ("a.py",), 0))),
        ("stray bytes", package(archive=ArchiveFacts(1000, (), 5))),
    ],
)
def test_what_pypi_refuses_matters_only_for_pypi(only, about, wheel):
    assert only("pypi-refuses", wheel, pypi=True).about == about
    assert findings(wheel) == []
