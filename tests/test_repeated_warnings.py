"""A warning that repeats every epoch is shown once."""

import warnings

import pytest

import rankgauge as rg


@pytest.mark.parametrize(("action", "shown"), [("default", 1), ("always", 3), ("ignore", 0)])
def test_epochs(action, shown, monkeypatch):
    monkeypatch.setattr("rankgauge.errors._shown", set())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter(action)
        for tied in (2, 3, 4):  # The tie range differs from epoch to epoch.
            result = rg.evaluate(rg.Distances([[1] * tied]), rg.Pairs([[0]]), "mrr")
            assert len(result.warnings) == 1
            with warnings.catch_warnings():  # This makes Python forget what it has shown.
                pass
    assert [own.filename for own in caught] == [__file__] * shown


def test_another_line_and_an_error_filter_still_get_it():
    def tied():
        rg.evaluate(rg.Distances([[1, 1]]), rg.Pairs([[0]]), "mrr")

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        tied()
        rg.evaluate(rg.Distances([[1, 1]]), rg.Pairs([[0]]), "mrr")
        assert len(caught) == 2
        warnings.filterwarnings("error", "The tie range", rg.InputWarning)
        with pytest.raises(rg.InputWarning):
            tied()
