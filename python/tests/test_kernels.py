import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import crosskern as ck
from crosskern import kernels


def random(*shape):
    return np.random.default_rng(sum(shape)).uniform(-1, 1, shape).astype(np.float16).astype(float)


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-5), (np.float16, 4e-3)])
def test_conv2d(device, dtype, error):
    x, weights, bias = random(2, 7, 6, 3), random(5, 3, 3, 2), random(5)
    windows = sliding_window_view(np.pad(x, ((0, 0), (1, 1), (0, 0), (0, 0))), (3, 2), (1, 2))[
        :, ::2, ::2
    ]
    expected = np.einsum("nhwcyx,ocyx->nhwo", windows, weights) + bias
    residual = random(*expected.shape)
    result = kernels.conv2d(
        device,
        x.astype(dtype),
        weights,
        bias,
        stride=2,
        padding=(1, 0),
        residual=residual,
        clamp=(0, 6),
    )
    assert result.dtype == dtype
    assert_allclose(result, np.clip(expected + residual, 0, 6), atol=error)


def test_gemm_of_transposed_views(device):
    a, b = random(7, 5).T, random(3, 7).T
    assert_allclose(kernels.gemm(device, a, b, [1, 2, 3]), a @ b + [1, 2, 3], atol=1e-5)
    with pytest.raises(ck.ArgumentError, match=r"\(5, 7\) and \(5, 7\)"):
        kernels.gemm(device, a, a)


def test_gemm_takes_the_options_of_a_product(device):
    a, b, residual = random(5, 7), random(7, 3), random(5, 3)
    for options in ({"algorithm": "direct"}, {"precision": "reduced"}, {"precision": "split"}):
        result = kernels.gemm(device, a, b, residual=residual, clamp=(0, 1), **options)
        assert_allclose(result, np.clip(a @ b + residual, 0, 1), atol=1e-5)
    with pytest.raises(ck.ArgumentError, match=r"'residual' has shape \(3, 5\)"):
        kernels.gemm(device, a, b, residual=residual.T)
    with pytest.raises(ck.ArgumentError, match="3x3"):
        kernels.gemm(device, a, b, algorithm="winograd4")
    with pytest.raises(ck.ArgumentError, match="the split precision needs float"):
        kernels.gemm(device, a.astype(np.float16), b, precision="split")
    with pytest.raises(ck.ArgumentError, match="'tf32' is not one of exact, reduced, split"):
        kernels.gemm(device, a, b, precision="tf32")


def test_conv2d_tunes_into_a_file(device, tmp_path):
    x, weights, file = random(1, 2, 2, 4), random(4, 4, 1, 1), tmp_path / "plans.tsv"
    result = kernels.conv2d(device, x, weights, algorithm="direct", tune=True, tuning_file=file)
    assert_allclose(result, x @ weights[:, :, 0, 0].T, atol=1e-5)
    assert "f32 direct input=1x2x2x4 out=4" in file.read_text()


def test_broadcast_pool_and_reduce(device):
    x = random(2, 4, 6, 3)
    assert_array_equal(kernels.broadcast(device, "sub", x, x[0, :, :1]), x - x[0, :, :1])
    assert_array_equal(kernels.broadcast(device, "mul", 2, x), 2 * x)
    assert_array_equal(
        kernels.pool2d(device, "max", x, 2, stride=2), x.reshape(2, 2, 2, 3, 2, 3).max((2, 4))
    )
    assert_array_equal(
        kernels.pool2d(device, "max", x, (2, 1), dilation=2), np.maximum(x[:, :2], x[:, 2:])
    )
    assert_allclose(kernels.reduce(device, "mean", x, -2), x.mean(-2), atol=1e-6)
    assert kernels.reduce(device, "min", x) == x.min()


def test_luminance_and_ssdo(device):
    image = np.random.default_rng(1).integers(0, 256, (8, 16, 3), np.uint8)
    pixels = image / 255 @ [0.298912, 0.586611, 0.114478]
    sums, mean = kernels.luminance(device, image)
    assert_allclose(sums, [[pixels[:, :8].sum(), pixels[:, 8:].sum()]], rtol=1e-5)
    assert mean == pytest.approx(pixels.mean(), rel=1e-5)
    assert_allclose(kernels.luminance(device, image, form="one_invocation")[0], sums, rtol=1e-6)

    depth = np.zeros((4, 16))
    depth[:, 8:] = 1  # Column 7 casts to the right, which sets the high bit of columns 7 to 10.
    assert_array_equal(kernels.ssdo_masks(device, depth)[0, :, 0], [0, 0b10000000, 0b00101010, 0])
