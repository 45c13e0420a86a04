"""Reading the best R-PFA model (the first paper's section 4.3)."""

import numpy as np
import pandas as pd

from ktlib.features.history import history_features
from ktlib.logs.log import Log
from ktlib.models.logistic.models import AFM, PFA, RPFA
from ktlib.models.logistic.posterior import sample_posterior
from ktlib.papers.recency.grid_views import best_point
from ktlib.parallel import run_jobs

R_CUTS = (0.3, 0.5, 0.7)
R_BINS = ("R ≤ 0.3", "0.3 < R ≤ 0.5", "0.5 < R ≤ 0.7", "R > 0.7")
CELLS = 20  # along each axis of Figure 7


def best_rpfa(grid: pd.DataFrame, ghosts: int = 3) -> RPFA:
    best = best_point(grid[grid["model"] == "R-PFA"])
    return RPFA(float(best["success_decay"]), float(best["failure_decay"]), ghosts=ghosts)


def skill_posterior(log: Log, model: RPFA, chains: int = 4, draws: int = 500, seed: int = 0) -> dict[str, pd.DataFrame]:
    """Figure 6's intervals, with the terms under the paper's symbols."""
    posterior = sample_posterior(model.fit(log), log, chains, draws, seed)
    skills, population = posterior.skills, posterior.population
    for term, symbol in zip(model.all_terms, "βδρ", strict=True):
        skills["term"] = skills["term"].replace(term.name, symbol)
        population["parameter"] = population["parameter"].str.replace(term.name, symbol, regex=False)
    run = {"success_decay": model.success_decay, "failure_decay": model.failure_decay}
    run |= {"draws": chains * posterior.draws.shape[1]}
    return {"posterior_skills": skills, "posterior_population": population.assign(**run)}


def against_pfa(log: Log, model: RPFA) -> dict[str, pd.DataFrame]:
    """Figure 7, in-sample with fitted student effects; and how often each model's slopes are negative."""
    models = {"AFM": AFM(), "PFA": PFA(), "R-PFA": model}
    fits = dict(zip(models, run_jobs(lambda one: one.fit(log), models.values()), strict=True))
    slopes = pd.DataFrame(
        [
            (
                name,
                term.kind,
                len(fit.skills),
                int((fit.skills[term.name] < 0).sum()),
                fit.skills[term.name].median(),
            )
            for name, fit in fits.items()
            for term in fit.terms[1:]
        ],
        columns=["model", "term", "skills", "negative", "median"],
    )
    history = history_features(log, model.success_decay, model.failure_decay, model.ghosts)
    pfa, rpfa = (fits[name].predict(log, students="fitted")["p_correct"].to_numpy() for name in ("PFA", "R-PFA"))
    right, says_right, pfa_says_right = log.correct == 1, rpfa > 0.5, pfa > 0.5
    answers = pd.DataFrame({
        "outcome": pd.Categorical.from_codes(log.correct, ["wrong", "right"]),
        "r_bin": pd.Categorical.from_codes(np.searchsorted(R_CUTS, history["R"]), R_BINS),
        "pfa": (np.minimum(pfa * CELLS, CELLS - 1).astype(int) + 0.5) / CELLS,
        "rpfa": (np.minimum(rpfa * CELLS, CELLS - 1).astype(int) + 0.5) / CELLS,
        "answers": 1,
        "early": history["T"] < 2,
        "wins": (says_right == right) & (pfa_says_right != right),
        "losses": (says_right != right) & (pfa_says_right == right),
    })  # fmt: skip
    bubbles = answers.groupby(["outcome", "r_bin", "pfa", "rpfa"])[["answers", "early"]].sum()
    wins = answers.groupby(["outcome", "r_bin"], observed=False)[["answers", "wins", "losses"]].sum()
    return {"slopes": slopes, "bubbles": bubbles.reset_index(), "wins": wins.reset_index()}
