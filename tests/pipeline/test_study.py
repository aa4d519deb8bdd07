"""A study's results depend on its input alone, however and in whatever order they are computed."""

import threading
from collections import Counter
from itertools import count

import numpy as np
import pytest

from annotator import InputError, open_collection
from annotator.features import encoders, text
from annotator.features.classic import words
from annotator.kernels import distances, space_for
from annotator.models import DMBRM, METHODS
from annotator.models.papers import svm_training
from annotator.models.solvers.lda import TopicModel
from annotator.pipeline import experiments
from annotator.pipeline.study import Study
from annotator.storage.cache import Cache
from annotator.utils import memory
from annotator.utils.resources import DEMO
from annotator.utils.stopping import Stopped, stoppable

IMAGES, TAGS = 60, ["bird", "gnu", "okapi", "tapir"]


@pytest.fixture
def study(tmp_path):
    """Opens a collection with SigLIP vectors and a histogram, and as many of TAGS as asked for."""
    random = np.random.default_rng(0)
    Y = random.random((IMAGES, 4)) < 0.3
    Y[np.arange(IMAGES), np.arange(IMAGES) % 3] = True
    vectors = Y @ random.normal(size=(4, 768)) + 12 * random.normal(size=(IMAGES, 768))
    vectors = encoders.unit_rows(np.load(DEMO.with_name("siglip2_mean.npy")) + vectors / 600)
    np.save(tmp_path / "vectors.npy", vectors)
    np.save(tmp_path / "counts.npy", random.poisson(10 + Y.repeat(26, axis=1)))

    def opened(tags=4):
        lines = [
            f"{row}.png,{';'.join(np.compress(has[:tags], TAGS))},{'train' if row % 5 else 'test'}"
            for row, has in enumerate(Y)
        ]
        (tmp_path / "tags.csv").write_text("\n".join(["image,tags,split", *lines]))
        files = [tmp_path / "vectors.npy", tmp_path / "counts.npy"]
        return Study.of(open_collection(tmp_path / "tags.csv"), files)

    return opened


@pytest.fixture(autouse=True)
def text_model(monkeypatch):
    """A stand-in for SigLIP's text model, which can be taken offline."""

    class TextModel:
        is_online, calls = True, 0

        def __call__(self, tags, encoder):
            self.calls += 1
            if not self.is_online:
                raise InputError("Could not download it.")
            rows = [np.random.default_rng(list(tag.encode())).normal(size=768) for tag in tags]
            return encoders.unit_rows(np.array(rows, np.float32))

    monkeypatch.setattr(text, "encode_tags", TextModel())
    return text.encode_tags


def test_sharing_between_methods_changes_no_score(study):
    together = study()
    for method in METHODS:
        run, alone = together.run(method), together.make(method)
        alone.fit(together.features[together.train], together.collection.labels[together.train])
        np.testing.assert_array_equal(run.all_scores[together.train], alone.held_out_scores_)
        np.testing.assert_array_equal(
            run.scores, alone.decision_function(together.features[together.test])
        )


def test_methods_compute_nothing_that_best_has_computed(study, monkeypatch):
    calls = Counter()

    def watch(owner, name):
        function = getattr(owner, name)

        def counted(*arguments, **options):
            calls[name] += 1
            return function(*arguments, **options)

        monkeypatch.setattr(owner, name, counted)

    watch(TopicModel, "fit")
    watch(DMBRM, "_choose_settings")
    watch(distances, "_squared_distances")
    watch(svm_training, "_on_kernel")
    opened = study()
    opened.run("best")
    assert len(calls) == 4 and calls["fit"] == 1
    calls.clear()
    for method in ("jec", "tagprop", "2pknn", "dmbrm", "ksvm-relaxed"):
        opened.run(method)
    assert not calls
    opened.run("svm-dmbrm")
    assert calls["fit"] == 0


class StopAt(threading.Event):
    """A request to stop that arrives at the given checkpoint."""

    def __init__(self, checkpoint):
        self.passed, self.checkpoint = count(), checkpoint

    def is_set(self):
        return next(self.passed) >= self.checkpoint


@pytest.mark.parametrize("method", [*METHODS, "audit"])
def test_stopping_again_and_again_leaves_no_partial_result(study, method):
    def result(opened):
        if method == "audit":
            return opened.audit().missing()["score"].to_numpy()
        return opened.run(method).all_scores

    expected = result(study())
    Cache().trim(0)
    opened = study()
    for stops in count():
        try:
            with stoppable(StopAt(3**stops - 1)):
                found = result(opened)
            break
        except Stopped:
            assert method == "audit" or not opened.has_run(method)
    assert stops
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(result(study()), expected)


def test_learning_topics_and_visual_words_can_be_stopped_midway():
    with pytest.raises(Stopped), stoppable(StopAt(3)):
        words._cluster(np.random.default_rng(0).random((500, 4)), 20)
    with pytest.raises(Stopped), stoppable(StopAt(50)):
        TopicModel(n_topics=2).fit(np.ones((5, 4)))


def test_free_memory_decides_only_whether_work_is_refused(study, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 1000)
    opened = study()
    assert memory.exact_limit() == 12_000
    assert not space_for(opened.features[np.arange(2500) % IMAGES]).is_low_rank
    with pytest.raises(InputError, match=r"from 48 images needs.*ANNOTATOR_EXACT_LIMIT below 48"):
        opened.run("ksvm")


def test_a_failed_download_is_not_taken_for_the_result(study, text_model):
    def results():
        opened = study()
        return (
            opened.run("best").scores.tolist(),
            opened.model("best").decision_function(opened.features).tolist(),
            experiments.at_every_top(opened, "best", 0.2).to_dict(),
        )

    expected = results()
    Cache().trim(0)
    text_model.is_online = False
    assert all(found != right for found, right in zip(results(), expected, strict=True))
    text_model.is_online = True
    assert not study().has_run("best")
    assert results() == expected


def test_without_the_text_model_the_cache_gives_no_tag_a_meaning(study, text_model):
    assert study(tags=3).tag_vectors[1].any(axis=1).all()
    text_model.is_online = False
    assert study().tag_vectors[1].any(axis=1).tolist() == [True, False, False, False]


def test_asking_whether_best_has_run_loads_no_text_model(study, text_model):
    assert not study().has_run("best") and text_model.calls == 0
    study().run("best")
    assert study().has_run("best") and text_model.calls == 1
