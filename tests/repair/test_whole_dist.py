"""A folder that also holds other systems' wheels and an sdist."""

import pytest

from testwheels.elves import extension
from testwheels.pairs.other_systems import MAC_MODULE, PE, WINDOWS_MODULE
from testwheels.repair import MODULE
from testwheels.sdists import Sdist

pytestmark = pytest.mark.parametrize("verb", ["repair", "retag"])


@pytest.fixture
def others(shop):
    """The first holds Linux code, which must not earn it a Linux tag."""
    return [
        shop.wheel({MAC_MODULE: extension()}, platform="macosx_11_0_arm64"),
        shop.wheel({WINDOWS_MODULE: PE}, platform="win_amd64"),
        Sdist().write(shop.root / "dist"),
    ]


def test_only_the_linux_wheel_is_written(verb, shop, others):
    linux = shop.wheel({MODULE: extension()})
    for inputs in ([linux.parent], [linux, *others]):
        done = shop.run(verb, *inputs, "--plat", "manylinux_2_28_x86_64", "--format", "json")
        assert "manylinux_2_28_x86_64" in done.tags
        assert [file["input"] for file in done.json["left_alone"]] == list(map(str, others))
    said = " ".join(shop.run(verb, linux.parent).out.split())
    assert all(word in said for word in ("Left alone", "macOS", "Windows", "(sdist)"))


def test_a_damaged_sdist_in_the_folder_fails_no_wheel(verb, shop):
    linux = shop.wheel({MODULE: extension()})
    linux.with_name("demo-1.0.tar.gz").write_bytes(b"not an archive")
    assert len(shop.run(verb, linux.parent, "--format", "json").json["left_alone"]) == 1
    assert shop.run(verb, linux.parent).status == 0


def test_nothing_to_write_is_no_success(verb, shop, others):
    assert "not for Linux" in shop.run(verb, others[0].parent).refusal(2)
    assert "(sdist)" in shop.run(verb, others[2]).refusal(2)
