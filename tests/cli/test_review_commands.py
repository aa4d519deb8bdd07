import csv
import json
import re

import pytest

from annotator import Review, audit, load_features, open_collection
from annotator.pipeline.study import Study
from annotator.review.opening import open_review
from annotator.review.steps import Suggest


def tags_of(source, image):
    collection = open_collection(source)
    return set(collection.tags_of(collection.row_of[image]))


@pytest.fixture
def decide(annotator, stripes, tmp_path):
    def run(content, name="decisions.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return annotator("decide", stripes, tmp_path / name)

    return run


@pytest.mark.parametrize(
    "content",
    [
        "image,tag,present\n1.png,red,yes\n1.png,=1+1,yes\n1.png,blue,no\n",
        "\ufeffMine\r\n\r\nPresent;Tag;Image\r\nYES; Red ;./1.PNG\r\n;;\r\nWahr;'=1+1;1.png",
        "image\ttag\tkind\tpresent\n1.png\tred\t?\t1\n1.png\t=1+1\t\ttrue\n1.png\tred\t\t\n",
    ],
)
def test_a_table_of_decisions_is_one_step_to_undo(annotator, stripes, decide, content):
    assert decide(content).out.startswith("Recorded: ")
    assert tags_of(stripes, "1.png") == {"red", "=1+1"}
    assert decide(content).out.startswith("Nothing applies")
    assert annotator("undo", stripes).out.startswith("Undone: ")
    assert tags_of(stripes, "1.png") == set()
    assert annotator("undo", stripes)[:2] == (0, "Nothing to undo.\n")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("nobody.png,red,yes", "line 3: .* has no image “nobody.png”"),
        ("2.png,red,maybe", "line 3: `present` must be yes or no, not “maybe”"),
        ("2.png,red,x", "line 3: `present` must be yes or no"),
        ("2.png,,yes", "line 3: A tag cannot be empty"),
        ("2.png,a;b,yes", "line 3: “a;b”: a semicolon"),
        ('2.png,"red,yes', "line 3: a quote that opens here"),
        ("2.png,a,b,yes", "line 3: 4 cells"),
        ("1.png,RED,no", "line 3: this contradicts line 2"),
        ("2.png,\xe9t\xe9,yes", "line 3: not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_whole(stripes, decide, rows, message):
    outcome = decide(f"image,tag,present\n1.png,red,yes\n{rows}\n".encode("cp1252"))
    assert outcome.code == 2
    assert re.search(f"decisions.csv, {message}", outcome.err)
    assert tags_of(stripes, "1.png") == set()


@pytest.mark.parametrize(
    "content", ["image,tag,score\n1.png,red,1", "image,tags,split\n1.png,a,test"]
)
def test_a_table_of_something_else_is_refused(decide, content):
    assert "expected the header image,tag,present" in decide(content).err


def test_images_are_excluded_and_moved_and_any_step_is_undone(annotator, stripes, decide):
    def counts():
        facts = json.loads(annotator("info", stripes, "--json").out)
        return facts["train"], facts["test"], [one["image"] for one in facts["skipped"]]

    decide("image,tag,present,split,exclude\n2.png,,,test,\n3.png,,,,yes\n5.png,sky,yes,,\n")
    decide("image,exclude\n4.png,yes\n")
    assert counts() == (58, 20, ["3.png", "4.png"])
    listed = annotator("history", stripes).out
    assert "“sky” confirmed on 5.png; 2.png moved to test; 3.png excluded" in listed
    assert annotator("undo", stripes, "--step", 3).code == 2
    annotator("undo", stripes, "--step", 1)
    assert counts() == (60, 19, ["4.png"])


def test_an_exported_review_finds_its_pictures_under_other_names(
    annotator, stripes, tmp_path, monkeypatch
):
    review = Review(stripes)
    review.decide([("1.png", "sky", True)])
    review.rename("sky", "heaven")
    annotator("history", stripes, "--out", tmp_path / "review.json")
    monkeypatch.setenv("ANNOTATOR_HOME", str(tmp_path / "colleague"))
    (stripes.parent / "1.png").rename(stripes.parent / "renamed.png")
    stripes.write_text(stripes.read_text().replace("\n1.png", "\nrenamed.png"))
    assert "2 imported steps" in annotator("decide", stripes, tmp_path / "review.json").out
    assert tags_of(stripes, "renamed.png") == {"heaven"}


def test_machine_tags_are_exported_but_never_learned_from_until_confirmed(annotator, stripes):
    features = str(stripes.with_name("vectors.npy"))

    def study():
        return Study.of(open_collection(stripes), [features])

    before = study().key
    options = "--features", features, "--method", "jec", "--untagged", "--likely", "--apply"
    assert "2 machine tags given to 1.png" in annotator("tag", stripes, *options).err
    given = set(open_collection(stripes).machine_tags["1.png"])
    annotator("export", stripes, "--format", "csv", "--out", stripes, "--overwrite")
    rows = list(csv.reader(stripes.read_text().splitlines()))
    assert rows[0] == ["image", "tags", "split"]
    assert {tag.lstrip("'") for tag in rows[2][1].split(";")} == given
    assert set(open_collection(stripes).machine_tags["1.png"]) == given
    assert study().key == before
    assert json.loads(annotator("info", stripes, "--json").out)["machine_tags"] == 2
    assert "No new machine tag" in annotator("tag", stripes, *options).err

    Review(stripes).decide([("1.png", min(given), True)])
    assert tags_of(stripes, "1.png") == {min(given)}
    Review(stripes).rename(max(given), "other")
    assert open_collection(stripes).machine_tags == {"1.png": ["other"]}


def test_a_machine_tag_is_not_given_where_the_owner_has_spoken(stripes):
    own = min(tags_of(stripes, "2.png"))
    Review(stripes).decide([("1.png", "red", False)])
    assert not open_review(stripes).record(Suggest([("1.png", "red", True), ("2.png", own, True)]))


def test_the_library_does_not_list_a_rejected_finding(stripes):
    def first():
        features = [str(stripes.with_name("vectors.npy"))]
        collection, values, _ = load_features(open_collection(stripes), features)
        return tuple(audit.find_missing_tags(collection, values, limit=1).iloc[0][["image", "tag"]])

    rejected = first()
    Review(stripes).decide([(*rejected, False)])
    assert first() != rejected


def test_an_empty_table_is_refused(decide):
    assert "decisions.csv: the table is empty" in decide("").err
    assert "has a header but no rows" in decide("image,tag,present\n").err
