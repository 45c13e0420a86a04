import os
import subprocess
import sys

import numpy as np

from ktlib.compiled import exp_negative, log_positive
from ktlib.paths import BOOK

EVERY_PREDICTION = """
import ktlib as kt
from ktlib.models.catalogue import CATALOGUE
from tests.simulated import rich_rows

log = kt.read_log(rich_rows())
for _, model in CATALOGUE.values():
    fit = model.fit(log)
    print(fit.loglik, fit.predict(log)["p_correct"].tolist())
"""


def test_exp_and_log_match_numpy():
    x = np.linspace(0, 40, 2001)
    np.testing.assert_allclose([exp_negative(one) for one in x], np.exp(-x), rtol=1e-12)
    x = np.append(np.geomspace(1e-300, 1e300, 2001), np.linspace(0.5, 2, 2001))
    np.testing.assert_allclose([log_positive(one) for one in x], np.log(x), rtol=1e-14, atol=1e-13)


def test_freshly_compiled_kernels_give_the_same_bits_as_cached_ones(tmp_path):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    fresh, cached = (
        subprocess.check_output([sys.executable, "-c", EVERY_PREDICTION], cwd=BOOK, env=variables).splitlines()
        for _ in range(2)
    )
    assert any(tmp_path.rglob("*.nbc")) and fresh and fresh == cached
