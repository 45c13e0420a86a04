import numpy as np
import pytest

from ktlib.logs.sequences import stable_order


@pytest.mark.parametrize("largest", [1, 300, 2**20])
@pytest.mark.parametrize("longest_run", [1, 30])
@pytest.mark.parametrize("runs", [0, 1, 2000])
def test_stable_order_is_a_stable_sort(runs, longest_run, largest):
    rng = np.random.default_rng(0)
    codes = np.repeat(rng.integers(largest, size=runs), rng.integers(1, longest_run + 1, runs))
    assert stable_order(codes).tolist() == sorted(range(len(codes)), key=codes.__getitem__)
