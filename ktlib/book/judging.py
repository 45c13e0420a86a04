"""What a page says of the papers' claims."""

import html
import importlib
import re
from collections.abc import Callable

import pandas as pd

from ktlib.book.display import Shown
from ktlib.book.run import GIVEN, RECORDED, STAND_IN, Run
from ktlib.papers import PAPERS
from ktlib.papers.claims import CANNOT, FAILS, HOLDS, NO_LOG, Claim, judge

MARKS = {HOLDS: ("holds", "✓"), FAILS: ("fails", "✗"), CANNOT: ("untested", "–")}


def claims_of(paper: str) -> list[Claim]:
    return sorted(importlib.import_module(f"ktlib.papers.{paper}.claims").CLAIMS, key=lambda claim: claim.section)


def judged(run: Run, wanted: Callable[[str, Claim], bool] = lambda paper, claim: True) -> pd.DataFrame:
    """A row for each wanted claim and each log, of this run or recorded."""
    chosen = {paper: [claim for claim in claims_of(paper) if wanted(paper, claim)] for paper in PAPERS}
    tables = {name: run[name] for name in {name for claims in chosen.values() for one in claims for name in one.tables}}
    found = {paper: judge(claims, tables, run.missing()) for paper, claims in chosen.items() if claims}
    return pd.concat(found, names=["paper", None]).reset_index(level=0).reset_index(drop=True)


def verdicts(run: Run, paper: str, *sections: str) -> Shown:
    """A card for each claim of some sections: the paper's number, the rule, and what each log gave."""
    cards, lines = [], []
    for _, rows in judged(run, lambda of, claim: of == paper and claim.section in sections).groupby("id", sort=False):
        claim, printed, rule = (html.escape(text) for text in rows[["claim", "printed", "rule"]].iloc[0])
        cells = "".join(
            f'<tr><td class="kt-{MARKS[row.verdict][0]}">{MARKS[row.verdict][1]} {row.verdict}</td>'
            f"<td>{html.escape(row.log) or 'this run'}</td><td>{html.escape(_with_minus(row.found))}</td></tr>"
            for row in rows.itertuples()
        )
        cards.append(
            f'<div class="kt-claim"><p><strong>{claim}</strong></p>'
            f"<p><em>In the paper:</em> {printed}.</p><p><em>Our rule:</em> {rule}</p><table>{cells}</table></div>"
        )
        lines += [f"{row.claim} [{row.log}]: {row.verdict} ({row.found})" for row in rows.itertuples()]
    return Shown("".join(cards), "\n".join(lines))


def _with_minus(text: str) -> str:
    return re.sub(r"(?<![\w)])-(?=\d)", "−", text)


def tally(run: Run) -> pd.DataFrame:
    """How many claims hold for each paper and log."""
    claims = judged(run)
    keys = [claims["paper"].map(PAPERS), claims["log"].replace("", "arithmetic and simulation").rename("evidence")]
    return pd.crosstab(keys, claims["verdict"]).reindex(
        index=pd.MultiIndex.from_arrays(keys).unique(), columns=list(MARKS), fill_value=0
    )


def findings(run: Run, *ids: str) -> Shown:
    """A line for each of some claims: how it fares on the recorded real logs, and in this run."""
    claims, items, lines = judged(run, lambda _, claim: claim.id in ids), [], []
    for name in ids:
        rows = claims[claims["id"] == name]
        first = rows.iloc[0]
        if first["evidence"] == NO_LOG:
            outcome = f"It {first['verdict']}. In the paper: {first['printed']}. Here: {first['found']}."
        else:
            kinds = {RECORDED: "recorded real", GIVEN: "given", STAND_IN: "simulated"}
            parts = {kind: rows[rows["evidence"] == evidence] for evidence, kind in kinds.items()}
            outcome = f"It {', and '.join(_fate(part, kind) for kind, part in parts.items() if len(part))}."
        items.append(f"<li><strong>{html.escape(first['claim'])}.</strong> {html.escape(outcome)}</li>")
        lines.append(f"{first['claim']}. {outcome}")
    return Shown(f"<ul>{''.join(items)}</ul>", "\n".join(lines))


def _fate(rows: pd.DataFrame, kind: str) -> str:
    """How a claim fares on some logs. Those that could not test it count neither for nor against."""
    tested = rows[rows["verdict"] != CANNOT]
    held, rest = (tested["verdict"] == HOLDS).sum(), len(rows) - len(tested)
    logs = f"{kind} log" if len(rows) == 1 else f"{len(tested) or rest} {kind} logs"
    if tested.empty:
        return f"cannot be tested on the {logs}"
    if rest:
        return f"holds on {held} of the {kind} logs, fails on {len(tested) - held}, and cannot be tested on {rest}"
    if held in (0, len(rows)):
        every = {1: f"the {logs}", 2: f"both {kind} logs"}.get(len(rows), f"all {logs}")
        return f"{'holds' if held else 'fails'} on {every}"
    return f"holds on {held} of the {logs}"
