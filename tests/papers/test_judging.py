import joblib
import pandas as pd

import ktlib as kt
from ktlib.book import Run
from ktlib.papers.claims import CANNOT, judge
from ktlib.papers.recency.claims import CLAIMS
from tests.simulated import rich_rows, sequences


def test_a_log_without_a_table_gets_its_reason(tmp_path):
    run = Run(tmp_path, [kt.read_log(sequences("01"))])
    grid = run.each(kt.evaluate.needs, "decay_grid").query("log == 'DataFrame'")
    claims = [claim for claim in CLAIMS if claim.id == "pfa_beats_afm"]
    (row,) = judge(claims, {"decay_grid": grid}, Run(tmp_path).missing()).itertuples()
    assert (row.log, row.verdict) == ("DataFrame", CANNOT) and "at least 15 students" in row.found


def test_one_worker_or_two_give_the_same_tables():
    log, small = kt.read_log(rich_rows()), {"small": kt.simulate.Generator("two states", students=200, skills=5)}

    def tables(workers):
        with joblib.parallel_config(n_jobs=workers):
            return [
                kt.simulation_study(3, generators=small),
                kt.decay_grid(log, [0.3, 0.9], [0.5]),
                kt.guess_slip_study(log, folds=2, sweep=[0.2])["a_prime"],
                kt.cross_validate({"BKT": kt.BKT(), "R-PFA": kt.RPFA()}, log).with_intervals(),
                kt.sample_posterior(kt.AFM().fit(log), log, chains=2, draws=20).skills,
                kt.intervals(kt.BKT(), log, draws=10),
            ]

    alone = tables(1)
    for one, two in zip(alone, tables(2), strict=True):
        pd.testing.assert_frame_equal(one, two, check_exact=True)
    assert not alone[0].equals(kt.simulation_study(3, seed=5, generators=small))
