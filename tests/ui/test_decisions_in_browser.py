"""What Chromium shows as decided is stored once, on that image, whatever happens meanwhile."""

import random
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from annotator import Review, open_collection
from annotator.review.opening import open_review
from benchmarks.browser import CHROMIUM, serving, until_drawn, window

PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)
ANIMALS = "/review?method=jec&tag=animal"
CARDS = """nodes => nodes.map(node =>
    [node.querySelector(".main").title,
     node.querySelector("b").textContent, node.dataset.status])"""


class Dashboard:
    """A server that can be stopped and started again, on a collection that may be edited."""

    def __init__(self, home, source):
        self.home, self.source, self.port, self._running = home, source, 0, ExitStack()
        self.start()

    def start(self):
        server = serving(self.home, str(self.source), port=self.port)
        self.url, _ = self._running.enter_context(server)
        self.port = int(self.url.rpartition(":")[2])

    def stop(self):
        self._running.close()

    def open(self, address=ANIMALS):
        page = self.context.new_page()
        page.on("pageerror", lambda error: self.errors.append(error))
        page.goto(address)
        page.locator(".card").first.wait_for()
        until_drawn(page)
        return page

    def edit_by_hand(self, image, tag):
        rows = [line.split(",") for line in self.source.read_text("utf-8").splitlines()]
        edited = [
            [name, f"{tags};{tag}" if name == image else tags, split] for name, tags, split in rows
        ]
        self.source.write_text("\n".join(map(",".join, edited)), "utf-8")

    def answers(self):
        """Every (image, tag, present) that was decided in the browser, oldest first."""
        steps = open_review(self.source).snapshot().steps
        return [tuple(pair) for step in steps if step.reason for pair in step.pairs]


@pytest.fixture
def dashboard(require, zoo, home, tmp_path):
    require(CHROMIUM, "Chromium")
    source = shutil.copytree(zoo.parent, tmp_path / "zoo") / zoo.name
    running = Dashboard(home, source)
    try:
        with window(base_url=running.url) as first:
            running.context, running.errors = first.context, []
            first.context.set_default_timeout(PATIENCE)
            yield running
            assert not running.errors
    finally:
        running.stop()


def cards(page):
    return page.locator(".card.decidable").evaluate_all(CARDS)


def images(page):
    return [image for image, *_ in cards(page)]


def saved(page):
    page.wait_for_function("!annotatorOutbox.waiting.length")
    expect(page.locator("[data-saving=true]")).to_have_count(0)
    until_drawn(page)


def test_keys_during_a_reading_of_the_source_are_stored_on_the_cards_shown(dashboard):
    page = dashboard.open()
    names = images(page)
    dashboard.edit_by_hand("7-2.png", "odd")
    page.keyboard.type("ar" * 6, delay=400)
    expect(page.get_by_role("button", name="Newer results")).to_be_visible()
    page.keyboard.type("ar" * 5, delay=100)
    saved(page)
    assert dashboard.answers() == [(names[at], "animal", at % 2 == 0) for at in range(22)]
    assert [(one[0], one[2]) for one in cards(page)] == list(
        zip(names, ["accepted", "rejected"] * 11 + ["", ""], strict=True)
    )
    page.get_by_role("button", name="Newer results are ready").click()
    expect(page.locator("[data-status=accepted]")).to_have_count(0)
    assert images(page) and not set(images(page)) & set(names[:22])


def test_decisions_outlast_a_restart_a_reload_and_a_closed_tab(dashboard):
    page, closed = dashboard.open(), dashboard.open()
    names = images(page)
    page.keyboard.press("a")
    saved(page)
    closed.locator(".card").nth(9).hover()
    dashboard.stop()
    page.keyboard.type("arauu")
    closed.locator(".card button.rejected").nth(9).dispatch_event("click")
    expect(page.get_by_text("5 decisions are not saved yet")).to_be_visible()
    assert page.locator(".card.unsaved").count() == 1
    closed.close()
    dashboard.start()
    saved(page)
    made = [(names[0], "animal", True), (names[1], "animal", True)]
    assert dashboard.answers() == made
    assert images(page) == names

    page.keyboard.press("r")
    saved(page)
    page.reload()
    page.locator(".card").first.wait_for()
    saved(page)
    assert dashboard.answers() == [*made, (names[2], "animal", False), (names[9], "animal", False)]
    page.keyboard.press("u")  # It is still the same tab, and the closed one's step is not its own.
    saved(page)
    assert dashboard.answers() == [*made, (names[9], "animal", False)]


def test_undo_takes_back_only_this_tabs_steps(dashboard):
    one, other = dashboard.open(), dashboard.open()
    names = images(one)
    one.keyboard.type("as")
    saved(one)
    other.locator(".card button.accepted").nth(5).click()
    one.get_by_text("Results predate 2 decisions").wait_for()
    assert [status for *_, status in cards(one)][:6] == [
        "accepted",
        "skipped",
        "",
        "",
        "",
        "accepted",
    ]
    one.keyboard.type("uuu")
    one.get_by_text("This tab has nothing to undo").wait_for()
    saved(one)
    assert dashboard.answers() == [(names[5], "animal", True)]
    assert [status for *_, status in cards(one)][:6] == ["", "", "", "", "", "accepted"]


