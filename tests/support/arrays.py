"""What the tests of the runtime and of its commands share."""

import numpy as np
import pytest

from shadergen.runtime import ShadergenError

BACKENDS = ["webgpu", "vulkan"]


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def rms(x, gamma=1, epsilon=1e-5):
    x = x.astype(np.float64)
    return x / np.sqrt(np.mean(x * x, axis=1, keepdims=True) + epsilon) * gamma


def assert_close(got, want, dtype=np.float32):
    assert (got.dtype, got.shape) == (dtype, want.shape)
    np.testing.assert_allclose(got, want, 1e-3 if dtype == np.float16 else 1e-5, 1e-5)


def refusal(function, *arguments, **keywords):
    with pytest.raises(ShadergenError) as raised:
        function(*arguments, **keywords)
    return str(raised.value)


X, ROW, CUBE = normal(3, 8), normal(8), normal(2, 4, 3)
