"""A fuzzer whose seeds are all refused would test nothing but the refusal."""

from contextlib import suppress

import pytest

from testwheels.parsers import PARSERS
from wheelcheck import WheelcheckError


@pytest.mark.parametrize("name", PARSERS)
def test_each_seed_is_read_and_a_cut_one_is_read_or_refused(name):
    parser = PARSERS[name]
    seeds = parser.seeds()

    assert seeds
    for seed in seeds:
        parser.feed(seed)
        for size in range(0, len(seed), max(1, len(seed) // 16)):
            with suppress(WheelcheckError):
                parser.feed(seed[:size])
