import re

import numpy as np
import pytest

from annotator import Review, open_collection
from annotator.review.steps import BY_HAND

UNTAGGED = {"tab": "Untagged in the collection", "method": "2pknn"}


@pytest.fixture
def partly(small):
    """Three subjects of 30 images. A third of the first two are tagged."""
    random = np.random.default_rng(0)
    vectors = random.normal(size=(3, 16)).repeat(30, axis=0) + random.normal(0, 0.4, (90, 16))
    tags = [[("cat", "dog")[n // 30]] if n < 60 and n % 3 == 0 else [] for n in range(90)]
    return small(tags, ("train",), vectors)


def test_what_is_unticked_or_just_tagged_gets_no_machine_tag(tab, partly):
    page = tab("explore/tag", partly, by="By image", **UNTAGGED)
    offered = int(re.search(r"for (\d+) images", page.says)[1])
    unticked, tagged = (card["image"] for card in page.cards[:2])
    page.untick(page.cards[0])
    page.session_state["view"].shared.log.decide([(tagged, "lynx", True)], BY_HAND)
    page.press(f"Add {offered - 1} machine tags")
    collection = open_collection(partly)
    assert len(collection.machine_tags) == offered - 2 > 30
    assert not {unticked, tagged} & set(collection.machine_tags)
    assert collection.verdicts["cat"] == {unticked: False}


def test_a_new_subject_is_named_and_then_given_to_the_rest(tab, partly):
    page = tab("explore/tag", partly, by="New subjects", **UNTAGGED)
    shown = [card["image"] for card in page.cards]
    assert len(shown) == 16 and all(int(image[:-4]) >= 60 for image in shown)
    assert "A tag cannot be empty" in page.press("Tag the ticked").toast[0].value
    page.text_input[0].set_value("train")
    assert "train** is on 16 images" in page.press("Tag the ticked").says
    page.press("Retrain").visit("explore/tag", tag="train", **UNTAGGED)
    assert {card["image"] for card in page.cards} == {f"{n}.png" for n in range(60, 90)} - {*shown}


def test_a_phrase_needs_siglip_but_an_example_does_not(tab, partly):
    page = tab("explore/search", partly, q="train")
    assert "Use SigLIP" in [button.label for button in page.button] and not page.cards
    page.visit("explore/search", like="70.png").text_input(key="new tag").set_value("Rex")
    page.press("Make this a tag")
    assert len(page.cards) == 24 and all(int(card["image"][:-4]) >= 60 for card in page.cards)
    assert Review(partly).collection.verdicts == {"rex": {"70.png": True}}


def test_the_demo_downloads_the_text_model_only_when_asked(tab):
    offer = "Download the text model (1.5 GB) to read any phrase"
    page = tab("explore/search", "demo", q="red apples")
    assert page.cards and offer not in [button.label for button in page.button]
    assert not page.visit("explore/search", q="xylophone").cards and not page.error
    page.button[[button.label for button in page.button].index(offer)].click().run()
    assert "Could not download" in page.says


def test_a_file_is_searched_for_and_can_start_a_tag(tab, zoo):
    page = tab("explore/search", launch={"features": ["rgb"]})
    page.file_uploader[0].upload("mine.png", (zoo.parent / "6-1.png").read_bytes())
    assert "6-1.png" in [card["image"] for card in page.draw().cards[1:4]]
    page.text_input(key="new tag").set_value("Rex")
    first = page.press("Make this a tag").cards[0]
    assert "1 image** has “Rex”" in page.decide("accepted", [first]).says


def test_a_few_stray_tags_are_proposed_for_nothing(tab, small):
    vectors = np.random.default_rng(0).normal(size=(40, 16))
    source = small([[f"tag {n}"] if n < 6 else [] for n in range(40)], ("train",), vectors)
    page = tab("explore/tag", source, tab=UNTAGGED["tab"])
    assert "No tag is likely enough" in page.says and not page.cards
