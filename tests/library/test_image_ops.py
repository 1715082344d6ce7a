"""pool, resize and grid_sample, against ONNX: its node cases, its reference and onnxruntime."""

import itertools
import runpy

import numpy as np
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator

from shadergen.runtime import Runtime
from support import SPECS
from support.onnx_oracle import evaluate, node_cases

INTERPOLATION = runpy.run_path(str(SPECS / "interpolation.py"))
COORDINATES = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_crop_and_resize",
]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def as_image(x):
    """ONNX's [B, C, ...] as a view of [B, D, H, W, C]."""
    return x[(slice(None),) * 2 + (None,) * (5 - len(x.shape))].transpose(0, 2, 3, 4, 1)


def of_three(values, filling):
    return [filling] * (3 - len(values)) + list(values)


def onnx_reference(kind, tensors, slots, **attributes):
    node = helper.make_node(kind, slots, ["y"], **attributes)
    return ReferenceEvaluator(node).run(None, tensors)[0]


@pytest.mark.parametrize("coordinates", COORDINATES)
def test_the_reference_resizes_as_onnxs_does(coordinates):
    x = np.random.default_rng(0).standard_normal((1, 2, 3, 8, 5))
    roi = [0.125, -0.25, 0, 0.75, 1, 1.5]
    filters = [("nearest", rounding, 0, 0) for rounding in ROUNDINGS]
    filters += itertools.product(["linear", "cubic"], ROUNDINGS[:1], [0, 1], [0, 1])
    shapes = [([1, 4, 10], [0, 0, 0]), ([4, 4, 8], [1.5, 0.6, 1.7])]
    for (mode, rounding, antialias, exclude), (sizes, scales) in itertools.product(filters, shapes):
        given = np.float32([1, 1, *scales]).astype(float) if any(scales) else None
        want = onnx_reference(
            "Resize",
            {"x": x, "roi": np.r_[0, 0, roi[:3], 1, 1, roi[3:]], "scales": given}
            | {"sizes": None if any(scales) else np.int64([1, 2, *sizes])},
            ["x", "roi", "scales", "sizes"],
            mode=mode,
            coordinate_transformation_mode=coordinates,
            nearest_mode=rounding,
            antialias=antialias,
            exclude_outside=exclude,
            cubic_coeff_a=-0.5,
            extrapolation_value=9.0,
        )
        got = INTERPOLATION["resize"](
            as_image(x),
            mode,
            coordinates,
            rounding,
            sizes,
            scales,
            -0.5,
            exclude,
            antialias,
            roi,
            9,
        )
        # ONNX works out a cubic's weights in f32.
        np.testing.assert_allclose(got, as_image(want), atol=1e-5 if mode == "cubic" else 1e-6)


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["linear", "nearest", "cubic"])
def test_the_reference_samples_a_grid_as_onnxs_does(mode, padding):
    rng = np.random.default_rng(0)
    for sizes, aligned in itertools.product([(3, 4), (2, 3, 4)], [0, 1]):
        x = rng.standard_normal((2, 1, *sizes))
        grid = rng.integers(-40, 40, (2, *sizes, len(sizes))) / 16
        attributes = {"mode": mode, "padding_mode": padding, "align_corners": aligned}
        want = onnx_reference("GridSample", {"x": x, "grid": grid}, ["x", "grid"], **attributes)
        points = grid.reshape(2, *of_three(sizes, 1), -1)
        got = INTERPOLATION["grid_sample"](as_image(x), points, mode, padding, aligned)
        np.testing.assert_allclose(got, as_image(want), atol=1e-6)


@pytest.mark.parametrize(
    ("op", "kind", "own"),
    [
        ("max", "MaxPool", {}),
        ("mean", "AveragePool", {"count_include_pad": 0}),
        ("mean", "AveragePool", {"count_include_pad": 1}),
        ("lp", "LpPool", {"p": 3}),
    ],
)
def test_pool_agrees_with_onnxruntime(gpu, op, kind, own):
    x = np.random.default_rng(0).standard_normal((2, 3, 6, 9, 10), np.float32)
    for ceil_mode, dilations in itertools.product([0, 1], [[1, 1, 1], [2, 1, 3]]):
        attributes = own | {"kernel_shape": [2, 3, 3], "strides": [2, 2, 3], "ceil_mode": ceil_mode}
        attributes |= {"pads": [1, 0, 1, 0, 1, 2], "dilations": dilations}
        want = evaluate([helper.make_node(kind, ["x"], ["y"], **attributes)], {"x": x}, ["y"])["y"]
        got = pool(gpu, gpu.upload(x), op, **attributes)["y"].read()
        np.testing.assert_allclose(got, as_image(want), atol=1e-5)


