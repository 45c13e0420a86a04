"""Froze pybkt.csv: the log-likelihood of the predictions of pyBKT 1.4 (C++ build, 20 starts) on simulated_items.csv."""

import numpy as np
import pandas as pd
from pyBKT.models import Model

log = pd.read_csv("simulated_items.csv").rename(columns={"student": "user_id", "skill": "skill_name"})
log["order_id"] = np.arange(len(log))
variants = {
    "plain": {},
    "forgetting": {"forgets": True},
    "guess and slip by item": {"multigs": "item"},
    "learn by item": {"multilearn": "item"},
    "learn by item pair": {"multipair": "item"},
    "initial by cohort": {"multiprior": "cohort"},
    "fixed slip": {"fixed": {skill: {"slips": np.array([0.1])} for skill in log["skill_name"].unique()}},
}
found = {}
for name, options in variants.items():
    model = Model(seed=0, num_fits=20, parallel=False)
    model.fit(data=log.copy(), **options)
    predicted = model.predict(data=log.copy())
    found[name] = np.log(1 - (predicted["correct"] - predicted["correct_predictions"]).abs()).sum()
pd.Series(found, name="loglik").round(3).to_csv("pybkt.csv", index_label="variant")
