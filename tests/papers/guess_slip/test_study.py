import joblib
import numpy as np
import pandas as pd
import pytest

import ktlib as kt
from ktlib.models.bkt.contextual import DIRICHLET
from ktlib.papers.guess_slip import scoring, study
from ktlib.papers.guess_slip.fitting import Control, fit_all
from ktlib.papers.guess_slip.worked import worked_labels
from tests.simulated import rich_rows


@pytest.fixture(scope="module")
def log():
    return kt.read_log(rich_rows())


class RecentShare:
    def fit(self, log):
        return self

    def predict(self, log):
        return {"known_before": kt.history_features(log)["R"]}


def test_the_worked_labels():
    labels = worked_labels()
    assert labels["slip label"].tolist() == pytest.approx([0.99132, 0.95940, 0.95034, 0.73235], abs=1e-5)
    assert (1 - labels["guess label"]).tolist() == pytest.approx([0.99906, 0.99549, 0.99443, 0.96232], abs=1e-5)


@pytest.mark.parametrize(
    "model",
    [DIRICHLET, kt.ContextualBKT(), Control(kt.ContextualBKT()), kt.BKT(student_effect=True), RecentShare()],
    ids=lambda model: type(model).__name__,
)
def test_table_2_matches_fitting_each_model_by_itself(model, log):
    def areas(train, test):
        known = model.fit(train).predict(test)["known_before"]
        return kt.metrics.a_prime(test.correct, known, test.frame["student"])["a_prime"]

    fold = kt.metrics.student_folds(log, 2)
    held = pd.concat([areas(log.subset(fold != k), log.subset(fold == k)) for k in (0, 1)])
    table = scoring.score({"it": model}, log, scoring.split(log, 2)).a_prime().set_index("split")["a_prime"]
    assert table.to_dict() == pytest.approx({"in-sample": areas(log, log).mean(), "held-out": held.mean()})


def test_a_model_that_gives_no_knowledge_is_refused(log):
    with pytest.raises(kt.LogError, match="no known_before"):
        scoring.score({"AFM": kt.AFM()}, log, scoring.split(log, 2))


@pytest.mark.parametrize("source", [DIRICHLET, kt.ContextualBKT()], ids=["a", "b"])
def test_a_control_is_bkt_with_its_sources_mean_guess_and_slip(source, log):
    control, (_, _, guess, slip, _) = Control(source).fit(log), source.fit(log).trace(log).parameters
    fixed = {"guess": guess.mean(), "slip": slip.mean(), **control.skills[["initial", "learn"]].to_dict()}
    np.testing.assert_allclose(
        control.predict(log)["known_after"], kt.BKT(fixed=fixed).fit(log).predict(log)["known_after"]
    )


def test_models_share_one_dirichlet_fit_and_equal_ones_share_theirs(log, monkeypatch):
    fitted, fit = [], kt.BKT.fit
    monkeypatch.setattr(kt.BKT, "fit", lambda model, log: fitted.append(model) or fit(model, log))
    fits = fit_all(study.papers_models([0.1, 0.9]) | {"again": kt.ContextualBKT(), "a": Control(DIRICHLET)}, log)
    assert fitted == [DIRICHLET] and fits["again"] is fits["Contextual-Trunc"]


def test_only_a_point_of_the_sweep_may_leave_nothing_to_train_on(log):
    tried = kt.guess_slip_study(log, folds=2, sweep=[0.2, 0.4999999])["cutoffs_tried"]
    assert tried["cutoff"].tolist() == [0, 0.2, 0, 0.2]
    with pytest.raises(kt.Unsupported, match="no action is left"):
        kt.guess_slip_study(log, (0.4999999, 0.5), folds=2, sweep=[])


def test_one_worker_or_two_give_the_same_tables(log):
    def tables(workers):
        with joblib.parallel_config(n_jobs=workers):
            return kt.guess_slip_study(log, folds=2, sweep=[0.2]).values()

    for one, two in zip(tables(1), tables(2), strict=True):
        pd.testing.assert_frame_equal(one, two, check_exact=True)
