from annotator.audit import Audit, auditor
from annotator.features.descriptor import Descriptor, Features
from annotator.features.loading import Described, Recipe
from annotator.pipeline.study import Study
from annotator.review.log import ReviewLog
from annotator.review.recognition.pictures import Pictures


def test_findings_are_cached_and_decided_pairs_never_return(zoo, collect, monkeypatch):
    tags, values = zoo
    tags[130].remove("animal")
    tags[5].add("boat")
    log = ReviewLog(Pictures(collect(tags)), 1)
    features = Features([Descriptor.from_array("x", values)])

    def first(audit):
        return [*audit.missing(1, "animal").image, *audit.wrong(1, "boat").image]

    def study():
        return Study(Described(log.snapshot().collection, features, Recipe(())))

    assert first(study().audit()) == ["130", "5"]
    log.decide([("130", "animal", False), ("5", "boat", True)])
    assert len(set(first(Audit(log.snapshot().collection, values))) - {"130", "5"}) == 2
    assert len(set(first(study().audit())) - {"130", "5"}) == 2
    monkeypatch.delattr(auditor, "audit_tags")
    assert first(study().audit(skip_decided=False)) == ["130", "5"]
    log.undo()
    assert first(study().audit()) == ["130", "5"]
