"""The first paper's simulation study (its section 5)."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from ktlib.checks import check_number
from ktlib.features.history import values
from ktlib.features.tree import prefix_tree
from ktlib.logs.log import Log
from ktlib.metrics.losses import LOSSES, aic, bic
from ktlib.metrics.resampling import student_folds
from ktlib.models.logistic.fixed import regress
from ktlib.models.logistic.models import AFM, PFA, RPFA, LogisticModel
from ktlib.parallel import run_jobs
from ktlib.simulate.generators import GENERATORS, Generator

RPFAS = {f"R-PFA({d:g})": RPFA(d, 0.1, effects="fixed") for d in (0.2, 0.4, 0.6, 0.8, 1.0)}
MODELS: dict[str, LogisticModel] = {"AFM": AFM(effects="fixed"), "PFA": PFA(effects="fixed"), **RPFAS}
# "doubt" is the mean distance of a held-out prediction from the nearer of 0 and 1: lower is more confident.
MEASURES = ("AIC", "BIC", *LOSSES, "doubt")


def score_models(log: Log, models: Mapping[str, LogisticModel], folds: int = 5, seed: int = 0) -> pd.DataFrame:
    """Each fixed-effect model's AIC and BIC, and its losses on held-out students.

    This gives what `cross_validate` gives, far sooner. A history term depends only on an answer's node in
    the prefix tree, so a fold is just another count for each node, and its fit starts from the full one.
    """
    tree, fold = prefix_tree(log), student_folds(log, folds, seed)
    size = len(tree.parent)
    held = np.bincount(fold * size + tree.node, minlength=folds * size).reshape(folds, size).astype(float)
    training, used = tree.times - held, [np.flatnonzero(counts) for counts in held]
    skill = np.repeat(np.arange(len(log.skills)), np.diff(tree.starts))
    nodes, weights = np.concatenate(used), held[held > 0] / len(log)
    places = np.concatenate([number * len(log.skills) + skill[at] for number, at in enumerate(used)])
    answers = np.add.reduceat(training, tree.starts[:-1], axis=1)
    terms = {term: values(term, tree.parent, tree.correct) for model in models.values() for term in model.all_terms}
    rows = {}
    start: dict[type, np.ndarray] = {}
    for name, model in models.items():
        x, family = np.array([terms[term] for term in model.all_terms]), type(model)
        full = regress(x, tree.correct, tree.times, tree.starts, start.get(family))
        start[family] = full.coefficients
        b = np.array(
            [regress(x, tree.correct, counts, tree.starts, full.coefficients).coefficients for counts in training]
        )
        for by_skill, counts in zip(b, answers, strict=True):
            by_skill[counts == 0] = counts @ by_skill / counts.sum()  # a skill that training lacks
        p = expit(sum(b[..., k].take(places) * x[k].take(nodes) for k in range(len(x))))
        error, loglik = np.abs(p - tree.correct[nodes]), full.loglik.sum()
        criteria = aic(loglik, b[0].size), bic(loglik, b[0].size, len(log))
        rows[name] = (
            *criteria,
            *(weights @ loss(error) for loss in LOSSES.values()),
            weights @ np.minimum(p, 1 - p),
        )
    return pd.DataFrame.from_dict(rows, orient="index", columns=MEASURES)


def simulation_study(
    replicates: int = 100,
    seed: int = 0,
    *,
    generators: Mapping[str, Generator] = GENERATORS,
    folds: int = 5,
    ghosts: int = 3,
) -> pd.DataFrame:
    """Rank seven models on `replicates` data sets from each generator. Rank 1 is best; ties share the better rank."""
    check_number("replicates", replicates, 1, 1e6, whole=True)
    models = MODELS | {name: replace(model, ghosts=ghosts) for name, model in RPFAS.items()}

    def one(job: tuple[str, int]) -> np.ndarray:
        return score_models(generators[job[0]].draw(seed, job[1]), models, folds, seed).to_numpy()

    scores = run_jobs(one, [(name, number) for name in generators for number in range(replicates)], "Replicates")
    keys = ["generator", "replicate", "model", "measure"]
    index = pd.MultiIndex.from_product([list(generators), range(replicates), list(models), MEASURES], names=keys)
    table = pd.DataFrame({"value": np.ravel(scores)}, index).reset_index()
    return table.assign(
        rank=table.groupby(["generator", "replicate", "measure"])["value"].rank(method="min").astype(int)
    )


def describe_generators(generators: Mapping[str, Generator] = GENERATORS, seed: int = 0) -> pd.DataFrame:
    """For each generator: how often an answer differs from the last, over ten data sets; and, in the first, how
    near the skills' fixed effects in R-PFA(0.6, 0.1) come to their random effects.
    """

    def one(name: str) -> dict[str, object]:
        log, *others = (generators[name].draw(seed, replicate) for replicate in range(10))
        changes = (
            np.concatenate(
                [np.diff(one.correct[one.sequences.rows])[~one.sequences.first[1:]] for one in (log, *others)]
            )
            != 0
        )
        fits = [RPFA(0.6, 0.1, effects=effects).fit(log) for effects in ("fixed", "mixed")]
        fixed, mixed = (fit.skills[[term.name for term in fit.terms]].to_numpy().ravel() for fit in fits)
        sizes = {"answers": len(log), "share_right": log.correct.mean(), "alternation": changes.mean()}
        agreement = {
            "correlation": np.corrcoef(fixed, mixed)[0, 1],
            "median_gap": np.median(np.abs(fixed - mixed)),
        }
        return {"generator": name, **sizes, **agreement}

    return pd.DataFrame(run_jobs(one, generators))


def rank_shares(simulation: pd.DataFrame, rank: int = 1) -> pd.DataFrame:
    """The share of replicates in which each model (column) takes a rank, for each generator and measure."""
    taken = simulation.assign(share=simulation["rank"] == rank)
    return taken.pivot_table("share", ["generator", "measure"], "model", sort=False)
