import pytest

from testwheels.repair import SCENARIOS, bundled


@pytest.mark.parametrize("name", SCENARIOS)
def test_it_runs_without_the_outside_libraries_and_needs_no_second_repair(shop, name):
    scenario = SCENARIOS[name](shop)
    original = scenario.wheel.read_bytes()
    wheel = scenario.repair(shop).wheel
    assert "manylinux" in wheel.name
    assert bundled(wheel) == scenario.bundles
    assert scenario.wheel.read_bytes() == original

    again = shop.run("repair", wheel, *scenario.arguments).wheel
    assert (again.name, again.read_bytes()) == (wheel.name, wheel.read_bytes())

    shop.install(wheel, *scenario.beside).run(scenario.check)
