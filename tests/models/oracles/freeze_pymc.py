"""Froze pymc.csv: R-PFA's posterior on simulated_varied.csv by NUTS, under the sampler's priors. Needs PyMC."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

log = pd.read_csv("simulated_varied.csv")
rows, sums = [], {}
for student, skill, correct in log.itertuples(index=False):
    s, weight, f = sums.get((student, skill), (0, 1 + 0.7 + 0.49, 0))
    rows.append((1, s / weight, f))
    sums[student, skill] = 0.7 * s + correct, 0.7 * weight + 1, 0.1 * f + 1 - correct
x = np.array(rows)
rms = np.sqrt((x**2).mean(axis=0))
(student, _), (skill, skills) = log["student"].factorize(), log["skill"].factorize(sort=True)

with pm.Model():
    # An inverse Wishart with 4 degrees of freedom and scale 4 diag(mixing), by Bartlett's decomposition.
    mixing = pm.Gamma("mixing", 0.5, (rms / 2.5) ** 2, shape=3)
    bartlett = pt.diag(pt.sqrt(pm.ChiSquared("diagonal", np.array([4, 3, 2]), shape=3)))
    bartlett = pt.set_subtensor(bartlett[np.tril_indices(3, -1)], pm.Normal("below", shape=3))
    root = pt.sqrt(4 * mixing)[:, None] * pt.linalg.inv(bartlett).T
    pm.Deterministic("covariance", root @ root.T)
    mean = pm.Normal("mean", 0, 10 / rms, shape=3)
    b = pm.Deterministic("b", mean + pm.Normal("z", shape=(len(skills), 3)) @ root.T)
    ability = pm.HalfStudentT("sd", nu=2, sigma=2.5) * pm.Normal("u", shape=int(student.max()) + 1)
    pm.Bernoulli("correct", logit_p=ability[student] + (b[skill] * x).sum(axis=1), observed=log["correct"])
    draws = pm.sample(3000, chains=4, cores=1, target_accept=0.95, random_seed=0, progressbar=False).posterior

terms, covariance = ["intercept", "R(0.7)", "F(0.1)"], draws["covariance"].values
sd = np.sqrt(np.diagonal(covariance, axis1=2, axis2=3))
found = {"sd student": draws["sd"].values}
for k, term in enumerate(terms):
    found |= {f"mean {term}": draws["mean"].values[..., k], f"sd {term}": sd[..., k]}
    found |= {f"correlation {terms[a]}, {term}": covariance[..., a, k] / sd[..., a] / sd[..., k] for a in range(k)}
    found |= {f"{name} {term}": draws["b"].values[..., j, k] for j, name in enumerate(skills)}
table = {name: np.quantile(values, [0.025, 0.5, 0.975]) for name, values in found.items()}
pd.DataFrame(table, ["low", "median", "high"]).T.round(4).to_csv("pymc.csv", index_label="parameter")
