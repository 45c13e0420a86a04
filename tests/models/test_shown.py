import inspect

import pytest

import ktlib as kt
from ktlib.models.logistic.models import LogisticModel
from tests.every_model import SAVED_MODELS
from tests.simulated import bkt_rows


def test_results_print_readably_with_labels_escaped():
    rows = bkt_rows(students=12)
    log = kt.read_log(rows.assign(student="secret" + rows["student"].astype(str)))
    log = log.assign(**{"<script>": log.frame.index % 3})
    fit = kt.Logistic([kt.Term("column", column="<script>")]).fit(log)
    posterior = kt.sample_posterior(fit, log, chains=2, draws=20)
    for result, start in [(fit, "<Fit of Logistic("), (fit.tracker(log), "<Tracker of"), (posterior, "<Posterior")]:
        text, page = repr(result), result._repr_html_()
        assert text.startswith(start) and "<script>" in text and "secret" not in text + page
        assert "&lt;script&gt;" in page and "<script>" not in page
    assert "estimate" in repr(fit) and "12 students" in repr(fit.tracker(log)) and "NOT CONVERGED" in repr(posterior)


@pytest.mark.parametrize(
    "kind", dict.fromkeys(type(model) for model in SAVED_MODELS.values() if isinstance(model, LogisticModel))
)
def test_help_explains_every_argument(kind):
    assert [name for name in inspect.signature(kind).parameters if f"\n    {name}: " not in inspect.getdoc(kind)] == []
