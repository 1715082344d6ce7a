"""causal_conv and gated_delta_rule, against ONNX's references and across calls and batches."""

from dataclasses import replace

import numpy as np
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator

from shadergen.pack.manifest import Limits
from shadergen.pack.selection import select
from support.library_tasks import CHROME

KEY_HEADS, HEADS, SIZE, TAPS = 2, 4, 16, 4
# A token's projections, in heads: q, k and v, which are convolved, the gate, and alpha with beta.
MIXED = 2 * KEY_HEADS + HEADS
CHANNELS = MIXED * SIZE


def on_onnx(kind, tensors, **attributes):
    node = helper.make_node(kind, list(tensors), ["y", "state"], **attributes)
    inputs, outputs = (
        list(map(helper.make_empty_tensor_value_info, names)) for names in (tensors, node.output)
    )
    graph = helper.make_graph([node], "oracle", inputs, outputs)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 27)])
    return ReferenceEvaluator(model).run(None, {n: np.float32(a) for n, a in tensors.items()})


def floats(random, *shape):
    return random.uniform(-1, 1, shape).astype("f4")


def one_sequence(tokens):
    return {"token_ends": np.int32([tokens]), "lengths": np.int32([tokens + 1])}


@pytest.mark.parametrize(("tokens", "activation"), [(2, "none"), (21, "silu")])
def test_causal_conv_agrees_with_onnx(gpu, random, tokens, activation):
    x, w, past = floats(random, tokens, 6), floats(random, 6, TAPS), floats(random, 1, TAPS - 1, 6)
    given = {"x": x.T[None], "w": w[:, None], "bias": np.zeros(6), "past": past.swapaxes(1, 2)}
    y, state = on_onnx("CausalConvWithState", given, activation=activation)
    found = gpu.run(
        "causal_conv", x=x, w=w, state=past, activation=activation, **one_sequence(tokens)
    )
    np.testing.assert_allclose(found["y"], y[0].T, atol=1e-6)
    np.testing.assert_array_equal(found["state"], state.swapaxes(1, 2))


@pytest.mark.parametrize("tokens", [3, 37])
def test_gated_delta_rule_agrees_with_onnx(gpu, random, tokens):
    q, k = floats(random, 2, tokens, KEY_HEADS, SIZE)
    v, past = floats(random, tokens, HEADS, 8), floats(random, 1, HEADS, SIZE, 8)
    alpha, beta = 3 * floats(random, 2, tokens, HEADS)
    decay, bias = -random.random(HEADS, "f4") / 4, floats(random, HEADS)

    def unit(x):
        tiled = np.tile(x / np.linalg.norm(x, axis=-1, keepdims=True), (1, HEADS // KEY_HEADS, 1))
        return tiled.reshape(1, tokens, -1)

    given = {"q": unit(q), "k": unit(k), "v": v.reshape(1, tokens, -1), "past": past}
    given["decay"] = decay * np.log1p(np.exp(alpha + bias))[None]
    given["beta"] = 1 / (1 + np.exp(-beta))[None]
    y, state = on_onnx("LinearAttention", given, q_num_heads=HEADS, kv_num_heads=HEADS)
    tensors = {"q": q, "k": k, "v": v, "alpha": alpha, "beta": beta, "state": past}
    tensors |= {"decay": decay, "alpha_bias": bias, **one_sequence(tokens)}
    found = gpu.run("gated_delta_rule", scale=SIZE**-0.5, **tensors)
    np.testing.assert_allclose(found["y"], y.reshape(v.shape), atol=1e-6)
    np.testing.assert_allclose(found["state"], state, atol=2e-6)


def serve(gpu, sequences, steps):
    """Each sequence's y, and the two states, from a layer. A step lists each one's new tokens."""
    random, count = np.random.default_rng(1), len(sequences)
    w, gamma = floats(random, CHANNELS, TAPS), floats(random, SIZE)
    weights = {"decay": -random.random(HEADS, "f4") / 4, "alpha_bias": floats(random, HEADS)}
    recent = gpu.upload(np.full((count, TAPS - 1, CHANNELS), np.nan, "f4"))
    state = gpu.upload(np.full((count, HEADS, SIZE, SIZE), np.nan, "f4"))
    results, lengths = [[] for _ in sequences], np.zeros(count, "i4")
    for step in steps:
        new = [x[done : done + n] for x, done, n in zip(sequences, lengths, step, strict=True)]
        lengths, ends = lengths + np.int32(step), np.cumsum(step, dtype="i4")
        sizes = {"token_ends": ends, "lengths": lengths}
        projected = gpu.upload(np.concatenate(new))
        flat = projected.reshape(ends[-1], -1)
        program = gpu.program()
        convolved = program.add(
            "causal_conv", x=flat[:, :CHANNELS], w=w, state=recent, activation="silu", **sizes
        )
        qkv = convolved["y"].reshape(ends[-1], MIXED, SIZE)
        views = {"q": qkv[:, :KEY_HEADS], "k": qkv[:, KEY_HEADS:-HEADS], "v": qkv[:, -HEADS:]}
        views |= {"alpha": flat[:, -2 * HEADS : -HEADS], "beta": flat[:, -HEADS:]}
        views |= {"gate": projected[:, MIXED:-1], "gamma": gamma, "state": state}
        y = program.add("gated_delta_rule", scale=SIZE**-0.5, **views, **weights, **sizes)["y"]
        program.run()
        for result, own in zip(results, np.split(y.read(), ends[:-1]), strict=True):
            result.append(own)
    return [np.concatenate(result) for result in results], recent.read(), state.read()


def projections(random, tokens):
    return floats(random, tokens, MIXED + HEADS + 1, SIZE)


def test_37_tokens_at_once_and_as_20_16_and_1(gpu, random):
    sequence = [projections(random, 37)]
    whole, parts = serve(gpu, sequence, [[37]]), serve(gpu, sequence, [[20], [16], [1]])
    for at_once, in_parts in zip(whole, parts, strict=True):
        np.testing.assert_allclose(in_parts, at_once, atol=1e-5, equal_nan=False)


def test_one_sequence_alone_and_among_31_others(gpu, random):
    steps = random.integers(0, 3, (3, 32)) * [[9], [1], [1]]
    steps[:, 13] = 19, 0, 1
    sequences = [projections(random, tokens) for tokens in steps.sum(0)]
    alone, among = serve(gpu, sequences[13:14], [[19], [1]]), serve(gpu, sequences, steps)
    for own, everyones in zip(alone, among, strict=True):
        np.testing.assert_allclose(everyones[13], own[0], atol=1e-5, equal_nan=False)


def test_decoding_is_one_dispatch_where_the_device_allows(library):
    op = library.op("gated_delta_rule")
    desktop = replace(CHROME, limits=Limits(1024, 48 << 10, 16, 128))

    def chosen(tokens, sequences, target):
        call = {"T": tokens, "sequences": sequences, "keyHeads": 16, "heads": 32, "scale": 1.0}
        call |= {"D": 128, "Dv": 128, "epsilon": 1e-6}
        found = select(op, {"hasGate": True}, call, target).plan
        return found.variant.kernel, len(found.launches)

    assert chosen(1, 1, desktop) == chosen(32, 32, desktop) == ("by_token", 1)
    assert chosen(512, 1, desktop) == ("chunked", 3)
    assert chosen(512, 1, CHROME) == ("portable", 3)