def pool(gpu, x, op, kernel_shape, pads=(), strides=(), dilations=(), **rest):
    return gpu.run(
        "pool",
        x=as_image(x),
        op=op,
        hasIndices=rest.get("has_indices", False),
        window=of_three(kernel_shape, 1),
        strides=of_three(strides, 1),
        dilations=of_three(dilations, 1),
        pads=of_three(pads[: len(pads) // 2], 0) + of_three(pads[len(pads) // 2 :], 0),
        ceilMode=rest.get("ceil_mode", 0),
        countIncludePad=rest.get("count_include_pad", 0),
        p=rest.get("p", 2),
    )


def resize(gpu, x, want, roi=None, scales=None, **own):
    return gpu.run(
        "resize",
        x=as_image(x),
        sizes=of_three(want.shape[2:], 1),
        scales=[0, 0, 0] if scales is None else of_three(scales[-2:].tolist(), 0),
        roi=[0, 0, 0, 1, 1, 1] if roi is None else [0, *roi[2:4].tolist(), 1, *roi[6:].tolist()],
        mode=own.get("mode", "nearest"),
        coordinates=own.get("coordinate_transformation_mode", "half_pixel"),
        rounding=own.get("nearest_mode", "round_prefer_floor"),
        cubicCoefficient=own.get("cubic_coeff_a", -0.75),
        excludeOutside=own.get("exclude_outside", 0),
        antialias=own.get("antialias", 0),
        extrapolation=own.get("extrapolation_value", 0),
    )


def grid_sample(gpu, x, grid, mode="linear", padding_mode="zeros", align_corners=0):
    points = gpu.upload(grid.reshape(len(grid), *of_three(grid.shape[1:-1], 1), -1))
    given = {"mode": mode, "padding": padding_mode, "alignCorners": align_corners}
    return gpu.run("grid_sample", x=as_image(x), grid=points, **given)


def run_case(gpu, node, inputs, outputs):
    """The outputs of a case, or None if it is about what a caller works out: pads or axes."""
    own = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    own = {k: v.decode() if isinstance(v, bytes) else v for k, v in own.items()}
    if inputs[0].dtype != np.float32 or own.keys() & {"auto_pad", "axes", "storage_order"}:
        return None
    x = gpu.upload(inputs[0])
    if node.op_type == "GridSample":
        return grid_sample(gpu, x, inputs[1], **own)
    if node.op_type == "Resize":
        given = iter(inputs)
        _, roi, scales, *_ = [next(given) if name else None for name in node.input]
        return resize(gpu, x, outputs[0], roi, scales, **own)
    op = "max" if "Max" in node.op_type else "lp" if "Lp" in node.op_type else "mean"
    return pool(gpu, x, op, has_indices=len(outputs) > 1, **{"kernel_shape": x.shape[2:]} | own)


@pytest.mark.heavy
def test_onnxs_node_cases_pass(library_pack):
    kinds = ["MaxPool", "AveragePool", "LpPool", "GlobalAveragePool", "GlobalMaxPool"]
    kinds += ["Resize", "GridSample"]
    ran, wrong = set(), []
    with Runtime(library_pack, "vulkan", specs=SPECS) as gpu:
        for case in node_cases(*kinds):
            [node], [(inputs, outputs)] = case.model.graph.node, case.data_sets
            if results := run_case(gpu, node, inputs, outputs):
                ran.add(node.op_type)
                for name, want in zip(["y", "indices"], outputs, strict=False):
                    if not np.allclose(results[name].read(), as_image(want), case.rtol, 1e-6):
                        wrong.append(case.name)
    # This case's means also count the places past the padding. onnxruntime's do not, nor do ours.
    differs = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
    assert (ran, wrong) == (set(kinds), [differs])
