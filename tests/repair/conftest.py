import pytest

from testwheels.repair import MODULE, Workshop, module


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)


@pytest.fixture(scope="session")
def _linked_once(tmp_path_factory):
    shop = Workshop(tmp_path_factory.mktemp("linked"))
    core = shop.core()
    return core, shop.wheel({MODULE: module(core)})


@pytest.fixture
def linked(shop, _linked_once):
    """A wheel whose module needs one outside library."""
    core, wheel = _linked_once
    shop.put("libcore.so.1", core)
    (copy := shop.root / wheel.name).write_bytes(wheel.read_bytes())
    return copy
