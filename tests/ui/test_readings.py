"""How the dashboard reads a folder of photos, and goes on reading it."""

import pytest
from PIL import Image

from annotator import Review, open_collection
from annotator.features import registry
from annotator.ui.session import sources, transfer
from annotator.ui.session.recent import recent_collections, remember

AS_ALBUMS, AS_TAGS = "Read the folders as albums", "Read each folder as a tag"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Classic descriptors stand in for the encoders."""
    monkeypatch.setattr(registry, "DEFAULT", "rgb")
    monkeypatch.setattr(registry, "OFFERED", ("rgb", "hsv"))

    def make(*names):
        for at in range(12):
            file = tmp_path / "holiday" / names[at % len(names)] / f"IMG_{at}.jpg"
            file.parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (48, 48), (20 * at, 90, 200 - 15 * at)).save(file)
        return tmp_path / "holiday"

    return make


def read(page):
    view = page.session_state["view"]
    return view.now.collection.format, view.now.collection.tags, view.specs


def restart():
    sources._read_launch_arguments.cache_clear()


def test_overview_switches_the_reading_in_one_click_and_it_is_remembered(tab, folder, zoo):
    source = folder("Rome", "Family")
    remember(zoo)
    page = tab("start/overview", source)
    assert read(page) == ("folders", ("Family", "Rome"), ("rgb",))
    page.session_state["view"].shared.log.decide([("Rome/IMG_0.jpg", "ruin", True)])
    assert read(page.press(AS_ALBUMS)) == ("photos", (), ("rgb",))
    for other in (zoo, source):
        page.selectbox(key="collection").set_value(str(other))
        page.draw()
    assert read(page) == ("photos", (), ("rgb",))
    restart()
    page = tab("start/overview", source)
    assert read(page) == ("photos", (), ("rgb",))
    assert read(page.press(AS_TAGS)) == ("folders", ("Family", "Rome", "ruin"), ("rgb",))


def test_albums_keep_their_decisions_while_the_folders_are_read_as_tags(tab, folder):
    page = tab("start/overview", folder("2021 Rome", "2022 Oslo"))
    page.session_state["view"].shared.log.decide([("2021 Rome/IMG_0.jpg", "ruin", True)])
    assert read(page.draw().press(AS_TAGS))[1] == ("2021 Rome", "2022 Oslo")
    assert read(page.press(AS_ALBUMS))[1] == ("ruin",)


@pytest.mark.parametrize(("before", "after"), [(None, "rgb"), ("hsv", "hsv"), ("lab", "lab")])
def test_open_offers_the_other_reading_with_its_features(tab, folder, before, after):
    source = folder("Rome", "Family")
    if before:
        remember(source, features=[before])
    page = tab("start/open")
    page.text_input(key="path").set_value(str(source))
    assert page.draw().multiselect[0].value == [before or "rgb"]
    assert page.press(AS_ALBUMS).multiselect[0].value == [after]
    assert read(page.press("Open this collection")) == ("photos", (), (after,))


def test_a_table_and_a_flat_folder_have_no_other_reading(tab, folder, zoo):
    for source in (folder(""), zoo):
        assert {AS_ALBUMS, AS_TAGS}.isdisjoint(
            b.label for b in tab("start/overview", source).button
        )


def test_the_sidebars_features_are_remembered_for_the_collection(tab, folder, zoo):
    remember(zoo)
    page = tab("fix/history", source := folder("Rome", "Family"))
    page.selectbox(key="features").set_value("hsv")
    for other in (zoo, source):
        page.draw().selectbox(key="collection").set_value(str(other))
    assert read(page.draw())[2] == ("hsv",)
    assert {one.source: one.features for one in recent_collections()}[str(zoo)] == ()


def test_open_can_keep_tags_apart_that_differ_in_case(tab, small):
    page = tab("start/open")
    page.text_input(key="path").set_value(str(small([["a"], ["A"], ["b"]])))
    assert page.draw().figures["Tags"] == "2"
    next(box for box in page.selectbox if box.label == "Tag case").set_value("keep")
    assert page.draw().press("Open this collection").figures["Tags"] == "3"


@pytest.mark.parametrize("rows", [3, 12])
@pytest.mark.parametrize("is_reviewed", [False, True])
def test_a_table_saved_into_an_open_folder_does_not_take_it_over(tab, folder, rows, is_reviewed):
    page = tab("fix/history", source := folder(""))
    if is_reviewed:
        Review(source).decide([("IMG_0.jpg", "sea", True)])
    first = page.session_state["view"].shared
    prints = "".join(f"IMG_{at}.jpg;10x15;2\n" for at in range(rows))
    (source / "prints.csv").write_text(f"Photo;Size;Copies\n{prints}")
    page.visit("fix/export")
    assert page.session_state["view"].shared is not first
    restart()
    for one in (page, tab("fix/export", source)):
        assert read(one)[:2] == ("photos", ("sea",) * is_reviewed)
        assert len(one.session_state["view"].now.collection) == 12


@pytest.mark.parametrize("format", ["xmp", "txt"])
def test_sidecars_at_the_offered_path_do_not_reach_the_photos_own_collection(folder, format):
    source = folder("")
    (table := source / "prints.csv").write_text("Photo;Size\nIMG_1.jpg;10x15\nIMG_2.jpg;13x18\n")
    out = transfer.suggested_path(open_collection(table), format)
    assert out == source.with_name("holiday-prints-corrected")
    Review(table).export(format, out)
    own = open_collection(source)
    assert (len(own), own.tags) == (12, ())
