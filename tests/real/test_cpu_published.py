"""Published wheels whose needs are known from qemu. `benchmarks/cpu_accuracy.py` has many more."""

import pytest

from benchmarks.cpu_accuracy import LABELS, analyse, step_of
from tools.published import published_wheel
from wheelcheck.cpu.facts import Certainty
from wheelcheck.cpu.models import cpu_named

# One for each way of being right: every step, thin margins, and each kind of dispatch.
RELEASES = [
    "cryptography-51.0.1",
    "isal-1.9.1",
    "jaxlib-0.10.2",
    "mxnet-1.3.0",
    "mxnet-1.9.1",
    "numpy-1.26.4",
    "numpy-2.4.6",
    "pycryptodome-4.8.0",
    "rapidfuzz-4.0.1",
    "tiledb-0.36.1",
]


def file_name(release):
    return next(name for name in LABELS["tuning"] if name.startswith(f"{release}-"))


@pytest.mark.parametrize("release", RELEASES)
def test_both_modes_find_the_step(release):
    name = file_name(release)
    (auto, _), (full, _) = analyse(published_wheel(name), ["auto", "full"])
    assert step_of(auto.required) in LABELS["tuning"][name]["steps"]
    assert auto.required == full.required


def test_mxnet_needs_f16c_which_sandy_bridge_lacks():
    ((wheel, _),) = analyse(published_wheel(file_name("mxnet-1.3.0")), ["auto"])
    assert set(wheel.required) - cpu_named("sandybridge").features == {"f16c"}
    assert wheel.oldest_cpu == "ivybridge"
    library = next(file for file in wheel.files if file.name == "mxnet/libmxnet.so")
    uses = {use.feature: use for use in library.uses}
    assert uses["avx"].certainty is Certainty.AT_LOAD
    assert uses["f16c"].example.instruction.startswith(("vcvtph2ps", "vcvtps2ph"))


@pytest.mark.parametrize(
    "name",
    [
        "numpy-2.4.6-cp311-cp311-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl",
        "simsimd-6.5.16-cp311-cp311-manylinux2014_aarch64.manylinux_2_17_aarch64"
        ".manylinux_2_28_aarch64.whl",
    ],
)
def test_sve_kernels_are_present_but_not_required(name):
    ((wheel, _),) = analyse(published_wheel(name), ["auto"])
    assert wheel.required == ()
    assert "sve" in wheel.present
