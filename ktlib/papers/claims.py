"""What a claim is, and how claims become a table of verdicts."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from ktlib.errors import Unsupported

HOLDS, FAILS, CANNOT = "holds", "does not hold", "cannot be tested on this log"
NO_LOG = "no log needed"
Finding = tuple[str, bool]  # what was found, and whether the claim holds
Check = Callable[..., Finding]
COLUMNS = ["id", "section", "claim", "printed", "rule", "log", "evidence", "found", "verdict"]


@dataclass(frozen=True)
class Claim:
    """`check` is given one log's rows of each of `tables`. It raises `Unsupported` if they cannot decide."""

    id: str
    section: str
    claim: str
    printed: str
    rule: str
    tables: Sequence[str]
    check: Check

    def decide(self, *tables: pd.DataFrame) -> tuple[str, str]:
        try:
            found, holds = self.check(*tables)
        except Unsupported as reason:
            return str(reason), CANNOT
        return found, HOLDS if holds else FAILS


class Claims(list[Claim]):
    def add(
        self, section: str, claim: str, printed: str, rule: str, tables: Sequence[str] = ()
    ) -> Callable[[Check], None]:
        """Add the decorated function as a claim's check. Its name is the claim's id."""
        return lambda check: self.append(Claim(check.__name__, section, claim, printed, rule, tables, check))


def judge(claims: Iterable[Claim], tables: Mapping[str, pd.DataFrame], missing: pd.DataFrame) -> pd.DataFrame:
    """A row for each claim and log. `missing` gives the reason for each log that lacks a table."""
    rows = []
    for one in claims:
        about = (one.id, one.section, one.claim, one.printed, one.rule)
        if not one.tables:
            rows.append((*about, "", NO_LOG, *one.decide()))
            continue
        reasons = missing[missing["table"].isin(one.tables)].drop_duplicates("log")
        rows += [(*about, row.log, row.evidence, row.reason, CANNOT) for row in reasons.itertuples()]
        for log, evidence in tables[one.tables[0]][["log", "evidence"]].drop_duplicates().to_numpy():
            own = [tables[name][tables[name]["log"] == log] for name in one.tables]
            if all(map(len, own)):
                rows.append((*about, log, evidence, *one.decide(*own)))
    return pd.DataFrame(rows, columns=COLUMNS)


def joined(values: Iterable[float], style: str = ".3g") -> str:
    return ", ".join(format(value, style) for value in values)
