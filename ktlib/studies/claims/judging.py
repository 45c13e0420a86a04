"""What a claim is, and how claims become a table of verdicts."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from ktlib.errors import Unsupported

HOLDS, FAILS, CANNOT = "holds", "does not hold", "cannot be tested on this log"
Finding = tuple[str, bool]  # what was found, and whether the claim holds
COLUMNS = ["id", "paper", "section", "claim", "printed", "rule", "log", "found", "verdict"]


@dataclass(frozen=True)
class Claim:
    """`check`'s arguments name the tables that it reads. It raises `Unsupported` if they cannot decide."""

    paper: int
    section: str
    claim: str
    printed: str
    rule: str
    check: Callable[..., Finding]

    @property
    def id(self) -> str:
        return self.check.__name__

    @property
    def tables(self) -> list[str]:
        return list(inspect.signature(self.check).parameters)

    def decide(self, tables: Mapping[str, pd.DataFrame]) -> tuple[str, str]:
        try:
            found, holds = self.check(*(tables[name] for name in self.tables))
        except Unsupported as reason:
            return str(reason), CANNOT
        return found, HOLDS if holds else FAILS


def claim(paper: int, section: str, text: str, printed: str, rule: str) -> Callable[[Callable[..., Finding]], Claim]:
    return lambda check: Claim(paper, section, text, printed, rule, check)


def judge(claims: Iterable[Claim], tables: Mapping[str, pd.DataFrame], missing: pd.DataFrame) -> pd.DataFrame:
    """A row for each claim and log. `missing` gives the reason for each log that lacks a table."""
    rows = []
    for one in claims:
        about = (one.id, one.paper, one.section, one.claim, one.printed, one.rule)
        reasons = missing[missing["table"].isin(one.tables)].groupby("log", sort=False)["reason"].first()
        rows += [(*about, log, reason, CANNOT) for log, reason in reasons.items()]
        if not all(name in tables for name in one.tables):
            continue
        first = tables[one.tables[0]]
        if "log" not in first:
            rows.append((*about, "", *one.decide(tables)))
        for log in first["log"].unique() if "log" in first else ():
            if log not in reasons:
                own = {name: tables[name][tables[name]["log"] == log] for name in one.tables}
                rows.append((*about, log, *one.decide(own)))
    return pd.DataFrame(rows, columns=COLUMNS)


def joined(values: Iterable[float], style: str = ".3g") -> str:
    return ", ".join(format(value, style) for value in values)
