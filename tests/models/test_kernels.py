"""The kernels against NumPy, and their place in the cache."""

import shutil
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vivavoce.audio.decode import load
from vivavoce.backends.whisper import packing
from vivavoce.backends.whisper.engine import DecodingTask, Whisper, choices, prepare
from vivavoce.backends.whisper.graph_network import GraphNetwork
from vivavoce.backends.whisper.kernel_network import KernelNetwork
from vivavoce.backends.whisper.spec import Spec
from vivavoce.models.graph import quantize_rows
from vivavoce.models.kernels import BLOCK, MOST_KEYS, PANEL, TILE, program
from vivavoce.models.kernels.program import Program, address, load_kernels
from vivavoce.models.store import Store

KERNELS = load_kernels(Store())
EXAMPLE = Path(__file__).parents[2] / "examples" / "concert.opus"
WIDE, VNNI = {"+avx512bw"}, {"+avx512vnni", "+avxvnni"}

pytestmark = pytest.mark.skipif(not KERNELS, reason="the kernels need Linux and AVX2")
seeds = st.integers(0, 2**32 - 1)


def run(*steps):
    whole = Program(KERNELS)
    for step in steps:
        whole.add(*step)
    whole.run()


def softmax(scores):
    shares = np.exp(scores - scores.max(-1, keepdims=True))
    return shares / shares.sum(-1, keepdims=True)


@pytest.mark.parametrize("lacking", [set(), WIDE, VNNI, WIDE | VNNI])
def test_the_product_is_exact_with_each_kind_of_instructions(lacking, monkeypatch):
    """Older processors are stood for by leaving this one's newer instructions unused."""
    from numba import njit

    from vivavoce.models.kernels import intrinsics

    found, product = intrinsics._features, intrinsics.product
    monkeypatch.setattr(intrinsics, "_features", lambda context: set(found(context)) - lacking)
    multiply, rng = njit(lambda *arrays: product(*arrays)), np.random.default_rng(0)
    weights = quantize_rows(np.sign(rng.standard_normal((PANEL, 32), np.float32)) + 0.1)[0]
    for dtype, values, group in ((np.uint8, [0, 77, 255], 4), (np.int16, [-4000, 5, 4000], 2)):
        panel = weights.reshape(PANEL, -1, group).transpose(1, 0, 2).ravel()
        for height in range(1, TILE + 1):
            rows, out = rng.choice(values, (height, 32)).astype(dtype), np.zeros((TILE, PANEL), "f")
            multiply(out, rows, panel)
            assert (out[:height] == rows.astype(int) @ weights.T).all()
            assert not out[height:].any()