def test_cards_and_cursor_stay_through_a_rename_and_a_retraining(dashboard):
    page, other = dashboard.open(), dashboard.open("/review?method=jec")
    names = images(page)
    page.keyboard.type("aa")
    saved(page)
    Review(dashboard.source).rename("animal", "beast")
    page.keyboard.press("a")  # On a card that may still say “animal”.
    page.get_by_text("Add “beast”?").first.wait_for()
    page.wait_for_url("**tag=beast*")
    page.keyboard.press("r")
    saved(page)
    expect(page.get_by_role("button", name="Newer results")).to_be_hidden()

    other.get_by_role("button", name="Retrain").click()
    expect(page.get_by_role("button", name="Newer results")).to_be_visible()
    page.keyboard.press("a")
    saved(page)
    assert images(page) == names
    assert dashboard.answers()[2:] == [(names[at], "beast", at != 3) for at in (2, 3, 4)]
    assert "animal" not in open_collection(dashboard.source).tags
    page.keyboard.press("n")
    page.get_by_text("24 undecided").wait_for()


def test_undoing_a_rename_first_says_which_rule_rests_on_it(dashboard):
    review = Review(dashboard.source)
    review.rename("007", "bond")
    review.imply("bond", "spy")
    page = dashboard.context.new_page()
    page.goto("/history")
    undo = page.locator(".st-key-steps").get_by_role("button", name="Undo").last
    undo.click()
    expect(page.get_by_role("dialog")).to_contain_text("“bond” implies “spy” (does nothing without")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    until_drawn(page)
    assert len(review.history()) == 2
    undo.click()
    page.get_by_role("button", name="Undo it and 1 later step").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_text("Undone:").wait_for()
    assert review.history().empty


def test_an_untick_is_stored_at_once_also_after_the_tags_were_given(dashboard):
    page = dashboard.open("/tag?tab=Untagged in the collection&method=2pknn&by=By image")
    page.get_by_role("button", name="Add 1 machine tag").click()
    page.get_by_text("All are machine tags now").wait_for()
    box = page.get_by_role("checkbox", name="3-2.png")
    box.uncheck()
    saved(page)
    assert dashboard.answers() == [("3-2.png", ":red[x]", False)]
    assert not open_collection(dashboard.source).machine_tags
    box.check()
    saved(page)
    expect(box).to_be_checked()
    assert (dashboard.answers(), list(open_collection(dashboard.source).machine_tags)) == (
        [],
        ["3-2.png"],
    )


def test_search_in_the_menu_leaves_teaching(dashboard):
    page = dashboard.open("/search?teach=cat&method=jec")
    page.get_by_test_id("stSidebarNav").get_by_text("Search", exact=True).click()
    page.get_by_role("heading", name="Search", level=1).wait_for(timeout=20_000)
    assert "teach=" not in page.url


@pytest.mark.parametrize("seed", [2, 7])
def test_after_random_use_of_two_tabs_the_log_is_what_was_shown(dashboard, seed):
    """Each tab's keys, and the images that were under its cursor, say what the log must hold."""
    chance, review = random.Random(seed), Review(dashboard.source)
    # Their queues have no pair in common, so each key that shows an outcome is a step of its own.
    tabs = [
        dashboard.open(),
        dashboard.open("/review?method=jec&kind=Wrong tags&tag=dog&unlikely=true"),
    ]
    shown, names = {page: [] for page in tabs}, ["animal"]

    def decide(page):
        under = page.locator(".card.cursor").evaluate_all(CARDS)
        if page.locator(".leaving").count():
            return None
        if not under or under[0][2]:
            return page.keyboard.press("ArrowRight" if under else "n")
        (image, title, _), key = under[0], chance.choice("ar")
        page.keyboard.press(key)
        assert {one[0]: one[2] for one in cards(page)}[image] == (
            "accepted" if key == "a" else "rejected"
        )
        shown[page].append((image, page is tabs[0], title.startswith("Add") == (key == "a")))

    def undo(page):
        if shown[page]:
            page.keyboard.press("u")
            shown[page].pop()

    def rename(_):
        names.append(f"beast {len(names)}")
        review.rename(*names[-2:])

    def reload(page):
        page.reload()
        page.locator(".card.cursor").wait_for()

    def restart(_):
        dashboard.stop()
        for page in tabs:
            if not page.get_by_role("dialog").count():
                decide(page)
        dashboard.start()
        for page in tabs:
            expect(page.locator("[data-test-connection-state=CONNECTED]")).to_have_count(1)
            expect(page.get_by_role("dialog")).to_have_count(0)

    def edit(_):
        dashboard.edit_by_hand(f"7-{chance.randrange(2, 20)}.png", f"odd{chance.random()}")

    def pause(page):
        page.wait_for_timeout(chance.randrange(1500))

    actions = [decide] * 40 + [undo] * 8 + [pause] * 8 + [rename, edit, reload] * 2 + [restart]
    for action in chance.sample(actions, len(actions)):
        page = chance.choice(tabs)
        page.wait_for_function(
            "!annotatorOutbox.deciding.unhandled.some(one => one.type == 'page')"
        )
        action(page)
    for page in tabs:
        saved(page)
    logged = [
        (image, tag in names, present)
        for image, tag, present in dashboard.answers()
        if tag in [*names, "dog"]
    ]
    assert [[one for one in logged if one[1] == (page is tabs[0])] for page in tabs] == list(
        shown.values()
    )
    assert len(logged) > 20
    assert set(names[:-1]).isdisjoint(open_collection(dashboard.source).tags)
