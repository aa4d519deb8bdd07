import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from annotator import Features, load_model, save_model
from annotator.features import text
from annotator.features.encoders import DINOV2, ENCODERS, SHORT_DINOV2, SIGLIP, SIGLIP2, unit_rows
from annotator.features.files import write_features
from annotator.features.loading import (
    default_specs,
    describe_files,
    load_features,
    tag_vectors,
)
from annotator.formats.files import read_collection
from annotator.images import open_image
from annotator.search.index import Index
from annotator.utils.resources import DEMO


def stock_model(encoder, kind="AutoModel"):
    import transformers

    repository, revision, *_ = encoder.weights
    return getattr(transformers, kind).from_pretrained(repository, revision=revision)


@given(st.integers(1, 3000), st.integers(1, 3000))
def test_dinov2_keeps_the_orientation_at_about_the_same_cost(width, height):
    across, down = DINOV2.input_size(Image.new("1", (width, height)))
    assert across % 14 == down % 14 == 0
    assert 160 <= across * down / 14**2 <= 192
    assert (across - down) * (width - height) >= 0


@pytest.mark.parametrize(("encoder", "size"), [(DINOV2, (224, 154)), (SHORT_DINOV2, (196, 140))])
def test_dinov2_equals_the_stock_model(with_torch, with_weights, encoder, size):
    import torch

    with_weights(DINOV2)
    stock = stock_model(DINOV2)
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


def test_a_version_1_model_describes_new_images_as_it_did(with_weights, tmp_path):
    """The scores are those that the release which wrote the file gave."""
    with_weights(DINOV2)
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


def test_siglip2_in_8_bits_is_close_to_the_stock_model(with_torch, with_weights):
    import torch

    with_weights(SIGLIP2)
    stock = stock_model(SIGLIP2, "SiglipVisionModel")
    images = [open_image(file) for file in read_collection(DEMO).files[::700]]
    [ours] = SIGLIP2.describe(images, {})
    resized = np.array([one.resize((224, 224), Image.Resampling.BILINEAR) for one in images])
    with torch.no_grad():
        output = stock(torch.tensor(resized / 127.5 - 1).float().permute(0, 3, 1, 2))
        grid = output.last_hidden_state.unflatten(1, (14, 14))
        top_right = stock.head(grid[:, :4, 10:].flatten(1, 2))
    # Drawings on white lose more to rounding than photos do.
    assert (ours.values * unit_rows(output.pooler_output.numpy())).sum(axis=1).mean() > 0.98
    cosines = np.einsum("iwi->iw", ours.regions.cosines(unit_rows(top_right.numpy())))
    assert cosines[:, 3].mean() > 0.97 and cosines.mean(axis=0).argmax() == 3
    np.testing.assert_allclose(ours.regions.boxes[3], [10 / 14, 0, 1, 4 / 14])


@pytest.mark.parametrize(("encoder", "least"), [(SIGLIP, 0.99999), (SIGLIP2, 0.995)])
def test_texts_are_read_as_the_stock_model_reads_them(with_torch, with_weights, encoder, least):
    import torch

    with_weights(encoder)
    tags = ["Polar_bear", "Straßenbahn, 夜", "very " * 80]
    tokens = stock_model(encoder, "AutoTokenizer")(
        text.prompts(tags, encoder.prompt), padding="max_length", truncation=True, max_length=64
    )
    with torch.no_grad():
        expected = stock_model(encoder, "SiglipTextModel")(torch.tensor(tokens["input_ids"]))
    ours = text.encode_tags([*tags, "stray \udcff byte"], encoder)[:3]
    assert (ours * unit_rows(expected.pooler_output.numpy())).sum(axis=1).min() > least


def test_a_phrase_is_found_in_other_languages(with_weights):
    with_weights(SIGLIP2)
    described = load_features(read_collection(DEMO), ["siglip2"])
    index = Index(described)
    for phrase in ("Gitarre", "guitare", "guitarra"):
        assert "guitar" in index.images[index.search(described.collection, phrase).rows[0]]


