"""Skill labels: several on one answer, and names in place of ids."""

from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ktlib.logs.frames import labelled
from ktlib.logs.sequences import stable_order

SKILL_SEPARATOR = "~~"


def single_skills(skill: str) -> list[str]:
    """The sorted, distinct skills that a label names."""
    return sorted({part.strip() for part in skill.split(SKILL_SEPARATOR)} - {""})


def singles(skills: pd.Index) -> pd.Index:
    """The same, for many labels."""
    return pd.Index(single_skills(SKILL_SEPARATOR.join(skills.tolist())), dtype="str")


def relabel(skill: pd.Categorical, rename: Callable[[str], str] = str) -> pd.Categorical:
    """Each label as the sorted, distinct names of its skills."""
    labels = [single_skills(SKILL_SEPARATOR.join(map(rename, single_skills(old)))) for old in skill.categories]
    return labelled(skill.codes, [SKILL_SEPARATOR.join(parts) for parts in labels])


def unite(skill: pd.Categorical, group: np.ndarray, groups: int) -> pd.Categorical:
    """For each group of rows, all their skills."""
    rows = np.flatnonzero(skill.codes >= 0)
    rows = rows[stable_order(group[rows])]
    offsets = np.append(0, np.bincount(group[rows], minlength=groups).cumsum())
    labels = pa.array(skill.categories.tolist(), pa.large_string()).take(skill.codes[rows])
    joined = pc.binary_join(pa.LargeListArray.from_arrays(offsets, labels), pa.scalar(SKILL_SEPARATOR, labels.type))
    encoded = pc.dictionary_encode(joined)
    return relabel(labelled(encoded.indices.to_numpy(), encoded.dictionary))


def with_names(skill: pd.Categorical, names: Mapping[str, str]) -> tuple[pd.Categorical, dict[str, str]]:
    """Skills keyed by id and shown by name, and each name's id. Ids that share a name stay apart, as "name (id)"."""
    shown = {key: names.get(key, key) for key in singles(skill.categories)}
    uses = Counter(shown.values())
    shown = {key: name if uses[name] == 1 else f"{name} ({key})" for key, name in shown.items()}
    return relabel(skill, shown.__getitem__), {name: key for key, name in shown.items()}


def names_of(skill: pd.Categorical, name: pd.Categorical) -> dict[str, str]:
    """Each id's name, from the rows that have that skill alone. Of several names, the first by the alphabet."""
    pairs = pd.DataFrame({"id": skill, "name": name}).drop_duplicates().dropna().astype("str")
    pairs = pairs[~pairs["name"].str.contains(SKILL_SEPARATOR, regex=False)]
    return dict(pairs.sort_values("name", ascending=False).itertuples(index=False))
