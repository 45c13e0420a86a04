"""Random numbers. Each use of a seed has a stream of its own, so jobs may run in any order."""

import zlib

import numpy as np

from ktlib.checks import check_number


def random(seed: int, *stream: int | str) -> np.random.Generator:
    check_number("seed", seed, 0, 2**63, whole=True)
    key = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in stream]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
