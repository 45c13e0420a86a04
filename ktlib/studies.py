"""The papers' three main experiments, for use outside the book. Logs go in, and tidy tables come out."""

from ktlib.papers.guess_slip.study import guess_slip_study
from ktlib.papers.recency.grid import decay_grid
from ktlib.papers.recency.simulation import simulation_study

__all__ = ["decay_grid", "guess_slip_study", "simulation_study"]
