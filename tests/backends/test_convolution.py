import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vivavoce.backends.kokoro.convolution import Convolution, downsample, upsample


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


def test_downsampling_keeps_every_sixth_step():
    x, weight = normal(61, 4), normal(12, 4, 3)
    wanted = direct(np.pad(x, ((3, 3), (0, 0))), weight)[::6]
    assert np.allclose(downsample(x, weight, 6), wanted, atol=1e-4)


def test_upsampling_adds_a_kernel_for_each_step():
    x, weight, wanted = normal(9, 4), normal(4, 20, 3), np.zeros((60, 3))
    for step, row in enumerate(x):
        wanted[5 * step :][:20] += np.tensordot(row, weight, 1)
    assert np.allclose(upsample(x, weight, 5, 10), wanted[10:-10], atol=1e-4)
