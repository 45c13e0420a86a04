import subprocess
import sys
from xml.etree import ElementTree

import pandas as pd
import pytest
from matplotlib.layout_engine import ConstrainedLayoutEngine

import ktlib as kt
from ktlib.plots.theme import finish, panels
from tests.simulated import bkt_rows

TABLE = pd.DataFrame({"log": list("cabdab"), "x": range(6)})


def test_panels_come_in_the_tables_order_with_their_own_rows():
    figure, parts = panels(TABLE, columns=3, sharey=True)
    assert [(ax.get_title(), rows["x"].tolist()) for ax, rows in parts] == [
        ("c", [0]),
        ("a", [1, 4]),
        ("b", [2, 5]),
        ("d", [3]),
    ]
    assert figure.axes == [ax for ax, _ in parts] and figure.axes[3].get_subplotspec().get_geometry()[:2] == (2, 3)
    first, second = figure.axes[:2]
    assert first.get_shared_y_axes().joined(first, second) and not first.get_shared_x_axes().joined(first, second)


def test_a_table_without_the_column_has_one_panel_and_an_empty_one_has_none():
    ((ax, rows),) = panels(TABLE[["x"]])[1]
    assert ax.get_title() == "" and rows.equals(TABLE[["x"]])
    assert panels(TABLE[:0])[1] == []


def test_the_panels_share_one_legend():
    figure, parts = panels(TABLE)
    for ax, rows in parts:
        ax.plot(rows["x"], label="odd" if len(rows) % 2 else "even")
    (legend,) = finish(figure, "across", "up").legends
    assert [text.get_text() for text in legend.texts] == ["odd", "even"] and figure.get_supxlabel() == "across"


def test_pyplot_is_left_alone():
    script = (
        "import matplotlib, matplotlib.pyplot as plt, pandas as pd; from ktlib.plots.theme import panels;"
        "plt.figure = plt.switch_backend = None; panels(pd.DataFrame({'log': ['a', 'b']}))[0]._repr_mimebundle_();"
        "print(plt.get_fignums())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_notebook_gets_svg_and_png_from_one_layout(monkeypatch):
    figure, layouts = panels(TABLE)[0], []
    monkeypatch.setattr(ConstrainedLayoutEngine, "execute", lambda _, figure: layouts.append(figure))
    shown = figure._repr_mimebundle_()
    assert "<svg" in shown["image/svg+xml"] and shown["image/png"].startswith(b"\x89PNG") and layouts == [figure]
    assert isinstance(figure.get_layout_engine(), ConstrainedLayoutEngine)


def test_learning_curves_of_a_log_are_those_of_its_table():
    log = kt.read_log(bkt_rows(students=30, skills=2))
    table = kt.skill_report(log)["learning_curves"]
    assert kt.plots.learning_curves(log)._repr_svg_() == kt.plots.learning_curves(table)._repr_svg_()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("skills", [3, 300])
def test_learning_curves_stay_a_page_high_and_valid_with_any_names(skills):
    names = [f"\x07$\\frac{{ 面 {'long ' * 40}{number}" for number in range(skills)]
    rates = dict.fromkeys(["observed", "AFM", "R-PFA", "BKT"], 0.5)
    figure = kt.plots.learning_curves(pd.DataFrame({"skill": names, "opportunity": 1, "students": 20, **rates}))
    assert figure.get_figheight() < 9 and len(figure.axes) == min(skills, 12)
    assert ElementTree.fromstring(figure._repr_mimebundle_()["image/svg+xml"]).tag.endswith("svg")
