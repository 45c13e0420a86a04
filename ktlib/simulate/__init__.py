"""Simulated logs: the first paper's generators, and stand-ins for the data that neither paper published."""

from ktlib.simulate.generators import GENERATORS, READINGS, Generator
from ktlib.simulate.stand_ins import STAND_INS, skill_builder, tutor

__all__ = ["GENERATORS", "READINGS", "STAND_INS", "Generator", "skill_builder", "tutor"]
