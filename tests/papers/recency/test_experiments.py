"""The experiments that stand in the chapters' own cells."""

from dataclasses import replace

import pandas as pd
import pytest

import ktlib as kt
from ktlib.book.chapters import chapters
from tests.simulated import sequences


@pytest.fixture
def run_cells(tmp_path):
    """Run a chapter's visible cells with some parameters, and return its variables."""

    def run(name, **parameters):
        chapter = next(one for one in chapters() if one.name == f"recency/{name}")
        variables = chapter.parameters | parameters | {"results": tmp_path}
        for cell in chapter.without("parameters", "remove-input", "solution").notebook.cells:
            if cell.cell_type == "code":
                exec(cell.source, variables)
        return variables

    return run


def test_a_skill_of_one_student_is_lost_from_one_fold(run_cells):
    log = kt.read_log(pd.concat([sequences(*["01"] * 10), sequences("1", skill="rare")]))
    lost = run_cells("4-1-data", scale=0.03)["count_lost"](log)
    assert lost.drop(columns="fold").sum().tolist() == [1, 4]


def test_the_variations_cut_each_run_where_they_say_and_repeat_rows_in_place(run_cells):
    chapter = run_cells("failure-decay", scale=0.01)
    log = kt.read_log(pd.concat([sequences("110111011", "0" * 200, "111"), sequences("11110", skill="other")]))

    def lengths(varied):
        return sorted(varied.frame.groupby(["student", "skill"]).size())

    assert lengths(chapter["stop_at"](log, 3)) == [3, 3, 6, 200]
    assert lengths(chapter["first_answers"](log, 6)) == [3, 5, 6, 6]
    assert chapter["repeat_rows"](log, 1).correct.tolist() == log.correct.repeat(2).tolist()


def test_figure_7_counts_every_answer_and_its_wins_make_up_the_gap_in_accuracy(run_cells):
    chapter = run_cells("4-3-best-model", scale=0.03, decays=[0.1], crossed_decays=[0.7], chains=2, draws=20)
    run, log = chapter["run"], chapter["run"].logs[0]
    pfa, rpfa = (
        kt.metrics.zero_one_loss(log.correct, model.fit(log).predict(log, students="fitted")["p_correct"])
        for model in (kt.PFA(), chapter["best_rpfa"](log))
    )
    assert run.own("bubbles")["answers"].sum() == len(log)
    assert run.own("wins").eval("wins - losses").sum() == round((pfa - rpfa) * len(log))


def test_the_chapters_simulation_is_the_librarys(run_cells):
    sizes = {"simulated_students": 200, "simulated_skills": 4, "replicates": 2, "reading_replicates": 1}
    found = run_cells("5-simulation", **sizes, seed=3, folds=2, ghosts=1)
    for reading, generators, in_f in (("as printed", "generators", 0), ("both changes", "swapped", 1)):
        study = kt.simulation_study(2, 3, generators=found[generators], folds=2, ghosts=1, failure_ghosts=in_f)
        own = found["ranks"][found["ranks"]["reading"] == reading].drop(columns="reading").reset_index(drop=True)
        pd.testing.assert_frame_equal(own, study, rtol=1e-4)
    library = kt.simulate.GENERATORS | kt.simulate.READINGS
    swapped = {"failure sequences, Beta(1, 2) on learned": found["swapped"]["failure sequences"]}
    assert found["generators"] | found["others"] | swapped == {
        key: replace(one, students=200, skills=4) for key, one in library.items()
    }
