import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vivavoce.backends.kokoro.convolution import Convolution, downsample, upsample
from vivavoce.backends.synthesis.convolution import Int8Convolution, pack
from vivavoce.models.kernels.program import Program, load_kernels
from vivavoce.models.store import Store

KERNELS = load_kernels(Store())
needs_kernels = pytest.mark.skipif(not KERNELS, reason="the kernels need Linux and AVX2")


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def direct(x, weight, dilation=1):
    length = len(x) - (len(weight) - 1) * dilation
    return sum(x[tap * dilation :][:length] @ matrix for tap, matrix in enumerate(weight))


@given(st.sampled_from([3, 7, 11]), st.sampled_from([1, 3, 5]), st.integers(1, 6000))
def test_the_fast_convolution_is_the_direct_one(taps, dilation, length):
    x, weight, bias = normal(length, 4), normal(taps, 4, 3), normal(3)
    margin = taps // 2 * dilation
    wanted = direct(np.pad(np.cos(x), ((margin, margin), (0, 0))), weight, dilation) + bias
    found = Convolution(weight, bias, dilation)(x, np.cos)
    assert found.shape == wanted.shape and np.allclose(found, wanted, atol=2e-3)


def on_kernels(x, weight, bias, dilation=1, **more):
    layer = Int8Convolution(pack("a", weight, bias, dilation, len(weight) // 2, 0.1), "a")
    y = layer.add(program := Program(KERNELS), x, **more)
    program.run()
    return y


@needs_kernels
@pytest.mark.parametrize(
    "shape", [(3, 32, 32), (7, 32, 32), (2, 64, 128), (5, 256, 64), (11, 128, 128), (7, 256, 128)]
)
@settings(max_examples=20)
@given(
    st.sampled_from([1, 2, 3, 5, 12]),
    st.integers(1, 1100),
    st.booleans(),
)
def test_the_int8_convolution_is_near_the_direct_one(shape, dilation, length, snake):
    x, weight, bias = normal(length, shape[1]), normal(*shape), normal(shape[2])
    norm, margin = normal(2, shape[1]) if snake else None, shape[0] // 2 * dilation
    u = x * norm[0] + norm[1] if snake else x
    active = u + np.sin(u) ** 2 if snake else np.maximum(u, u / 10)
    wanted = direct(np.pad(active, ((margin, margin), (0, 0))), weight, dilation) + bias
    residual = 10 * normal(*wanted.shape)
    found = on_kernels(x, weight, bias, dilation, residual=residual, snake=norm) - residual
    assert np.abs(found - wanted).max() < 0.03 * np.abs(wanted).max()


@needs_kernels
@pytest.mark.parametrize(("taps", "width"), [(3, 32), (7, 128)])
def test_rounding_adds_no_hiss_to_a_quiet_stretch_beside_a_loud_one(taps, width):
    x, weight = np.abs(normal(4000, width)), normal(taps, width, width)
    x[2000:] /= 1000
    found = on_kernels(x, weight, np.zeros(width, np.float32))[3000 + taps // 2 : -(taps // 2)]
    assert np.std(found - direct(x[3000:], weight)) < 0.02 * np.std(found)


def test_a_layer_that_the_kernels_cannot_run_is_refused():
    with pytest.raises(ValueError, match="cannot run"):
        pack("a", normal(3, 48, 48), normal(48), 1, 1)


def test_downsampling_keeps_every_sixth_step():
    x, weight = normal(61, 4), normal(12, 4, 3)
    wanted = direct(np.pad(x, ((3, 3), (0, 0))), weight)[::6]
    assert np.allclose(downsample(x, weight, 6), wanted, atol=1e-4)


def test_upsampling_adds_a_kernel_for_each_step():
    x, weight, wanted = normal(9, 4), normal(4, 20, 3), np.zeros((60, 3))
    for step, row in enumerate(x):
        wanted[5 * step :][:20] += np.tensordot(row, weight, 1)
    assert np.allclose(upsample(x, weight, 5, 10), wanted[10:-10], atol=1e-4)
