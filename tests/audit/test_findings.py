from annotator.features.descriptor import Descriptor, Features
from annotator.workspace import findings
from annotator.workspace.decisions import Decisions
from annotator.workspace.extraction import Described, Recipe
from annotator.workspace.findings import Findings
from annotator.workspace.study import Study


def test_findings_are_cached_and_decided_pairs_never_return(zoo, collect, monkeypatch):
    tags, values = zoo
    tags[130].remove("animal")
    tags[5].add("boat")
    collection = collect(tags)
    described = Described(collection, Features([Descriptor.from_array("x", values)]), Recipe(()))

    def first(**options):
        found = Findings(Study(described), **options)
        return [*found.missing(1, "animal").image, *found.wrong(1, "boat").image]

    assert first() == ["130", "5"]
    monkeypatch.delattr(findings, "examine")
    decisions = Decisions(collection)
    decisions.decide([("130", "animal", False), ("5", "boat", False)])
    assert len(set(first()) - {"130", "5"}) == 2
    assert first(skip_decided=False) == ["130", "5"]
    decisions.undo()
    assert first() == ["130", "5"]
