"""The .xmp and .txt sidecars that an export writes. Only those whose tags differ are changed."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from annotator.collection import ReadOptions
from annotator.errors import InputError
from annotator.formats.photos.hierarchy import levels_of
from annotator.formats.photos.sidecars import Finder, ImageFiles
from annotator.formats.photos.tag_text import Dialect
from annotator.formats.photos.tag_text_editing import Editor, disambiguate
from annotator.formats.photos.xmp_editing import warn_of_separators
from annotator.formats.reading.text import TextFile, read_text
from annotator.tags import TagEdit, tag_key, tag_keys
from annotator.utils.atomic import fingerprint
from annotator.utils.progress import say, track
from annotator.wording import counted, option
from annotator.writeback.changes import Changes
from annotator.writeback.outcome import Output, say_guesses_withheld
from annotator.writeback.sidecars.keyword_plan import Holder, plans
from annotator.writeback.sidecars.slots import Slot, manifest, slots_for, source_files
from annotator.writeback.target import Target


def sidecar_files(changes: Changes, suffix: str, target: Target) -> Output:
    origins = source_files(changes.source, suffix)
    slots = slots_for(changes.result, target, suffix, origins)
    as_read = {file: fingerprint(file) for slot in slots for file in slot.targets}
    files, edits = (
        _xmp_files(changes, slots)
        if suffix == ".xmp"
        else _text_files(changes, slots, origins.values())
    )
    if changes.withholds_guesses:
        say_guesses_withheld(changes)
        if all(slot.place.is_file() for slot in slots):
            return Output(files, as_read, edits)
    listed = changes.in_own_layout if any(one.is_in_place for one in slots) else changes.result
    listing = manifest(replace(listed, machine_tags={}), target.path, suffix, slots)
    return Output(files | listing, as_read, edits, changes.moved if listing else ())


def _xmp_files(changes: Changes, slots: list[Slot]) -> tuple[dict[Path, bytes], dict[str, TagEdit]]:
    finder, result = Finder(".xmp"), changes.result
    holders = [_holder(slot, file, finder) for slot, file in zip(slots, result.files, strict=True)]
    files, edits, written, within = {}, {}, [], 0
    rows = zip(result.images, slots, holders, plans(changes, holders), strict=True)
    for image, slot, holder, plan in track(rows, "Writing sidecars", len(slots)):
        is_beside = slot.place.is_file() and (changes.withholds_guesses or not plan.paths)
        if (slot.is_in_place or slot.existing or is_beside) and not plan.changes_something:
            continue
        had = tag_keys(plan.before.tags)
        new = [tag for tag in levels_of(plan.paths) if tag_key(tag) not in had]  # with any parents
        edits[image] = replace(plan.edit, added=new)
        written += levels_of(plan.paths)
        within += not plan.edit.removed.isdisjoint(tag_keys(levels_of(plan.before.embedded)))
        lent = plan.edit.added
        if slot.origin:
            lent = [] if slot.is_in_place else changes.tags_of(image)
        for target in slot.targets:
            base = target if target in slot.existing else next(iter(holder.sidecars), None)
            files[target] = plan.sidecar(base, plan.before.embedded, lent)
    warn_of_separators(written)
    if within:
        say(
            f"The keywords that were removed are still within {counted(within, 'photo')}, where "
            f"other programs may show them until {option('embed')} writes into the photos."
        )
    return files, edits


def _holder(slot: Slot, photo: Path | None, finder: Finder) -> Holder:
    """The files to start from. A copy made elsewhere starts from the photo's own sidecar."""
    if slot.origin and (slot.is_in_place or not slot.existing):
        return Holder(slot.origin.image, slot.origin.sidecars, True)
    if slot.place.is_file():
        return Holder(slot.place, slot.existing, False)
    return Holder(photo, slot.existing or (finder.beside(photo) if photo else []), False)


def _text_files(
    changes: Changes, slots: list[Slot], origins: Iterable[ImageFiles]
) -> tuple[dict[Path, bytes], dict[str, TagEdit]]:
    options, source = changes.source.origin.options, {}
    for file in (file for one in origins for file in one.sidecars):
        with suppress(InputError, OSError):  # Reading skipped its image.
            source[file] = read_text(file, options.encoding)
    source_dialect = Dialect(list(source.values()), options.tag_separator)
    before = source
    if not any(slot.is_in_place for slot in slots):
        options, before = ReadOptions(), {}
    for file in (file for slot in slots for file in slot.existing if file not in before):
        before[file] = read_text(file, options.encoding)
    editor = Editor(list(before.values()), options.tag_separator)
    tags, changed = {file: editor.tags(text) for file, text in before.items()}, {}
    edits = {}
    for image, slot in zip(changes.result.images, slots, strict=True):
        present = [tag for file in slot.existing for tag in tags[file]]
        edit = changes.edits.get(image, TagEdit())
        if not slot.is_in_place:  # The file gets exactly the image's tags, in the source's order.
            texts = (source.get(file, "") for file in (slot.origin.sidecars if slot.origin else ()))
            wanted = changes.keywords_of(image)
            order = edit.applied_to([tag for text in texts for tag in source_dialect.tags(text)])
            places = {tag_key(tag): at for at, tag in reversed(list(enumerate(order)))}
            added = sorted(wanted, key=lambda tag: places.get(tag_key(tag), len(order)))
            # A caption beside a picture whose folder gave its tags loses only what was decided.
            removed = (
                edit.removed if changes.withholds_guesses else tag_keys(present) - tag_keys(wanted)
            )
            edit = TagEdit(added, tag_keys(removed), edit.renamed)
        if edit.applied_to(present) != present or not (
            slot.is_in_place or slot.existing or slot.place.is_file()
        ):
            edits[image] = edit.in_list(present)
            for target in slot.targets:
                base = target if target in before else next(iter(slot.existing), None)
                text = before[base] if base else ""
                changed[target] = editor.edited(text, edit), edit.applied_to(editor.tags(text))
    tags |= {file: new for file, (_, new) in changed.items()}
    texts_now = {file: text for file, (text, _) in changed.items()}
    return {
        file: TextFile(file, options.encoding).encode(text)
        if file in before
        else text.encode(options.encoding or "utf-8")
        for file, text in (
            disambiguate(before, texts_now, tags, options.tag_separator) if changed else {}
        ).items()
        if text != before.get(file)
    }, edits
