"""What the chapters say in words about the recorded logs."""

import pytest

from ktlib.book.run import recorded

ASSISTMENTS = ["assistments09", "assistments09-items", "assistments09-timed"]
SLOW, FAST = [*ASSISTMENTS, "algebra05", "carnegie09"], ["algebra06-sample", "cloze"]  # by their failure decay


def table(name):
    rows = recorded(name)
    return rows.assign(log=rows["log"].str.removesuffix(" (recorded)"))


def test_what_moves_the_failure_decay():
    rows = table("failure_decay")
    failure, success = (rows.pivot_table(name, "log", "variation") for name in ("failure_decay", "success_decay"))
    unchanged, repeated = failure["unchanged"], "10% of rows repeated"
    assert rows["converged"].all() and len(failure) == 7
    assert unchanged[FAST].max() < 0.1 and unchanged[SLOW].min() >= 0.5
    assert (failure.loc[[*ASSISTMENTS, "algebra05"]] > 0.5).all(axis=None)
    for decay in (failure, success):
        assert decay.loc["carnegie09", ["stop at 3 in a row", "stop at 5 in a row", "first 10 answers"]].max() < 0.2
    assert success.loc[SLOW, repeated].max() < 0.4
    assert (failure["slopes centred on zero"] - unchanged).abs().max() < 0.05
    assert (failure["ghosts in F"] > unchanged).all()
    held = table("failure_decay_held").set_index(["log", "variation"])["failure_decay"]["assistments09"]
    assert held["unchanged"] == 0.7 and held[repeated] <= 0.1


def test_what_stands():
    aic = table("tuned_models").pivot_table("aic", ["log", "reading"], "model")
    assert len(aic) == 7 * 3
    assert (aic[["PFA", "R-AFM", "R-PFA"]].min(axis=1) + 2 < aic[["AFM", "classic PFA"]].min(axis=1)).all()
    gain = table("recency_gain").query("reading == 'as printed'").set_index("log")
    assert len(gain) == 7 and gain.query("high >= 0").index.tolist() == ["algebra06-sample"]
    assert gain["low"].max() < 0
    grid = table("decay_grid").set_index("log")
    counted = grid.query("model == 'S-only' and success_decay == 1")["aic"]
    assert (counted + 2 < grid.query("model == 'AFM'")["aic"]).sum() == 7


def test_what_depends_on_the_log():
    tuned = table("tuned_models").query("reading == 'as printed'")
    aic = tuned.pivot_table("aic", "log", "model")
    share_gain, decay_gain = aic["PFA"] - aic["R-PFA"], aic["classic PFA"] - aic["PFA"]
    assert share_gain["assistments09"] > 2 and (share_gain < -2).sum() >= 2
    large = ["assistments09", "assistments09-items", "algebra05", "carnegie09"]
    assert (share_gain.abs() < decay_gain / 5)[large].all()
    success = tuned.query("model == 'R-PFA'").set_index("log")
    assert success.loc["carnegie09", "success_low"] > 0.85 and success.loc["cloze", "success_high"] < 0.3
    assert success["success_decay"].between(0.6, 0.8).sum() >= 2


@pytest.mark.parametrize("log", SLOW + FAST)
def test_the_climb_reaches_the_top_of_the_grid_but_for_one_narrow_peak(log):
    climbed = table("tuned_models").query("log == @log and reading == 'as printed'").set_index("model")["aic"]
    climbed -= 4  # for the two tuned decays, which the grid does not count
    on_grid = table("decay_grid").query("log == @log").groupby("model")["aic"].min()
    assert climbed["PFA"] < on_grid["PFA"] + 0.5
    if log == "algebra06-sample":
        assert climbed["PFA"] < on_grid["R-PFA"] < climbed["R-PFA"]
    else:
        assert climbed["R-PFA"] < on_grid["R-PFA"] + 0.5
