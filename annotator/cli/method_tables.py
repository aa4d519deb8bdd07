"""What `evaluate` and `tables` print: our figures, and the papers' beside them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from annotator import metrics
from annotator.cli.terminal import print_table
from annotator.formats.files import read_collection
from annotator.models.registry import ALL_METHODS, PAPERS_METHODS, PLAIN_FORMS, as_published
from annotator.utils import progress

if TYPE_CHECKING:
    from annotator.pipeline.study import Study

_MEASURES = {"precision": "P", "recall": "R", "f1": "F1", "n_plus": "N+"}
_TOLERANT_PAIRS = [("svm-vt", "svm"), ("ksvm-vt", "ksvm"), ("ksvm-relaxed", "ksvm")]


def _published(study: Study, *, top: int | None, measure: str = "f1") -> dict[str, Any]:
    """By method, the first published row with `measure`; none unless this is their benchmark."""
    from annotator.pipeline.experiments import benchmark_of, published

    rows = published().dropna(subset=["method", measure])
    rows = rows[(rows["benchmark"] == benchmark_of(study.collection)) & (rows["top"] == top)]
    found = {row["method"]: row for _, row in rows.drop_duplicates("method").iterrows()}
    return found | {as_published(method): row for method, row in found.items()}


def _other_tags(study: Study) -> str | None:
    from annotator.pipeline import caveats
    from annotator.pipeline.experiments import benchmark_of

    collection = study.collection
    if not (benchmark := benchmark_of(collection)):
        return None
    source = read_collection(collection.source, collection.origin.options)
    return caveats.other_tags(source, collection, benchmark)


def warn_of_other_tags(study: Study) -> None:
    """Warn if a benchmark's tags have changed, which makes it another collection."""
    if warning := _other_tags(study):
        progress.say(f"Warning: {warning}")


def _print_caveats(study: Study, methods: list[str]) -> None:
    """What stands against comparing with the published figures, where those are shown."""
    from annotator.pipeline import caveats
    from annotator.pipeline.experiments import benchmark_of

    warn_of_other_tags(study)
    if benchmark_of(study.collection):
        print(caveats.other_features(study))
        if refined := caveats.refinements(methods):
            print(f"{refined} --as-published runs the plain forms.")


def _quoted(row: Any) -> str:
    if row is None:
        return ""
    return f"{row['precision']:.2f} / {row['recall']:.2f} / {row['f1']:.3f} / {row['n_plus']:.0f}"


def _print_beside(header: list[str], rows: list[list[Any]], name: str, quotes: list[str]) -> None:
    if any(quotes):
        header, rows = [*header, name], [[*r, q] for r, q in zip(rows, quotes, strict=True)]
    print_table(header, rows)


def _named(row: Any) -> str:
    return "" if row is None else f"{row['name']}: {_quoted(row)}"


def _seconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds:.1f}"


def print_evaluation(study: Study, results: list[dict[str, Any]], top: int) -> None:
    columns = _MEASURES | {"map": "mAP", "image_precision": "image P", "image_recall": "image R"}
    columns["micro_f1"] = "micro F1"
    quoted = _published(study, top=top)
    forms = [one.get("form", one["method"]) for one in results]
    print(f"{len(study.train):,} training and {len(study.test):,} test images, {top} tags each")
    print("Micro F1 is of the likely tags, however many an image has. mAP ranks all test images.")
    _print_caveats(study, forms)
    _print_beside(
        ["method", *columns.values(), "seconds"],
        [
            [form, *map(one.get, columns), _seconds(one["seconds"])]
            for form, one in zip(forms, results, strict=True)
        ],
        "published P / R / F1 / N+",
        [_named(quoted.get(one["method"])) for one in results],
    )


def _interval(estimate: tuple[float, float, float], sign: str = "") -> str:
    return "{:{s}.3f} [{:{s}.3f}, {:{s}.3f}]".format(*estimate, s=sign)


def _print_three_ways(study: Study, results: dict[str, dict[str, float]]) -> None:
    from annotator.pipeline import caveats
    from annotator.pipeline.experiments import benchmark_of

    if not benchmark_of(study.collection):
        print(caveats.NO_BENCHMARK)
    else:
        print(*filter(None, [_other_tags(study), caveats.other_features(study)]), sep="\n")
    print("The papers' methods at five tags an image: P / R / F1 / N+")
    quoted = _published(study, top=5)
    columns = {
        "method": [ALL_METHODS[name].label for name in PAPERS_METHODS],
        "published": [_quoted(quoted.get(name)) for name in PAPERS_METHODS],
        "ours as published": [_quoted(results[as_published(name)]) for name in PAPERS_METHODS],
        "ours refined": [_quoted(results[n]) if n in PLAIN_FORMS else "" for n in PAPERS_METHODS],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    print_table(list(columns), zip(*columns.values(), strict=True))
    print(caveats.SVM_CALIBRATION, end="\n\n")


def print_paper_tables(study: Study) -> None:
    from annotator.pipeline import experiments

    truth, scores = study.truth, {name: study.run(name).scores for name in ALL_METHODS}
    results = {name: metrics.evaluate(truth, own) for name, own in scores.items()}
    _print_three_ways(study, results)

    print("Every method at five tags an image, with 95% bootstrap intervals")
    f1 = {name: _interval(metrics.bootstrap(truth, own)["f1"]) for name, own in scores.items()}
    print_table(
        ["method", "P", "R", "F1", "N+", "image P"],
        [
            [name, one["precision"], one["recall"], f1[name], one["n_plus"], one["image_precision"]]
            for name, one in results.items()
        ],
    )

    print("Retrieval: mAP over all test images, and over those annotated with the tag")
    quoted = _published(study, top=5, measure="map")
    _print_beside(
        ["method", "all", "annotated"],
        [
            [name, results[name]["map"], metrics.annotated_map(truth, scores[name])]
            for name in scores
        ],
        "published, annotated",
        [f"{quoted[name]['map']:.2f}" if name in quoted else "" for name in scores],
    )

    print("SVM-DMBRM by the number of tags: P / R / F1 / N+")
    tops, forms = (1, 2, 3, 4, 5, 10, 20), (as_published("svm-dmbrm"), "svm-dmbrm")
    sweeps = [metrics.sweep_top(truth, scores[form], tops).to_dict("records") for form in forms]
    _print_beside(
        ["tags", "ours as published", "ours refined"],
        [[rows[0]["top"], *map(_quoted, rows)] for rows in zip(*sweeps, strict=True)],
        "published",
        [_quoted(_published(study, top=row["top"]).get("svm-dmbrm")) for row in sweeps[0]],
    )

    fusion = experiments.fusion(study)
    print(f"Refined SVM-DMBRM by λ; held-out training data suggest {fusion.suggested_weight:g}")
    print_table(
        ["λ", *_MEASURES.values()],
        [
            [f"{weight:g}", *map(metrics.at_top(truth, fusion.scores(weight)).get, _MEASURES)]
            for weight in (0, 0.25, 0.5, 0.75, 1)
        ],
    )

    print("Paired differences, with 95% bootstrap intervals")
    compared = [*_TOLERANT_PAIRS, *PLAIN_FORMS.items(), ("2pknn-ml", as_published("2pknn"))]
    pairs = {f"{a} − {b}": (scores[a], scores[b]) for a, b in compared}
    pairs["λ 1 − λ 0"] = fusion.dmbrm, fusion.svm
    print_table(
        ["difference", "P", "R", "F1", "mAP"],
        [
            [name, *(_interval(d, "+") for d in metrics.bootstrap(truth, a, against=b).values())]
            for name, (a, b) in pairs.items()
        ],
    )
