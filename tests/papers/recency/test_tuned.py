from pathlib import Path

import pytest

import ktlib as kt
from ktlib.papers.recency.tuned import tuned_fit

LOG = kt.read_log(Path(__file__).parents[2] / "models" / "oracles" / "simulated_varied.csv")


def test_slopes_centred_on_zero_match_lme4():
    # lme4 1.1-31: AIC(glmer(correct ~ 1 + (1 | student) + (1 | skill) + (0 + S | skill) + (0 + F | skill), log,
    #                        binomial, control = glmerControl(tolPwrss = 1e-12)))
    found = tuned_fit(LOG, "classic PFA", slope_means=False)
    assert found == {"aic": pytest.approx(2669.587774, abs=0.002), "converged": True}


@pytest.mark.parametrize(
    ("family", "model"),
    [
        ("AFM", kt.AFM()),
        ("classic PFA", kt.PFA(failure_ghosts=2)),
        ("PFA", kt.PFA(0.7, 0.1, failure_ghosts=2, tune_decays=True)),
        ("R-AFM", kt.RAFM(ghosts=1, tune_decays=True)),
        ("R-PFA", kt.RPFA(ghosts=1, failure_ghosts=2, tune_decays=True)),
    ],
)
def test_each_family_is_the_public_model(family, model):
    found, fit = tuned_fit(LOG, family, ghosts=1, failure_ghosts=2), model.fit(LOG)
    assert found["aic"] == pytest.approx(fit.aic, abs=0.05)
    decays = [found[name] for name in ("success_decay", "failure_decay") if name in found]
    assert decays == pytest.approx(fit.decays["decay"].tolist() if model.tune_decays else [], abs=0.02)
