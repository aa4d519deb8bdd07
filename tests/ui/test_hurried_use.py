"""The dashboard in Chromium, used in a hurry: double clicks, fast typing, Back and a second tab."""

import re
import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect

from annotator import Review, open_collection
from annotator.ui.session.recent import remember
from benchmarks.browser import CHROMIUM, go_to, serving, until_drawn, window

PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)
SHADES = iter(range(0, 256, 32))


@pytest.fixture(scope="module")
def server(require, zoo, tmp_path_factory):
    require(CHROMIUM, "Chromium")
    home = tmp_path_factory.mktemp("home")
    with serving(home, str(zoo)) as (url, _), window(base_url=url) as first:
        first.context.set_default_timeout(PATIENCE)
        yield home, first.context


@pytest.fixture
def page(server, zoo, monkeypatch):
    home, context = server
    monkeypatch.setenv("ANNOTATOR_HOME", str(home))
    yield context.new_page()
    for tab in context.pages[1:]:
        tab.close()
    review = Review(zoo)
    while review.undo():
        pass


@pytest.fixture
def photos(tmp_path):
    """Twelve pictures of their own, each with a .txt file of tags."""
    shade = next(SHADES)
    for number in range(12):
        Image.new("RGB", (24, 16), (20 * number, shade, 9)).save(tmp_path / f"{number}.png")
        (tmp_path / f"{number}.txt").write_text(f"{tmp_path.name[:12]}, {'ab'[number % 2]}\n")
    return tmp_path


def tags(source, image):
    collection = open_collection(source)
    return set(collection.tags_of(collection.row_of[image]))


def steps(source):
    return list(Review(source).history()["decision"])


def saved(page):
    expect(page.locator("[data-saving=true]")).to_have_count(0)
    until_drawn(page)


def box(page, name):
    return page.get_by_role("combobox", name=name, exact=True)


def pick(page, name, option):
    box(page, name).click()
    page.get_by_role("option", name=option, exact=True).click()


def review_cards(page):
    page.goto("/review?method=jec&tag=animal")
    page.get_by_text("24 undecided").wait_for()
    until_drawn(page)
    return [one.get_attribute("title") for one in page.locator(".card .main").all()]


def test_tags_typed_in_the_image_view_are_saved_once_and_reach_nothing_else(page, zoo):
    first = review_cards(page)[0]
    before = tags(zoo, first)
    page.keyboard.type("oar")  # The two keys after O come before the view is open.
    field = page.get_by_label("Add a tag")
    expect(field).to_be_focused()
    expect(field).to_have_value("ar")
    field.fill("")
    page.keyboard.type("hut\nwild animal\nhalf typed")
    saved(page)
    assert steps(zoo) == [f"“hut” confirmed on {first}", f"“wild animal” confirmed on {first}"]

    Review(zoo).decide([("7-1.png", "cat", False)])
    page.get_by_role("dialog").get_by_text("predate 3 decisions").wait_for()
    expect(field).to_have_value("half typed")
    expect(field).to_be_focused()
    page.get_by_role("dialog").get_by_role("button", name="Undo").dblclick(delay=150)
    page.get_by_role("dialog").get_by_text("predate 2 decisions").wait_for()
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert tags(zoo, first) == before | {"hut"}


def test_keys_act_only_on_the_card_that_is_shown(page, zoo):
    names = review_cards(page)
    page.keyboard.type("aur")
    saved(page)
    assert steps(zoo) == [f"“animal” ruled out on {names[0]}"]
    page.keyboard.type("a" * 22 + "ra")
    saved(page)
    assert len(steps(zoo)) == 24
    assert "animal" not in tags(zoo, names[23])
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("nr")
    page.get_by_text("25–").wait_for()
    page.get_by_text("23 undecided").wait_for()
    saved(page)
    following = page.locator(".card .main").first.get_attribute("title")
    assert steps(zoo)[24:] == [f"“animal” ruled out on {following}"] and following not in names

    unseen = page.locator(".card .main").nth(1).get_attribute("title")
    page.reload()
    page.get_by_text("24 undecided").wait_for()
    assert "page=" not in page.url
    assert unseen in [one.get_attribute("title") for one in page.locator(".card .main").all()]


@pytest.mark.parametrize(
    ("filters", "label"),
    [
        ("tab=Merge, rename or imply&tag=dog&other=Animal", "Merge “dog” into “animal”"),
        ("pair=dog / animal", "Merge “dog” into “animal”"),
    ],
)
def test_a_second_click_merges_nothing_more(page, zoo, filters, label):
    page.goto(f"/vocabulary?{filters}")
    merge = page.get_by_role("button", name=label)
    merge.scroll_into_view_if_needed()
    until_drawn(page)
    place = merge.bounding_box()
    for _ in range(3):
        page.mouse.click(place["x"] + 30, place["y"] + 10)
        page.get_by_text("Results predate").wait_for()
        until_drawn(page)
    assert steps(zoo) == ["“dog” becomes “animal”"]


