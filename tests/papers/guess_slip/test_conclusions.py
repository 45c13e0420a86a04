"""What the prose of sections 6 and 7 says of the recorded logs is what their tables show."""

from ktlib.book.run import recorded
from ktlib.papers.guess_slip.study import (
    BOUNDED,
    CONTEXTUAL,
    CONTROL_A,
    CONTROL_B,
    DIRICHLET,
    OBJECTIVES,
    SKILL_MEAN,
    TRUNC,
)

FIRST, SECOND = OBJECTIVES
MATHEMATICS = ALGEBRA, SAMPLE, ASSISTMENTS = "algebra05", "algebra06-sample", "assistments09-timed"


def rows(name, **wanted):
    """The rows of a recorded table that have some values, indexed by log and reading."""
    table = recorded(name)
    table["log"] = table["log"].str.removesuffix(" (recorded)")
    for column, value in wanted.items():
        table = table[table[column] == value]
    return table.set_index([column for column in ("log", "reading") if column in table])


def gains(model, against):
    return rows("a_prime_tests", model=model, against=against, split="held-out")


def rates(measure, model, against):
    return rows("rate_tests", measure=measure, model=model, against=against)


def where(holds):
    return set(holds.index[holds])


def both(*logs):
    return {(log, reading) for log in logs for reading in OBJECTIVES}


def test_where_the_method_wins():
    wins = both(ALGEBRA) | {(ASSISTMENTS, SECOND), ("cloze", FIRST)}
    assert where(gains(TRUNC, DIRICHLET)["low"] > 0) == wins
    assert where(rows("a_prime_tests", model=TRUNC, against=DIRICHLET, split="in-sample")["z"] > 1.96) == wins
    sizes = rows("tutor_sizes")
    assert where(sizes["answers"] / sizes["students"] > 375 / 3) == {ALGEBRA}


def test_the_baseline_is_weak_on_algebra():
    fit = rows("dirichlet_fit").loc[ALGEBRA]
    assert fit["degenerate_share"] > 0.5 and fit["combined_skills"] > fit["skills"] / 2
    assert both(ALGEBRA) <= where(gains(TRUNC, BOUNDED)["difference"] <= 0)


def test_the_post_test():
    trunc, *controls = (
        rows("post_test", model=model, estimate="P(known)", measure="gain") for model in (TRUNC, CONTROL_A, CONTROL_B)
    )
    assert where((trunc["low"] > 0) & (trunc["high"] < 0.01)) == both("cloze")
    assert all(where(control["value"] > trunc["value"]) == both("cloze") for control in controls)


def test_slips_and_mastery():
    inflated = both(ALGEBRA, ASSISTMENTS)
    assert where(rows("a_prime", model=CONTEXTUAL, split="in-sample")["mean_slip"] > 0.5) == inflated
    assert inflated <= where(rows("a_prime", model=TRUNC, split="in-sample")["mean_slip"] < 0.5)
    for model in (CONTEXTUAL, TRUNC):
        assert inflated <= where(rates("answers_to_mastery", model, DIRICHLET)["high"] < 0)
    assert inflated <= where(rates("errors_after_mastery", CONTEXTUAL, DIRICHLET)["low"] > 0)
    assert inflated <= where(rates("errors_after_mastery", TRUNC, CONTEXTUAL)["high"] < 0)
    assert both(ALGEBRA) <= where(rates("errors_after_mastery", TRUNC, DIRICHLET)["low"] > 0)


def test_a_constant_for_each_skill():
    assert where(gains(SKILL_MEAN, DIRICHLET)["low"] > 0) == both(*MATHEMATICS)
    assert where(gains(TRUNC, SKILL_MEAN)["low"] > 0) == both("cloze")


def test_the_calibrated_score():
    helps = both(ALGEBRA) | {(ASSISTMENTS, FIRST), ("cloze", FIRST)}
    assert where(rates("calibrated_loss", TRUNC, CONTROL_B)["high"] < 0) == helps
    assert len(where(rates("calibrated_loss", TRUNC, DIRICHLET)["high"] < 0)) == 1
