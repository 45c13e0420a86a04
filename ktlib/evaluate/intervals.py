"""Intervals for any model's parameters, by refitting it to resampled students."""

import numpy as np
import pandas as pd

from ktlib.checks import check_number
from ktlib.logs.frames import labelled
from ktlib.logs.log import Log
from ktlib.metrics.resampling import bootstrap_weights
from ktlib.models.base import Model, check_log
from ktlib.parallel import run_jobs
from ktlib.simulate.assemble import numbered, opportunities

KEYS = ["parameter", "skill", "level"]


def intervals(model: Model, log: Log, level: float = 0.95, draws: int = 200, seed: int = 0) -> pd.DataFrame:
    """`fit.parameters()` with percentile intervals from a bootstrap over students.

    Whole students are resampled, so the intervals allow for the dependence among one student's answers.
    They show how an estimate would vary; for a shrunken one, they do not undo the shrinkage.

    Args:
        model: One of ktlib's models. It is refitted to each sample.
        log: The answers.
        level: The share that an interval should cover.
        draws: The number of bootstrap samples.
        seed: For the samples.

    Returns:
        A row per estimate: `parameter`, `skill`, `level` and `value`, and the interval from `low` to `high`.

    Example:
        >>> import ktlib as kt
        >>> log = kt.simulate.Generator("two states", students=100, skills=3).draw()
        >>> kt.intervals(kt.BKT(), log, draws=10).columns.tolist()
        ['parameter', 'skill', 'level', 'value', 'low', 'high']
    """
    check_number("level", level, 0.01, 0.999)
    estimates = _parameters(model, check_log(log))
    weights = bootstrap_weights(len(log.students), draws, seed)[:, 1:].astype(np.int16)
    answers = np.bincount(log.codes("student"))

    def refit(times: np.ndarray) -> np.ndarray:
        drawn = np.repeat(np.arange(len(times)), times)
        copy, place = opportunities(answers[drawn])
        frame = log.frame.take((answers.cumsum() - answers)[drawn][copy] + place)
        found = _parameters(model, log.with_frame(frame.assign(student=labelled(copy, numbered("copy", len(drawn))))))
        return estimates[KEYS].merge(found, how="left", on=KEYS)["value"].to_numpy()

    samples = pd.DataFrame(run_jobs(refit, weights.T, "Bootstrap"))
    low, high = samples.quantile([(1 - level) / 2, (1 + level) / 2]).to_numpy()
    return estimates.assign(low=low, high=high)


def _parameters(model: Model, log: Log) -> pd.DataFrame:
    found = model.fit(log).parameters()
    if getattr(model, "tune_decays", False):  # each refit has its own decays, which must not change the terms' names
        found["parameter"] = found["parameter"].str.replace(r"\([\d.e-]+\)", "", regex=True)
    return found
