import pytest

from annotator.errors import InputError
from annotator.review.dependence import dependants
from annotator.review.opening import open_review
from annotator.review.renames import TagId
from annotator.review.steps import Decide, Imply, Rename


@pytest.fixture
def log(tmp_path):
    (tmp_path / "tags.csv").write_text("image,tags\na,red\nb,red;dog\nc,dog\nd,blue\n")
    return open_review(tmp_path / "tags.csv")


def resting_on_the_first(log, *steps):
    first, *_ = [log.record(step) for step in steps]
    found = dependants(log.start, log.snapshot(), first)
    return [(one.action.describe(), one.is_void) for one in found]


def test_a_rule_and_a_decision_on_the_new_name_rest_on_a_rename(log):
    image = log.source.images[3]
    steps = Rename("red", "crimson"), Imply("crimson", "warm"), Imply("warm", "cosy")
    others = Decide([(image, "dog", True)]), Rename("blue", "navy")
    assert resting_on_the_first(log, *steps, *others, Decide([(image, "crimson", True)])) == [
        ("“crimson” implies “warm”", True),
        ("“warm” implies “cosy”", True),
        (f"“crimson” confirmed on {image}", False),
    ]


@pytest.mark.parametrize(
    ("row", "present", "rule", "rests"),
    [
        (3, True, Imply("dog", "animal"), True),  # It would reach one image fewer.
        (3, True, Rename("dog", "hound"), False),  # The image merely loses the tag.
        (3, False, Rename("dog", "hound"), False),
        (2, False, Rename("dog", "hound"), True),  # The old name would come back.
    ],
)
def test_a_rule_rests_on_a_decision_only_if_it_would_do_otherwise(log, row, present, rule, rests):
    decision = Decide([(log.source.images[row], "dog", present)])
    assert resting_on_the_first(log, decision, rule) == [(rule.describe(), False)] * rests


def test_an_undo_that_would_void_a_rule_names_it_and_changes_nothing(log):
    rename = log.record(Rename("red", "crimson"))
    log.record(Imply("crimson", "warm"))
    with pytest.raises(InputError, match=r"First undo step 2 \(“crimson” implies “warm”\)"):
        log.undo(rename.id)
    assert "warm" in log.snapshot().collection.tags
    assert log.undo() and log.undo(rename.id)
    assert log.snapshot().collection.tags == log.source.tags


def test_a_tags_identity_outlasts_renames_merges_undo_and_the_reuse_of_its_name(log):
    def names():
        return [log.snapshot().renames.name_of(one) for one in (red, dog)]

    red, dog = TagId("red"), TagId("dog")
    first = log.record(Rename("red", "crimson"))
    assert log.snapshot().renames.identify("crimson") == red
    log.record(Rename("dog", "red"))
    assert (names(), log.snapshot().renames.identify("red")) == (["crimson", "red"], dog)
    log.record(Rename("crimson", "blue"))
    assert names() == ["blue", "red"]
    log.undo(), log.undo()
    log.decide([(log.source.images[3], "red", True)])
    new = log.snapshot().renames.identify("red")
    assert (new, log.snapshot().renames.name_of(new)) == (TagId("red", first.id), "red")
    log.undo(first.id)
    assert names() == ["red", "dog"]