def test_siglip_gives_the_reference_vector(with_weights, shared_data):
    with_weights(SIGLIP)
    image = open_image(read_collection(shared_data / "corel5k" / "tags.csv").files[0])
    reference = np.load(shared_data / "corel5k" / "siglip-base.npy")[0]
    assert SIGLIP.describe([image], {})[0].values[0] @ reference > 0.999


@pytest.mark.parametrize("encoder", ENCODERS.values(), ids=ENCODERS)
def test_a_vector_does_not_depend_on_its_batch(with_weights, encoder):
    with_weights(encoder)
    images = [Image.new("RGB", size) for size in [(1, 1), (90, 60)]]
    images.append(Image.effect_noise((90, 60), 40).convert("RGB"))
    [together], [alone] = encoder.describe(images, {}), encoder.describe(images[2:], {})
    np.testing.assert_allclose(together.values[2:], alone.values, atol=2e-6)
    np.testing.assert_allclose(np.linalg.norm(together.values, axis=1), 1, rtol=1e-5)


def test_new_images_agree_with_the_demos_shipped_vectors(with_weights):
    with_weights(DINOV2, SIGLIP2)
    collection, features, recipe = load_features(read_collection(DEMO))
    fresh, _, _ = describe_files(collection.files[::1000], recipe)
    assert fresh.names == features.names == ("dinov2", "siglip2")
    # Another kind of CPU may round siglip2's 8-bit products the other way.
    for new, shipped, least in zip(fresh, features[::1000], (0.999, 0.98), strict=True):
        assert (new.values * shipped.values).sum(axis=1).min() > least


@pytest.mark.parametrize("encoder", [DINOV2, SHORT_DINOV2])
def test_images_added_after_an_encoders_file_are_encoded(with_weights, album, encoder):
    with_weights(DINOV2)
    collection = album.add(2)
    stored = np.eye(2, encoder.width) - 0.5
    (album.folder / "features").mkdir()
    write_features(album.folder / "features" / "mine.npz", collection.images, stored, "dinov2")
    collection, [descriptor], _ = load_features(album.add(1))
    [added] = encoder.describe([open_image(collection.files[2])], {})
    np.testing.assert_array_equal(descriptor.values, np.vstack([stored, added.values]))


def test_a_new_tag_is_read_by_the_text_tower_once(with_weights, monkeypatch):
    with_weights(SIGLIP2)
    described = load_features(read_collection(DEMO), ["siglip2"])
    collection = described.collection
    renamed = described._replace(collection=collection.with_tags([["Tiger", "food"]]))
    _, vectors = tag_vectors(renamed)
    scores = described.features.descriptors[0].values @ vectors[1]
    assert all("tig" in collection.images[row] for row in np.argsort(-scores)[:5])
    monkeypatch.setattr(text, "encode_tags", lambda *_: pytest.fail("encoded again"))
    np.testing.assert_array_equal(tag_vectors(renamed)[1], vectors)


def test_the_default_needs_neither_torch_nor_transformers(with_weights, album, tmp_path):
    with_weights(SIGLIP2)
    assert default_specs(album.add(2)) == ["siglip2"]
    search = ["search", album.folder / "tags.csv", "ein Mosaik", "--out", tmp_path / "found.csv"]
    command = [sys.executable, "-X", "importtime", "-m", "annotator", *search]
    said = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    imported = {line.split()[-1] for line in said.splitlines() if line.startswith("import time")}
    assert "onnxruntime" in imported and imported.isdisjoint({"torch", "transformers"})
    assert len((tmp_path / "found.csv").read_text().splitlines()) == 3


@pytest.mark.parametrize(
    ("asked", "named"),
    [((), "google/siglip2-base-patch16-224 (1.5 GB)"), (("--features", "dinov2"), "dinov2-small")],
)
def test_a_failed_download_says_what_to_do(annotator, unloaded, album, asked, named):
    album.add(4)
    code, _, said = annotator("evaluate", album.folder / "tags.csv", *asked)
    assert code == 2 and "Traceback" not in said
    assert named in said.partition("Could not download")[2] and "--features classic" in said
