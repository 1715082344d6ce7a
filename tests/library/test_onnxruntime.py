"""The library against onnxruntime's CPU kernels, on well-conditioned input."""

import itertools
import math

import numpy as np
import pytest
from onnx import helper

from support.onnx_oracle import contrib, evaluate


def floats(random, *shape):
    return random.standard_normal(shape, np.float32)


def assert_same(got, want, tolerance=1e-5):
    assert got.keys() == want.keys()
    for name, array in want.items():
        if array.dtype.kind == "f":
            np.testing.assert_allclose(
                got[name], array, tolerance, tolerance, err_msg=name, strict=True
            )
        else:
            np.testing.assert_array_equal(got[name], array, err_msg=name, strict=True)


@pytest.mark.parametrize(
    ("hidden", "segment", "mask", "position_rows", "with_sum"),
    [
        (64, False, False, 0, False),
        (768, True, True, 3, True),
        (37, True, False, 1, True),
        (20, False, True, 1, False),
    ],
)
def test_embed_layer_norm(gpu, random, hidden, segment, mask, position_rows, with_sum):
    tensors = {
        "input_ids": random.integers(0, 50, (3, 7), np.int32),
        "word_embedding": floats(random, 50, hidden),
        "position_embedding": floats(random, 9, hidden),
        "gamma": floats(random, hidden),
        "beta": floats(random, hidden),
    }
    if segment:
        tensors["segment_ids"] = random.integers(0, 2, (3, 7), np.int32)
        tensors["segment_embedding"] = floats(random, 2, hidden)
    if mask:
        # Padded on the right, where counting the ones finds the first zero.
        tensors["mask"] = (np.arange(7) < np.array([[7], [4], [0]])).astype(np.int32)
    if position_rows:
        tensors["position_ids"] = random.integers(0, 9, (position_rows, 7), np.int32)
    want = contrib(
        "EmbedLayerNormalization",
        "input_ids segment_ids word_embedding position_embedding segment_embedding gamma beta "
        "mask position_ids",
        tensors,
        ["y", "mask_index", "embedding_sum"][: 2 + with_sum],
        epsilon=1e-12,
    )
    if not mask:
        del want["mask_index"]
    assert_same(gpu.run("embed_layer_norm", **tensors, hasEmbeddingSum=with_sum), want)


def ngram_inputs(random, dtype, order, per_order, past, length=70):
    """Values over the type's whole range, so that products wrap and mixes take either sign."""
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    sizes = [random.integers(1, 2**bits) for bits in (10, 20, 31, high.bit_length()) * 15]
    tensors = {
        "input_ids": random.integers(low, high, (3, length), dtype),
        "multipliers": random.integers(low, high, order, dtype),
        "vocab_sizes": np.array(sizes[: per_order * (order - 1)], dtype),
    }
    if past:
        tensors["past_ids"] = random.integers(0, 130_000, (3, order - 1), dtype)
    return tensors


@pytest.mark.parametrize("past", [False, True])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_ngram_hash(gpu, random, dtype, past):
    pad_id = 2**40 + 5 if dtype is np.int64 else -3
    for order, per_order, length in [(2, 5, 70), (3, 8, 300), (16, 2, 70), (5, 1, 2)]:
        tensors = ngram_inputs(random, dtype, order, per_order, past, length)
        want = contrib(
            "NGramHashMapping",
            "input_ids multipliers vocab_sizes past_ids",
            tensors,
            ["hash_ids", "present_ids"],
            max_ngram_size=order,
            n_head_per_ngram=per_order,
            pad_id=pad_id,
        )
        assert_same(gpu.run("ngram_hash", **tensors, pad_id=pad_id), want)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_ngram_hash_in_chunks_equals_one_call(gpu, random, dtype):
    tensors = ngram_inputs(random, dtype, order=5, per_order=3, past=False)
    whole = gpu.run("ngram_hash", **tensors, pad_id=7)
    ids = tensors.pop("input_ids")
    for cuts in ([0, 0, 1, 3, 3, 4, 40, 70, 70], [0, 2, 69, 70]):
        past, parts = None, []
        for start, end in itertools.pairwise(cuts):
            chunk = ids[:, start:end]
            step = gpu.run("ngram_hash", **tensors, input_ids=chunk, past_ids=past, pad_id=7)
            past = step["present_ids"]
            parts.append(step["hash_ids"])
        assert_same({"hash_ids": np.concatenate(parts, axis=1), "present_ids": past}, whole)


