"""The charts under a real pointer. The tests share one server, and undo what they decide."""

import re

import pytest
from playwright.sync_api import expect

from annotator.models import METHODS
from annotator.pipeline import experiments
from benchmarks.browser import CHROMIUM, go_to, serving, until_charted, until_drawn, window

AWKWARD = ["*new*", ":red[x]", "<b>", "$x$", "007", "=1+1"]
# Where the map has painted each image, in the window's pixels.
PLACES = """() => {
    const map = document.querySelector(".map"), { left, top } = map.getBoundingClientRect();
    const { pixels } = map.state;
    return Array.from({ length: pixels.length / 2 }, (_, row) =>
        [left + pixels[2 * row], top + pixels[2 * row + 1]]);
}"""


@pytest.fixture(scope="module")
def shared_page(require, zoo, tmp_path_factory):
    require(CHROMIUM, "Chromium")
    home = tmp_path_factory.mktemp("home")
    with serving(home, str(zoo)) as (url, _), window(1000, base_url=url) as page:
        page.set_default_timeout(90_000)
        page.goto("/?method=jec")
        until_drawn(page)
        yield page


@pytest.fixture
def page(shared_page):
    errors = []
    shared_page.on("pageerror", lambda error: errors.append(error))
    shared_page.set_viewport_size({"width": 1280, "height": 1000})
    yield shared_page
    assert not errors


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def hover_text(page, locator):
    page.mouse.move(*centre(locator), steps=3)
    return page.locator(".hovertext").first.text_content()


def test_fusion_follows_the_slider_before_the_server_hears_of_it(page, study):
    sweep = experiments.fusion(study).sweep(study.truth).set_index(["weight", "top"])["precision"]
    before, after = f"{sweep[0, 3]:.3f}", f"{sweep[1, 3]:.3f}"
    assert before != after
    page.goto("/fusion?lambda=0&top=3&method=jec")
    page.locator(".st-key-curves .js-line").first.wait_for(state="attached")
    until_charted(page)
    page.get_by_role("dialog").wait_for(state="detached")
    precision = page.locator(".st-key-curves .chart").first
    assert precision.locator(".value").inner_text() == before
    marker, curve = precision.locator(".marker"), precision.locator(".js-line")
    curve.evaluate("line => (line.wasDrawn = true)")

    page.mouse.move(*centre(page.get_by_role("slider").first))
    page.mouse.down()
    page.mouse.move(1279, 200, steps=3)
    precision.locator(".value").get_by_text(after).wait_for()
    line = curve.bounding_box()
    assert centre(marker)[0] == pytest.approx(line["x"] + line["width"], abs=6)
    assert "lambda=1" not in page.url
    page.mouse.up()
    page.locator(".card").get_by_text("λ = 1").first.wait_for()
    assert curve.evaluate("line => line.wasDrawn")
    assert f"{sweep[0.5, 3]:.3g} at λ = 0.5" in hover_text(page, precision.locator(".nsewdrag"))

    page.get_by_role("slider").last.press("ArrowLeft")
    precision.locator(".value").get_by_text(f"{sweep[1, 2]:.3f}").wait_for()
    assert "top=2" in page.url


def test_tags_appear_as_typed_and_a_card_opens_its_image(page):
    go_to(page, "Overview")
    page.locator(".ytick text").first.wait_for()
    assert set(AWKWARD) <= set(page.locator(".ytick text").all_text_contents())
    page.get_by_text("Near-duplicates").wait_for()
    until_charted(page)
    page.locator(".point").first.scroll_into_view_if_needed()
    assert hover_text(page, page.locator(".point").first) == "animal: 120"

    page.locator(".card .main").first.click()
    page.get_by_role("dialog").get_by_text("Most similar images").wait_for()
    assert "image=" in page.url
    page.keyboard.press("Escape")
    page.wait_for_url(lambda url: "image=" not in url)


def test_a_click_on_a_confused_tag_lists_its_images_and_keys_decide_them(page):
    go_to(page, "Confusing samples")
    page.get_by_text("Add “animal”?").first.wait_for()
    last = page.locator(".point path").last
    tag = re.match("Confused with “(.*)”", hover_text(page, last))[1]
    assert tag != "animal"
    page.mouse.click(*centre(last))
    page.get_by_text(f"Add “{tag}”?").first.wait_for()
    until_drawn(page)
    page.keyboard.press("r")
    page.get_by_text("Results predate 1 decision").wait_for()
    page.keyboard.press("u")
    page.get_by_text("Undone:").wait_for()
    page.get_by_text("Results predate").wait_for(state="detached")


def test_cards_follow_k_as_it_is_dragged_and_take_no_decision_until_it_is_let_go(page):
    def cards():
        return page.locator(".card").evaluate_all(
            "all => all.map((one) => one.querySelector('.main').title + one.textContent)"
        )

    page.goto("/confusing?tag=animal&k=1")
    until_charted(page)
    page.locator(".card").first.wait_for()
    before = cards()
    page.get_by_test_id("stSlider").first.scroll_into_view_if_needed()
    page.mouse.move(*centre(page.get_by_role("slider").first))
    page.wait_for_function("window.annotatorPreviews")
    page.mouse.down()
    page.mouse.move(1279, 200, steps=3)
    page.locator("input[aria-valuetext='20']").wait_for(state="attached")
    previewed = cards()
    assert previewed != before
    assert "k=20" not in page.url
    page.keyboard.press("a")
    assert cards() == previewed
    page.mouse.up()
    page.wait_for_url(lambda url: "k=20" in url)

    page.reload()
    until_charted(page)
    page.locator(".card").first.wait_for()
    assert cards() == previewed
    assert not page.get_by_text("Results predate").count()


