"""The second paper's method on simulated students whose state is known. The paper has no such study."""

import pandas as pd

from ktlib.errors import Unsupported
from ktlib.papers.claims import Claims, Finding

CLAIMS = Claims()
GAINS = ["truth_gains"]
TUNED = ["truth_tuned_gains"]
CLEARLY = "Clearly means that the 95% interval over replicates leaves out zero."
OR_OPEN = f"{CLEARLY} If it is not clearly the reverse anywhere either, the question is left open."
LATE = "This claim was added after the sweep was seen."


def _rows(gains: pd.DataFrame, measure: str, against: str, context: bool | None = None) -> pd.DataFrame:
    """One model less another: in the worlds with context, in those without, or in all."""
    rows = gains[(gains["measure"] == measure) & (gains["against"] == against)]
    rows = rows if context is None else rows[rows["context"] == context]
    if rows.empty or rows["low"].isna().any():
        raise Unsupported(f"This needs {measure} against {against}, from two replicates or more of each kind of world.")
    return rows.set_index("world")


def _told(rows: pd.DataFrame) -> str:
    each = (f"{row.Index} {row.difference:+.4f} ({row.low:+.4f} to {row.high:+.4f})" for row in rows.itertuples())
    return "; ".join(each)


def _decided(found: str, holds: bool, fails: bool) -> Finding:
    """An interval that takes in zero may only mean too few replicates, so it refutes nothing."""
    if not holds and not fails:
        raise Unsupported(f"Too close to call: {found}.")
    return found, holds


def _higher(rows: pd.DataFrame) -> Finding:
    return _decided(_told(rows), (rows["low"] > 0).all(), (rows["high"] < 0).any())


def _lower(rows: pd.DataFrame) -> Finding:
    return _decided(_told(rows), (rows["high"] < 0).all(), (rows["low"] > 0).any())


@CLAIMS.add(
    "6.1",
    "In simulation, A′ puts Contextual-Trunc above Dirichlet where slip is contextual",
    "Table 2's comparison, on real logs",
    f"Its held-out A′ is clearly higher in each world with context. {OR_OPEN}",
    GAINS,
)
def truth_a_prime_detects(gains: pd.DataFrame) -> Finding:
    return _higher(_rows(gains, "a_prime", "Dirichlet", context=True))


@CLAIMS.add(
    "6.1",
    "In simulation, that comparison stays quiet where slip is not contextual",
    "scoring P(known) does not favour any model",
    f"Its held-out A′ is not clearly higher in any world without context. {CLEARLY}",
    GAINS,
)
def truth_a_prime_quiet(gains: pd.DataFrame) -> Finding:
    rows = _rows(gains, "a_prime", "Dirichlet", context=False)
    return _told(rows), (rows["low"] <= 0).all()


@CLAIMS.add(
    "6.1",
    "In simulation, A′ against controls (a) and (b) tells whether slip is contextual",
    "not tested",
    f"Contextual-Trunc is clearly above both controls in each world with context, and in no other. {OR_OPEN}",
    GAINS,
)
def truth_a_prime_controls(gains: pd.DataFrame) -> Finding:
    a, b = (_rows(gains, "a_prime", control) for control in ("Control (a)", "Control (b)"))
    detected, missed, planted = (a["low"] > 0) & (b["low"] > 0), (a["high"] < 0) | (b["high"] < 0), a["context"]
    found = f"Against (a): {_told(a)}. Against (b): {_told(b)}"
    return _decided(found, (detected == planted).all(), missed.where(planted, detected).any())


@CLAIMS.add(
    "6.1",
    "In simulation, log loss against a scrambled control tells whether slip is contextual",
    "not tested",
    f"Contextual-Trunc's held-out log loss is clearly lower in each world with context, and in no other. {OR_OPEN}",
    GAINS,
)
def truth_matched_control(gains: pd.DataFrame) -> Finding:
    rows = _rows(gains, "log_loss", "Scrambled")
    detected, missed, planted = rows["high"] < 0, rows["low"] > 0, rows["context"]
    return _decided(_told(rows), (detected == planted).all(), missed.where(planted, detected).any())


