import pytest

from testwheels.facts import findings, member, module, package, sdist
from wheelcheck.gpu.facts import CodeGroup, FileGpu, KernelBuild
from wheelcheck.model.evidence import FileEvidence, NameEvidence


def with_kernels(project, *targets, cuda=12, requires=()):
    fatbins = (CodeGroup(tuple(map(KernelBuild, targets)), 1),)
    core = module(f"{project}/_core.so", gpu=FileGpu(fatbins=fatbins, toolkit_major=cuda))
    return package(core, project=project, requires=requires)


def test_a_pin_that_the_set_does_not_meet(only):
    pinning = package(requires=["base==2.0"])

    assert only("pin-conflict", pinning, package(project="base")).about == "base"
    assert findings(pinning, package(project="base", version="2.0")) == []


def test_projects_that_are_released_together(only):
    wheels = package(), package(project="other", version="2.0")

    assert only("versions-differ", *wheels, same_version=("*",)).about == "other"
    assert findings(*wheels) == []


@pytest.mark.parametrize(("required", "guess"), [("base-cu13", False), ("base-cu12", True)])
def test_a_stand_in_for_the_required_cuda_wheel_is_a_guess(only, required, guess):
    wheels = with_kernels("demo", "sm_80", requires=[required]), with_kernels("base-cu13", cuda=13)

    assert only("cuda-majors-disagree", *wheels, guess=guess).about == "base-cu13"


def test_pinned_wheels_must_run_on_the_same_gpus(only):
    plugin = with_kernels("demo", "sm_80", "sm_90", requires=["base==1.0"])
    found = only("gpu-targets-disagree", plugin, with_kernels("base", "sm_80"))

    assert found.details == (NameEvidence("sm_90"),)


@pytest.mark.parametrize(("name", "severity"), [("ns/a.py", "error"), ("ns/__init__.py", "note")])
def test_two_wheels_that_install_one_file(only, name, severity):
    wheels = package(member(name)), package(member(name), project="other")

    assert only("file-conflict", *wheels, severity=severity).details == (FileEvidence(name),)


@pytest.mark.parametrize(
    ("platform", "marker", "conflicts"),
    [
        ("win_amd64", "sys_platform == 'linux'", False),
        ("win_amd64", "os_name == 'nt' and platform_machine == 'AMD64'", True),
        ("win_arm64", "platform_machine == 'AMD64'", False),
        ("macosx_11_0_arm64", "platform_system != 'Darwin'", False),
        ("macosx_11_0_arm64", "sys_platform == 'darwin' and platform_machine == 'arm64'", True),
        ("macosx_11_0_arm64", "platform_machine == 'x86_64'", False),
        ("ios_13_0_arm64_iphoneos", "sys_platform == 'linux'", False),
        ("ios_13_0_arm64_iphoneos", "python_version >= '3'", True),
        ("manylinux_2_17_aarch64", "platform_machine == 'aarch64'", True),
        ("manylinux_2_17_aarch64", "platform_machine == 'x86_64'", False),
    ],
)
@pytest.mark.parametrize("is_pure", [False, True])
def test_markers_are_those_of_the_wheels_own_system(platform, marker, conflicts, is_pure):
    tag = f"cp311-cp311-{platform}"
    pinning = package(requires=[f"base==2.0; {marker}"], tag="py3-none-any" if is_pure else tag)
    found = findings(pinning, package(project="base", tag=tag))

    assert [finding.rule for finding in found] == ["pin-conflict"] * conflicts


@pytest.mark.parametrize(("has_wheel", "version"), [(True, "1.0"), (False, "2.0")])
def test_an_sdist_counts_only_for_a_project_without_wheels(has_wheel, version):
    stale = [package(project="other", version="2.0")] * has_wheel
    found = findings(package(), sdist("other", version), *stale, same_version=("*",))

    assert [f.message for f in found if f.rule == "versions-differ"] == [
        "demo is 1.0, but other is 2.0"
    ]
