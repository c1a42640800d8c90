import pytest

from testwheels.facts import audit, binary, module, package
from wheelcheck.audit.baseline.states import by_key
from wheelcheck.audit.diff import diff
from wheelcheck.formats.zip.reader import ArchiveFacts
from wheelcheck.gpu.facts import CodeGroup, FileGpu, KernelBuild
from wheelcheck.model.evidence import NameEvidence, Remark, SymbolEvidence


def built(**changes):
    return package(module(**changes))


def kernels(*targets):
    return built(gpu=FileGpu(fatbins=(CodeGroup(tuple(map(KernelBuild, targets)), 1),)))


OLDER = built(needed=["libc.so.6"], imports=["puts@GLIBC_2.2.5"])
NEWER = built(needed=["libc.so.6"], imports=["memcpy@GLIBC_2.14"])
FOR_ARM = package(module(arch="aarch64"), tag="cp311-cp311-manylinux_2_17_aarch64")


@pytest.mark.parametrize(
    ("rule", "severity", "old", "new", "details"),
    [
        ("floor-rose", "error", OLDER, NEWER, [SymbolEvidence("memcpy", "GLIBC_2.14")]),
        ("improved", "note", NEWER, OLDER, []),
        ("new-library", "warning", built(), built(needed=["libz.so.1"]), []),
        ("exports-lost", "warning", built(exports=["run"]), built(), [SymbolEvidence("run")]),
        ("size-changed", "note", package(), package(archive=ArchiveFacts(9000, (), 0)), []),
        ("wheel-unmatched", "warning", built(), FOR_ARM, []),
        (
            "compilers-changed",
            "note",
            built(compilers=("GCC 12",)),
            built(compilers=("GCC 14",)),
            [Remark("GCC 14", topic="now"), Remark("GCC 12", topic="no longer")],
        ),
        (
            "gpu-target-dropped",
            "error",
            kernels("sm_80", "sm_90"),
            kernels("sm_80"),
            [NameEvidence("sm_90")],
        ),
    ],
)
def test_what_changed_between_two_builds(rule, severity, old, new, details):
    (found,) = diff(audit(old), audit(new)).findings

    assert (found.rule, found.severity, found.guess) == (rule, severity, None)
    assert list(found.details) == details
    assert diff(audit(new), audit(new)).findings == ()


def tagged(tags):
    """Each is a Python and a system, such as `cp311 macosx_11_0`."""
    wheels = []
    for python, system in map(str.split, tags):
        both = python if "-" in python else f"{python}-{python}"
        wheels.append(package(tag=f"{both}-{system}_x86_64"))
    return audit(*wheels)


@pytest.mark.parametrize(
    ("old", "new", "risen"),
    [
        (["cp311 macosx_11_0", "cp311 macosx_14_0"], ["cp311 macosx_11_0", "cp311 macosx_15_0"], 0),
        (["cp311 macosx_11_0", "cp311 macosx_14_0"], ["cp311 macosx_12_0", "cp311 macosx_14_0"], 1),
        (["cp311 macosx_11_0"], ["cp311 macosx_11_0", "cp312 macosx_14_0"], 0),
        (["cp311 macosx_11_0"], ["cp310-abi3 macosx_14_0"], 1),
        (["cp311 manylinux_2_17", "cp311 manylinux_2_34"], ["cp311 manylinux_2_34"], 0),
        (["cp311 manylinux_2_17", "cp311 manylinux_2_34"], ["cp311 manylinux_2_28"], 1),
        (["cp311 manylinux_2_17"], ["cp311 manylinux_2_28"], 1),
    ],
)
def test_the_lowest_tag_of_each_python_sets_the_floor(old, new, risen):
    before = tagged(old)
    baseline = by_key(before.states(before.check()))

    for side in (before, baseline):
        assert [f.rule for f in diff(side, tagged(new)).findings].count("floor-rose") == risen
        assert diff(side, before).findings == ()


def test_a_module_that_takes_the_newer_entry_point_loses_no_export():
    newer = package(binary("demo/_core.so", exports=["PyModExport__core"]))

    assert "exports-lost" not in [f.rule for f in diff(audit(built()), audit(newer)).findings]
