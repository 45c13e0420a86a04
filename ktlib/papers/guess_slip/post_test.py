"""Each model's estimate at the end of practice, against a later test of the same skill."""

from typing import Any

import numpy as np
import pandas as pd

from ktlib.errors import Unsupported
from ktlib.evaluate.requirements import needs
from ktlib.logs.log import Log
from ktlib.metrics.ranking import weighted_auc
from ktlib.metrics.resampling import bootstrap_weights, interval, student_folds
from ktlib.models.logistic.fit import LogisticFit
from ktlib.papers.guess_slip.fitting import Models, fit_all
from ktlib.parallel import run_jobs

ESTIMATES = {"known_before": "P(known)", "p_correct": "P(right)"}


def estimates(models: Models, log: Log, in_test: np.ndarray, folds: int = 5, seed: int = 0) -> pd.DataFrame:
    """Fit the models to other students' practice, and estimate just before each skill's first post-test answer.

    Args:
        models: By reading and name, anything whose `fit(log).predict(log)` gives `known_before` or `p_correct`.
        log: The answers, of practice and post-test.
        in_test: Whether each belongs to the post-test.
        folds: The number of folds of students.
        seed: Seeds the folds.

    Returns:
        A row for each student and skill that was practised and then tested, indexed by the student's number and
        the outcome. There is a column for each reading, model and kind of estimate.

    Raises:
        Unsupported: If the log has no such answers, or too few.
    """
    in_test = np.asarray(in_test, bool)
    tested = pd.Series(in_test).groupby([log.codes("student"), log.codes("skill")]).cumsum().to_numpy()
    practice, target = tested == 0, in_test & (tested == 1) & (log.sequences.previous >= 0)
    if len(np.unique(log.correct[target])) < 2:
        raise Unsupported("It has no post-test with right and wrong answers on skills that were practised.")
    needs(log.subset(practice))
    fold = student_folds(log, folds, seed)

    def one(number: int) -> pd.DataFrame:
        fits = fit_all(models, log.subset(practice & (fold != number)))
        held = (practice | target) & (fold == number)
        test = log.subset(held)
        columns: dict[tuple[str, ...], np.ndarray] = {}
        for key, fit in fits.items():
            predicted = _predict(fit, test)
            columns |= {
                (*key, kind): np.asarray(predicted[name]) for name, kind in ESTIMATES.items() if name in predicted
            }
        index = pd.MultiIndex.from_arrays([log.codes("student")[held], test.correct], names=["student", "correct"])
        return pd.DataFrame(columns, index)[target[held]]

    return pd.concat(run_jobs(one, np.unique(fold[target]), "Post-test"))


def _predict(fit: Any, log: Log) -> Any:
    """A student's effect is not learned, since that would use their post-test answers on other skills."""
    return fit.predict(log, students="average") if isinstance(fit, LogisticFit) else fit.predict(log)


def scores(
    found: pd.DataFrame, against: str, mastery: float = 0.95, bootstrap: int = 200, seed: int = 0
) -> pd.DataFrame:
    """How well each estimate ranks the post-test answers, with 95% intervals over students.

    Args:
        found: What `estimates` gives.
        against: The model whose P(known) the others are compared with.
        mastery: The P(known) at which a skill counts as mastered.
        bootstrap: The number of samples of students.
        seed: Seeds those samples.

    Returns:
        A row for each reading, model, estimate and measure, with its `value`, `low` and `high`. The measures are
        "auc" and its "gain" over `against`; and for P(known), the share "mastered", and "right if mastered".
    """
    student, labels = pd.factorize(found.index.get_level_values("student"), sort=True)
    correct = found.index.get_level_values("correct").to_numpy()
    weights = bootstrap_weights(len(labels), bootstrap, seed)
    areas = {key: weighted_auc(correct, found[key], student, weights) for key in found}

    def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
        parts, wholes = (np.bincount(student, values) @ weights for values in (part, whole))
        return parts / np.where(wholes > 0, wholes, np.nan)

    rows = []
    for key, area in areas.items():
        reading, _, estimate = key
        samples = {"auc": area, "gain": area - areas[reading, against, "P(known)"]}
        if estimate == "P(known)":
            mastered = found[key].to_numpy() >= mastery
            samples["mastered"] = share(mastered, np.ones(len(found)))
            samples["right if mastered"] = share(mastered * correct, mastered)
        rows += [(*key, measure, len(found), values[0], *interval(values[1:])) for measure, values in samples.items()]
    return pd.DataFrame(rows, columns=["reading", "model", "estimate", "measure", "answers", "value", "low", "high"])
