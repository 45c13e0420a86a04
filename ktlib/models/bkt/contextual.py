"""Baker, Corbett and Aleven's contextual guess and slip, with or without a truncated training set."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from ktlib.checks import check_number
from ktlib.errors import LogError, Unsupported
from ktlib.features.context import Context
from ktlib.limits import check_memory
from ktlib.logs.log import Log
from ktlib.models.base import Model, check_log
from ktlib.models.bkt.fit import BKTFit
from ktlib.models.bkt.labels import contextual_labels
from ktlib.models.bkt.layout import Layout
from ktlib.models.bkt.model import BKT
from ktlib.models.bkt.optimise import maximise
from ktlib.models.bkt.recursion import INITIAL, LEARN, PARAMETERS, Trace, forward
from ktlib.models.bkt.regression import backward_regression
from ktlib.models.logistic.fixed import regress
from ktlib.models.schema import saved_as
from ktlib.parallel import one_blas_thread

DIRICHLET = BKT(max_guess=1, max_slip=1)  # the paper's baseline, which also makes the labels
CLIP = (0.001, 0.999)


@saved_as("contextual_fit")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ContextualFit(BKTFit):
    """A fitted contextual model. Its `guess` and `slip` use the action's own time and help.

    They therefore shape only the update after that action. They are not calibrated either, so `p_correct`
    is a logistic function of `known_before`.

    Attributes:
        calibration: That function's intercept and slope.
        counts: The `labelled` actions, those used for `training`, and those whose update is `inverted`
            because guess + slip > 1.
    """

    calibration: tuple[float, float]
    counts: dict[str, int]

    def emission(self, guess: Any, slip: Any, ability: Any, features: np.ndarray | None) -> tuple[Any, Any]:
        assert features is not None
        guess, slip = self.linear(features).clip(*CLIP)
        return guess, slip

    def p_correct(self, known: Any, unknown: Any, guess: Any, slip: Any) -> Any:
        return expit(self.calibration[0] + self.calibration[1] * known)

    def context_before(self) -> list[str]:
        return []


@saved_as("contextual_bkt")
@dataclass(frozen=True, repr=False)
class ContextualBKT(Model):
    """The second paper's model.

    Args:
        truncate: Train the models of guess and slip only on actions whose P(known) lies strictly between
            these two cut-offs. None gives the untruncated model.
    """

    truncate: tuple[float, float] | None = (0.1, 0.9)

    def __post_init__(self) -> None:
        if self.truncate is not None:
            if np.shape(self.truncate) != (2,):
                raise LogError("truncate must be None or two cut-offs, as in (0.1, 0.9).")
            check_number("The lower cut-off", self.truncate[0], 0, 1)
            check_number("The upper cut-off", self.truncate[1], self.truncate[0] + 1e-9, 1)
            object.__setattr__(self, "truncate", tuple(self.truncate))

    def fit(self, log: Log) -> ContextualFit:
        with one_blas_thread():
            return Labelled(check_log(log)).fit(self).trained_on(log).flagged(log)


class Labelled:
    """A log with its Dirichlet fit, labels and features, which every choice of cut-offs shares."""

    def __init__(self, log: Log) -> None:
        check_memory(450 * len(log), f"A contextual model of {len(log):,} answers", "Fit a subset.")
        self.log, self.dirichlet, self.context = log, DIRICHLET.fit(log), Context.of(log)
        labels = contextual_labels(self.dirichlet, log)
        sound = ~self.dirichlet.skills["degenerate"].to_numpy()[log.codes("skill")]
        self.known = labels["known_before"].to_numpy()
        self.labels = {name: labels[name].where(sound).to_numpy() for name in ("guess", "slip")}
        self.features = self.context.features(log)
        self.layout = Layout.of(log, merge=False).with_own_emissions()

    def fit(self, model: ContextualBKT) -> ContextualFit:
        """Regress the labels on the features, and then refit each skill's L0 and T."""
        low, high = model.truncate or (-np.inf, np.inf)
        kept, tables, counts = (low < self.known) & (self.known < high), {}, {"labelled": 0, "training": 0}
        for name, label in self.labels.items():
            rows = np.flatnonzero(kept & ~np.isnan(label))
            counts["labelled"] += int((~np.isnan(label)).sum())
            counts["training"] += len(rows)
            if not len(rows):
                raise Unsupported(
                    f"{self.log.name}: no action is left to learn the {name} model from. That takes right and wrong "
                    "answers with two more after them, on a skill that is not degenerate, within the cut-offs."
                )
            tables[name] = backward_regression(self.features[rows], label[rows], self.context.all_names)
        weights = pd.concat([table.add_prefix(f"{name} ") for name, table in tables.items()], axis=1)
        return self._refit(model, weights.reindex(["intercept", *self.context.names()]), counts)

    def control(self, guess: float, slip: float) -> ContextualFit:
        """The same refit with one guess and one slip for every action: all of the method but its context."""
        weights = pd.DataFrame({"guess weight": [guess], "slip weight": [slip]}, ["intercept"])
        return self._refit(ContextualBKT(None), weights, {"labelled": 0, "training": 0})

    def _refit(self, model: ContextualBKT, weights: pd.DataFrame, counts: dict[str, int]) -> ContextualFit:
        """L0 and T by least squares on P(right), taken with each action's own guess and slip."""
        layout, tree = self.layout, self.layout.tree
        table = weights[["guess weight", "slip weight"]].reindex(["intercept", *self.context.all_names]).fillna(0)
        emission = (self.features @ table.to_numpy()[1:] + table.to_numpy()[0]).clip(*CLIP)[tree.row].T
        start = self.dirichlet.skills.reindex(columns=list(PARAMETERS), fill_value=0.0).to_numpy(float).ravel()
        nothing = np.zeros(len(start))
        problem = layout.problem(np.isin(layout.kind, (INITIAL, LEARN)), np.ones(5), nothing, nothing, squared=True)
        guesses = np.array([start[problem.free.place], np.resize([0.5, 0.05], len(problem.free.place))])
        theta, converged = maximise(problem, np.append(start, emission), guesses)

        trace, size = Trace.empty(len(tree.parent)), len(tree.parent)
        forward(layout.nodes, theta, 0, size, False, trace)
        known = np.where(tree.parent < 0, theta[layout.nodes.places[:, INITIAL]], trace.after[tree.parent, 0])
        calibration = regress(np.array([np.ones(size), known]), tree.correct, tree.times, np.array([0, size]))
        values = theta[: len(start)].reshape(-1, 5)
        skills = self.dirichlet.skills[["answers", "students", "thin"]].assign(
            initial=values[:, INITIAL], learn=values[:, LEARN], converged=converged
        )
        means = *values[:, :2].mean(axis=0), *emission.mean(axis=1), 0.0
        return ContextualFit(
            model=model,
            loglik=float(calibration.loglik[0]),
            n_parameters=2 * len(skills) + int((table != 0).to_numpy().sum()) + 2,
            n_answers=size,
            converged=bool(converged.all() and self.dirichlet.converged),
            skills=skills,
            population=dict(zip(PARAMETERS, map(float, means), strict=True)),
            context=self.context,
            weights=weights.rename_axis("feature"),
            calibration=tuple(calibration.coefficients[0].tolist()),
            counts=counts | {"inverted": int((emission.sum(axis=0) > 1).sum())},
        )