def test_any_step_is_undone_once_from_the_history(page, zoo):
    for tag in "xyz":
        Review(zoo).decide([("0-1.png", tag, True)])
    page.set_viewport_size({"width": 800, "height": 800})
    page.goto("/history")
    page.get_by_text("“x” confirmed").wait_for()
    until_drawn(page)
    undo = page.get_by_test_id("stMain").get_by_role("button", name="Undo").nth(-2)
    place = undo.bounding_box()
    for _ in range(2):
        page.mouse.click(place["x"] + 10, place["y"] + 10)
        page.get_by_text("undone", exact=False).first.wait_for()
        until_drawn(page)
    assert steps(zoo) == ["“x” confirmed on 0-1.png", "“z” confirmed on 0-1.png"]
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")


def test_back_reload_and_switching_agree_with_the_boxes(page, zoo, photos):
    remember(photos, features=["rgb"])
    page.goto("/search?method=jec")
    until_drawn(page)
    go_to(page, "Review")
    pick(page, "Tag", "animal")
    page.get_by_text("Wrong tags", exact=True).click()
    page.wait_for_url(lambda url: "tag=animal" in url and "kind=Wrong" in url)
    until_drawn(page)
    bookmark = page.url
    go_to(page, "Export")
    assert "method=jec" in page.url
    assert "tag=" not in page.url
    for go in (page.go_back, page.reload):
        go()
        expect(box(page, "Tag")).to_have_value("animal")
        until_drawn(page)
        assert page.url == bookmark

    pick(page, "Collection", "/".join(photos.parts[-2:]))
    expect(box(page, "Features")).to_have_value("rgb")
    expect(box(page, "Tag")).to_have_value("")
    page.go_back()
    expect(box(page, "Features")).to_have_value("toy")
    expect(box(page, "Tag")).to_have_value("animal")
    page.go_back()
    page.get_by_role("heading", name="Search", level=1).wait_for()

    page.goto("/review?collection=/no/such/tags.csv")
    page.get_by_text("was not found among those opened here").wait_for()


def test_changes_on_disk_appear_and_an_export_keeps_them(page, photos):
    remember(photos, features=["rgb"])
    Review(photos).decide([("0.png", "accepted", True), ("1.png", "dog", False)])
    page.goto(f"/?collection={photos}&method=frequency")
    images = page.get_by_test_id("stMetric").filter(has_text=re.compile("^Images"))
    expect(images).to_contain_text("12")
    shutil.copy(photos / "0.png", photos / "new.png")
    (photos / "1.txt").write_text("b, dog\n")
    expect(images).to_contain_text("13")
    page.get_by_text("1 decision conflicts with later edits").wait_for()

    go_to(page, "Export")
    pick(page, "Format", "txt")
    page.wait_for_url("**format=txt*")
    until_drawn(page)
    page.get_by_text("Overwrite").click()
    page.get_by_label("Save it on this computer").fill(f"'{photos}'")
    (photos / "0.txt").write_text("a, just now\n")
    page.get_by_role("button", name="Save").dblclick()
    expect(page.get_by_test_id("stAlertContentSuccess")).to_contain_text("Wrote 1 file")
    assert (photos / "0.txt").read_text() == "a, just now, accepted\n"

    page.get_by_role("link", name="Settle").click()
    page.get_by_role("button", name="Keep my decisions").click()
    page.get_by_text("none conflicts with the source").wait_for()
    assert tags(photos, "1.png") == {"b"}


def test_stop_ends_the_work_and_it_can_be_tried_again(page):
    page.goto("/compare?collection=demo")
    page.get_by_test_id("stMain").get_by_role("button", name="Stop").click()
    page.get_by_text("stopped before it finished").wait_for()
    until_drawn(page)
    expect(page.get_by_role("progressbar")).to_have_count(0)
    page.get_by_role("button", name="Try again").click()
    page.get_by_test_id("stMain").get_by_role("button", name="Stop").click()
    page.get_by_text("stopped before it finished").wait_for()


def test_an_option_counts_when_it_is_typed_without_enter(page, small):
    source = small([["blue sky"], ["sea"], ["blue sky"], ["sea"], ["sea"], ["sand"]])
    page.goto("/open?method=frequency")
    page.get_by_label("File or folder on this computer").fill(str(source))
    page.keyboard.press("Enter")
    page.get_by_text("Read as csv").wait_for()
    page.get_by_text("Reading options").click()
    page.get_by_role("textbox", name="Tag separator").fill("space")
    page.get_by_role("button", name="Open this collection").click()
    page.get_by_role("heading", name="Overview", level=1).wait_for()
    expect(
        page.get_by_test_id("stMetric").filter(has_text=re.compile(r"^Tags\s*4"))
    ).to_be_visible()

    go_to(page, "Open a collection")
    page.get_by_label("File or folder on this computer").fill(str(source))
    page.keyboard.press("Enter")
    expect(page.get_by_role("textbox", name="Tag separator")).to_have_value("space")
