"""What a claim is, and how claims become verdicts: on each log under each reading, and then over all of them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from ktlib.errors import Unsupported

HOLDS, FAILS, CANNOT = "holds", "does not hold", "cannot be tested on this log"
AS_PRINTED, NO_LOG = "as printed", "no log needed"
PRINTED, STATED, DEPENDS, NEVER, UNTESTED = (
    "holds as printed",
    "holds under a stated reading",
    "depends on the log",
    "does not hold",
    "cannot be tested",
)
Finding = tuple[str, bool]  # what was found, and whether the claim holds
Check = Callable[..., Finding | Mapping[str, Finding]]
COLUMNS = ["id", "section", "claim", "printed", "rule", "log", "evidence", "reading", "found", "verdict"]


class Reading(NamedTuple):
    """Another way to settle something that a paper leaves open."""

    meaning: str
    after_mismatch: bool  # whether it was found after the printed reading was seen to fail


@dataclass(frozen=True)
class Claim:
    """`check` is given one log's rows of each of `tables`. It raises `Unsupported` if they cannot decide.

    If a table has a column `reading`, it is given each reading's rows in turn. Where a reading changes the rule and not
    the tables, it returns a finding for each reading, by name. The first is always "as printed".
    """

    id: str
    section: str
    claim: str
    printed: str
    rule: str
    tables: Sequence[str]
    check: Check

    def decide(self, *tables: pd.DataFrame) -> list[tuple[str, str, str]]:
        """For each reading: its name, what was found, and the verdict."""
        rows = []
        for reading in next((table["reading"].unique() for table in tables if "reading" in table), [AS_PRINTED]):
            try:
                found = self.check(*(one[one["reading"] == reading] if "reading" in one else one for one in tables))
            except Unsupported as reason:
                rows.append((reading, str(reason), CANNOT))
                continue
            findings = found if isinstance(found, Mapping) else {reading: found}
            rows += [(name, text, HOLDS if holds else FAILS) for name, (text, holds) in findings.items()]
        return rows


class Claims(list[Claim]):
    def add(
        self, section: str, claim: str, printed: str, rule: str, tables: Sequence[str] = ()
    ) -> Callable[[Check], None]:
        """Add the decorated function as a claim's check. Its name is the claim's id."""
        return lambda check: self.append(Claim(check.__name__, section, claim, printed, rule, tables, check))


def judge(claims: Iterable[Claim], tables: Mapping[str, pd.DataFrame], missing: pd.DataFrame) -> pd.DataFrame:
    """A row for each claim, log and reading. `missing` gives the reason for each log that lacks a table."""
    rows = []
    for one in claims:
        about = (one.id, one.section, one.claim, one.printed, one.rule)
        if not one.tables:
            rows += [(*about, "", NO_LOG, *decided) for decided in one.decide()]
            continue
        reasons = missing[missing["table"].isin(one.tables)].drop_duplicates("log")
        rows += [(*about, row.log, row.evidence, AS_PRINTED, row.reason, CANNOT) for row in reasons.itertuples()]
        for log, evidence in tables[one.tables[0]][["log", "evidence"]].drop_duplicates().to_numpy():
            own = [tables[name][tables[name]["log"] == log] for name in one.tables]
            if all(map(len, own)):
                rows += [(*about, log, evidence, *decided) for decided in one.decide(*own)]
    return pd.DataFrame(rows, columns=COLUMNS)


def overall(rows: pd.DataFrame) -> str:
    """One claim's verdict over some logs. A log that cannot test it counts neither way.

    A reading counts only if it is the same one on every log: choosing one for each log would let any claim hold.
    """
    tested = rows[rows["verdict"] != CANNOT]
    if tested.empty:
        return UNTESTED
    logs = (tested["verdict"] == HOLDS).groupby(tested["reading"]).sum()
    everywhere = logs.index[logs == tested["log"].nunique()]
    if len(everywhere):
        return PRINTED if AS_PRINTED in everywhere else STATED
    return DEPENDS if logs.any() else NEVER


def joined(values: Iterable[float], style: str = ".3g") -> str:
    return ", ".join(format(value, style) for value in values)