@CLAIMS.add(
    "6.1",
    "In simulation, Contextual-Trunc's P(known) is nearer the true state than Dirichlet's",
    "more accurate estimation of knowledge is the aim",
    f"Its Brier score against the state is clearly lower in each world with context. {OR_OPEN}",
    GAINS,
)
def truth_nearer(gains: pd.DataFrame) -> Finding:
    return _lower(_rows(gains, "state_brier", "Dirichlet", context=True))


@CLAIMS.add(
    "6.1",
    "In simulation, Contextual-Trunc ranks the true states within a skill better than Dirichlet",
    "more accurate estimation of knowledge is the aim",
    f"Its AUC for the state, averaged over skills, is clearly higher in each world with context. {OR_OPEN}",
    GAINS,
)
def truth_ranks(gains: pd.DataFrame) -> Finding:
    return _higher(_rows(gains, "state_auc", "Dirichlet", context=True))


@CLAIMS.add(
    "6.1",
    "In simulation, Contextual-Trunc declares mastery falsely no more often than Dirichlet",
    "truncation avoids inferring mastery too quickly",
    f"The share of its declarations that are wrong is not clearly higher in any world with context. {CLEARLY}",
    GAINS,
)
def truth_mastery(gains: pd.DataFrame) -> Finding:
    rows = _rows(gains, "false_mastery", "Dirichlet", context=True)
    return _told(rows), (rows["low"] <= 0).all()


@CLAIMS.add(
    "6.1",
    "In simulation, truncation brings P(known) nearer the true state",
    "it should help where there is much over-practice",
    "Contextual-Trunc's Brier score against the state is clearly below Contextual's in the worlds with the most "
    f"practice, and clearly above it in none. {OR_OPEN}",
    GAINS,
)
def truth_truncation(gains: pd.DataFrame) -> Finding:
    rows = _rows(gains, "state_brier", "Contextual")
    most, harms = rows[rows["practice"] == rows["practice"].max()], (rows["low"] > 0).any()
    return _decided(_told(rows), (most["high"] < 0).all() and not harms, harms)


@CLAIMS.add(
    "6.1",
    "In simulation, a rule that needs no truth picks better cut-offs than the paper's",
    "a more principled method may do better",
    "One of three rules gives a Brier score against the state that is clearly below Contextual-Trunc's in some "
    f"world, and clearly above it in none. {CLEARLY} It fails if each is clearly above it somewhere.",
    GAINS,
)
def truth_cutoff_rule(gains: pd.DataFrame) -> Finding:
    found, holds, fails = [], False, True
    for rule in ("lowest log loss", "highest A′", "matched slip"):
        rows = _rows(gains, "state_brier", rule)
        better, worse = (rows["low"] > 0).sum(), (rows["high"] < 0).sum()
        found.append(f"{rule}: better in {better} of {len(rows)} worlds, worse in {worse}")
        holds |= better > 0 and worse == 0
        fails &= worse > 0
    return _decided("; ".join(found), holds, fails)


@CLAIMS.add(
    "6.1",
    "In simulation, with cut-offs chosen by matched slip, P(known) is nearer the true state than Dirichlet's",
    "a more principled method may do better",
    f"Its Brier score against the state is clearly lower in each world with context. {OR_OPEN} {LATE}",
    TUNED,
)
def truth_tuned_nearer(gains: pd.DataFrame) -> Finding:
    return _lower(_rows(gains, "state_brier", "Dirichlet", context=True))


@CLAIMS.add(
    "6.1",
    "In simulation, with those cut-offs, A′ against Dirichlet still stays quiet where slip is not contextual",
    "scoring P(known) does not favour any model",
    f"Its held-out A′ is not clearly higher in any world without context. {CLEARLY} {LATE}",
    TUNED,
)
def truth_tuned_quiet(gains: pd.DataFrame) -> Finding:
    rows = _rows(gains, "a_prime", "Dirichlet", context=False)
    return _told(rows), (rows["low"] <= 0).all()
