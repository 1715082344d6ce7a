"""What the tests of the runtime and of its commands share."""

import numpy as np
import pytest
from filelock import FileLock

from shadergen.pack.reader import Pack
from shadergen.runtime import ShadergenError
from support import SPECS, shadergen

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


def build_custom_pack(run_folder, library_pack):
    """rms_norm's values that are built on request, in a layout that an engine might ask for."""
    # The last variant's tunables serve any shape.
    last = Pack(library_pack).op("rms_norm").variants[-1]
    tests = [f"kernel == {last.kernel!r}", *(f"{n} == {v!r}" for n, v in last.tunables.items())]
    options = ["--where", " and ".join([*tests, "not hasBeta"])]
    options += ["--glsl-params", "uniform", "--group", "1", "--read-write"]
    options += ["--set", "inPlace=false,true", "--set", "f32Weights=false,true"]
    pack = run_folder / "custom"
    with FileLock(run_folder / "custom.lock"):
        if not (pack / "manifest.json").exists():
            shadergen("build", SPECS / "rms_norm.yaml", "-o", pack, *options)
    return pack
