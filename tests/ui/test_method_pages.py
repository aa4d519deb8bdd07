import re

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score

from annotator import metrics
from annotator.models import METHODS
from annotator.pipeline import experiments, rankings
from annotator.pipeline.study import Study


def shown(values):
    return {
        "Precision": f"{values['precision']:.3f}",
        "Recall": f"{values['recall']:.3f}",
        "F1": f"{values['f1']:.3f}",
        "N+": str(values["n_plus"]),
    }


def chips(card, row=0):
    return {chip["text"]: chip["kind"] for chip in card["rows"][row]["chips"]}


def test_fusion_starts_at_the_suggested_weight_and_sliders_train_nothing(tab, study, monkeypatch):
    page, fusion = tab("methods/fusion"), experiments.fusion(study)
    assert page.slider(key="lambda").value == fusion.suggested_weight
    assert page.figures == shown(
        metrics.evaluate(study.truth, fusion.scores(fusion.suggested_weight))
    )

    monkeypatch.setattr(Study, "fit", None)
    page.slider(key="lambda").set_value(1.0)
    page.slider(key="top").set_value(3).run()
    expected = metrics.evaluate(study.truth, fusion.dmbrm, 3)
    assert page.figures == shown(expected)
    curves, bars = (part.value for part in page.markdown if "<svg" in part.value)
    marked = re.findall(r'r="6".*?<title>(.*?)</title>', curves)
    assert marked[0] == f"Precision {expected['precision']:.3f} at λ = 1"
    assert marked[3] == f"N+ {expected['n_plus']} at λ = 1"

    before, after = (metrics.top_tags(side, 3) for side in (fusion.svm, fusion.dmbrm))
    gains = f1_score(study.truth, after, average=None) - f1_score(study.truth, before, average=None)
    written = [float(value) for value in re.findall(r">([+-][\d.]+)</text>", bars)]
    assert (max(written), min(written)) == pytest.approx(
        (gains[gains != 0].max(), gains[gains != 0].min()), abs=0.0051
    )
    assert "<b>" not in bars
    assert page.cards
    assert all(chips(card, 0) != chips(card, 1) for card in page.cards)


def test_predictions_tell_correct_extra_and_missed_apart_for_two_methods(tab, study):
    page = tab("methods/predictions", method="jec", versus="frequency", top="1", tag="007")
    expected = metrics.evaluate(study.truth, study.run("jec").scores, 1)
    assert page.figures == shown(expected) | {"mAP": f"{expected['map']:.3f}"}
    assert sorted(card["image"] for card in page.cards) == [f"6-{n}.png" for n in (0, 10, 15, 5)]
    assert chips(page.cards[0], 0) == {"007": "correct"}
    assert chips(page.cards[0], 1) == {"animal": "extra", "007": "missed"}


def test_predictions_sort_best_or_worst_first(tab):
    best = tab("methods/predictions", method="frequency", top="1")
    assert chips(best.cards[0])["animal"] == "correct"
    worst = tab("methods/predictions", method="frequency", top="1", order="Worst first")
    assert chips(worst.cards[0])["animal"] == "extra"


def test_compare_shows_every_method_and_each_closer_look(tab, study, monkeypatch):
    page = tab("methods/compare", method="ksvm", top="2")
    table = page.dataframe[0].value.set_index("method")
    assert list(table.index) == list(METHODS)
    for method in METHODS:
        run = study.run(method)
        expected = metrics.evaluate(study.truth, run.scores, 2) | {"seconds": run.seconds}
        assert dict(table.loc[method]) == pytest.approx(expected)
    scores, truth = study.run("ksvm").scores, study.truth
    per_tag = page.dataframe[1].value.set_index("tag")["ksvm"][list(study.collection.tags)]
    assert list(per_tag) == pytest.approx(
        f1_score(truth, metrics.top_tags(scores, 2), average=None)
    )

    def look(name):
        page.session_state["tab"] = name
        return page.draw()

    interval = look("Intervals").dataframe[1].value.set_index("method").loc["ksvm"]
    assert tuple(interval) == pytest.approx(metrics.bootstrap(truth, scores, 2)["f1"])
    sweep = look("1 to 20 tags").dataframe[1].value
    assert list(sweep["top"]) == list(range(1, 10))
    assert sweep["recall"].iloc[-1] == 1
    groups = look("Tag frequency").dataframe[1].value.set_index("method").loc["ksvm"]
    assert list(groups) == pytest.approx(
        list(metrics.by_frequency(truth, scores, study.train_counts, 2)["f1"])
    )
    descriptors = look("Descriptors").dataframe[1].value
    assert descriptors[["descriptor", "columns", "tagprop_weight"]].values.tolist() == [
        ["toy", 16, 1]
    ]
    reliability = look("Reliability").plots[0][1]
    assert (reliability["name"], sum(reliability["customdata"])) == ("ksvm", truth.size)

    published = look("Published").dataframe[1].value
    assert set(published["figures"]) == {"published"}
    assert 0.363 in list(published["f1"][published["name"] == "KSVM-VT"])
    monkeypatch.setattr(experiments, "benchmark_of", lambda _: "ESP Game")
    page.session_state["benchmark"] = "ESP Game"
    beside = look("Published").dataframe[1].value.set_index("name")
    assert beside.loc["KSVM", "f1"] == 0.290
    assert beside.loc["ksvm", "f1"] == pytest.approx(metrics.evaluate(truth, scores)["f1"])


def test_where_training_is_slow_other_methods_and_hidden_tags_wait_to_be_asked(
    tab, study, monkeypatch
):
    monkeypatch.setattr("annotator.ui.session.tasks._QUICK_WORK", 0)
    page = tab("methods/compare", method="jec", tab="Hidden tags")
    assert list(page.dataframe[0].value["method"]) == ["jec"]
    assert not page.plots
    [[curve]] = page.press("Train with tags hidden").plots
    assert curve["y"] == pytest.approx(list(experiments.hidden_tag_curve(study, "jec")["map"]))
    assert any(
        button.label == f"Train the other {len(METHODS) - 1} methods" for button in page.button
    )


def test_interpolated_probabilities_keep_the_order_and_stay_close(study):
    run, rows = study.run("ksvm"), np.arange(len(study.collection))
    exact, rough = (
        run.calibration(run.all_scores)[:, [4, 2]],
        rankings.calibrated(run, rows, [4, 2], 200),
    )
    assert rough == pytest.approx(exact, abs=0.15)
    assert (np.diff(rough[np.argsort(run.all_scores[:, 4]), 0]) >= 0).all()


def test_search_ranks_by_all_the_tags_and_gives_both_kinds_of_map(tab, study):
    page = tab("explore/search", method="ksvm", tags=["animal", "dog"], among="Test images")
    run, column_of = study.run("ksvm"), study.collection.column_of
    columns = [column_of["animal"], column_of["dog"]]
    relevant, joint = (
        study.truth[:, columns].all(axis=1),
        run.probabilities[:, columns].prod(axis=1),
    )
    assert page.figures == {
        "Images that carry the tags": "8",
        "Average precision": f"{average_precision_score(relevant, joint):.3f}",
        "mAP, all test images": f"{average_precision_score(study.truth, run.scores):.3f}",
        "mAP, annotated only": f"{metrics.annotated_map(study.truth, run.scores):.3f}",
    }
    assert {card["image"][0] for card in page.cards[:12]} == {"1"}
