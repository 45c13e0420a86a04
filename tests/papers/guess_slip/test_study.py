import itertools

import joblib
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import logit

import ktlib as kt
from ktlib.models.bkt.contextual import DIRICHLET
from ktlib.papers.guess_slip import figures, post_test, scoring, study
from ktlib.papers.guess_slip.fitting import Control, ShareRight, SkillMean, fit_all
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
    [
        DIRICHLET,
        kt.ContextualBKT(),
        Control(kt.ContextualBKT()),
        kt.BKT(student_effect=True),
        RecentShare(),
        SkillMean(),
    ],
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


def test_the_calibrated_loss_matches_statsmodels(log):
    models = {"trunc": kt.ContextualBKT(), "recent": RecentShare()}
    fold, totals = kt.metrics.student_folds(log, 2), dict.fromkeys(models, 0.0)
    for number, name in itertools.product((0, 1), models):
        train, test = log.subset(fold != number), log.subset(fold == number)
        fit, means = models[name].fit(train), SkillMean().fit(train)
        x, new = (
            sm.add_constant(np.c_[fit.predict(part)["known_before"], logit(means.predict(part)["known_before"])])
            for part in (train, test)
        )
        p = sm.Logit(train.correct, x).fit(disp=False).predict(new)
        totals[name] += kt.metrics.log_loss(test.correct, p) * len(test) / len(log)

    scores = scoring.score(models, log, scoring.split(log, 2), calibrate=True)
    found = scores.a_prime().query("split == 'held-out'").set_index("model")["calibrated_loss"]
    assert found.to_dict() == pytest.approx(totals, abs=1e-5)
    gap = scores.rate_tests({"calibrated_loss": [("trunc", "recent")]}).iloc[0]
    assert gap["difference"] == pytest.approx(totals["trunc"] - totals["recent"], abs=1e-5)
    assert gap["low"] < gap["difference"] < gap["high"]


def test_the_rates_of_mastery_match_counting_by_hand(log):
    rows = DIRICHLET.fit(log).predict(log)
    rows["number"] = rows.groupby(["student", "skill"], observed=True).cumcount() + 1
    first = rows.query("known_after >= 0.9").groupby(["student", "skill"], observed=True)["number"].min()
    later = rows.query("known_before >= 0.9")
    found = scoring.score({"it": DIRICHLET}, log, scoring.split(log, 2), 0.9).a_prime().iloc[0]
    assert found["share_mastered":"errors_after_mastery"].tolist() == pytest.approx(
        [len(first) / (rows["number"] == 1).sum(), first.mean(), len(later) / len(log), 1 - later["correct"].mean()]
    )


def test_the_mean_slip_on_a_log_of_one_skill_is_that_skills():
    log = kt.read_log(rich_rows().assign(skill="a"))
    scores = scoring.score({"it": DIRICHLET}, log, scoring.split(log, 2))
    assert scores.a_prime()["mean_slip"][0] == pytest.approx(scores.fits["it"].skills["slip"].item())


def test_each_reading_gets_its_own_objective(log):
    def models(objective):
        return {"trunc": kt.ContextualBKT(objective=objective), "a": Control(DIRICHLET, objective)}

    dealt = scoring.split(log, 2)
    both = scoring.score(study.under_each_reading(models), log, dealt).by_reading(scoring.Scores.a_prime)
    for reading, objective in study.OBJECTIVES.items():
        alone = scoring.score(models(objective), log, dealt).a_prime()
        assert both[both["reading"] == reading]["a_prime"].tolist() == alone["a_prime"].tolist()
    assert (both.groupby(["model", "split"])["a_prime"].nunique() == 2).all()


def test_a_post_test_is_predicted_from_practice_alone():
    rows = rich_rows()
    in_test = (rows.groupby(["student", "skill"]).cumcount(ascending=False) < 2).to_numpy()
    named = {"share": ShareRight(), "trunc": kt.ContextualBKT(), "PFA": kt.PFA()}
    models = {("first", name): model for name, model in named.items()}

    def estimates(answers):
        log = kt.read_log(answers.assign(unit=np.where(in_test, "test", "practice")), keep=["unit"])
        return post_test.estimates(models, log, log.frame["unit"] == "test", folds=2)

    found = estimates(rows)
    np.testing.assert_allclose(found, estimates(rows.assign(correct=rows["correct"] ^ in_test)))
    shares = rows[~in_test].groupby(["student", "skill"])["correct"].mean()
    first = rows[in_test].groupby(["student", "skill"])["correct"].first()[shares.index]
    table = post_test.scores(found, "share", mastery=0.7).query("model == 'share'").set_index("measure")["value"]
    assert table.tolist() == pytest.approx(
        [kt.metrics.auc(first, shares), 0, (shares >= 0.7).mean(), first[shares >= 0.7].mean()]
    )


def test_a_log_without_a_post_test_says_so(log):
    with pytest.raises(kt.Unsupported, match="no post-test"):
        post_test.estimates({}, log, np.zeros(len(log)))


def test_the_headline_draws_the_held_out_gains_of_real_logs_alone():
    about = {"model": "Skill mean", "against": "Dirichlet", "reading": "as printed", "low": 0.0, "high": 0.5}
    rows = [
        ("a", "given log", "held-out", 0.1),
        ("a", "given log", "in-sample", 0.2),
        ("b", "simulated stand-in", "held-out", 0.3),
    ]
    tests = pd.DataFrame(rows, columns=["log", "evidence", "split", "difference"]).assign(**about)
    (marks,) = (line for line in figures.headline(tests).axes[0].lines if "constant" in line.get_label())
    assert list(marks.get_xdata()) == [0.1]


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