@pytest.mark.parametrize(
    ("op", "width", "optional"),
    [
        ("skip_layer_norm", 768, ["bias", "beta"]),
        ("skip_layer_norm", 37, []),
        ("skip_rms_norm", 768, ["bias"]),
        ("skip_rms_norm", 37, []),
    ],
)
def test_skip_norms(gpu, random, op, width, optional):
    kind, slots = {
        "skip_layer_norm": ("SkipLayerNormalization", "x skip gamma beta bias"),
        "skip_rms_norm": ("SkipSimplifiedLayerNormalization", "x skip gamma bias"),
    }[op]
    tensors = {name: floats(random, 5, width) for name in ("x", "skip")}
    tensors |= {name: floats(random, width) for name in ("gamma", *optional)}
    want = contrib(kind, slots, tensors, ["y", "", "", "sum"], epsilon=0.01)
    assert_same(gpu.run(op, **tensors, epsilon=0.01), want)


@pytest.mark.parametrize("activation", ["silu", "gelu", "gelu_tanh"])
def test_glu(gpu, random, activation):
    activate = {
        "silu": [
            helper.make_node("Sigmoid", ["gate"], ["share"]),
            helper.make_node("Mul", ["gate", "share"], ["active"]),
        ],
        "gelu": [helper.make_node("Gelu", ["gate"], ["active"])],
        "gelu_tanh": [helper.make_node("Gelu", ["gate"], ["active"], approximate="tanh")],
    }[activation]
    nodes = [*activate, helper.make_node("Mul", ["active", "up"], ["y"])]
    for count in (4096, 1001):
        tensors = {"gate": 3 * floats(random, count), "up": floats(random, count)}
        want = evaluate(nodes, tensors, ["y"])
        assert_same(gpu.run("glu", **tensors, activation=activation), want, 4e-6)


def test_the_erf_of_gelu_is_within_a_millionth(gpu):
    sizes = np.concatenate([np.geomspace(1e-6, 1, 2000), np.linspace(1, 10, 8000)])
    gate = np.concatenate([-sizes, sizes]).astype(np.float32)
    y = gpu.run("glu", gate=gate, up=np.ones_like(gate), activation="gelu")["y"]
    erf = 2 * y.astype(np.float64) / gate - 1
    assert np.abs(erf - [math.erf(x / math.sqrt(2)) for x in gate.tolist()]).max() < 1e-6


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("width", [37, 70_000])
def test_softmax_with_scale_and_mask(gpu, random, width, log):
    x, mask = 8 * floats(random, 2, 3, width), floats(random, 3, width)
    mask[:, 1::3] = -np.inf
    nodes = [
        helper.make_node("Mul", ["x", "scale"], ["scaled"]),
        helper.make_node("Add", ["scaled", "mask"], ["scores"]),
        helper.make_node("LogSoftmax" if log else "Softmax", ["scores"], ["y"]),
    ]
    tensors = {"x": x, "mask": mask, "scale": np.array(0.3, np.float32)}
    want = evaluate(nodes, tensors, ["y"])["y"].reshape(6, width)
    got = gpu.run("softmax", x=x.reshape(6, width), mask=mask, scale=0.3, log=log)["y"]
    np.testing.assert_allclose(got, want, 2e-5, 1e-5 if log else 1e-30, strict=True)
