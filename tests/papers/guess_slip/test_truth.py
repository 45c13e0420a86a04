"""The simulated worlds, their oracle, and the study that scores models against them."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ktlib as kt
from ktlib.papers.guess_slip import truth
from ktlib.papers.guess_slip.worlds import Sample, World

SIGNAL = {"slower": 1.0, "asks": (0.05, 0.5)}
TRUNC = kt.ContextualBKT()


@pytest.fixture(scope="module")
def large():
    return World(practice=6, students=4000, skills=2, **SIGNAL).draw()


def test_states_and_outcomes_have_the_chances_that_bkt_gives_them(large):
    rows = large.test.frame.assign(known=large.known)
    rows["place"] = rows.groupby(["student", "skill"]).cumcount()
    assert not (rows.groupby(["student", "skill"])["known"].shift(fill_value=False) & ~rows["known"]).any()
    assert len(rows) / 8000 == pytest.approx(6, abs=0.1)
    for skill, (initial, learn, guess, slip) in large.skills.iterrows():
        own = rows[rows["skill"] == skill]
        expected = [1 - (1 - initial) * (1 - learn) ** place for place in range(4)]
        assert own.groupby("place")["known"].mean()[:4].tolist() == pytest.approx(expected, abs=0.03)
        assert own.groupby("known")["correct"].mean().tolist() == pytest.approx([guess, 1 - slip], abs=0.02)


@pytest.mark.parametrize(("settings", "slower", "asks"), [({}, 0, [0.3, 0.3]), (SIGNAL, 0.6, [0.5, 0.05])])
def test_time_and_help_tell_of_the_state_only_where_that_is_planted(settings, slower, asks):
    world = World(practice=6, students=3000, skills=3, **settings)
    sample = world.draw()
    rows = sample.test.frame.assign(known=sample.known, log_time=np.log(sample.test.numbers("duration")))
    found = rows.groupby(["correct", "known"])[["log_time", "help"]].mean()
    assert found["log_time"].tolist() == pytest.approx([2.8 + slower, 2.8, 2.5 + slower, 2.5], abs=0.03)
    assert found["help"].tolist() == pytest.approx([*asks, 0, 0], abs=0.02)
    assert world.has_context == bool(settings)


def test_a_draw_is_seeded_simulated_and_keeps_its_state_out_of_the_logs():
    world = World(practice=5, students=5, skills=2)
    first = world.draw(1, 0)
    assert first.test.frame.equals(world.draw(1, 0).test.frame)
    for other in (first.train, world.draw(1, 1).test, world.draw(2, 0).test):
        assert not other.frame.equals(first.test.frame)
    assert first.test.origin == "simulated" and "known" not in first.test.frame


def sum_over_paths(answers, initial, learn, guess, slip, context):
    """P(known) at the last answer, from the earlier ones: every path of states, with the whole density of each."""
    weight = {False: 0.0, True: 0.0}
    for path in product([False, True], repeat=len(answers)):
        chance = initial if path[0] else 1 - initial
        for known, following, answer in zip(path, path[1:], answers, strict=False):
            right, learned = (1 - slip, 1) if known else (guess, learn)
            chance *= (right if answer.correct else 1 - right) * (learned if following else 1 - learned)
            if context:
                asks = 0 if answer.correct else 0.05 if known else 0.5
                median = np.exp(2.5 + 0.3 * (not answer.correct) + 0.6 * (not known))
                chance *= (asks if answer.help else 1 - asks) * stats.lognorm.pdf(answer.duration, 0.6, scale=median)
        weight[path[-1]] += chance
    return weight[True] / (weight[True] + weight[False])


@pytest.mark.parametrize("context", [False, True])
def test_the_oracle_is_the_sum_over_paths(context):
    world = World(practice=4, students=3, skills=2, **SIGNAL)
    sample = world.draw()
    assert sample.test.numbers("help").any()
    rows = sample.test.frame.join(world.oracle(sample.test, sample.skills, context))
    for (_, skill), run in rows.groupby(["student", "skill"]):
        answers, (_, _, guess, slip) = list(run.itertuples()), sample.skills.loc[skill]
        for n, answer in enumerate(answers[:5], 1):
            known = sum_over_paths(answers[:n], *sample.skills.loc[skill], context)
            assert answer.known_before == pytest.approx(known, rel=1e-5)
            assert answer.p_correct == pytest.approx(known * (1 - slip) + (1 - known) * guess, rel=1e-5)


def test_the_oracle_is_calibrated_against_the_simulated_state(large):
    known = World(practice=6, **SIGNAL).oracle(large.test, large.skills)["known_before"]
    bins = pd.DataFrame({"estimate": known, "state": large.known}).groupby(pd.qcut(known, 5)).mean()
    assert bins["state"].tolist() == pytest.approx(bins["estimate"].tolist(), abs=0.025)


def test_scrambling_keeps_each_skill_and_outcomes_actions_and_loses_their_news(large):
    before, after = large.test.frame, truth.scramble(large.test).frame
    columns = ["skill", "correct", "duration", "help"]
    assert np.array_equal(before[columns].sort_values(columns), after[columns].sort_values(columns))
    assert after[["student", "skill", "correct"]].equals(before[["student", "skill", "correct"]])
    errors = (before["correct"] == 0) & (before["skill"] == "skill 1")
    news = [kt.metrics.auc(large.known[errors], -rows["duration"][errors]) for rows in (before, after)]
    assert news == pytest.approx([stats.norm.cdf(1 / np.sqrt(2)), 0.5], abs=0.025)


def test_the_measures_by_hand():
    log = kt.read_log(pd.DataFrame({"student": [*"aaabbbcc"], "skill": "s", "correct": [0, 1, 1, 1, 0, 1, 0, 1]}))
    known = np.array([0, 0, 1, 1, 1, 1, 0, 0], bool)
    predicted = pd.DataFrame({"known_before": [0, 1, 1, 0.5, 1, 1, 0, 0.5], "p_correct": 0.5})
    assert truth.measure(predicted, Sample(log, log, known, pd.DataFrame())) == pytest.approx(
        {
            "a_prime": (1 + 0.25 + 1) / 3,
            "log_loss": np.log(2),
            "state_brier": 1.5 / 8,
            "state_auc": 13 / 16,
            "mastered": 2 / 3,
            "false_mastery": 1 / 2,
        }
    )


def made_up(**columns):
    case = {"reading": "as printed", "world": "w", "context": True, "practice": 7}
    return pd.DataFrame(case | dict.fromkeys(truth.MEASURES, np.nan) | columns)


def test_differences_are_paired_by_replicate_and_have_t_intervals():
    ours, theirs = [0.70, 0.62, 0.81], [0.68, 0.61, 0.75]
    scores = made_up(model=[*"aaabbb"], replicate=[0, 1, 2, 2, 1, 0], a_prime=ours + theirs[::-1])
    (found,) = truth.differences(scores, "a", ["b"]).itertuples()
    assert (found.difference, found.low, found.high) == pytest.approx(
        (0.03, *stats.ttest_rel(ours, theirs).confidence_interval())
    )
    assert truth.means(scores)["value"].tolist() == pytest.approx([0.71, 0.68])


def test_each_rule_picks_by_its_own_measure():
    scores = made_up(
        model=["Dirichlet", *"abcd"],
        replicate=0,
        log_loss=[0, 0.4, 0.5, 0.5, 0.5],
        a_prime=[1, 0.6, 0.7, 0.6, 0.6],
        mean_slip=[0.2, 0.1, 0.5, 0.25, 0.4],
        state_brier=[0, 0.4, 0.3, 0.2, 0.1],
    )
    picked = truth.choose(scores, [*"abcd"]).set_index("model")["state_brier"].to_dict()
    assert picked == {"lowest log loss": 0.4, "highest A′": 0.3, "matched slip": 0.2, "hindsight": 0.1}


def log_loss_gains(world):
    """Contextual-Trunc's held-out log loss less its scrambled control's, and less the two oracles'."""
    models = {"Trunc": TRUNC, "Scrambled": truth.Scrambled(TRUNC)}
    scores = truth.study({"w": world}, {"as printed": models}, replicates=6, seed=1)
    gains = truth.differences(scores, "Trunc", ["Scrambled", *truth.ORACLES])
    return gains.query("measure == 'log_loss'").set_index("against")


def test_an_absent_effect_is_not_found():
    gains = log_loss_gains(World(practice=10))
    assert -0.001 < gains.loc["Scrambled", "low"] < 0 < gains.loc["Scrambled", "high"] < 0.001
    without, with_context = gains.loc[list(truth.ORACLES), "difference"]
    assert with_context == pytest.approx(without)


def test_a_planted_effect_is_found():
    gains = log_loss_gains(World(practice=10, **SIGNAL))
    assert gains.loc["Scrambled", "high"] < -0.001
    without, with_context = gains.loc[list(truth.ORACLES), "difference"]
    assert with_context > without + 0.005


@pytest.mark.parametrize("bad", [{"practice": 0}, {"asks": (0.1, 2)}, {"students": 1.5}, {"spread": -1}])
def test_a_world_refuses_impossible_settings(bad):
    with pytest.raises(kt.LogError):
        World(**{"practice": 5} | bad)
