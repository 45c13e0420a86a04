"""The recorded results, computed again from the real logs. The slowest are checked in part."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import ktlib as kt
from ktlib.book.record import RECORDS, run_of
from ktlib.export import as_csv
from ktlib.models.catalogue import HEAD_TO_HEAD
from ktlib.paths import DATA

FOLDER = DATA / "recorded"
IN_FULL = {
    "algebra06-sample": [
        "a_prime",
        "a_prime_tests",
        "cutoffs_tried",
        "labels",
        "comparison",
        "tuned_decays",
        "tutor_sizes",
    ],
    "assistments09-timed": ["a_prime", "a_prime_tests", "comparison", "tuned_decays", "tutor_sizes"],
    "algebra05": ["a_prime", "a_prime_tests", "cutoffs_tried", "tutor_sizes"],
    "assistments09": ["sizes", "skills_lost", "decay_grid", "slopes", "wins", "tuned_decays"],
    "assistments09-items": ["fixed_split"],
    "carnegie09": ["sizes", "skills_lost"],
}


def recorded(name, table):
    return pd.read_csv(FOLDER / name / f"{table}.csv")


@pytest.mark.parametrize("name", RECORDS)
def test_records_are_of_todays_defaults_and_name_no_student(name):
    record = json.loads((FOLDER / name / "run.json").read_text())
    assert [record[key] for key in ("parameters", "inputs")] == [
        run_of(name).record()[key] for key in ("parameters", "inputs")
    ]
    assert not [path for path in (FOLDER / name).glob("*.csv") if "student" in pd.read_csv(path)]


@pytest.mark.parametrize(("name", "table"), [(name, table) for name, tables in IN_FULL.items() for table in tables])
def test_a_recorded_table(real, name, table):
    """Another processor rounds differently, which can move a thin skill to another of its optima."""
    real(name)
    found, expected = pd.read_csv(io.StringIO(as_csv(run_of(name).own(table)))), recorded(name, table)
    loose = {
        "z": 0.5,
        "p": 0.2,
        "answers_to_mastery": 0.2,
        "aic": 0.05,
        "bic": 0.05,
        "loglik": 0.05,
        "wins": 3,
        "losses": 3,
        "actions": 3,
    }
    assert list(found) == list(expected)
    for column in found:
        if pd.api.types.is_numeric_dtype(found[column]):
            np.testing.assert_allclose(
                found[column], expected[column], rtol=0, atol=loose.get(column, 0.003), err_msg=column
            )
        else:
            assert found[column].equals(expected[column])


def test_the_posterior_on_assistments_converges_to_the_recorded_one(real):
    real("assistments09")
    found, expected = run_of("assistments09").own("posterior_skills"), recorded("assistments09", "posterior_skills")
    assert found["r_hat"].max() <= 1.01 and found["ess"].min() >= 400
    assert ((found["median"] - expected["median"]).abs() / (expected["high"] - expected["low"])).max() < 0.06


def test_some_of_the_grid_on_carnegie(real):
    for row in recorded("carnegie09", "decay_grid").iloc[::40].itertuples():
        model = kt.papers.recency.grid.grid_model(row.model, row.success_decay, row.failure_decay)
        assert model.fit(real("carnegie09")).aic == pytest.approx(row.aic, abs=0.05)


@pytest.mark.parametrize("name", ["assistments09", "assistments09-items", "algebra05", "carnegie09"])
def test_some_of_the_head_to_head(real, name):
    expected = recorded(name, "comparison").query("measure == 'log_loss'").set_index("model")["value"]
    models = {key: HEAD_TO_HEAD[key] for key in ("BKT", "R-PFA", "ItemRPFA") if key in expected}
    found = kt.cross_validate(models, real(name)).summary()["log_loss"]
    assert found.to_dict() == pytest.approx(expected[list(models)].to_dict(), abs=1e-4)
