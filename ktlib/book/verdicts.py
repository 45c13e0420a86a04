"""Verdicts and findings as they appear on the page."""

import html

import pandas as pd

from ktlib import studies
from ktlib.book.notebook import Shown, sentences
from ktlib.book.run import RECORDED, Run

MARKS = {
    "holds": ("holds", "✓"),
    "does not hold": ("fails", "✗"),
    "cannot be tested on this log": ("untested", "–"),
}


def verdicts(run: Run, paper: int, section: str) -> Shown:
    """A card for each claim of a section: the paper's number, the rule, and what each log gave."""
    cards, lines = [], []
    for _, rows in run.claims(paper, section).groupby("id", sort=False):
        claim, printed, rule = (html.escape(text) for text in rows[["claim", "printed", "rule"]].iloc[0])
        cells = "".join(
            f'<tr><td class="kt-{MARKS[row.verdict][0]}">{MARKS[row.verdict][1]} {row.verdict}</td>'
            f"<td>{html.escape(row.log) or 'this run'}</td><td>{html.escape(row.found)}</td></tr>"
            for row in rows.sort_values("log", key=lambda log: log.str.endswith(RECORDED), kind="stable").itertuples()
        )
        cards.append(
            f'<div class="kt-claim"><p><strong>{claim}</strong></p>'
            f"<p>Printed: {printed}. Rule: {rule}</p><table>{cells}</table></div>"
        )
        lines += [f"{row.claim} [{row.log}]: {row.verdict} ({row.found})" for row in rows.itertuples()]
    return Shown("".join(cards), "\n".join(lines))


def tally(run: Run) -> pd.DataFrame:
    """How many claims hold for each paper and source of evidence."""
    claims = run.claims()
    source = claims["log"].replace("", "arithmetic and simulation").rename("evidence")
    paper = claims["paper"].map({1: "Galyardt & Goldin", 2: "Baker, Corbett & Aleven"})
    counts = claims.groupby([paper, source], sort=False)["verdict"].value_counts().unstack(fill_value=0, sort=False)
    return counts.reindex(columns=list(MARKS), fill_value=0).sort_index(level=0, ascending=False, sort_remaining=False)


def findings(run: Run, *ids: str) -> Shown:
    """A line for each of some claims: how it fares on the recorded real logs, and in this run."""
    chosen = {claim.id: claim for claim in studies.claims.CLAIMS}
    claims, items, lines = run.claims(), [], []
    for name in ids:
        rows = claims[claims["id"] == name]
        recorded, own = (rows[rows["log"].str.endswith(RECORDED) == flag] for flag in (True, False))
        if recorded.empty:
            outcome = f"It {own['verdict'].iloc[0]}. Printed: {chosen[name].printed}. Found: {own['found'].iloc[0]}."
        else:
            kind = "given" if run.setting("data") else "simulated"
            outcome = f"It holds on {_count(recorded, 'recorded real')}, and on {_count(own, kind)}."
        items.append(f"<li><strong>{html.escape(chosen[name].claim)}.</strong> {html.escape(outcome)}</li>")
        lines.append(f"{chosen[name].claim}. {outcome}")
    return Shown(f"<ul>{''.join(items)}</ul>", "\n".join(lines))


def _count(rows: pd.DataFrame, kind: str) -> str:
    tested = rows[rows["verdict"] != studies.claims.CANNOT]
    untested = f" ({len(rows) - len(tested)} could not be tested)" if len(tested) < len(rows) else ""
    return (
        f"{(tested['verdict'] == studies.claims.HOLDS).sum()} of {len(rows)} "
        f"{kind} log{'s' * (len(rows) != 1)}{untested}"
    )


def sources(run: Run, *tables: str) -> Shown:
    """Which logs a page ran on, and why any of them lacks one of its tables."""
    logs = dict.fromkeys(one.name for table in tables for one in run.logs_of(table))
    lines = [f"This page ran on {', '.join(logs)}."]
    if not run.setting("data"):
        lines[0] += " Results on simulated logs show how the method works. They are no evidence about real students."
    if any(len(run[table]) > len(run.own(table)) for table in tables):
        lines.append(
            "Logs marked (recorded) are real. They were analysed once with the default "
            "parameters, and do not change with yours."
        )
    missing = run.missing(*tables).drop_duplicates(["log", "reason"])
    return sentences([*lines, *(f"Left out for {row.log}: {row.reason}" for row in missing.itertuples())], "kt-source")
