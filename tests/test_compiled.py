import numpy as np

from ktlib.compiled import exp_negative, log_positive


def test_exp_and_log_match_numpy():
    x = np.linspace(0, 40, 2001)
    np.testing.assert_allclose([exp_negative(one) for one in x], np.exp(-x), rtol=1e-12)
    x = np.append(np.geomspace(1e-300, 1e300, 2001), np.linspace(0.5, 2, 2001))
    np.testing.assert_allclose([log_positive(one) for one in x], np.log(x), rtol=1e-14, atol=1e-13)
