import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from annotator.audit import find_confusable_pairs, find_duplicates
from annotator.audit.tags.names import related_names
from annotator.audit.tags.pairs import _inseparability


@pytest.mark.parametrize("with_both", [0, 12])
def test_a_tag_split_in_two_is_found_as_synonyms(zoo, collect, with_both):
    tags, features = zoo
    for row in range(360, 385):
        tags[row] ^= {"rose", "bloom"}
    for row in range(385, 385 + with_both):
        tags[row].add("bloom")
    top = find_confusable_pairs(collect(tags), features).iloc[0]
    assert ({top.tag, top.other}, top.kind, top.both) == ({"bloom", "rose"}, "synonyms", with_both)
    assert all(tags[int(image)] & {"rose", "bloom"} == {top.tag} for image in top.tag_images)
    assert len(top.tag_images) == len(top.other_images) == 6


def test_a_thinned_parent_is_found_as_implied(zoo, collect):
    tags, features = zoo
    for row in range(120, 144):
        tags[row].remove("animal")
    top = find_confusable_pairs(collect(tags), features).iloc[0]
    assert top[:3].tolist() == ["horse", "animal", "implies"]
    assert (top.both, top.only_tag, top.only_other) == (36, 24, 180)


def test_a_broad_tag_does_not_imply_a_narrow_one(zoo, collect):
    tags, features = zoo
    for row in range(120):
        tags[row] |= {"feline", "cub"} if row % 3 else {"feline"}
    pairs = find_confusable_pairs(collect(tags), features)
    assert ["feline", "cub", "implies"] not in pairs[["tag", "other", "kind"]].to_numpy().tolist()


def test_no_implication_where_many_images_would_gain_a_tag_that_they_do_not_show(zoo, collect):
    tags, features = zoo
    for row in [*range(120, 180), *range(240, 255)]:
        tags[row].add("transport")
    for row in range(120, 140):
        tags[row].remove("animal")
    pairs = find_confusable_pairs(collect(tags), features)
    assert set(pairs.tag[(pairs.kind == "implies") & (pairs.other == "animal")]) == {"horse"}


def test_names_agree_by_spelling_stem_or_meaning():
    tags = [
        "Sea_Shell",
        "sea shells",
        "pony",
        "ponies",
        "transport",
        "transportation",
        "sea",
        "ocean",
        "car",
        "care",
    ]
    vectors = np.eye(10)
    vectors[7], vectors[8:] = 0.97 * vectors[6] + 0.243 * vectors[7], 0
    expected = {(0, 1): "spelling", (2, 3): "spelling", (4, 5): "stem", (6, 7): "meaning"}
    assert related_names(tags, vectors) == expected


def test_a_plural_is_a_synonym_at_once_and_a_stem_only_if_the_pictures_agree(zoo, collect):
    tags, features = zoo
    for row in range(240, 244):
        tags[row] ^= {"car", "cars"}
    for row in range(120, 130):
        tags[row].add("boating")
    pairs = find_confusable_pairs(collect(tags), features).query("kind == 'synonyms'")
    assert pairs[["tag", "other"]].to_numpy().tolist() == [["cars", "car"]]
    assert "two spellings of one word" in pairs.reason.iloc[0]


def test_clean_tags_leave_only_the_look_alikes(zoo, collect):
    pairs = find_confusable_pairs(collect(zoo[0]), zoo[1])
    assert pairs[["tag", "other", "kind"]].to_numpy().tolist() == [["lion", "tiger", "look-alike"]]


def test_likeness_follows_the_area_under_the_curve():
    random = np.random.default_rng(0)
    is_high, share = np.arange(60) >= 30, random.random(60)
    values = random.integers(5, size=60) + is_high
    expected = 2 * (1 - roc_auc_score(is_high, values, sample_weight=share))
    assert _inseparability(np.arange(30), np.arange(30, 60), values, share) == pytest.approx(
        expected
    )


def test_duplicates_are_flagged_for_their_tags_and_their_split(zoo, collect):
    tags, features = zoo
    assert find_duplicates(collect(tags), features).empty
    copies = features[[10, 250, 400]] + np.array([[0], [0.1], [0.05]])
    collection = collect([*tags, tags[10], tags[250] | {"red"}, tags[400]], test=[482])
    found = find_duplicates(collection, np.vstack([features, copies]))
    shown = ["image", "other", "tags_differ", "straddles_split", "only_other"]
    assert found[shown].to_numpy().tolist() == [
        ["400", "482", False, True, []],
        ["250", "481", True, False, ["red"]],
        ["10", "480", False, False, []],
    ]
