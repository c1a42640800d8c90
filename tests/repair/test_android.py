import pytest

from testwheels import android
from testwheels.repair import bundled, contents, facts


@pytest.fixture
def unrepaired(shop):
    shop.put("libcore.so", android.library("libcore.so", defines=["answer"]))
    module = android.extension({**android.PYTHON, "libcore.so": ["answer"]})
    return lambda level=24: android.wheel(module, level).write(shop.root / "dist")


def test_bundles_through_runpath_and_keeps_libpython_and_the_level(shop, unrepaired):
    done = shop.run("repair", unrepaired(26), "--ldpaths", shop.libs)

    module = facts(contents(done.wheel)[android.MODULE])
    assert (done.tags, bundled(done.wheel)) == (["android_26_x86_64"], ["libcore"])
    assert (module.rpath, module.runpath) == (None, "$ORIGIN/../demo.libs")
    assert "libpython3.13.so" in module.needed
    assert {segment.align for segment in module.demands.segments} == {16384}


def test_library_path_of_the_build_machine_is_not_searched(shop, unrepaired):
    assert "own folders are not searched" in shop.run("repair", unrepaired()).refusal()


def test_bundling_below_level_24_is_refused(shop, unrepaired):
    refusal = shop.run("repair", unrepaired(21), "--ldpaths", shop.libs).refusal()

    assert "RUNPATH" in refusal
    assert "`--plat` can name a later API level" in refusal


def test_left_alone_when_a_linux_tag_is_asked_for(shop, unrepaired):
    done = shop.run("repair", unrepaired(), "--plat", "manylinux_2_28_x86_64")

    assert "it is a wheel for Android" in done.refusal(2)


def test_retag_raises_the_level_to_the_one_that_is_true(shop):
    module = android.extension({**android.PYTHON, "libvulkan.so": []})

    done = shop.run("retag", android.wheel(module, 21).write(shop.root / "dist"))

    assert done.tags == ["android_24_x86_64"]
