from dataclasses import replace

import numpy as np

import ktlib as kt
from tests.simulated import bkt_rows


def test_kc_models_are_compared_on_the_answers_that_they_share():
    rows = bkt_rows(students=60, skills=2, vary=lambda row, p: {"guess": 0.05 if row["skill"] == "k0" else 0.6})
    rows = rows.assign(**{"KC (true)": rows["skill"], "KC (partial)": np.where(rows["item"] == "i0", "", "all")})
    table = kt.compare_kc_models(rows.drop(columns="skill"))
    assert table.index[0] == "true" and table["aic_as_read"].idxmin() == "partial"
    assert table["left_out"].tolist() == [(rows["item"] == "i0").sum(), 0] and table["answers"].nunique() == 1


def test_kc_models_of_a_real_export(exports):
    table = kt.compare_kc_models(exports / "datashop_ds76_transactions.txt")
    assert (table.index[0], table["aic_as_read"].idxmin(), *table["answers"].unique()) == (
        "Unique-step",
        "new KC model name",
        4722,
    )


def test_results_print_their_numbers_and_keep_labels_as_text():
    rows = bkt_rows(students=20).drop(columns="item").assign(student=lambda rows: "pupil" + rows["student"].astype(str))
    log = replace(kt.read_log(rows), name="<b>log", origin="<b>origin", _notes={"<b>note": 3})
    found = kt.compare(log, {"<b>BKT": kt.BKT(), "<b>items": kt.ItemRPFA()}, folds=2)
    loss = f"{found.scores.summary()['log_loss'].item():.3f}"
    assert loss in repr(found.scores) and loss in repr(found) and "Left out <b>items" in repr(found)
    for result, words in ((log, ["log", "origin", "note"]), (found.scores, ["BKT"]), (found, ["BKT", "items"])):
        page = result._repr_html_()
        assert "<b>" not in page and "pupil" not in page and all(f"&lt;b&gt;{word}" in page for word in words)
    assert loss in found._repr_html_()
    assert "DID NOT CONVERGE" in repr(replace(found.scores, converged={"<b>BKT": False}))
