from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from ktlib.book.run import recorded
from ktlib.papers.recency import figures


def test_the_best_model_of_each_aic_figure_is_marked():
    grid = recorded("decay_grid").query("log == 'assistments09 (recorded)'")
    marks = [figures.aic(grid, number).axes[0].lines[-1].get_xydata().tolist() for number in (2, 3, 5)]
    assert marks == [[[0.5, 0]], [[0.6, 0]], [[0.7, 0]]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("skills", [3, 300])
def test_figure_6_stays_a_page_high_and_valid_with_any_names(skills):
    names = [f"\x07$\\frac{{ {'long ' * 40}{number}" for number in range(skills)]
    table = pd.DataFrame(
        {"log": "a", "skill": np.repeat(names, 3), "term": list("βδρ") * skills, "median": 0, "low": -1, "high": 1}
    )
    figure = figures.skill_intervals(table)
    assert figure.get_figheight() < 9 and len(figure.axes[0].get_yticklabels()) == (3 if skills == 3 else 0)
    assert ElementTree.fromstring(figure._repr_svg_()).tag.endswith("svg")


@pytest.mark.parametrize("number", [2, 3, 4, 5])
def test_a_series_looks_the_same_in_panels_of_different_grids(number):
    whole = recorded("decay_grid").query("log == 'assistments09 (recorded)'")
    part = whole[whole["success_decay"].isin([0.6, 0.8]) & (whole["model"] != "S-only")].assign(log="fewer decays")
    first, second = (
        {line.get_label(): (line.get_color(), line.get_marker()) for line in ax.lines}
        for ax in figures.aic(pd.concat([part, whole]), number).axes
    )
    assert len(first) > 1 and first.items() <= second.items()


def test_the_headline_shows_each_real_logs_share_of_loss_saved_and_counts_the_clear_gains():
    rows = [
        ("worse", "recorded real log", "as printed", 0.51, 0.01, 0.005, 0.015),
        ("unsure", "given log", "as printed", 0.495, -0.005, -0.011, 0.001),
        ("better (recorded)", "recorded real log", "as printed", 0.45, -0.05, -0.06, -0.04),
        ("better (recorded)", "recorded real log", "decays tuned", 0.4, -0.1, -0.11, -0.09),
        ("made up", "simulated stand-in", "as printed", 0.4, -0.1, -0.11, -0.09),
    ]
    columns = ["log", "evidence", "reading", "value", "difference", "low", "high"]
    figure = figures.headline(pd.DataFrame(rows, columns=columns))
    (ax,) = figure.axes
    assert [label.get_text() for label in ax.get_yticklabels()] == ["better", "unsure", "worse"]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([0.1, 0.01, -0.02])
    assert "1 of 3" in figure.get_suptitle()
