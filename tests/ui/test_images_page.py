"""The Images page: its lists and bulk actions, and its keys in Chromium."""

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from annotator import Review, open_collection
from annotator.audit import Audit, duplicate_groups
from annotator.review import exchange
from annotator.review.opening import open_review
from benchmarks.browser import CHROMIUM, serving, until_drawn, window


@pytest.fixture
def album(tmp_path, scene):
    """Twelve pictures, and small copies of 0 (in test, with another tag), 1 and 2; 3 is dark."""
    rows = {f"{n}.png": (scene(n), "a;b" if n % 2 else "a", "train") for n in range(12)}
    rows["3.png"] = Image.eval(scene(3), lambda level: level // 6), "a", "test"
    for n, tags, split in (0, "<b>", "test"), (1, "a;b", "valid"), (2, "a", "train"):
        rows[f"{n}-small.png"] = scene(n).resize((120, 90)), tags, split
    (tmp_path / "features").mkdir()
    for name, (picture, *_) in rows.items():
        picture.save(tmp_path / name)
    lines = [f"{name},{tags},{split}" for name, (_, tags, split) in rows.items()]
    (tmp_path / "tags.csv").write_text("\n".join(["image,tags,split", *lines]))
    vectors = np.random.default_rng(0).normal(size=(len(rows), 64))
    np.savez(tmp_path / "features" / "toy.npz", names=list(rows), features=vectors)
    return tmp_path / "tags.csv"


def listed(page):
    findings = [one for data in page.mounted("triage") for one in data["findings"]]
    return [[card["image"] for card in one["cards"]] for one in findings]


def steps(source):
    return list(Review(source).history()["decision"])


def test_bulk_actions_say_what_they_change(tab, album):
    page = tab("fix/images", album, tab="Leaks")
    assert listed(page) == [["0.png", "0-small.png"], ["1.png", "1-small.png"]]
    assert "The test split goes from 2 to 1 image." in page.says
    assert "No leaks" in page.press("Mend all leaks · moves 2 images to train").says
    assert len(listed(page.press("Undo last change"))) == 2

    page.visit("fix/images", among="Plain copies").press("excludes 2 images")
    page.visit("fix/images", tab="Bad images", kind="Dark").press("Exclude all · 1 image")
    assert open_collection(album).excluded == {"1-small.png", "2-small.png", "3.png"}


def test_two_tabs_cannot_exclude_every_copy(tab, album):
    page, images = tab("fix/images", album), ["2.png", "2-small.png"]
    Review(album).exclude("2.png")
    page.send("images", choice="keep", images=images, chosen="2.png")
    assert open_collection(album).excluded == {"2.png"}


def test_fine_goes_with_an_exported_review(tab, album):
    def groups():
        collection = open_collection(album)
        return len(duplicate_groups(Audit(collection, np.eye(len(collection)))))

    fine = {"images": ["2.png", "2-small.png"], "chosen": "2.png", "fault": "duplicate"}
    tab("fix/images", album).send("images", choice="fine", **fine)
    exported = exchange.write_review(open_review(album))
    assert (groups(), Review(album).undo(), groups()) == (2, "2 images called fine (duplicate)", 3)
    exchange.import_review(open_review(album), exported, "review.json")
    assert groups() == 2


def test_keys_typed_in_a_hurry(require, album, home):
    require(CHROMIUM, "Chromium")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("[data-saving=true]")).to_have_count(0, timeout=120_000)
        until_drawn(page)

    with serving(home, str(album)) as (url, _), window() as page:
        page.goto(f"{url}/images")
        page.locator(".finding.cursor").wait_for()
        press("t", "ArrowUp", "s", "ArrowRight", "k", "k", "u", "f", "f")
        assert steps(album) == [
            "2 tags confirmed on 2 images",
            "0-small.png moved to train",
            "1.png excluded",
            "2 images called fine (duplicate)",
        ]
        states = ["✓ Same tags · In one split", "✓ One kept", "✓ Called fine"]
        assert page.locator(".finding .state").all_inner_texts() == states

        page.get_by_role("tab", name="Bad images").click()
        page.locator(".finding:not(.group)").get_by_role("button", name="Exclude").dblclick()
        press()
        assert steps(album)[4:] == ["3.png excluded"]


def test_no_leaks_is_said_only_while_no_picture_is_in_two_splits(tab, album):
    page, review = tab("fix/images", album, tab="Leaks"), Review(album)
    review.exclude(["0-small.png", "1-small.png"])
    page.draw().press("Retrain")
    assert "No leaks" in page.visit("fix/images", tab="Leaks").says
    review.undo()
    assert len(listed(page.draw())) == 2

    for images in listed(page):
        page.send("images", choice="fine", images=images, chosen=images[0], fault="duplicate")
    said = tab("fix/images", album, tab="Leaks").says
    assert "2 groups that you called fine are in two splits" in said and "No leaks" not in said
