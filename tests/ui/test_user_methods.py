import json
import os
from pathlib import Path

import numpy as np
import pytest

from annotator import metrics
from annotator.formats.reading.spreadsheet import csv_text
from annotator.models import ALL_METHODS
from annotator.pipeline.user_methods.registry import add_estimator
from annotator.ui.widgets import figures

MINE = """
    from sklearn.linear_model import Ridge
    from helper import SIGN

    class Mine(Ridge):
        def predict(self, X):
            return SIGN * super().predict(X)

    same = Mine()
"""
FILE = "*{x}<b>.csv"


@pytest.fixture
def launch(annotator, zoo, study, own_code, monkeypatch):
    """What `annotator app` hands to the dashboard, with an estimator and a file of scores."""
    own_code("mine.py", MINE)
    own_code("helper.py", "SIGN = +1")
    write_scores(study, 7)
    monkeypatch.setenv("ANNOTATOR_APP", "{}")
    monkeypatch.setattr("annotator.ui.server.serve", lambda *_: None)
    monkeypatch.setattr("annotator.ui.session.tasks._QUICK_WORK", 0)
    specs = "--method=mine:Mine", "--method=mine:same", f"--predictions={FILE}"
    assert annotator("app", zoo, *specs).code == 0
    monkeypatch.setattr("annotator.ui.sidebar.DEFAULT_METHOD", "frequency")
    return json.loads(os.environ["ANNOTATOR_APP"])


def write_scores(study, strength):
    scores = strength * study.truth + np.random.default_rng(0).normal(0, 4, study.truth.shape)
    rows = (
        [study.collection.images[row], *own] for row, own in zip(study.test, scores, strict=True)
    )
    Path(FILE).write_text(csv_text(["image", *study.collection.tags], rows))
    return scores


def maps(page):
    return page.dataframe[0].value.set_index("method")["map"].to_dict()


def test_compare_lists_them_with_paired_intervals_and_follows_edits(tab, launch, study, own_code):
    page = tab("methods/compare", launch=launch, tab="Intervals", versus="frequency")
    first = maps(page)
    assert list(first) == ["mine:Mine", "mine:same", FILE, "frequency"]
    paired = page.dataframe[1].value.set_index("method").loc[FILE].tolist()
    scores, floor = write_scores(study, 7), study.run("frequency").scores
    assert paired == pytest.approx(metrics.bootstrap(study.truth, scores, against=floor)["f1"])
    for name in ("Per tag", "1 to 20 tags", "Tag frequency", "Reliability", "Published"):
        assert not page.visit("methods/compare", tab=name).error
        assert "<b>" not in str(page.plots)

    own_code("helper.py", "SIGN = -1")
    scores = write_scores(study, 1)
    after = maps(page.draw())
    assert first["mine:Mine"] > 0.8 > 0.3 > after["mine:Mine"] == after["mine:same"]
    assert after[FILE] == pytest.approx(metrics.mean_average_precision(study.truth, scores))
    own_code("helper.py", "SIGN = (")
    assert list(maps(page.draw())) == [FILE, "frequency"]
    assert "helper.py, line 1. SyntaxError" in page.says
    own_code("helper.py", "SIGN = 1")
    assert maps(page.draw())["mine:Mine"] == first["mine:Mine"]


def test_predictions_shows_them_and_other_pages_keep_to_ours(tab, launch, study):
    page = tab("methods/predictions", launch=launch, versus=FILE)
    assert [row["label"] for row in page.cards[0]["rows"]] == ["mine:Mine", FILE]
    page.visit("methods/predictions", method=FILE)
    assert (
        page.figures["F1"] == f"{metrics.evaluate(study.truth, write_scores(study, 7))['f1']:.3f}"
    )
    page.visit("methods/predictions", give="Its likely tags")
    assert f"The scores of {FILE} are not probabilities" in page.says
    assert page.visit("explore/tag").session_state["view"].method == "frequency"


def test_a_file_of_scores_belongs_to_its_collection(tab, launch, small):
    other = small([["a"], ["b"], ["a", "b"]] * 4)
    page = tab("methods/compare", launch=launch | {"collection": str(other)})
    assert list(maps(page)) == ["mine:Mine", "mine:same", "frequency"]


def test_a_method_of_ours_that_runs_only_by_name_joins_when_named(tab, monkeypatch):
    monkeypatch.setattr("annotator.ui.session.tasks._QUICK_WORK", 0)
    assert list(maps(tab("methods/compare", launch={"methods": ["crm"]}))) == ["crm"]


@pytest.mark.parametrize("page", ["methods/compare", "methods/predictions"])
def test_neither_a_url_nor_the_environment_has_code_imported(tab, own_code, monkeypatch, page):
    own_code("planted.py", "open('imported', 'w').close()")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr("annotator.ui.session.tasks._QUICK_WORK", 0)
    monkeypatch.setattr("annotator.ui.sidebar.DEFAULT_METHOD", "frequency")
    spec = "planted:Mine"
    opened = tab(page, launch={"methods": [spec]}, method=spec, versus=spec, methods=spec)
    assert opened.session_state["view"].method == "frequency"
    assert not Path("imported").exists()


RIDGE = "sklearn.linear_model:RidgeClassifier"


@pytest.fixture
def ridge(own_code, monkeypatch):
    """It has scores, and a yes or no, but no probabilities."""
    monkeypatch.setattr("annotator.ui.session.tasks._QUICK_WORK", 0)
    monkeypatch.setattr("annotator.ui.sidebar.DEFAULT_METHOD", "frequency")
    return {"methods": [add_estimator(RIDGE)]}


def test_yes_and_no_are_not_shown_as_probabilities(tab, ridge):
    page = tab("methods/predictions", launch=ridge, give="Its likely tags", versus="jec")
    theirs, ours = (
        [chip for card in page.cards for chip in card["rows"][at]["chips"]] for at in (0, 1)
    )
    assert any(chip["kind"] == "correct" for chip in theirs)
    assert not any("%" in chip["text"] for chip in theirs)
    assert all("%" in chip["text"] for chip in ours if chip["kind"] != "missed")
    assert "probable" not in page.says
    page.visit("methods/compare", tab="Reliability")
    assert [line["name"] for line in page.plots[0]] == ["ideal", "frequency"]
    assert f"Left out: {RIDGE}. Scores, or a plain yes and no, are not" in page.says


def test_hidden_tags_names_the_methods_that_it_leaves_out(tab, ridge):
    assert f"Left out: {RIDGE}." in tab("methods/compare", launch=ridge, tab="Hidden tags").says


def test_a_long_name_is_shortened_unless_two_would_then_be_alike(tab, ridge, own_code):
    page = tab("methods/compare", launch=ridge, tab="1 to 20 tags")
    assert list(maps(page)) == ["RidgeClassifier", "frequency"]
    assert RIDGE in page.dataframe[0].value["summary"][0]
    assert {line["name"] for line in page.plots[0]} == {"RidgeClassifier", "frequency"}
    own_code("also_mine.py", "from sklearn.linear_model import RidgeClassifier")
    add_estimator("also_mine:RidgeClassifier")
    page = tab("methods/compare", launch=ridge)
    assert list(maps(page)) == [RIDGE, "also_mine:RidgeClassifier", "frequency"]


def test_their_colours_are_none_of_ours(launch):
    series = {name: [0.5] for name in (*ALL_METHODS, *launch["methods"])}
    lines = figures.method_lines([1], series, "", "")["data"]
    colours = [line["line"]["color"] for line in lines]
    assert all(colours.count(colour) == 1 for colour in colours[len(ALL_METHODS) :])
