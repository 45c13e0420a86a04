import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ktlib as kt
from tests.every_model import KEEP, fitted
from tests.simulated import bkt_rows

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("path", sorted(SAVED.glob("version-*/*.json")), ids=lambda path: path.stem)
def test_files_of_every_released_version_still_open(path):
    """expected.csv holds simulated answers, and what each saved file made of them when it was written."""
    rows, found = pd.read_csv(path.parent / "expected.csv"), kt.load(path)
    if isinstance(found, kt.Tracker):
        p = [found.predict(row["student"], row["skill"], item=row["item"]) for row in rows.to_dict("records")]
    else:
        p = found.predict(kt.read_log(rows, keep=KEEP)).sort_values("source_row")["p_correct"]
    np.testing.assert_allclose(p, rows[f"p {path.stem}"], rtol=1e-9)


def test_students_are_saved_only_on_request(tmp_path):
    rows = bkt_rows(students=30, ability_sd=1)
    log = kt.read_log(rows.assign(student="secret" + rows["student"].astype(str)))
    for fit in (kt.RPFA().fit(log), kt.BKT(student_effect=True).fit(log)):
        fit.save(tmp_path / "model.json")
        assert "secret" not in (tmp_path / "model.json").read_text()
        with pytest.raises(kt.LogError, match="students=True"):
            kt.load(tmp_path / "model.json").predict(log, students="fitted")


def test_labels_come_back_as_typed(tmp_path):
    names = ["007", "7", "NA", "null", "=1+1", "分数", "type"]
    log = kt.read_log(pd.DataFrame({"student": "a", "skill": names, "correct": 1}))
    kt.BKT(fixed={"guess": {"type": 0.1}}).fit(log).save(tmp_path / "model.json")
    assert kt.load(tmp_path / "model.json").skills.index.tolist() == sorted(names)


@settings(max_examples=200)
@given(data=st.data(), name=st.sampled_from(["bkt-items", "rpfa", "contextual"]))
def test_a_damaged_file_is_refused_or_unchanged(tmp_path_factory, data, name):
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    fitted(name).save(path)
    saved = path.read_bytes()
    start = data.draw(st.integers(0, len(saved)))
    patch = data.draw(st.binary(max_size=3) | st.sampled_from([b"1", b"null", b"[]", b'"', b" "]))
    path.write_bytes(saved[:start] + patch + saved[start + data.draw(st.sampled_from([0, 1, 5, 10**6])) :])
    try:
        found = kt.load(path)
    except kt.LogError:
        return
    pd.testing.assert_frame_equal(found.parameters(), fitted(name).parameters())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a saved model"),
        ("[]", "not a model"),
        ("[" * 10**5, "not a saved"),
        (json.dumps({"format": "ktlib", "version": 2}), "Upgrade"),
    ],
    ids=["empty", "other JSON", "deep", "newer"],
)
def test_other_files_get_a_clear_error(tmp_path, text, message):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(kt.LogError, match=message):
        kt.load(tmp_path / "model.json")


def test_a_full_disk_leaves_the_earlier_model(tmp_path, monkeypatch):
    fitted("bkt").save(tmp_path / "model.json")

    def half_written(path, text, **_):
        path.write_bytes(text[:50].encode())
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", half_written)
    with pytest.raises(OSError, match="No space"):
        fitted("rpfa").save(tmp_path / "model.json")
    assert kt.load(tmp_path / "model.json").model == kt.BKT() and len(list(tmp_path.iterdir())) == 1
