"""Tensors that stay on the device: their views, and the calls that take them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shadergen.runtime import Runtime, Tensor
from shadergen.runtime.layout import Layout
from support import shadergen
from support.arrays import refusal
from support.inprocess import invoke, report

same = np.testing.assert_array_equal


def counting(*shape, dtype=np.float32):
    return (np.arange(np.prod(shape, dtype=int)) % 23).astype(dtype).reshape(shape)


def decoded(blocks):
    return blocks.reshape(len(blocks), -1, 6)[:, :, 2:].reshape(len(blocks), -1)


def through(layout, flat):
    strides = [each * flat.itemsize for each in layout.strides]
    return np.lib.stride_tricks.as_strided(flat[layout.offset :], layout.shape, strides)


BOUND = st.none() | st.integers(-7, 7)
KEYS = st.lists(st.builds(slice, BOUND, BOUND) | st.integers(-2, 1), max_size=3).map(tuple)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(KEYS, st.data())
def test_slices_and_reshapes_are_numpys(key, data):
    flat = np.arange(4 * 3 * 6)
    layout, expected = Layout.dense((4, 3, 6)).sliced(key), flat.reshape(4, 3, 6)[(*key, ...)]
    same(through(layout, flat), expected, strict=True)
    assert layout.is_dense == expected.flags.c_contiguous
    if expected.size:
        size = data.draw(st.sampled_from([n for n in range(1, 73) if expected.size % n == 0]))
        shape = data.draw(st.permutations([size, 1, -1]))
        if np.shares_memory(expected.reshape(shape), flat):
            same(through(layout.reshaped(shape), flat), expected.reshape(shape), strict=True)
        else:
            assert "without a copy" in refusal(layout.reshaped, shape)


@pytest.mark.parametrize("dtype", ["f4", "f2", "i4", "u4", "i8", "u1"])
def test_views_are_read_and_written_and_leave_their_neighbours_alone(gpu, dtype):
    array = counting(5, 7, dtype=dtype)
    tensor = gpu.upload(array)
    assert (tensor.shape, tensor.dtype) == ((5, 7), f"{dtype[0]}{8 * int(dtype[1])}")
    keys = np.s_[:, 1:2, -1:, :1, 2:2, 3], np.s_[(..., slice(1, 4)), (slice(1, 3), -2), (0, 0)]
    for number, key in enumerate(key for group in keys for key in group):
        same(tensor[key].read(), array[key], strict=True)
        array[key] += number + 1
        tensor[key].write(np.asarray(array[key]))
        same(tensor.read(), array, strict=True)


def test_an_empty_tensor_is_zeros_even_in_memory_that_was_used(gpu):
    keeps_the_block = gpu.empty(1)
    gpu.upload(counting(9, 9))
    gpu.wait()
    for dtype in ("f16", np.float16, np.dtype(">f2")):
        same(gpu.empty((9, 9), dtype).read(), np.zeros((9, 9), np.float16), strict=True)
    assert keeps_the_block.shape == (1,)


def test_run_answers_in_kind_and_fills_the_output_that_it_is_given(gpu):
    x, w = counting(3, 8), counting(5, 8)
    same(gpu.run("project", x=x, w=w)["y"], x @ w.T, strict=True)
    made = gpu.run("project", x=gpu.upload(x), w=w)["y"]
    assert isinstance(made, Tensor)
    same(made.read(), x @ w.T)
    wide = gpu.upload(np.full((3, 9), -1, np.float32))
    y = wide[:, 1:6]
    assert gpu.run("project", x=x, w=w, y=y)["y"] is y
    same(wide.read(), np.pad(x @ w.T, ((0, 0), (1, 3)), constant_values=-1))


def test_weights_are_inferred_for_floats_and_named_for_bytes(gpu):
    x, half, blocks = counting(2, 12), counting(3, 12, dtype="f2"), counting(3, 18, dtype="u1")
    same(gpu.run("project", x=x, w=half)["y"], x @ half.T)
    same(gpu.run("project", x=x, w=blocks, weights="padded")["y"], x @ decoded(blocks).T)


def test_views_of_one_buffer_are_read_together_at_any_offset(gpu):
    fused = counting(4, 67)
    tensor, w = gpu.upload(fused), counting(2, 5)
    for key in np.s_[
        (..., slice(3, 8)), (slice(-1, None), slice(62, None)), (slice(1, 3), slice(5))
    ]:
        same(gpu.run("project", x=tensor[key], w=w)["y"].read(), fused[key] @ w.T)
    y = gpu.run("project", x=tensor[1:, 3:], w=tensor[:1, :64])["y"]
    same(y.read(), fused[1:, 3:] @ fused[:1, :64].T)


def test_an_encoded_view_starts_at_any_block(gpu):
    blocks = counting(9, 30, dtype="u1")
    tensor = gpu.upload(blocks)
    for row in range(8):
        key = np.s_[row:, 6:18]
        same(gpu.run("decode", w=tensor[key])["y"].read(), decoded(blocks[key]))
    assert "cuts through its blocks of 6 bytes" in refusal(gpu.run, "decode", w=tensor[:, 1:7])


def test_strided_and_a_bare_attribute_are_inferred(gpu):
    fused, amounts = counting(2, 3, 10), counting(4)
    tensor, program = gpu.upload(fused), gpu.program()
    y = program.add("shift", x=tensor[..., 2:6], amounts=amounts)["y"]
    program.add("shift", x=y, amounts=amounts)
    program.add("shift", x=tensor[..., 6:], amounts=amounts, inPlace=True)
    assert ["strided" in step.variant for step in program.profile()] == [True, False, True]
    same(y.read(), fused[..., 2:6] + amounts)
    fused[..., 6:] += amounts
    same(tensor.read(), fused)


def test_an_op_without_views_takes_a_dense_slice_that_is_aligned(gpu):
    x, y = counting(3, 64), gpu.empty((3, 64))
    gpu.run("first", x=gpu.upload(x)[2, :7], count=np.array([5], "u4"), y=y[1, :7])
    same(y.read().ravel(), [*[0] * 64, *x[2, :5], -1, -1, *[0] * (57 + 64)])


def test_a_slice_fits_a_binding_where_its_buffer_does_not(gpu):
    rows = gpu.empty((gpu.binding_bytes // 4096 + 2, 1024))
    w = counting(1, 1023)
    rows[-1:, 1:].write(w)
    same(gpu.run("project", x=rows[-1:, 1:], w=w)["y"].read(), w @ w.T)
    assert "past the binding limit" in refusal(gpu.run, "project", x=rows, w=counting(1, 1024))


def test_an_output_that_is_written_as_words_may_not_end_in_a_neighbours_word(gpu):
    y = gpu.upload(counting(4, dtype="f2"))
    assert "`y` ends inside a 32-bit word" in refusal(gpu.run, "ones", y=y[:3])
    same(y.read(), [0, 1, 2, 3])
    gpu.run("ones", y=y[:2])
    same(y.read(), [1, 1, 2, 3])
    same(gpu.run("ones", n=3)["y"], [1, 1, 1])


def test_an_empty_view(gpu):
    x = gpu.upload(counting(3, 8))
    assert gpu.run("project", x=x[3:], w=x)["y"].read().shape == (0, 3)
    same(gpu.run("project", x=x[:, 8:], w=x[:2, :0])["y"].read(), np.zeros((3, 2)))


X, W, CUBE, BLOCKS = counting(4, 8), counting(8, 8), counting(2, 4, 8), counting(8, 12, dtype="u1")
MISTAKES = {
    "its encoding must be named: give `weights`\n  it has weights=padded": lambda gpu, x, cube: (
        gpu.run("project", x=x, w=BLOCKS)
    ),
    "has 11 bytes, and must be whole padded blocks": lambda gpu, x, cube: gpu.run(
        "project", x=x, w=BLOCKS[:, 1:], weights="padded"
    ),
    "an encoded tensor is given as its bytes": lambda gpu, x, cube: gpu.run(
        "project", x=x, w=BLOCKS.view("u4"), weights="padded"
    ),
    "no view of `w` here, and its elements do not follow one another\n  give it a tensor": (
        lambda gpu, x, cube: gpu.run("project", x=X[:, :4], w=x[:, :4])
    ),
    "it starts 4 bytes into its buffer": lambda gpu, x, cube: gpu.run(
        "project", x=X[:, 1:], w=x[:1, 1:]
    ),
    "leave out `strided`": lambda gpu, x, cube: gpu.run(
        "shift", x=cube[..., :4], amounts=X[0, :4], strided=False
    ),
    "the op takes one stride, for axis 1": lambda gpu, x, cube: gpu.run(
        "shift", x=cube[:, :3], amounts=X[0]
    ),
    "offset and stride of `x` must be multiples of 2": lambda gpu, x, cube: gpu.run(
        "shift", x=cube[..., 1:5], amounts=X[0, :4]
    ),
    "`xStride` is inferred": lambda gpu, x, cube: gpu.run("project", x=x, w=W, xStride=8),
    "`x` has the shape [2, 4, 8], and must have [2, 4, 6]": lambda gpu, x, cube: gpu.run(
        "shift", x=cube, amounts=X[0], width=6
    ),
    "`y` and `x` are in one buffer, which would be both read and written": lambda gpu, x, cube: (
        gpu.run("project", x=x[:2], w=W, y=x[2:])
    ),
    "it has inPlace=true, with which `y` overwrites `x`": lambda gpu, x, cube: gpu.run(
        "shift", x=cube, amounts=X[0], y=cube
    ),
    "`y` and `amounts` are in one buffer": lambda gpu, x, cube: gpu.run(
        "shift", x=cube, amounts=cube[0, 0], inPlace=True
    ),
    "`y` overwrites `x`: give the same tensor": lambda gpu, x, cube: gpu.run(
        "shift", x=cube[:1], amounts=X[0], y=cube[1:], inPlace=True
    ),
    "the output `y` must be a Tensor": lambda gpu, x, cube: gpu.run("project", x=x, w=W, y=X),
    "the output `y` is f16, and must be f32": lambda gpu, x, cube: gpu.run(
        "project", x=x, w=W, y=gpu.empty((4, 8), "f16")
    ),
    "`y` has the shape [8, 4], and must have [4, 8]": lambda gpu, x, cube: gpu.run(
        "project", x=x, w=W, y=gpu.empty((8, 4))
    ),
    "cannot write f16[4, 8] to a tensor of f32[4, 8]": lambda gpu, x, cube: x.write(X.astype("f2")),
    "cannot write f32[8] to": lambda gpu, x, cube: x.write(X[0]),
    "takes a NumPy array, not a list": lambda gpu, x, cube: gpu.upload([1.0]),
    "cannot hold `float64`": lambda gpu, x, cube: gpu.upload(np.ones(3)),
    "cannot hold `fp16`; did you mean `f16`": lambda gpu, x, cube: gpu.empty(3, "fp16"),
    "cannot hold `bf16`\n": lambda gpu, x, cube: gpu.empty(3, "bf16"),
    "not negative": lambda gpu, x, cube: gpu.empty((3, -1)),
    "step cannot be 0": lambda gpu, x, cube: x[::0],
    "[0, 0] is not an order of the axes": lambda gpu, x, cube: x.transpose(0, 0),
    "[4, 8] does not broadcast to [8, 8]": lambda gpu, x, cube: x.broadcast_to((8, 8)),
    "outside an axis of 4": lambda gpu, x, cube: x[4],
    "3 indices for a tensor of rank 2": lambda gpu, x, cube: x[:, :, :],
    "must be an integer, not [0, 1]": lambda gpu, x, cube: x[[0, 1]],
    "cannot take the shape [-1, 5]": lambda gpu, x, cube: x.reshape(-1, 5),
    "`read()` gives it": lambda gpu, x, cube: np.asarray(x),
}


@pytest.mark.parametrize("phrase", MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_explained(vulkan, phrase):
    assert phrase in refusal(MISTAKES[phrase], vulkan, vulkan.upload(X), vulkan.upload(CUBE))


def test_a_tensor_of_another_runtime_is_refused(vulkan, small_pack):
    with Runtime(small_pack, "vulkan") as other:
        assert "another Runtime" in refusal(vulkan.run, "project", x=other.upload(X), w=W)


def test_a_pack_without_views_says_how_to_build_them(small_specs, tmp_path):
    shadergen("build", small_specs / "shift.yaml", "-o", tmp_path, "--set", "strided=false")
    with Runtime(tmp_path, "vulkan") as gpu:
        message = refusal(gpu.run, "shift", x=gpu.upload(CUBE)[..., :4], amounts=X[0, :4])
    assert "`shadergen build --set strided=false,true`" in message


def test_the_commands_take_encoded_inputs_and_show_views_and_grids(small_pack, tmp_path):
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "w.npy", BLOCKS)
    options = ["--pack", small_pack, "--backend", "vulkan"]
    files = ["--input", "x=x.npy", "--input", "w=w.npy", "--set", "weights=padded"]
    invoke("run", "project", *options, *files, "--output", "y=y.npy", cwd=tmp_path)
    same(np.load(tmp_path / "y.npy"), X @ decoded(BLOCKS).T)

    call = ["explain", "project", *options, "--input", "w=padded[8,8]", "--input"]
    buffers = report(*call, "x=f32[4,20][:, 1:9]", cwd=tmp_path)["buffers"]
    assert buffers["w"] == {"dtype": "u32", "shape": [8, 8], "bytes": 96, "encoding": "padded"}
    assert buffers["x"]["view"] == {"axis": 0, "offset": 1, "stride": 20}
    text = invoke(*call, "x=f32[4,20][:,1:9]", cwd=tmp_path).stdout
    assert "padded[8, 8]" in text and "a view at offset 1, with a stride of 20" in text
    assert "`1-` is not a slice" in invoke(*call, "x=f32[4,8][1-]", cwd=tmp_path, status=1).stderr
    call = ["explain", "first", *options, "--input", "x=f32[4]", "--input", "count=u32[1]"]
    assert "on the grid that `grid` holds" in invoke(*call, cwd=tmp_path).stdout
