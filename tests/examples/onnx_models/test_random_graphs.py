"""Seeded random graphs, against onnxruntime's CPU."""

import random

import numpy as np
import pytest

from .graphs import Builder, assert_close, backend, on_cpu


def window(chance, shape):
    sizes = [chance.randint(1, min(3, n)) for n in shape[2:]]
    pads = [chance.randint(0, k - 1) for k in sizes * 2]
    return {"kernel_shape": sizes, "pads": pads, "strides": [chance.randint(1, 2) for _ in sizes]}


def conv(g, chance, x, shape):
    groups = chance.choice([n for n in (1, 1, 2, shape[1]) if shape[1] % n == 0])
    filters, own = (
        groups * chance.choice([1, 2, 4] if groups > 1 else [3, 8]),
        window(chance, shape),
    )
    w = g.values(filters, shape[1] // groups, *own["kernel_shape"], scale=0.3)
    return g.Conv(x, w, *[g.values(filters)][: chance.randint(0, 1)], group=groups, **own)


def conv_transpose(g, chance, x, shape):
    own = window(chance, shape)
    own["pads"][: len(shape) - 2] = [0] * (len(shape) - 2)
    return g.ConvTranspose(x, g.values(shape[1], 4, *own["kernel_shape"], scale=0.3), **own)


def operand(g, chance, shape):
    sizes = [chance.choice([1, n]) for n in shape[chance.randint(0, 1) :]]
    return g.values(*sizes) if chance.random() < 0.5 else g.input(*sizes)


def sliced(g, chance, x, shape):
    axis, step = chance.randrange(len(shape)), chance.choice([1, 2, -1])
    ends = [chance.randrange(shape[axis]), 99 if step > 0 else -99]
    return g.Slice(x, *([each] for each in (*ends, axis, step)))


# Each makes a tensor of three or four axes from another.
LAYERS = [
    conv,
    conv,
    conv_transpose,
    sliced,
    lambda g, c, x, s: c.choice([g.MaxPool, g.AveragePool])(x, **window(c, s)),
    lambda g, c, x, s: c.choice([g.Relu, g.Tanh, g.Sigmoid, g.LeakyRelu, g.Neg])(x),
    lambda g, c, x, s: c.choice([g.Add, g.Mul, g.Sub, g.Max])(x, operand(g, c, s)),
    lambda g, c, x, s: g.Add(g.Relu(x), x),
    lambda g, c, x, s: g.BatchNormalization(x, *(abs(g.values(s[1])) + 0.5 for _ in range(4))),
    lambda g, c, x, s: g.Transpose(x, perm=c.sample(range(len(s)), len(s))),
    lambda g, c, x, s: g.Reshape(x, c.choice([[0, 0, -1], [1, 0, s[0], -1]])),
    lambda g, c, x, s: g.Concat(x, g.Abs(x), axis=c.randrange(len(s))),
    lambda g, c, x, s: g.Pad(
        x, [c.randint(0, 2) for _ in s * 2], mode=c.choice(["constant", "edge"])
    ),
    lambda g, c, x, s: g.Gather(x, [0, -1, 0], axis=c.randrange(len(s))),
    lambda g, c, x, s: c.choice([g.ReduceMean, g.ReduceMax])(x, axes=c.sample(range(len(s)), 2)),
    lambda g, c, x, s: g.Softmax(x, axis=c.randrange(len(s))),
    lambda g, c, x, s: g.CumSum(x, np.int64(c.randrange(len(s)))),
    lambda g, c, x, s: g.Add(g.MatMul(x, g.values(s[-1], 8, scale=0.4)), g.values(8)),
    lambda g, c, x, s: g.MatMul(x, g.input(*s[1:-2], s[-1], 3)),
    lambda g, c, x, s: g.Where(g.Less(x, 0.123), x, operand(g, c, s)),
    lambda g, c, x, s: g.Resize(
        x, "", np.array([1, 1, *[2] * (len(s) - 2)], "f4"), mode=c.choice(["nearest", "linear"])
    ),
]


def check(gpu, seed):
    chance = random.Random(seed)
    g = Builder(opset=chance.choice([13, 15, 17]), seed=seed)
    shape = (
        chance.randint(1, 2),
        chance.choice([3, 4, 8]),
        *chance.sample(range(3, 10), chance.randint(1, 2)),
    )
    made = [g.input(*shape)]
    while len(made) < 10 and np.prod(shape) < 20000:
        made.append(chance.choice(LAYERS)(g, chance, made[-1], shape))
        shape = on_cpu(g.model(made[-1]))(g.feeds)[0].shape
    model = g.model(*dict.fromkeys([chance.choice(made[1:]), made[-1]]))
    session = backend.prepare(model, pack=gpu)
    # The second run replays the first one's recording, in memory that the first has used.
    for feeds in g.feeds, {name: -x for name, x in g.feeds.items()}:
        assert_close(session.run(feeds), on_cpu(model)(feeds), 1e-4)


def test_a_few_random_graphs(gpu):
    for seed in range(4):
        check(gpu, seed)


@pytest.mark.heavy
def test_many_random_graphs(gpu):
    for seed in range(4, 150):
        check(gpu, seed)
