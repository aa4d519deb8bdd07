"""Reading files again: the source before it is changed, and the result before it is kept."""

from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from annotator.collection import TRAIN, Collection
from annotator.errors import InputError, UnwritableError
from annotator.formats.files import read_traced
from annotator.formats.reading.locate import image_key
from annotator.formats.reading.trace import Trace
from annotator.review.edits import with_machine_tags_given
from annotator.tags import TagEdit, TagKey
from annotator.utils.atomic import ChangedError
from annotator.utils.progress import say
from annotator.wording import counted, listing

State = dict[str, tuple[list[str], str]]  # by image key, the tags and the split


def state_of(
    collection: Collection, names: Mapping[str, str] = {}, images: Iterable[str] | None = None
) -> State:
    """The tags and split of these images, by default all, under any new `names`."""
    rows = range(len(collection)) if images is None else map(collection.row_of.__getitem__, images)
    return {
        image_key(names.get(image, image)): (collection.tags_of(row), collection.split_of(row))
        for row in rows
        for image in [collection.images[row]]
    }


def traces_of(source: Collection) -> dict[Path, Trace]:
    """Trace the source's files, or raise a ChangedError unless they still read as `source`."""
    now, traces = read_traced(source.origin)
    if now.images != source.images or state_of(with_machine_tags_given(now)) != state_of(source):
        raise ChangedError(source.source)
    return traces


@contextmanager
def rereading() -> Iterator[None]:
    """Refuse to write what cannot be read again."""
    try:
        yield
    except InputError as error:
        problem = str(error).rstrip(".")
        raise UnwritableError(f"the result could not be read again ({problem})") from error


def compare(
    expected: State, found: State, tag_key: TagKey, implied: Set[str], hint: str = ""
) -> dict[str, list[str]]:
    """Raise an UnwritableError unless the images and tags agree, and report splits that do not.

    An image may also have some of the `implied` tags. Those are returned, by image key.
    """
    if odd := sorted(expected.keys() ^ found.keys()):
        fate = "no longer" if odd[0] in expected else "still"
        raise UnwritableError(f"'{odd[0]}' would {fate} be listed{hint}")
    extras, allowed = {}, set(map(tag_key, implied))
    for name, (tags, _) in expected.items():
        wanted, read = set(map(tag_key, tags)), {tag_key(tag): tag for tag in found[name][0]}
        if not wanted <= read.keys() <= wanted | allowed:
            raise UnwritableError(
                f"'{name}' would be read back with {listing(found[name][0]) or 'no tags'} "
                f"instead of {listing(tags) or 'none'}{hint}"
            )
        if len(read) > len(wanted):
            extras[name] = [tag for key, tag in read.items() if key not in wanted]
    splits = ((name, split, found[name][1] or TRAIN) for name, (_, split) in expected.items())
    if names := [name for name, split, other in splits if split not in ("", other)]:
        say(
            f"Left the split of {counted(len(names), 'image')} unwritten, since the source as it "
            f"is read has no way to say it: {listing(names)}."
        )
    return extras


def as_written(edits: Mapping[str, TagEdit], extras: Mapping[str, list[str]]) -> dict[str, TagEdit]:
    """The edits that files really got, given the further tags that `compare` found in them."""
    written = dict(edits)
    for image, edit in edits.items() if extras else ():
        tags = extras.get(image_key(image), [])
        added = [*edit.added, *(tag for tag in tags if edit.new_name(tag))]
        written[image] = replace(
            edit, added=added, removed=edit.removed - set(map(edit.tag_key, tags))
        )
    return written
