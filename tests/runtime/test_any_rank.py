"""Tensors of any rank, through the public runtime and the library's ops."""

import random
from types import SimpleNamespace

import numpy as np
import pytest

from shadergen.runtime import Runtime, ShadergenError
from support import ROOT


@pytest.fixture(scope="module", params=["webgpu", "vulkan"])
def gpu(library_pack, request):
    with Runtime(library_pack, request.param, "cpu") as runtime:
        yield runtime


def counting(*shape, dtype=np.float32):
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def random_view(chance, array, tensor):
    """The same chain of views, of an array and of a tensor."""
    for _ in range(3):
        key = [
            chance.choice([slice(None), slice(None, None, -1), slice(1, None, 2), slice(-2, 0, -2)])
            for _ in array.shape
        ]
        key.insert(chance.randint(0, len(key)), None if array.ndim < 5 else ...)
        array, tensor = array[tuple(key)], tensor[tuple(key)]
        order = chance.sample(range(array.ndim), array.ndim)
        array, tensor = array.transpose(order), tensor.transpose(*order)
    return array, tensor


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int64, np.bool_])
def test_any_view_reads_and_copies_as_numpy_has_it(gpu, dtype):
    chance = random.Random(1)
    whole = np.random.default_rng(0).integers(0, 2 if dtype is np.bool_ else 999, (19, 22, 25))
    tensor = gpu.upload(whole.astype(dtype))
    for _ in range(12):
        wanted, view = random_view(chance, whole.astype(dtype), tensor)
        np.testing.assert_array_equal(view.read(), wanted, strict=True)
        copy = gpu.run("convert", x=view, to=tensor.dtype)["y"]
        np.testing.assert_array_equal(copy.read(), wanted, strict=True)


def test_a_bias_broadcasts_over_any_axes(gpu):
    x, bias = counting(2, 3, 4), counting(3, 1)
    np.testing.assert_array_equal(gpu.run("binary", a=x, b=bias)["y"], x + bias)
    spread = gpu.upload(bias).broadcast_to((2, 3, 4))
    assert gpu.run("binary", a=x, b=spread, op="less")["y"].read().sum() == 0


def test_a_concatenation_is_copies_into_views(gpu):
    parts, joined = [counting(3, 5), -counting(3, 2)], gpu.empty((3, 7))
    gpu.run("convert", x=parts[0], y=joined[:, :5])
    gpu.run("convert", x=parts[1], y=joined[:, 5:])
    np.testing.assert_array_equal(joined.read(), np.concatenate(parts, 1))


@pytest.mark.parametrize("dtype", ["bool", "f16"])
def test_seven_elements_at_an_odd_offset_leave_their_neighbours(gpu, dtype):
    whole = gpu.run("convert", x=np.ones(12, np.float32), to=dtype, y=gpu.empty(12, dtype))["y"]
    gpu.run("convert", x=np.zeros((), np.float32), to=dtype, y=whole[3:10])
    assert whole.read().tolist() == [1] * 3 + [0] * 7 + [1] * 2


def test_a_scatter_that_adds_has_the_same_bits_on_every_run(gpu):
    updates = np.random.default_rng(0).normal(size=1000).astype(np.float32) * 1e4
    call = {"indices": np.zeros((1000, 1), np.int64), "updates": updates, "reduction": "add"}
    sums = {gpu.run("scatter", y=np.zeros(3, np.float32), **call)["y"][0] for _ in range(3)}
    assert sums == {updates.cumsum()[-1]}


def test_norms_softmax_and_reduce_take_leading_axes(gpu):
    x = np.random.default_rng(0).normal(size=(2, 3, 4, 16)).astype(np.float32)
    for op in ("rms_norm", "layer_norm", "softmax"):
        flat = gpu.run(op, x=x.reshape(-1, 16)[:, :8])["y"]
        sliced = gpu.run(op, x=gpu.upload(x)[..., :8])["y"].read()
        np.testing.assert_array_equal(sliced, flat.reshape(2, 3, 4, 8), strict=True)
        np.testing.assert_array_equal(gpu.run(op, x=x[0, 0, 0, :8])["y"], flat[0], strict=True)
    np.testing.assert_array_equal(gpu.run("reduce", x=x, op="max")["y"], x.max(2))


def test_a_list_attribute(gpu):
    x = counting(1, 2, 3)
    padded = gpu.run("pad", x=x, pads=[0, 1, np.int64(2), 0, 0, -1], mode="edge")["y"]
    np.testing.assert_array_equal(padded, np.pad(x[..., :2], [(0, 0), (1, 0), (2, 0)], "edge"))
    with pytest.raises(
        ShadergenError, match=r"`pads` is a list of 6 i32, which cannot be \(1, 2\)"
    ):
        gpu.run("pad", x=x, pads=[1, 2])


def test_refusals_name_the_tensors_and_their_shapes(gpu):
    def refusal(op, **arguments):
        with pytest.raises(ShadergenError) as caught:
            gpu.run(op, **arguments)
        return str(caught.value)

    x = counting(2, 3)
    assert "`a` [2, 3] and `b` [2] do not broadcast" in refusal("binary", a=x, b=counting(2))
    deep = refusal("unary", x=counting(*[1] * 7))
    assert "`x` has the shape [1, 1, 1, 1, 1, 1, 1], and `dims...` stands for at most 6" in deep
    repeated = gpu.empty(3).broadcast_to((2, 3))
    assert "`y` [2, 3] is an output that overlaps itself" in refusal("unary", x=x, y=repeated)
    assert "`y` [3] and `the result` [2, 3] do not match" in refusal("unary", x=x, y=gpu.empty(3))
    skip = {"x": counting(2, 3, 4), "skip": counting(3, 2, 4), "gamma": counting(4)}
    assert "`skip` has the shape [3, 2, 4], and must have [2, 3, 4]" in refusal(
        "skip_rms_norm", **skip
    )
    assert "a view that this op cannot take" in refusal("softmax", x=gpu.upload(x)[::-1])
    with pytest.raises(ShadergenError, match="repeats its elements"):
        repeated.write(x)


def test_the_recipes_in_the_docs(gpu):
    """Each result that the page's code computes, in order."""
    x, i, results = counting(2, 3, 4), np.array([1, -1, 0, 2, 0], np.int32), []

    def run(op, /, **arguments):
        outputs = gpu.run(op, **arguments)
        results.append(outputs["y"].read())
        return outputs

    code = (ROOT / "docs/any-rank.md").read_text("utf-8").split("```python")[1].split("```")[0]
    names = {"np": np, "x": gpu.upload(x), "i": gpu.upload(i)}
    exec(code, names | {"gpu": SimpleNamespace(run=run, empty=gpu.empty)})
    added = x.copy()
    np.add.at(added, (slice(None), i), x[:, i])
    wanted = [x.transpose(0, 2, 1)[:, ::-2], x, np.full((2, 4, 4), 7), x[:, i], x[:, i]]
    wanted += [added.transpose(0, 2, 1), added[[1, 0], [-1, 2]], added.mean((0, 2))]
    for result, right in zip(results, wanted, strict=True):
        np.testing.assert_allclose(result, right, rtol=1e-6)