@settings(max_examples=25)
@given(seeds, st.integers(1, BLOCK + 9))
def test_bytes_keep_a_row_within_half_a_step_and_zero_exactly(seed, rows):
    rng = np.random.default_rng(seed)
    x = (rng.standard_normal((rows, 128)) * 10 ** rng.uniform(-3, 3, (rows, 1))).astype("f")
    x[:, 0], x[rows // 2] = 0, np.abs(x[rows // 2]) * (seed % 2) * (np.arange(128) > 0)
    small, ranges = np.zeros(x.shape, np.uint8), np.zeros((rows, 2), "f")
    run(("quantize", -(-rows // BLOCK), x, small, ranges))
    errors = np.abs(ranges[:, :1] + ranges[:, 1:] * small - x) / ranges[:, 1:]
    assert errors.max() < 0.501
    assert errors[:, 0].max() < 0.001


def test_gelu_and_log_softmax_are_right_far_out():
    from scipy import special

    x = np.linspace(-300, 300, 60_001, dtype="f")[None]
    activated, normalised = x.copy(), x.copy()
    run(("gelu", 1, activated), ("log_softmax", 1, normalised, x.size))
    np.testing.assert_allclose(activated, x * special.ndtr(x), atol=1e-4, rtol=1e-5)
    np.testing.assert_allclose(normalised, special.log_softmax(x.astype(float)), atol=1e-3)


@settings(max_examples=25)
@given(seeds, st.sampled_from([1, 2, 63, 64, 65, 701, 1500]), st.sampled_from([0, 0.05, 0.4]))
def test_attention_is_right_whether_it_is_flat_or_sharp(seed, count, sharpness):
    rng, rows = np.random.default_rng(seed), min(count, 8)
    x = rng.standard_normal((count, 3 * PANEL), np.float32)
    x[:, :PANEL] *= sharpness
    x[:, PANEL:] += 3  # Keys share an offset, and equal values make the largest sums.
    padded = count + -count % PANEL
    weights = np.where(np.arange(padded) < count, rng.uniform(0, 1, padded), -1e9).astype("f")
    memory = np.zeros((padded, 2 * PANEL + 8), np.uint8)
    out, maps = np.zeros((rows, PANEL), "f"), np.zeros((rows, 1, MOST_KEYS), "f")
    groups = np.array([[0, rows, count, address(memory), address(weights)]])
    run(
        ("store_memory", 1, x, 0, address(memory), PANEL),
        ("attend", 1, x, groups, 0, np.zeros(1, np.int64), out, maps),
    )
    queries, keys, values = np.split(x, 3, axis=1)
    shares = softmax(queries[:rows] @ keys.T + weights[:count])
    np.testing.assert_allclose(maps[:, 0, :count], shares, atol=0.03)
    np.testing.assert_allclose(out, shares @ values, atol=0.12)


@pytest.fixture
def copied(tmp_path):
    """Tiny's graphs in a cache of their own, as if it were copied from another machine."""
    name, folder = prepare(choices("tiny"), Store())
    own = shutil.copytree(
        folder, tmp_path / "recognizer" / name, ignore=shutil.ignore_patterns("packed*", "checked*")
    )
    shutil.copytree(folder.parent / "kernels", own.parent / "kernels")
    return own


def heard(folder):
    whisper = Whisper.load("tiny", Store(folder.parents[1], offline=True))
    encoding = whisper.encode_to_decode(load(EXAMPLE))
    [[best]] = whisper.decode(encoding, "fr", [DecodingTask("transcribe")])
    assert "dimanche" in whisper.vocabulary.text(best.tokens)
    return type(whisper.network)


def test_packed_weights_are_made_offline_and_made_again_when_damaged(copied):
    assert heard(copied) is KernelNetwork
    (path,) = copied.glob("packed-*/weights.bin")
    with path.open("rb+") as file:
        file.write(bytes(1 << 22))
    assert heard(copied) is KernelNetwork


def test_kernels_that_disagree_give_way_to_the_graphs(copied, monkeypatch):
    def halved(graph, at, linear=packing._GraphWeights._linear):
        matrix, scales, bias = linear(graph, at)
        return matrix, scales / 2, bias

    monkeypatch.setattr(packing._GraphWeights, "_linear", halved)
    assert heard(copied) is GraphNetwork


def test_a_machine_on_which_numba_fails_is_served_by_the_graphs(copied, monkeypatch, caplog):
    shutil.rmtree(copied.parent / "kernels")
    monkeypatch.setattr(program, "_compiled", lambda: import_module("no_numba"))
    assert heard(copied) is GraphNetwork
    assert "run slower" in caplog.text


def test_a_whisper_of_other_proportions_is_not_packed(copied, tmp_path):
    spec = Spec.load(copied)
    replace(spec, width=spec.width + PANEL, heads=spec.heads + 1).save(copied)
    packing.write_packed(copied, tmp_path)
    assert not packing.read_packed(tmp_path)


def test_a_cache_that_cannot_be_written_is_served_by_the_graphs(copied):
    (copied / "packed-1.lock").mkdir()  # Permissions would not stop the root user.
    assert heard(copied) is GraphNetwork
