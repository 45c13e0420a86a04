"""Froze pymc.csv: R-PFA's posterior on simulated_varied.csv, under the sampler's priors. Needs PyMC."""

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
    a, b, c = (pt.sqrt(pm.ChiSquared(f"diagonal {degrees}", degrees)) for degrees in (4, 3, 2))
    d, e, f = (pm.Normal(f"below {k}") for k in range(3))
    inverse = [[1 / a, 0, 0], [-d / (a * b), 1 / b, 0], [(d * f - b * e) / (a * b * c), -f / (b * c), 1 / c]]
    root = (
        pt.sqrt(4 * mixing)[:, None] * pt.stack([pt.stack([1.0 * pt.as_tensor(v) for v in row]) for row in inverse]).T
    )
    pm.Deterministic("covariance", (root[:, None] * root).sum(axis=2))
    mean = pm.Normal("mean", 0, 10 / rms, shape=3)
    slopes = pm.Deterministic("b", mean + (pm.Normal("z", shape=(len(skills), 1, 3)) * root).sum(axis=2))
    ability = pm.HalfStudentT("sd", nu=2, sigma=2.5) * pm.Normal("u", shape=int(student.max()) + 1)
    pm.Bernoulli("correct", logit_p=ability[student] + (slopes[skill] * x).sum(axis=1), observed=log["correct"])
    run = pm.sample(2500, tune=1000, chains=2, cores=1, target_accept=0.995, random_seed=0, progressbar=False)

divergences, draws = int(run.sample_stats["diverging"].sum()), run.posterior
assert divergences == 0, f"{divergences} divergences"

terms, covariance = ["intercept", "R(0.7)", "F(0.1)"], draws["covariance"].values
sd = np.sqrt(np.diagonal(covariance, axis1=2, axis2=3))
found = {"sd student": draws["sd"].values}
for k, term in enumerate(terms):
    found |= {f"mean {term}": draws["mean"].values[..., k], f"sd {term}": sd[..., k]}
    found |= {f"correlation {terms[a]}, {term}": covariance[..., a, k] / sd[..., a] / sd[..., k] for a in range(k)}
    found |= {f"{name} {term}": draws["b"].values[..., j, k] for j, name in enumerate(skills)}
table = {name: np.quantile(values, [0.025, 0.5, 0.975]) for name, values in found.items()}
pd.DataFrame(table, ["low", "median", "high"]).T.round(4).to_csv("pymc.csv", index_label="parameter")
