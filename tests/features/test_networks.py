"""The graphs and their weights, on a tiny SigLIP with random weights and a stand-in for the Hub."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import constants as hub
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from annotator.errors import InputError
from annotator.features.encoders import unit_rows
from annotator.features.networks import towers
from annotator.features.networks.graph import quantised
from annotator.features.networks.runtime import Network
from annotator.features.networks.weights import TENSORS, Weights
from annotator.storage.cache import Cache
from annotator.utils.progress import listening

TINY = Weights("someone/tiny", "1" * 40, 3)
WINDOWS = np.array([[1, 1, 1, 1], [0, 1, 0, 1]], bool)
PIXELS = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "HF_HUB_CACHE", str(tmp_path / "hub"))
    return tmp_path / "hub"


@pytest.fixture
def stock(with_torch, hub_cache):
    """transformers' own model, whose weights lie where a download would have put them."""
    import torch
    import transformers

    layers = {"hidden_size": 128, "num_attention_heads": 2, "num_hidden_layers": 2}
    layers["intermediate_size"] = 64
    config = transformers.SiglipConfig(
        text_config=layers | {"vocab_size": 9},
        vision_config=layers | {"image_size": 32, "patch_size": 16},
    )
    torch.manual_seed(0)
    model = transformers.SiglipModel(config).eval().requires_grad_(False)
    for weight in model.parameters():  # Biases start at zero, where a lost one would not show.
        weight += 0.05 * torch.randn_like(weight)
    model.save_pretrained(hub_cache / "models--someone--tiny" / "snapshots" / TINY.revision)
    return model


@pytest.mark.parametrize(("int8", "tolerance"), [(False, 1e-5), (True, 0.015)])
def test_both_towers_equal_the_stock_models(stock, int8, tolerance):
    import torch

    output = stock.vision_model(torch.tensor(PIXELS / 127.5 - 1).float().permute(2, 0, 1)[None])
    window = stock.vision_model.head(output.last_hidden_state[:, WINDOWS[1]])
    words = torch.arange(64)[None] % 9
    expected = torch.cat([output.pooler_output, window, stock.text_model(words).pooler_output])
    rows = stock.text_model.embeddings.token_embedding(words).numpy()
    image = Network(TINY, "siglip_image", WINDOWS, int8=int8)(PIXELS)
    found = np.vstack([image, Network(TINY, "siglip_text", int8=int8)(rows)])
    np.testing.assert_allclose(unit_rows(found), unit_rows(expected.numpy()), atol=tolerance)


@given(arrays(np.float32, (3, 8), elements=st.floats(-1000, 1000, width=32)))
def test_no_pair_of_products_can_overflow_16_bits(weight):
    """Which is where a CPU without VNNI would clip them."""
    levels, scales = quantised(weight)
    pairs = 255 * levels.reshape(3, -1, 2).astype(int)
    assert pairs.clip(min=0).sum(axis=2).max() < 2**15
    assert pairs.clip(max=0).sum(axis=2).min() >= -(2**15)
    assert (np.abs(levels * scales[:, None] - weight) <= 0.501 * scales[:, None]).all()


def test_weights_are_converted_once_and_again_if_that_is_damaged(stock, monkeypatch):
    expected = Network(TINY, "siglip_image", WINDOWS, int8=True)(PIXELS)
    [entry] = Cache().entries()
    entry.path.write_bytes(entry.path.read_bytes()[:-100])
    for _ in range(2):
        found = Network(TINY, "siglip_image", WINDOWS, int8=True)(PIXELS)
        np.testing.assert_array_equal(found, expected)
        monkeypatch.setattr(towers, "siglip_image", lambda *_: pytest.fail("converted again"))


def test_damaged_weights_say_what_to_delete(stock):
    TINY.path(TENSORS).write_text("cut")
    with pytest.raises(InputError, match=r"is damaged.*Delete .*models--someone--tiny, "):
        Network(TINY, "siglip_text", int8=True)


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize("starts", [True, False])
def test_a_gpu_gets_float32_unless_it_cannot_start(stock, monkeypatch, starts):
    expected = Network(TINY, "siglip_image", WINDOWS, int8=not starts)(PIXELS)

    class Session(onnxruntime.InferenceSession):
        def __init__(self, graph, options, providers):
            super().__init__(graph, options, providers[-1:])
            self.get_providers = lambda: providers if starts else providers[-1:]

    both = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: both)
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    found = Network(TINY, "siglip_image", WINDOWS, int8=True)(PIXELS)
    np.testing.assert_array_equal(found, expected)


@pytest.fixture
def served(hub_cache, monkeypatch):
    """A Hub on loopback that has one file. Gives the paths that were downloaded from it."""
    content, downloads = bytes(25_000_000), []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.send_header("Content-Length", len(content))
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("X-Repo-Commit", TINY.revision)
            self.end_headers()

        def do_GET(self):
            downloads.append(self.path)
            self.do_HEAD()
            self.wfile.write(content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = hub.HUGGINGFACE_CO_URL_TEMPLATE.replace(hub.ENDPOINT, address)
        monkeypatch.setattr(hub, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(hub, "ENDPOINT", address)
        monkeypatch.setattr(hub, "HF_HUB_OFFLINE", False)
        yield downloads
        server.shutdown()


def test_a_download_happens_once_and_tells_its_size_and_progress(served, capfd):
    heard = []

    class Listener:
        say = heard.append

        def advance(self, task, done, total):
            heard.append((done, total))

    with listening(Listener()):
        assert not TINY.are_here
        assert TINY.path(TENSORS).stat().st_size == TINY.path(TENSORS).stat().st_size == 25_000_000
    assert [one for one in served if "/resolve/" in one] == [
        f"/someone/tiny/resolve/{TINY.revision}/{TENSORS}"
    ]
    assert heard[0] == "Downloading someone/tiny (3 MB). This happens once."
    assert heard[1][0] < 25 and heard[-1] == (25, 25) and "%|" not in capfd.readouterr().err
