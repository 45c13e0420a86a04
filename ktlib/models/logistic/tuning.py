"""Decays tuned by likelihood, with the coefficients refitted at each trial."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.optimize

from ktlib.errors import LogError
from ktlib.features.terms import Term
from ktlib.models.base import Model
from ktlib.models.logistic.estimators import Estimator
from ktlib.models.logistic.fit import LogisticFit

STEP = 0.02  # of the finite differences that measure the curvature


def tune(model: Model, estimator: Estimator) -> LogisticFit:
    """Tune the decay of each S, F, R and surprise term, from its given value. AIC counts them.

    The 95% intervals come from the curvature of the profile log-likelihood, and are cut at 0 and 1.
    """
    given = dict(enumerate(estimator.terms))
    sums = {k: term for k, term in given.items() if isinstance(term, Term) and term.scope}
    tuned = {k: term for k, term in sums.items() if term.kind != "T" and not term.log}
    if not tuned:
        raise LogError("This model has no decay to tune.")
    if len({replace(term, decay=1) for term in tuned.values()}) < len(tuned):
        raise LogError("This model has one term at several decays. Tuning would merge them; keep only one.")

    def height(decays: np.ndarray) -> float:
        trial = zip(tuned, np.clip(decays, 0, 1).tolist(), strict=True)
        return estimator.solve(list((given | {k: replace(tuned[k], decay=decay) for k, decay in trial}).values()))

    found = scipy.optimize.minimize(
        lambda decays: -height(decays),
        np.clip([term.decay for term in tuned.values()], 0.2, 0.8),
        method="COBYQA",
        bounds=[(0, 1)] * len(tuned),
        options={"initial_tr_radius": 0.2, "final_tr_radius": 0.002},
    )
    centre, unit = np.clip(found.x, STEP, 1 - STEP), STEP * np.eye(len(tuned))
    middle = -found.fun if np.array_equal(centre, found.x) else height(centre)
    up, down = ([height(centre + sign * step) - middle for step in unit] for sign in (1, -1))
    hessian = np.diag(np.add(up, down))
    for a, b in itertools.combinations(range(len(tuned)), 2):
        hessian[a, b] = hessian[b, a] = height(centre + unit[a] + unit[b]) - middle - up[a] - up[b]
    values, vectors = np.linalg.eigh(-hessian / STEP**2)
    margin = 1.96 * np.sqrt(vectors**2 @ (1 / np.maximum(values, 1e-6)))

    height(found.x)
    fit = estimator.result(model)
    decays = pd.DataFrame(
        {"decay": found.x, "low": found.x - margin, "high": found.x + margin},
        pd.Index([fit.terms[k].name for k in tuned], name="term"),
    )
    converged = fit.converged and bool(found.success)
    return replace(fit, decays=decays.clip(0, 1), n_parameters=fit.n_parameters + len(tuned), converged=converged)
