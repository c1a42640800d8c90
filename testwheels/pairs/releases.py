"""The project's own rules, PyPI's, and sets of wheels."""

from testwheels.elves import extension, library
from testwheels.gpu import cubin
from testwheels.pairs.hardware import kernels, linking
from testwheels.pairs.pair import Command, config, pair, wheel
from testwheels.wheels import Wheel

PURE = {"demo/__init__.py": ""}


@pair("library-forbidden", "libcuda.so.1")
def driver_linked_under_the_jax_preset(faulty: bool) -> Command:
    return ["check", linking(needs=["libcuda.so.1"]), *(["--preset", "jax"] if faulty else [])]


@pair("export-missing", "GetPjrtApi")
def pjrt_plugin_without_its_entry_point(faulty: bool) -> Command:
    files = {
        "jax_plugins/xla_cuda12/plugin.so": library(defines=["Other" if faulty else "GetPjrtApi"])
    }
    return ["check", Wheel(files, python="py3-none", project="jax_cuda12_pjrt"), "--preset", "jax"]


@pair("too-large", "over the limit of 1 KiB")
def over_the_size_limit(faulty: bool) -> Command:
    return ["check", wheel(extension()), *config(f'max-size = "1 {"KiB" if faulty else "MB"}"')]


@pair("unused-ignore", "executable-stack", "note")
def ignore_that_matches_nothing(faulty: bool) -> Command:
    built = wheel(extension(flags=[] if faulty else ["-Wl,-z,execstack"]))
    return ["check", built, *config('ignore = [{ rule = "executable-stack", reason = "known" }]')]


@pair("pypi-refuses", "linux_x86_64", also=["unportable-tag"])
def plain_linux_tag_on_pypi(faulty: bool) -> Command:
    return [
        "check",
        "--pypi",
        wheel(extension(), platform="linux_x86_64" if faulty else "manylinux1_x86_64"),
    ]


@pair("pypi-refuses", "+cu12")
def local_version(faulty: bool) -> Command:
    return ["check", "--pypi", Wheel(PURE, version="1.0+cu12" if faulty else "1.0.post1")]


@pair("pypi-refuses", "direct URL")
def dependency_by_url(faulty: bool) -> Command:
    return ["check", "--pypi", Wheel(PURE, requires=["a @ file:///a.whl" if faulty else "a>=1"])]


@pair("pypi-refuses", "not normalised")
def unnormalised_file_name(faulty: bool) -> Command:
    return ["check", "--pypi", Wheel(PURE, project="My.Demo" if faulty else "my_demo")]


@pair("pypi-refuses", "LICENSE")
def licence_that_is_not_there(faulty: bool) -> Command:
    files = {**PURE, f"demo-1.0.dist-info/{'' if faulty else 'licenses/'}LICENSE": "text"}
    return ["check", "--pypi", Wheel(files, headers=["License-File: LICENSE"])]


@pair("pypi-refuses", "inflates to")
def compression_ratio(faulty: bool) -> Command:
    return ["check", "--pypi", Wheel({"demo/zeros": bytes((65 if faulty else 1) << 20)})]


@pair("pin-conflict", "engine==2.0")
def stale_wheel_in_the_set(faulty: bool) -> Command:
    engine = Wheel({"engine/__init__.py": ""}, project="engine", version="1.9" if faulty else "2.0")
    return ["check", Wheel(PURE, requires=["engine==2.0"]), engine]


@pair("pin-conflict", "engine<2")
def marker_decides_which_pin_holds(faulty: bool) -> Command:
    requires = [
        f"engine<2; python_version {'==' if faulty else '<'} '3.11'",
        "engine==1; extra == 'ci'",
        "engine",
    ]
    return [
        "check",
        Wheel(PURE, requires=requires),
        Wheel({"e.py": ""}, project="engine", version="2"),
    ]


@pair("cuda-majors-disagree", "CUDA 13")
def pinned_wheel_for_another_cuda(faulty: bool) -> Command:
    pjrt = kernels(cubin("80", toolkit="13.0" if faulty else "12.9"), project="pjrt")
    return ["check", kernels(cubin("80"), requires=["pjrt==1.0"]), pjrt]


@pair("cuda-majors-disagree", "a-cuda13-pjrt")
def halves_of_two_sets(faulty: bool) -> Command:
    plugin = kernels(cubin("80"), project="a_cuda12_plugin", requires=["a-cuda12-pjrt==1.0"])
    other = kernels(cubin("80", toolkit="13.0"), project="a_cuda13_pjrt")
    return [
        "check",
        plugin,
        other,
        *([] if faulty else [kernels(cubin("80"), project="a_cuda12_pjrt")]),
    ]


@pair("gpu-targets-disagree", "sm_90")
def pinned_wheel_for_fewer_gpus(faulty: bool) -> Command:
    both = cubin("80"), cubin("90")
    pjrt = kernels(*both[: 1 if faulty else 2], project="pjrt")
    return ["check", kernels(*both, requires=["pjrt==1.0"]), pjrt]


@pair("file-conflict", "demo/version.py")
def file_in_two_wheels(faulty: bool) -> Command:
    other = Wheel(
        {"demo/version.py": "2"}, python="cp311-cp311" if faulty else "cp312-cp312", project="other"
    )
    return ["check", Wheel({"demo/version.py": "1"}), other]


@pair("versions-differ", "0.4.30")
def plugin_of_another_jaxlib(faulty: bool) -> Command:
    jaxlib = Wheel(PURE, project="jaxlib", version="0.4.30" if faulty else "0.10.2")
    plugin = Wheel({"plugin.py": ""}, project="jax_rocm7_plugin", version="0.10.2.post1")
    return ["check", jaxlib, plugin, "--preset", "jax"]
