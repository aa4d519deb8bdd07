import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit
from sklearn.kernel_ridge import KernelRidge

from annotator.audit import Audit, find_missing_tags, find_wrong_tags
from annotator.audit.tags import visual
from annotator.errors import InputError
from annotator.features.descriptor import Descriptor, Features
from annotator.kernels import space_for


def listed(table):
    return set(zip(table.image.astype(int), table.tag, strict=True))


@pytest.mark.parametrize("form", ["exact", "large", "histograms"])
def test_planted_faults_lead_their_lists_with_reasons(zoo, collect, form, monkeypatch):
    tags, features = zoo
    hidden, added = {(130, "animal"), (200, "eagle"), (250, "car")}, {(5, "boat"), (310, "oak")}
    for row, tag in hidden | added:
        tags[row] ^= {tag}
    if form == "large":
        monkeypatch.setenv("ANNOTATOR_EXACT_LIMIT", "100")
    if form == "histograms":
        features = np.rint(10 * (features - features.min()))
    audit = Audit(collect(tags), features)
    missing, wrong = audit.missing(), audit.wrong()
    assert listed(missing.head(5)) >= hidden
    assert listed(wrong.head(3)) >= added
    assert missing.score.is_monotonic_decreasing
    assert wrong.score.is_monotonic_decreasing

    gap = audit.missing(1, "animal").iloc[0]
    assert (gap.image, gap.kind, gap.supporting_tags) == ("130", "missing", ["horse"])
    assert gap.reason == (
        "“animal” is on 10 of the 10 most similar images. "
        "“animal” is on 59 of the 59 other images tagged “horse”."
    )
    assert [int(image) // 60 for image in gap.similar_images] == [2] * 4
    slip = audit.wrong(1, "boat").iloc[0]
    assert slip.image == "5"
    assert {"animal", "lion"} <= set(slip.supporting_tags)
    assert all("boat" not in tags[int(image)] for image in slip.similar_images)


def test_a_tag_dropped_from_a_whole_cluster_is_found(zoo, collect):
    tags, features = zoo
    cluster = 120 + np.argsort(np.linalg.norm(features[120:180] - features[120], axis=1))[:12]
    for row in cluster:
        tags[row].remove("animal")
    found = listed(find_missing_tags(collect(tags), features, limit=24))
    assert found >= {(row, "animal") for row in cluster}


def test_a_tag_swapped_for_a_look_alike_is_found_from_both_sides(zoo, collect):
    tags, features = zoo
    towards_tiger = features[60:120].mean(axis=0) - features[:60].mean(axis=0)
    row = int(np.argsort(features[:60] @ towards_tiger)[10])
    tags[row] ^= {"lion", "tiger"}
    audit = Audit(collect(tags), features)
    assert listed(audit.wrong(1)) == {(row, "tiger")}
    assert "have “lion” instead" in audit.wrong(1).reason[0]
    assert (row, "lion") in listed(audit.missing(5))


@pytest.mark.parametrize("copies", [3, 80])
def test_copies_that_share_a_mistake_do_not_vouch_for_each_other(zoo, collect, copies):
    tags, features = zoo
    jitter = 0.02 * np.random.default_rng(1).normal(size=(copies, 24))
    features = np.vstack([features, features[130] + jitter])
    tags[130] ^= {"animal", "boat"}
    rows = {130, *range(480, 480 + copies)}
    audit = Audit(collect(tags + [tags[130]] * copies), features)
    wrong = audit.wrong(len(rows) + 3)
    assert listed(wrong) >= {(row, "boat") for row in rows}
    assert listed(audit.missing(len(rows) + 3)) >= {(row, "animal") for row in rows}
    assert not rows & {int(image) for image in wrong.similar_images[0]}


def test_scores_equal_a_ridge_refitted_without_the_image_and_its_copies(zoo, collect, monkeypatch):
    tags, features = zoo
    monkeypatch.setattr(visual, "_choose_settings", lambda *_: (1.0, 0.3))
    labels = collect([*tags[::4], {"oak"}]).labels
    distinct = space_for(Features([Descriptor.from_array("x", features[::4])]))
    groups = np.append(np.arange(120), 0)
    space = space_for(distinct.features[groups])
    scores = visual.score_visually(
        space, labels, groups, visual.image_weights(groups, np.ones(121, bool)), np.arange(0)
    ).scores

    kernel, truth = distinct.kernel("rbf"), labels.toarray().astype(float)
    centre = (truth[1:120].sum(axis=0) + (truth[0] + truth[120]) / 2) / 120
    ridge = KernelRidge(alpha=0.3, kernel="precomputed").fit(kernel[1:, 1:], truth[1:120] - centre)
    expected = ridge.predict(kernel[:1, 1:]) + centre
    np.testing.assert_allclose(scores[[0, 120]], expected[[0, 0]], atol=1e-4)


@pytest.mark.parametrize("value", [1e6, 1e25])
def test_one_far_row_changes_nothing_for_the_others(zoo, collect, value):
    tags, features = zoo
    tags[5].add("boat")
    features[400] = value
    collection = collect(tags)
    text = np.random.default_rng(0).normal(size=(len(collection.tags), 24)) / 24
    audit = Audit(collection, features, ("features", text))
    assert audit.duplicates().empty
    assert (5, "boat") in listed(audit.wrong(2))
    assert audit.missing(None).score.between(0, 1).all()


def test_a_tag_that_no_picture_predicts_is_not_called_wrong(zoo, collect):
    tags, features = zoo
    for row in np.random.default_rng(0).permutation(480)[:12]:
        tags[row].add("favourite")
    tags[5].add("boat")
    audit = Audit(collect(tags), features)
    assert listed(audit.wrong(1)) == {(5, "boat")}
    assert audit.wrong(None, "favourite", flagged=True).empty
    assert len(audit.wrong(None, "favourite")) == 12


def test_a_tags_text_speaks_for_an_image_that_is_unlike_its_others(zoo, collect):
    tags, features = zoo
    tags[5].add("boat")
    tags[6].add("boat")
    collection = collect(tags)
    # One more column, too faint to matter to distances, in which the word `boat` lies.
    text = np.zeros((len(collection.tags), 25))
    text[collection.column_of["boat"], 24] = 1
    features = np.column_stack([features, np.isin(np.arange(480), [5, *range(300, 360)]) / 100])

    def doubt(tag_vectors):
        found = Audit(collection, features, tag_vectors).wrong(None, "boat").set_index("image")
        return logit(found.score["6"]) - logit(found.score["5"])

    assert doubt(("features", text)) > doubt(None) + 1


def test_untagged_images_are_audited_without_flooding_or_counting_against(zoo, collect):
    tags, features = zoo
    gaps = [10, 130, 200]
    for row in gaps:
        tags[row].remove("animal")
    more = np.tile(features, (4, 1)) + 0.7 * np.random.default_rng(1).normal(size=(1920, 24))
    audit = Audit(collect(tags + [set()] * 1920), np.vstack([features, more]))
    assert listed(audit.missing(4)) >= {(row, "animal") for row in gaps}
    cars = {int(image) for image in audit.missing(240, "car").image}
    assert len({row for row in cars if row >= 480 and row % 480 // 60 == 4}) >= 230
    assert (audit.wrong().score > 0.5).sum() <= 2


def test_rare_tags_are_named_and_never_judged(zoo, collect):
    tags, features = zoo
    tags[0].add("comet")
    tags[400].add("comet")
    audit = Audit(collect(tags), features)
    named = {*audit.missing(None).tag, *audit.wrong(None).tag, *audit.pairs().tag}
    assert audit.too_rare == ("comet",)
    assert "comet" not in named


@settings(max_examples=25)
@given(
    st.lists(st.sets(st.sampled_from("abc")), min_size=1, max_size=12),
    st.sampled_from([1, 2, 12]),
    st.booleans(),
)
def test_any_tiny_collection_gives_scores_in_range(collect, tag_sets, pictures, everywhere):
    collection = collect([tags | {"all"} if everywhere else tags for tags in tag_sets])
    features = np.random.default_rng(0).normal(size=(pictures, 5))
    audit = Audit(collection, features[np.arange(len(tag_sets)) % pictures])
    for table, present in ((audit.missing(), False), (audit.wrong(), True)):
        assert table.score.between(0, 1).all()
        assert all((tag in collection.tags_of(row)) == present for row, tag in listed(table))
    assert audit.pairs().score.between(0, 1).all()
    assert len(audit.duplicates()) == max(len(tag_sets) - pictures, 0)


def test_ten_images_are_enough_to_find_a_slip(zoo, collect):
    rows = [*range(240, 245), *range(420, 425)]
    tags = [{"car"}] * 4 + [{"oak"}] * 6
    audit = Audit(collect(tags), zoo[1][rows])
    assert (listed(audit.wrong(1)), listed(audit.missing(1))) == ({(4, "oak")}, {(4, "car")})


def test_features_of_the_wrong_length_are_refused(zoo, collect):
    with pytest.raises(InputError, match=r"479 rows.*zoo\.csv has 480 images"):
        find_wrong_tags(collect(zoo[0]), zoo[1][1:])
