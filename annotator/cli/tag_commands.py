"""The commands that learn the tags and give them to images."""

from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from annotator import metrics, models
from annotator.cli import first_steps, review_commands
from annotator.cli.csv_files import write_csv
from annotator.cli.options import (
    OneMethod,
    Out,
    Overwrite,
    Source,
    on_collection,
)
from annotator.cli.outputs import check_out
from annotator.errors import InputError
from annotator.utils import progress
from annotator.wording import counted, listing

if TYPE_CHECKING:
    from annotator.pipeline.tagging import Model


@on_collection()
def tag(
    source: Source,
    out: Annotated[
        Path | None, typer.Option(help="The file to write. Optional with --apply.")
    ] = None,
    paths: Annotated[list[Path] | None, typer.Argument(help="Images or folders to tag.")] = None,
    method: OneMethod = None,
    top: Annotated[int | None, typer.Option(min=1, help="Tags an image. Default: 5.")] = None,
    likely: Annotated[
        bool, typer.Option("--likely", help="Write the tags that probably apply, however many.")
    ] = False,
    untagged: Annotated[bool, typer.Option("--untagged", help="Tag the untagged images.")] = False,
    min_probability: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Write every tag at least this probable, and no other."),
    ] = None,
    apply: Annotated[
        bool, typer.Option("--apply", help="Keep the likely ones, as machine tags.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Tag the test split, the untagged images, or new images. COLLECTION may be a saved model."""
    from annotator.features.loading import describe_files
    from annotator.images import find_images
    from annotator.pipeline.model_file import is_model, load_model
    from annotator.pipeline.tagging import Model, Suggestion, rows_to_tag
    from annotator.pipeline.untagged import tag_the_rest

    if not out and not apply:
        raise InputError("Name the file to write with --out, or give --apply to keep the tags.")
    if apply and (paths or source.original):
        raise InputError(
            "--apply keeps tags on the collection's own images, as a step of its review. Leave "
            "out --original and the images or folders to tag."
        )
    likely |= apply and min_probability is None
    top = top or (None if likely or min_probability is not None else metrics.DEFAULT_TOP)
    files = find_images(paths or ())
    batches, found, odd = [], list[Suggestion](), list[str]()
    if is_model(Path(source.name)):
        if not paths or untagged or method or source.features:
            raise InputError(
                f"{source.name} is a saved model: name the images or folders to tag, and leave "
                "out --method, --features and --untagged."
            )
        check_out(source, out, None, overwrite)
        model = load_model(source.name)
    else:
        method, collection = models.checked(method or models.DEFAULT_METHOD), source.open()
        check_out(source, out, collection, overwrite)
        first_steps.require_tags(collection)
        study = source.study(collection)
        rows = rows_to_tag(study, untagged) if untagged or not paths else []
        if paths:
            # Refuses now what would fail after training.
            describe_files([], study.described.recipe)
        model = Model.learn(study, method, everything=untagged or bool(paths))
        if untagged and likely:
            found, odd = tag_the_rest(study, model, top=top, min_probability=min_probability)
        elif rows:
            batches.append(([study.collection.images[row] for row in rows], study.features[rows]))
    if paths:
        features, readable, skipped = describe_files(files, model.recipe)
        if features is None:
            reason = ": ".join(skipped[0]) if skipped else f"{paths[0]} holds none"
            raise InputError(f"No image could be read. {reason}.")
        for image, reason in skipped:
            progress.say(f"Skipped {image}: {reason}.")
        batches.append(([str(files[at]) for at in readable], features))
    for names, features in batches:
        found += model.suggest(
            names, features, top=top, min_probability=min_probability, likely=likely
        )
        odd += compress(names, model.is_unfamiliar(features)) if likely else ()
    given = {one.image for one in found}
    if odd := [image for image in odd if image not in given]:
        count = counted(len(odd), "image")
        progress.say(f"No tags for {count} unlike anything tagged: {listing(odd)}.")
    if out:
        write_csv(out, ["image", "tag", "score"], [one[:3] for one in found])
    if apply:
        from annotator.pipeline.untagged import has_only_stray_tags

        pairs = [one[:2] for one in found]
        if min_probability is None and has_only_stray_tags(study.collection):
            pairs = _only_taught(pairs, model)
        review_commands.keep_machine_tags(source, pairs, model.method, only_untagged=untagged)


def _only_taught(pairs: list[tuple[str, str]], model: "Model") -> list[tuple[str, str]]:
    """The pairs whose tags were taught by answers. The user is told of the others."""
    taught = model.taught_tags
    if left := sum(tag not in taught for _, tag in pairs):
        progress.say(
            f"Left out {counted(left, 'suggestion')}, since too few images have each tag to learn "
            "it from. Tag more images, or give --min-probability to keep them all the same."
        )
    return [(image, tag) for image, tag in pairs if tag in taught]


@on_collection()
def learn(source: Source, out: Out, method: OneMethod = None, overwrite: Overwrite = False) -> None:
    """Learn from the whole collection and save the model, for `tag` to use later."""
    from annotator.pipeline.model_file import is_model, save_model
    from annotator.pipeline.tagging import Model

    method, collection = models.checked(method or models.DEFAULT_METHOD), source.open()
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists. Give --overwrite to replace it.")
    if not is_model(out):
        check_out(source, out, collection, overwrite)
    first_steps.require_tags(collection)
    study = source.study(collection)
    save_model(Model.learn(study, method), out)
    progress.say(f"Saved {method} with {counted(len(study.collection.tags), 'tag')} to {out}.")
