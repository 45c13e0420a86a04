"""What a page says of its run: verdicts, findings, sources and settings."""

import html
import re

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
            f"<td>{html.escape(row.log) or 'this run'}</td><td>{html.escape(_with_minus(row.found))}</td></tr>"
            for row in rows.sort_values("log", key=lambda log: log.str.endswith(RECORDED), kind="stable").itertuples()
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
    """How many claims hold for each paper and source of evidence."""
    claims = run.claims()
    source = claims["log"].replace("", "arithmetic and simulation").rename("evidence")
    paper = claims["paper"].map({1: "Galyardt & Goldin", 2: "Baker, Corbett & Aleven"})
    counts = pd.crosstab([paper, source], claims["verdict"]).reindex(columns=list(MARKS), fill_value=0)
    order = pd.MultiIndex.from_arrays([paper, source])[claims["paper"].argsort(kind="stable")].unique()
    return counts.reindex(order)


def findings(run: Run, *ids: str) -> Shown:
    """A line for each of some claims: how it fares on the recorded real logs, and in this run."""
    chosen = {claim.id: claim for claim in studies.claims.CLAIMS}
    claims, items, lines = run.claims(), [], []
    for name in ids:
        rows = claims[claims["id"] == name]
        recorded, own = (rows[rows["log"].str.endswith(RECORDED) == flag] for flag in (True, False))
        if recorded.empty:
            outcome = (
                f"It {own['verdict'].iloc[0]}. In the paper: {chosen[name].printed}. Here: {own['found'].iloc[0]}."
            )
        else:
            kind = "given" if run.setting("data") else "simulated"
            outcome = f"It {_fate(recorded, 'recorded real')}, and {_fate(own, kind)}."
        items.append(f"<li><strong>{html.escape(chosen[name].claim)}.</strong> {html.escape(outcome)}</li>")
        lines.append(f"{chosen[name].claim}. {outcome}")
    return Shown(f"<ul>{''.join(items)}</ul>", "\n".join(lines))


def _fate(rows: pd.DataFrame, kind: str) -> str:
    """How a claim fares on some logs. Those that could not test it count neither for nor against."""
    tested = rows[rows["verdict"] != studies.claims.CANNOT]
    held, rest = (tested["verdict"] == studies.claims.HOLDS).sum(), len(rows) - len(tested)
    logs = f"{kind} log" if len(rows) == 1 else f"{len(tested) or rest} {kind} logs"
    if tested.empty:
        return f"cannot be tested on the {logs}"
    if rest:
        return f"holds on {held} of the {kind} logs, fails on {len(tested) - held}, and cannot be tested on {rest}"
    if held in (0, len(rows)):
        every = {1: f"the {logs}", 2: f"both {kind} logs"}.get(len(rows), f"all {logs}")
        return f"{'holds' if held else 'fails'} on {every}"
    return f"holds on {held} of the {logs}"


def sources(run: Run, *tables: str) -> Shown:
    """Which logs and changed parameters a page's tables come from, and why any log lacks one of them."""
    logs = dict.fromkeys(one.name for table in tables for one in run.logs_of(table))
    lines = [f"This page ran on {', '.join(logs)}."] if logs else []
    if logs and not run.setting("data"):
        lines[0] += " Results on simulated logs show how the method works. They are no evidence about real students."
    if changed := run.changed(*tables):
        settings = "; ".join(f"{name} = {value}" for name, value in changed.items())
        lines.append(f"This run's results and verdicts come from changed parameters: {settings}.")
    if any(len(run[table]) > len(run.own(table)) for table in tables):
        lines.append(
            "Logs marked (recorded) are real. They were analysed once with the default "
            "parameters, and do not change with yours."
        )
    missing = run.missing(*tables).drop_duplicates(["log", "reason"])
    return sentences([*lines, *(f"Left out for {row.log}: {row.reason}" for row in missing.itertuples())], "kt-source")


def glue(run: Run, *names: str) -> None:
    """Give the prose some of this run's settings, or the number of "claims", for `{glue:text}`."""
    from myst_nb import glue  # slow to import

    for name in names:
        value = len(studies.claims.CLAIMS) if name == "claims" else run.setting(name)
        glue(name, " and ".join(f"{one:,}" for one in (value if isinstance(value, list) else [value])), display=False)
