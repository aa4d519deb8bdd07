import numpy as np
import pytest
from scipy.special import expit, logit

from annotator.audit import Audit
from annotator.audit.queue import UNTAGGED, ReviewQueue
from annotator.audit.ranking import log_odds
from annotator.audit.spot_check import SAMPLE_SIZE, SpotCheck, draw_sample, estimate_faults


def test_a_decision_moves_the_same_tag_on_similar_images_most(zoo, collect):
    tags, features = zoo
    queue = ReviewQueue(audit := Audit(collect(tags), features), "missing")
    at = {pair: n for n, pair in enumerate(zip(queue.images, queue.tags, strict=True))}
    twin = str(audit.tag_audit.similar[0, 0])
    pairs = [at[twin, "tiger"], at["300", "tiger"], at[twin, "oak"]]
    assert queue.probabilities([("0", "unknown", True)]) is queue.found.scores

    def moved(present):
        after = queue.probabilities([("0", "tiger", present)])
        return logit(after[pairs]) - log_odds(queue.found.scores[pairs])

    near, far, other_tag = moved(True)
    assert near > max(far, other_tag) + 1
    near, far, other_tag = moved(False)
    assert near < min(far, other_tag) - 0.5


def test_rejections_lower_what_is_expected_of_the_rest(zoo, collect):
    tags, features = zoo
    for row in range(0, 240, 4):
        tags[row].remove("animal")
    queue = ReviewQueue(Audit(collect(tags), features), "missing")
    pairs = list(zip(queue.images[:24], queue.tags[:24], strict=True))
    yes, no = (queue.probabilities((*p, answer) for p in pairs)[24:48] for answer in (True, False))
    assert no.mean() < 0.2 < 0.8 < yes.mean()


def test_untagged_images_are_listed_apart_at_their_own_probability(zoo, collect):
    tags, features = zoo
    audit = Audit(
        collect([own if row % 4 == 0 else set() for row, own in enumerate(tags)]), features
    )
    faults, suggestions = (ReviewQueue(audit, kind).found for kind in ("missing", UNTAGGED))
    assert (faults.rows % 4 == 0).all()
    assert (suggestions.rows % 4).all()
    assert 0.9 < suggestions.scores[100] <= 1
    assert audit.summary().missing.flagged == faults.flagged.sum()


@pytest.mark.parametrize(("offset", "slope"), [(0, 1), (-1, 1.3), (1, 0.8)])
def test_the_interval_covers_the_truth_though_the_scores_are_off(offset, slope):
    random = np.random.default_rng(0)
    logits = np.sort(random.normal(-5, 2.5, 5000))[::-1]
    is_real = random.random(5000) < expit(offset + slope * logits)
    samples = (draw_sample(expit(logits), seed) for seed in range(20))
    _, low, high = np.array([estimate_faults(expit(logits), s, is_real[s]) for s in samples]).T
    assert ((low <= is_real.sum()) & (is_real.sum() <= high)).sum() >= 18
    share = is_real.mean()
    assert np.median(high - low) < 5000 * 2 * 1.96 * np.sqrt(share * (1 - share) / SAMPLE_SIZE)


def test_a_sample_has_no_finding_twice_however_uneven_the_scores():
    assert len(set(draw_sample(np.r_[np.ones(30), np.full(500, 1e-7)], 0))) == SAMPLE_SIZE


def test_a_small_collection_is_checked_whole_and_counted_exactly(zoo, collect):
    rows = [*range(240, 245), *range(420, 425)]
    check = SpotCheck(Audit(collect([{"car"}] * 4 + [{"oak"}] * 6), zoo[1][rows]), "wrong")
    verdicts = [(image, tag, image != "4") for image, tag in check.sample]
    assert check.estimate(verdicts[:4]) is None
    assert check.estimate(verdicts) == (1, 1, 1)
