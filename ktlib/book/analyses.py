"""The book's analyses. An analysis's arguments name all that it depends on: the log, settings and tables."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from ktlib import simulate, studies
from ktlib.book.settings import Part
from ktlib.logs.log import Log

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Analysis:
    title: str
    part: Part
    logs: Literal["first", "tutors", "own", "none"]  # "own" is every given log, or else the first stand-in
    tables: tuple[str, ...]
    compute: Callable[..., Tables | pd.DataFrame]

    @property
    def arguments(self) -> list[str]:
        return list(inspect.signature(self.compute).parameters)


def _grid(log: Log, decays: list[float], crossed_decays: list[float], ghosts: int) -> pd.DataFrame:
    studies.needs.needs(log, skills=2)
    return studies.decay_grid.decay_grid(log, decays, crossed_decays, ghosts)


def _posterior(log: Log, decay_grid: pd.DataFrame, ghosts: int, chains: int, draws: int, seed: int) -> Tables:
    studies.needs.needs(log, skills=5)
    return studies.best_model.skill_posterior(
        log, studies.best_model.best_rpfa(decay_grid, ghosts), chains, draws, seed
    )


def _against_pfa(log: Log, decay_grid: pd.DataFrame, ghosts: int) -> Tables:
    return studies.best_model.against_pfa(log, studies.best_model.best_rpfa(decay_grid, ghosts))


def _simulation(
    replicates: int,
    reading_replicates: int,
    simulated_students: int,
    simulated_skills: int,
    folds: int,
    ghosts: int,
    seed: int,
) -> Tables:
    printed, readings = (
        {name: replace(one, students=simulated_students, skills=simulated_skills) for name, one in generators.items()}
        for generators in (simulate.GENERATORS, simulate.READINGS)
    )
    study = studies.simulation.simulation_study
    return {
        "simulation": study(replicates, seed, generators=printed, folds=folds, ghosts=ghosts),
        "readings": study(reading_replicates, seed, generators=readings, folds=folds, ghosts=ghosts),
        "generators": studies.simulation.describe_generators(printed, seed),
    }


def _baselines(log: Log) -> Tables:
    studies.needs.needs(log)
    return studies.baselines.baselines(log)


def _guess_slip(
    log: Log,
    cutoffs: list[float],
    cutoff_sweep: list[float],
    folds: int,
    mastery: float,
    bootstrap: int,
    seed: int,
) -> Tables:
    studies.needs.needs(log)
    return studies.guess_slip.guess_slip_study(
        log, (cutoffs[0], cutoffs[1]), folds, seed, sweep=cutoff_sweep, mastery=mastery, bootstrap=bootstrap
    )


def _report(log: Log, mastery: float) -> Tables:
    return studies.report.skill_report(log, mastery)


def _tuned(log: Log, ghosts: int) -> pd.DataFrame:
    studies.needs.needs(log, skills=2)
    return studies.tuned_decays.tuned_decays(log, ghosts)


def _head_to_head(log: Log, folds: int, bootstrap: int, seed: int) -> Tables:
    studies.needs.needs(log)
    return studies.comparison.head_to_head(log, folds, seed, bootstrap)


ANALYSES = (
    Analysis("Worked examples", "simulation", "none", ("worked",), lambda: studies.worked.worked_values()),
    Analysis("Sizes", "recency", "first", ("sizes",), lambda log: studies.report.sizes(log)),
    Analysis(
        "Skills lost",
        "recency",
        "first",
        ("skills_lost",),
        lambda log, folds, seed: studies.report.skills_lost(log, folds, seed),
    ),
    Analysis("Decay grid", "recency", "first", ("decay_grid",), _grid),
    Analysis("Posterior", "recency", "first", ("posterior_skills", "posterior_population"), _posterior),
    Analysis("R-PFA against PFA", "recency", "first", ("slopes", "bubbles", "wins"), _against_pfa),
    Analysis("Simulation", "simulation", "none", ("simulation", "readings", "generators"), _simulation),
    Analysis("Tutor sizes", "guess_slip", "tutors", ("tutor_sizes",), lambda log: studies.report.sizes(log)),
    Analysis("BKT baselines", "guess_slip", "tutors", ("baselines", "guess_profile"), _baselines),
    Analysis(
        "Guess and slip",
        "guess_slip",
        "tutors",
        ("a_prime", "a_prime_tests", "cutoffs_tried", "labels", "training", "regressions"),
        _guess_slip,
    ),
    Analysis("Reading", "report", "own", ("reading",), lambda log: studies.report.reading(log)),
    Analysis("Skill report", "report", "own", ("learning_curves", "skill_report"), _report),
    Analysis("Fixed split", "beyond", "first", ("fixed_split",), lambda log: studies.comparison.fixed_split(log)),
    Analysis("Tuned decays", "beyond", "first", ("tuned_decays",), _tuned),
    Analysis(
        "Head-to-head", "beyond", "first", ("comparison", "like_for_like", "calibration", "not_compared"), _head_to_head
    ),
)
MAKER = {table: analysis for analysis in ANALYSES for table in analysis.tables}
