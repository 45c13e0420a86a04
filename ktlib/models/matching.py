"""A log's labels, spelt as a fit spells them."""

from collections.abc import Callable, Mapping

import pandas as pd

from ktlib.errors import LogError, listing
from ktlib.logs.labels import Vocabulary
from ktlib.logs.log import SKILL_SEPARATOR, Log, labelled, single_skills
from ktlib.logs.skills import relabel


def singles(skills: pd.Index) -> pd.Index:
    return pd.Index(single_skills(SKILL_SEPARATOR.join(skills.tolist())), dtype="str")


def spelt(log: Log, column: str, known: pd.Index) -> pd.Index:
    """Each of a column's labels, or the known one that it stands for. Two that one file keeps apart stay apart."""
    labels = log.labels(column).categories
    if known.empty or (others := known[~known.isin(spellings(log, column))]).empty:
        return labels
    match, unseen = Vocabulary(column, others.tolist()).match, ~labels.isin(known)
    return pd.Index([match(label) if new else label for label, new in zip(labels.tolist(), unseen, strict=True)], "str")


def matched(log: Log, known: Mapping[str, pd.Index], skill_ids: Mapping[str, str] | None = None) -> Log:
    """The log, with the `known` labels of some columns in place of their near misses."""
    changed = {}
    for column in filter(log.has, known):
        labels = log.labels(column)
        if column == "skill":
            if not known[column].equals(singles(log.skills)) or log.skill_ids != skill_ids:
                changed[column] = relabel(labels, _skill_names(log, known[column], skill_ids or {}))
        elif not (names := spelt(log, column, known[column])).equals(labels.categories):
            changed[column] = labelled(labels.codes, names)
    return log.with_frame(log.frame.assign(**changed)) if changed else log


def _skill_names(log: Log, known: pd.Index, ids: Mapping[str, str]) -> Callable[[str], str]:
    """A skill goes by its id and name together where it has both: "Area" may be "Area (1)" in another file."""

    def in_full(label: str, ids: Mapping[str, str]) -> str:
        return f"{label.removesuffix(f' ({ids[label]})')} ({ids[label]})" if label in ids else label

    by_full_name = {in_full(label, ids): label for label in known}
    by_id = {key: label for label, key in ids.items()}
    full_names = Vocabulary("skill", by_full_name)
    names = Vocabulary("skill", known.difference(singles(spellings(log, "skill"))))

    def name(label: str) -> str:
        key, full = log.skill_ids.get(label), in_full(label, log.skill_ids)
        if key and (found := by_full_name.get(full_names.match(full))):
            return found
        if key in by_id and key in (label, by_id[key]):  # one of the files has the id alone
            return by_id[key]
        found = label if label in known else names.match(label)
        return full if key and found in ids else found

    return name


def spellings(log: Log, column: str) -> pd.Index:
    return log.labels(column).categories


def check_some_skill(log: Log, known: pd.Index) -> None:
    """Refuse a log of other skills altogether, whose predictions would all be the population's."""
    if not singles(spellings(log, "skill")).isin(known).any():
        raise LogError(
            f"{log.name}: the model knows none of its skills. It has {listing(log.skills, 3)}, and the model has "
            f"{listing(known, 3)}. Read it with the skill column or kc_model= (--kc-model) that it was fitted on."
        )