def test_the_map_shows_pictures_and_tags_what_is_drawn_once(page, study):
    go_to(page, "Map")
    page.locator(".map .nsewdrag").wait_for()
    places, images = page.evaluate(PLACES), study.collection.images
    page.mouse.move(*places[images.index("6-1.png")])
    page.locator(".map-picture.shown img[alt='6-1.png']").wait_for()
    assert page.locator(".map-picture span").inner_text() == "007"

    def lasso(cluster):
        xs, ys = zip(
            *(p for p, i in zip(places, images, strict=True) if i[0] == cluster), strict=True
        )
        left, right, top, bottom = min(xs) - 9, max(xs) + 9, min(ys) - 9, max(ys) + 9
        page.mouse.move(left, top)
        page.mouse.down()
        for corner in ((right, top), (right, bottom), (left, bottom), (left, top + 2)):
            page.mouse.move(*corner, steps=3)
        page.mouse.up()

    lasso("6")
    page.get_by_text("20 images selected").wait_for()
    page.keyboard.down("Shift")
    lasso("5")
    page.keyboard.up("Shift")
    page.get_by_text("40 images selected").wait_for()
    page.get_by_text("Tolerance t", exact=True).click()
    page.locator(".map .colorbar").wait_for()
    until_drawn(page)
    assert page.locator(".selectionlayer path").count() >= 2
    assert page.get_by_text("40 images selected").count()

    typed = "a -> b -- :smile: :material/home: www.x.org `c` [d](e) \\ " + " ".join(AWKWARD)
    page.get_by_role("combobox", name="Tag for all of them").fill(typed)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Add to 40 images").dblclick(delay=100)
    page.get_by_text("Results predate 40 decisions").wait_for()
    page.get_by_role("button", name="Remove from 40 images").wait_for()
    until_drawn(page)
    assert page.locator(".chip").first.text_content() == typed
    page.get_by_role("button", name="Undo").click()
    page.get_by_text("Results predate").wait_for(state="detached")
    toast = (
        page.get_by_test_id("stToast")
        .get_by_test_id("stMarkdownContainer")
        .filter(has_text="smile")
    )
    assert toast.text_content().replace("\u2060", "") == f"Undone: “{typed}” confirmed on 40 images"

    page.locator(".map .nsewdrag").scroll_into_view_if_needed()
    page.mouse.dblclick(*centre(page.locator(".map .nsewdrag")))
    page.get_by_text("Drag around a group of points").wait_for()
    page.get_by_text("images selected").wait_for(state="detached")
    assert not page.locator(".selectionlayer path").count()


@pytest.mark.parametrize("title", ["Predictions", "Fusion", "Overview"])
def test_at_800_pixels_no_number_is_cut_and_no_label_is_tiny(page, title):
    page.set_viewport_size({"width": 800, "height": 1000})
    go_to(page, title)
    numbers = page.locator("[data-testid=stMetricValue], [data-testid=stMetricValue] *, .readout")
    assert numbers.count()
    assert numbers.evaluate_all("all => all.every((one) => one.scrollWidth <= one.clientWidth + 1)")
    for tick in page.locator(".xtick text, .ytick text").evaluate_all(
        "all => all.map((one) => one.getBoundingClientRect().toJSON())"
    ):
        assert tick["height"] >= 11
        assert tick["right"] <= 800


def test_a_download_is_in_the_order_that_clicks_on_a_heading_give(page):
    page.goto("/compare?method=jec&top=2&tab=Intervals")
    page.get_by_text("Download the intervals").wait_for()
    for turn in range(3):
        until_charted(page)
        table = page.get_by_test_id("stDataFrame").first
        expect(table.locator("th").first).to_contain_text("Method")
        table.hover(position={"x": 24, "y": 16})  # It waits until the table stands still.
        table.click(position={"x": 20, "y": 16}, delay=100)
        expect(table.locator("th").first).to_have_text(f"Method {'↑↓'[turn % 2]}")
        until_drawn(page)
        page.get_by_test_id("stPopoverButton").first.click()
        with page.expect_download() as download:
            page.get_by_test_id("stPopoverBody").get_by_role("button", name="CSV").click()
        page.keyboard.press("Escape")
        page.get_by_test_id("stPopoverBody").wait_for(state="hidden")
        lines = download.value.path().read_text("utf-8-sig").splitlines()[1:]
        assert [line.split(",")[0] for line in lines] == sorted(METHODS, reverse=turn == 1)


def test_both_sides_of_the_graph_of_tags_take_the_themes_colour(page):
    page.goto("/vocabulary?method=jec")
    page.locator(".y2tick text").first.wait_for()
    colours = page.locator(".ytick text, .y2tick text").evaluate_all(
        "all => all.map((one) => getComputedStyle(one)).flatMap((one) => [one.fill, one.color])"
    )
    assert len(set(colours)) == 1
