"""Loading models, checking inputs, and when calls are recorded anew."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper

from support import ROOT

from .graphs import Builder, assert_close, backend, on_cpu


def test_each_set_of_shapes_is_recorded_once(vulkan):
    g = Builder(opset=11)
    x = g.input(2, 3, declared=["rows", 3])
    model = g.model(g.Reshape(g.Softmax(x), g.Concat([-1], g.Gather(g.Shape(x), [0]), axis=0)))
    session, recordings = backend.prepare(model, pack=vulkan), set()
    for rows in 2, 5, 2, 1, 5:
        assert_close(session.run([x := g.values(rows, 3)]), on_cpu(model)({"in0": x}))
        recordings.add(next(reversed(session.recordings.values())).last)
    assert len(recordings) == 3


def test_a_shape_or_a_branch_that_depends_on_values_follows_them(vulkan):
    g = Builder()
    x = g.input(4)

    def branch(op):
        result = helper.make_tensor_value_info(op, onnx.TensorProto.FLOAT, [4])
        return helper.make_graph([helper.make_node(op, [x], [op])], op, [], [result])

    y = g.If(g.Greater(g.ReduceSum(x), 0.0), then_branch=branch("Relu"), else_branch=branch("Neg"))
    model = g.model(y, g.NonZero(y))
    session = backend.prepare(model, pack=vulkan)
    for values in [1, -1, 2, 3], [4, 5, -6, 7], [1, 2, 0, 0], [-1, -2, 0, 1], [1, -1, 2, 3]:
        feeds = {x: np.array(values, np.float32)}
        assert_close(session.run(feeds), on_cpu(model)(feeds))


def test_noise_is_new_on_each_run(vulkan):
    g = Builder()
    session = backend.prepare(g.model(g.RandomNormalLike(g.input(4000), scale=2.0)), pack=vulkan)
    [first], [second] = session.run(g.feeds), session.run(g.feeds)
    assert abs(first.std() - 2) < 0.2 and abs(np.corrcoef(first, second)[0, 1]) < 0.1


def test_every_node_that_cannot_run_is_listed_before_a_device_is_opened():
    g = Builder()
    x = g.input(2, 2)
    outputs = g.Det(x), g.Cast(x, to=onnx.TensorProto.DOUBLE), g.Relu(x), g.Det(g.values(2, 2))
    with pytest.raises(backend.ModelError) as refusal:
        backend.prepare(g.model(*outputs), pack="no such pack")
    lines = str(refusal.value).splitlines()[1:]
    assert lines == ["  Det `Det0`: no handler", "  Cast `Cast1`: the type double"]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"x": np.zeros((2, 3), "f4")}, r"inputs are \['in0'\], and not \['x'\]"),
        ([], "and 0 were given"),
        ([np.zeros((2, 3))], r"`in0` is float64\[2, 3\], and must be f32\[rows, 3\]"),
        ([np.zeros((2, 4), "f4")], r"`in0` is f32\[2, 4\], and must be"),
        ([np.zeros(3, "f4")], r"`in0` is f32\[3\], and must be"),
        ([np.zeros((5, 3), "f4")], r"Add `Add0` cannot take f32\[5, 3\], f32\[2, 3\]"),
    ],
)
def test_a_wrong_input_is_named(vulkan, inputs, message):
    g = Builder()
    model = g.model(g.Add(g.input(2, 3, declared=["rows", 3]), g.values(2, 3)))
    with pytest.raises(backend.ModelError, match=message):
        backend.prepare(model, pack=vulkan).run(inputs)


def test_a_damaged_file_runs_or_gets_an_error(vulkan, tmp_path):
    g = Builder()
    y = g.Relu(g.Conv(g.input(1, 2, 3), g.values(2, 2, 1), strides=[2], pads=[0, 1]))
    data, refused = g.model(g.Reshape(y, [-1, 2])).SerializeToString(), 0
    for place in range(len(data)):
        flipped = data[:place] + bytes([data[place] ^ 1 << place % 8]) + data[place + 1 :]
        for damaged in data[:place], flipped:
            (tmp_path / "model.onnx").write_bytes(damaged)
            try:
                backend.run_model(tmp_path / "model.onnx", g.feeds, pack=vulkan)
            except backend.ModelError:
                refused += 1
    assert refused > len(data)


def test_the_command_runs_a_file_with_external_data_and_saves_its_calls(library_pack, tmp_path):
    g = Builder()
    model = g.model(y := g.MatMul(g.input(2, 32), g.values(32, 16)))
    wanted, folder = on_cpu(model)(g.feeds), tmp_path / "mes modèles"
    folder.mkdir()
    onnx.save(model, folder / "m.onnx", save_as_external_data=True, location="m.data")
    np.save(folder / "x.npy", g.feeds["in0"])
    command = [
        sys.executable,
        "-m",
        "examples.onnx_backend",
        folder / "m.onnx",
        "--pack",
        library_pack,
    ]
    command += [f"--input=in0={folder}/x.npy", f"--output={y}={folder}/y.npy"]
    subprocess.run([*command, "--save-calls", folder / "calls.yaml"], cwd=ROOT, check=True)
    assert_close([np.load(folder / "y.npy")], wanted)
    assert "matmul" in (folder / "calls.yaml").read_text()

    (folder / "m.data").unlink()
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 1 and "m.data" in done.stderr and "Traceback" not in done.stderr
