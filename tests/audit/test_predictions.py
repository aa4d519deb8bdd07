import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from annotator.audit import Audit
from annotator.errors import InputError
from annotator.formats.predictions import read_predictions
from annotator.metrics import average_precision

CLASSES = ["ant", "bee", "cat", "dog"]


@pytest.fixture(scope="module")
def slips(collect):
    """A collection with a tenth of its labels wrong, which those are, and a model's logits."""
    random = np.random.default_rng(0)
    true, is_wrong = random.integers(4, size=400), random.random(400) < 0.1
    given = (true + is_wrong * random.integers(1, 4, 400)) % 4
    logits = 3 * (3 * np.eye(4)[true] + random.normal(size=(400, 4)))
    return collect([[CLASSES[one]] for one in given]), is_wrong, logits


def precision(audit, is_wrong):
    found = audit.rank_findings("wrong", None, None)
    return average_precision(is_wrong[found.rows], found.scores)


@pytest.mark.parametrize("sharpening", [0.1, 1, 4])
def test_predictions_alone_find_and_count_wrong_labels_however_calibrated(slips, sharpening):
    collection, is_wrong, logits = slips
    audit = Audit(collection, predictions=softmax(sharpening * logits, axis=1))
    assert precision(audit, is_wrong) > 0.9
    assert audit.summary().wrong.estimated == pytest.approx(is_wrong.sum(), rel=0.3)
    assert "Your model gives" in audit.wrong(1)["reason"][0]


@pytest.mark.parametrize("useless", ["features", "predictions"])
def test_a_useless_source_does_not_spoil_the_other(slips, useless):
    collection, is_wrong, logits = slips
    given = {"features": logits, "predictions": logits}
    given[useless] = np.random.default_rng(1).normal(size=logits.shape)
    audit = Audit(collection, given["features"], predictions=softmax(given["predictions"], axis=1))
    assert precision(audit, is_wrong) > 0.9


@pytest.mark.parametrize("step", [1, 12])
def test_predictions_show_faults_among_free_tags(collect, zoo, step):
    tags = [set(one) for one in zoo[0][::step]]
    truth = collect(tags).labels.toarray()
    tags[0].remove("animal")
    tags[-1].add("animal")
    predictions = 0.85 * truth + 0.15 * np.random.default_rng(0).random(truth.shape)
    audit = Audit(collect(tags), predictions=predictions)
    assert audit.missing(1)[["image", "tag"]].to_numpy().tolist() == [["0", "animal"]]
    assert audit.wrong(1)[["image", "tag"]].to_numpy().tolist() == [[str(len(tags) - 1), "animal"]]


def test_plain_slips_are_flagged_in_a_small_collection(collect):
    true, given = np.arange(90) % 3, np.arange(90) % 3
    given[[7, 20, 33]] = 0, 0, 1
    logits = 4 * np.eye(3)[true] + np.random.default_rng(0).normal(0, 0.5, (90, 3))
    audit = Audit(collect([[CLASSES[one]] for one in given]), predictions=softmax(logits, axis=1))
    assert set(audit.wrong(flagged=True)["image"]) == {"7", "20", "33"}


def test_equal_predictions_are_not_called_duplicates(slips):
    audit = Audit(slips[0], predictions=np.eye(4)[slips[2].argmax(axis=1)])
    assert audit.summary()[2:4] == (None, None)
    with pytest.raises(InputError, match="features"):
        audit.duplicates()


def test_mixed_up_columns_are_refused(slips):
    with pytest.raises(InputError, match="mixed up"):
        Audit(slips[0], predictions=softmax(slips[2], axis=1)[:, [0, 1, 3, 2]])


@pytest.fixture
def read(collect, tmp_path):
    collection = collect([["cat"], ["dog"], []])

    def run(given):
        if isinstance(given, str):
            (tmp_path / "p.csv").write_text(given)
            given = tmp_path / "p.csv"
        return read_predictions(given, collection, collection.is_tagged)

    return run


@pytest.mark.parametrize(
    "given",
    [
        "image,tag,score\n0,cat,0.75\n0,dog,0.25\n1,dog,1\n",
        ",Image,Score,Tag\n0,0,.75,CAT\n1,0,2.5e-1,dog\n\n2,1,1,dog\n",
        "image,true,dog,cat,loss\n1,dog,1,0,0.1\n0,cat,0.25,0.75,0.3\n",
        "image,dog,cat\n1,1,0\n0,0.25,0.75\n2,,\n",
        ",cat,dog\n/data/0.jpg,75%,25%\n/data/1.jpg,0,1\n",
        "Fold 1\n\nfile;cat;dog;split\n0;0,75;0,25;train\n1;0;1;test\n",
        pd.DataFrame({"dog": [1, 0.25], "cat": [0, 0.75]}, index=["1", "0"]),
        pd.DataFrame({"image": [0, 0, 1], "tag": ["cat", "dog", "dog"], "score": [0.75, 0.25, 1]}),
        [[0.75, 0.25], [0, 1], [np.nan, np.nan]],
    ],
)
def test_every_layout_reads_alike(read, given):
    np.testing.assert_array_equal(read(given), [[0.75, 0.25], [0, 1], [np.nan, np.nan]])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("image,tag,score\n0,cat,1\n7,dog,1\n", "line 3: the collection has no image “7”"),
        ("image,tag,score\n0,cow,1\n", "line 2: no image of the collection has the tag “cow”"),
        ("image,cat,cow\n0,0.5,0.5\n", "the header: no image of the collection has the tag “cow”"),
        ("image,cat,dog\n0,2.5,0\n", "line 2: for “cat”, “2.5” is not a probability.*logits"),
        ("image,cat,dog\n0,1,\n", "for “dog”, an empty cell is not a probability"),
        ("image,tag,score\n0,cat,nan\n", "“nan” is not a probability"),
        ("image,cat,dog\n0,1,0\n", "no row for 1 of the 2 images that need one: '1'"),
        ("image,tag,score\n0,cat,1\n0,cat,0.5\n", "line 3: an earlier row has another score"),
        ("cat,dog\n1,0\n0,1\n", "no column names the images"),
        ("image,tags\n0,cat\n", "none of the columns 'image', 'tags' is a tag"),
        ("image,tag,kind,score\n0,cat,wrong,1\n", "an audit's findings"),
        (np.ones((3, 3)), r"shape \(3, 3\), and the collection has 3 images and 2 tags"),
    ],
)
def test_bad_predictions_are_refused_with_the_place_and_the_cause(read, given, message):
    with pytest.raises(InputError, match=message):
        read(given)
