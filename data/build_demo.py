"""Build the demo collection from Debian's openclipart-png and openclipart-svg.

apt-get install openclipart-png openclipart-svg
pip install -e .
python -m data.build_demo
"""

import argparse
import shutil
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import filter as matching
from pathlib import Path
from xml.etree.ElementTree import Element, parse

import numpy as np
from PIL import Image, ImageChops

from annotator.errors import InputError
from annotator.features.encoders import DINOV2, SIGLIP2
from annotator.features.files import write_features
from annotator.features.loading import load_features
from annotator.features.tag_vectors import DEMO_TAG_VECTORS, demo_mean_file
from annotator.features.text import encode_tags
from annotator.formats.files import read_collection
from annotator.formats.reading.spreadsheet import csv_text
from annotator.images import open_image
from annotator.review.split import make_split
from annotator.search.phrases import WORD_VECTORS
from annotator.utils.resources import DEMO

EXCLUSIONS = Path(__file__).with_name("build_demo_exclusions.txt")
SIDE = 256
SMALLEST_SIDE = 90
FEWEST_IMAGES = 8
# Keywords that describe no picture: an author's name, and leftovers of the library's own tools.
NOT_TAGS = {"", "11", "architetto francesco rollandin", "hash", "openclipart", "unsorted"}


def is_usable(drawing: Element) -> bool:
    """Marked public domain, and with no link to an outside image."""
    licences = drawing.iterfind(".//{*}Work/{*}license")
    links = (
        target
        for image in drawing.iterfind(".//{*}image")
        for attribute, target in image.items()
        if attribute.endswith("href")
    )
    is_free = any("publicdomain" in url.lower() for one in licences for _, url in one.items())
    return is_free and all(target.startswith("data:") for target in links)


def drawings(library: Path) -> dict[str, Element]:
    """Each drawing that is neither excluded nor a copy of one that is, by its path less suffix."""
    patterns = [line for line in EXCLUSIONS.read_text().splitlines() if not line.startswith("#")]
    contents = {
        png.relative_to(library / "png").as_posix().removesuffix(".png"): png.read_bytes()
        for png in sorted((library / "png").rglob("*.png"))
        if not png.is_symlink()
    }
    excluded = {contents[name] for pattern in patterns for name in matching(contents, pattern)}
    parsed = (
        (name, parse(library / "svg" / f"{name}.svg").getroot())
        for name, content in contents.items()
        if content not in excluded
    )
    return {name: drawing for name, drawing in parsed if is_usable(drawing)}


def keywords(drawing: Element) -> set[str]:
    items = drawing.iterfind(".//{*}Work/{*}subject//{*}li")
    return {(item.text or "").strip().lower() for item in items} - NOT_TAGS


def creator(drawing: Element) -> str:
    return " ".join(drawing.findtext(".//{*}Work/{*}creator//{*}title", "").split())


def picture(png: Path) -> Image.Image | None:
    """The drawing on white, cut from its often empty page; None if it is tiny or enormous."""
    try:
        page = open_image(png, 1500)
    except InputError:
        return None
    drawing = page.crop(ImageChops.invert(page).getbbox() or (0, 0, 1, 1))
    drawing.thumbnail((SIDE, SIDE), Image.Resampling.LANCZOS)
    return drawing if max(drawing.size) >= SMALLEST_SIDE else None


def distinct_pictures(library: Path, names: Iterable[str]) -> dict[str, Image.Image]:
    found: dict[bytes, tuple[str, Image.Image]] = {}
    for name in names:
        if image := picture(library / "png" / f"{name}.png"):
            found.setdefault(image.tobytes(), (name, image))
    return dict(found.values())


def common_tags(found: dict[str, set[str]]) -> dict[str, list[str]]:
    """Of the drawings left with no tag, only those in `unsorted` stay, as untagged examples."""
    counts = Counter(tag for tags in found.values() for tag in tags)
    common = {tag for tag, count in counts.items() if count >= FEWEST_IMAGES}
    return {
        name: sorted(tags & common)
        for name, tags in found.items()
        if tags & common or name.startswith("unsorted/")
    }


def file_of(name: str) -> str:
    return f"images/{name}.webp"


def write_images(pictures: dict[str, Image.Image]) -> None:
    shutil.rmtree(DEMO.parent / "images", ignore_errors=True)
    for name, image in pictures.items():
        file = DEMO.parent / file_of(name)
        file.parent.mkdir(parents=True, exist_ok=True)
        image.save(file, quality=70)


def write_tags(tags: dict[str, list[str]]) -> None:
    rows = [(file_of(name), ";".join(found)) for name, found in tags.items()]
    write_table(DEMO, ("image", "tags"), rows)
    splits = ["test" if is_test else "train" for is_test in make_split(read_collection(DEMO))]
    split_rows = [(*row, split) for row, split in zip(rows, splits, strict=True)]
    write_table(DEMO, ("image", "tags", "split"), split_rows)


def write_table(path: Path, header: tuple[str, ...], rows: list) -> None:
    path.write_text(csv_text(header, rows), encoding="utf-8", newline="")


def write_embeddings() -> None:
    collection = replace(read_collection(DEMO), features={})
    folder = DEMO.parent / "features"
    folder.mkdir(exist_ok=True)
    for name in (DINOV2.name, SIGLIP2.name):
        described = load_features(collection, [name])
        [descriptor] = described.features
        write_features(folder / f"{name}.npz", described.collection.images, descriptor.values, name)
        if name == SIGLIP2.name:
            np.save(demo_mean_file(SIGLIP2), descriptor.values.mean(axis=0))
    lines = WORD_VECTORS.with_name("words.txt").read_text("utf-8").splitlines()
    words = [word.strip() for line in lines if line[0] != "#" for word in line.split(",")]
    for file, texts in ((DEMO_TAG_VECTORS, collection.tags), (WORD_VECTORS, words)):
        write_features(file, texts, encode_tags(texts, SIGLIP2), SIGLIP2.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("library", type=Path, nargs="?", default=Path("/usr/share/openclipart"))
    library = parser.parse_args().library
    if not (library / "svg").is_dir() or not (library / "png").is_dir():
        parser.error(f"{library} must hold the folders svg and png")
    sources = drawings(library)
    pictures = distinct_pictures(library, sources)
    tags = common_tags({name: keywords(sources[name]) for name in pictures})
    write_images({name: pictures[name] for name in tags})
    write_tags(tags)
    creators = [(file_of(name), creator(sources[name])) for name in tags]
    write_table(DEMO.with_name("creators.csv"), ("image", "creator"), creators)
    write_embeddings()


if __name__ == "__main__":
    main()
