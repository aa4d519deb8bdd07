import numpy as np
import pytest

from annotator import InputError, memory, open_collection
from annotator.audit import Audit
from annotator.features import space
from annotator.features.distances import distances
from annotator.features.neighbours import nearest
from annotator.workspace.findings import Findings
from annotator.workspace.study import Study
from benchmarks.synthetic import write_collection


@pytest.fixture
def collection(tmp_path, monkeypatch):
    monkeypatch.setenv("ANNOTATOR_EXACT_LIMIT", "100")
    return open_collection(write_collection(tmp_path, 600, 30))


def forbid_searching(monkeypatch):
    monkeypatch.setattr(space, "shortlist", lambda *_: pytest.fail("the index was built"))


def test_the_index_finds_the_true_neighbours(collection):
    large = Study.of(collection).space
    [values] = (one.values for one in large.features)
    exact = nearest(distances(values, values, "l2"), 10, skip_own=True).rows
    assert large.is_large and (large.neighbours(10).rows == exact).mean() > 0.98


def test_neighbours_outlast_a_change_of_tags(collection, monkeypatch):
    before = Study.of(collection).train_space.neighbours(10)
    forbid_searching(monkeypatch)
    edited = collection.with_tags([[*collection.tags_of(row), "new"] for row in range(600)])
    np.testing.assert_array_equal(Study.of(edited).train_space.neighbours(10).rows, before.rows)


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda study: study.run("best"), "Learning 30 tags from 540 images needs about"),
        (lambda study: study.model("jec"), "Learning 30 tags from 540 images needs about"),
        (lambda study: Findings(study).missing(), "Auditing 30 tags on 600 images needs about"),
        (lambda s: Audit(s.collection, s.features).pairs(), "Auditing 30 tags on 600 images"),
    ],
)
def test_work_that_cannot_fit_is_refused_before_it_starts(collection, monkeypatch, work, message):
    study = Study.of(collection)
    forbid_searching(monkeypatch)
    monkeypatch.setattr(memory, "available_bytes", lambda: 1_000_000)
    with pytest.raises(InputError, match=message):
        work(study)


@pytest.mark.parametrize("kind", ["missing", "wrong"])
def test_a_finding_explained_alone_reads_as_in_the_whole_table(collection, kind):
    findings = Findings(Study.of(collection))
    alone = [findings.explained(kind, *row) for row in findings.ranked(kind, 9, "tag3").values]
    assert [dict(row) for row in alone] == getattr(findings, kind)(9, "tag3").to_dict("records")


def test_a_containers_limit_counts(tmp_path, monkeypatch):
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "tight").write_text("1000\n")
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", [tmp_path / "absent", tmp_path / "none"])
    memory.require(1e6, "This")
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", [tmp_path / "tight"])
    with pytest.raises(InputError, match=r"0\.0 GB is free"):
        memory.require(1e6, "This")
