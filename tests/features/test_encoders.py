import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from annotator import Features, load_model, save_model
from annotator.errors import InputError
from annotator.features import registry, text
from annotator.features.encoders import DINOV2, ENCODERS, SHORT_DINOV2, SIGLIP, load_pretrained
from annotator.features.files import write_features
from annotator.features.loading import (
    default_specs,
    describe_files,
    load_features,
    tag_vectors,
)
from annotator.formats.files import read_collection
from annotator.images import open_image
from annotator.utils.resources import DEMO


@given(st.integers(1, 3000), st.integers(1, 3000))
def test_dinov2_keeps_the_orientation_at_about_the_same_cost(width, height):
    across, down = DINOV2.input_size(Image.new("1", (width, height)))
    assert across % 14 == down % 14 == 0
    assert 160 <= across * down / 14**2 <= 192
    assert (across - down) * (width - height) >= 0


@pytest.mark.parametrize(("encoder", "size"), [(DINOV2, (224, 154)), (SHORT_DINOV2, (196, 140))])
def test_dinov2_equals_the_stock_model(with_torch, encoder, size):
    import torch

    stock = load_pretrained("AutoModel", DINOV2)
    pictures = [open_image(file) for file in read_collection(DEMO).files[5:8]]
    images = [one.resize(own) for one, own in zip(pictures, [size, size[::-1], size], strict=True)]
    [ours] = encoder.describe(images, {})
    for image, vector in zip(images, ours.values, strict=True):
        scaled = (np.asarray(image) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        with torch.no_grad():
            pixels = torch.tensor(scaled).float().permute(2, 0, 1)[None]
            output = stock(pixels, output_hidden_states=True)
            middle = sum(stock.layernorm(output.hidden_states[n][0, 0]) for n in (5, 6, 7, 8))
        [tokens] = output.last_hidden_state
        first, mean, middle = (p / p.norm() for p in (tokens[0], tokens[1:].mean(0), middle))
        expected = torch.cat([first, mean, 4 * middle])[: encoder.width]
        np.testing.assert_allclose(vector, expected / expected.norm(), atol=2e-5)


def test_a_version_1_model_describes_new_images_as_it_did(with_torch, tmp_path):
    """The scores are those that the release which wrote the file gave."""
    model = load_model(Path(__file__).parents[1] / "pipeline" / "models-v1" / "dinov2.annotator")
    save_model(model, tmp_path / "again")
    file = DEMO.parent / "images/animals/birds/acquila_architetto_franc_02.webp"
    for stored in (model, load_model(tmp_path / "again")):
        found, _ = stored.suggest_for_files([file], top=3)
        assert {one.tag: one.score for one in found} == pytest.approx(
            {"food": -0.68295, "menu": -0.68295, "feline": -0.73605}, abs=2e-4
        )
    longer = Features(DINOV2.describe([open_image(file)], {}))
    [best] = model.suggest(["eagle"], longer, top=1)
    assert best.score == pytest.approx(-0.683, abs=0.05)


def test_siglip_gives_the_reference_vector(with_torch, shared_data):
    image = open_image(read_collection(shared_data / "corel5k" / "tags.csv").files[0])
    reference = np.load(shared_data / "corel5k" / "siglip-base.npy")[0]
    assert SIGLIP.describe([image], {})[0].values[0] @ reference > 0.999


@pytest.mark.parametrize("encoder", ENCODERS.values(), ids=ENCODERS)
def test_a_vector_does_not_depend_on_its_batch(with_torch, encoder):
    images = [Image.new("RGB", size) for size in [(1, 1), (90, 60)]]
    images.append(Image.effect_noise((90, 60), 40).convert("RGB"))
    [together], [alone] = encoder.describe(images, {}), encoder.describe(images[2:], {})
    np.testing.assert_allclose(together.values[2:], alone.values, atol=2e-6)
    np.testing.assert_allclose(np.linalg.norm(together.values, axis=1), 1, rtol=1e-5)


def test_new_images_agree_with_the_demos_shipped_vectors(with_torch):
    collection, features, recipe = load_features(read_collection(DEMO))
    fresh, _, _ = describe_files(collection.files[::1000], recipe)
    assert fresh.names == features.names == ("dinov2", "siglip")
    for new, shipped in zip(fresh, features[::1000], strict=True):
        assert (new.values * shipped.values).sum(axis=1).min() > 0.999


@pytest.mark.parametrize("encoder", [DINOV2, SHORT_DINOV2])
def test_images_added_after_an_encoders_file_are_encoded(with_torch, album, encoder):
    collection = album.add(2)
    stored = np.eye(2, encoder.width) - 0.5
    (album.folder / "features").mkdir()
    write_features(album.folder / "features" / "mine.npz", collection.images, stored, "dinov2")
    collection, [descriptor], _ = load_features(album.add(1))
    [added] = encoder.describe([open_image(collection.files[2])], {})
    np.testing.assert_array_equal(descriptor.values, np.vstack([stored, added.values]))


def test_a_new_tag_is_read_by_the_text_tower_once(with_torch, monkeypatch):
    described = load_features(read_collection(DEMO), ["siglip"])
    collection = described.collection
    renamed = described._replace(collection=collection.with_tags([["Tiger", "food"]]))
    _, vectors = tag_vectors(renamed)
    scores = described.features.descriptors[0].values @ vectors[1]
    assert all("tig" in collection.images[row] for row in np.argsort(-scores)[:5])
    monkeypatch.setattr(text, "encode_tags", lambda tags: pytest.fail("encoded again"))
    np.testing.assert_array_equal(tag_vectors(renamed)[1], vectors)


def test_without_the_extra(without_torch, album):
    assert default_specs(album.add(2)) == ["classic"]
    assert set(registry.NAMES) - set(registry.available()) == {"dinov2", "dinov2-768", "siglip"}
    with pytest.raises(InputError, match=r"\[deep\].*--features classic"):
        load_features(album.read(), ["siglip"])
    with pytest.raises(InputError, match=r"dinov2.*\[deep\]"):
        describe_files([], load_features(read_collection(DEMO)).recipe)


def test_a_failed_download_says_what_to_do(with_torch, album, tmp_path):
    album.add(4)
    command = [sys.executable, "-c", "from annotator.cli import main; main()", "evaluate"]
    command += [album.folder / "tags.csv", "--features", "dinov2"]
    empty = {"HF_HUB_CACHE": str(tmp_path / "models"), "HF_HUB_OFFLINE": "1"}
    result = subprocess.run(command, env=os.environ | empty, capture_output=True, text=True)
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert "Could not download facebook/dinov2-small" in result.stderr


def test_the_callers_thread_count_is_left_as_it_was(album, with_torch):
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        load_features(album.add(20), ["dinov2"])
        DINOV2.describe([Image.new("RGB", (40, 30))], {})
        with ThreadPoolExecutor(1) as fresh:
            assert torch.get_num_threads() == fresh.submit(torch.get_num_threads).result() == 3
    finally:
        torch.set_num_threads(before)
