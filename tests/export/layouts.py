"""Random layouts for a call's strided tensors: most are sound, and some are wrong in one way."""

from shadergen.pack.arguments import dense_layouts
from shadergen.pack.layouts import dense_strides, operand_groups
from shadergen.pack.manifest import layout_keys


def random_layouts(random, op, variant):
    layouts = dense_layouts(op.strided())
    for operands in operand_groups(variant.inputs, variant.outputs).values():
        rank = random.choice([0, 1, 2, 2, 3, 4, 6]) * operands[0].grouped
        sizes = [random.choice([1, 2, 3, 4, 4, 8, 16]) for _ in range(rank)]
        for each in (each for each in operands if each.strided):
            shape = _shape(random, sizes, each.role)
            # A fixed axis gets the strides that would suit a size of 16.
            whole = [16] * each.position + shape + [16] * (len(each.fixed) - each.position)
            strides, offset = _strides(random, whole) if random.random() < 0.6 else ([], 0)
            layout = tuple(shape), tuple(strides[:12]), offset
            layouts.update(zip(layout_keys(each.name), layout, strict=True))
    return layouts


def _shape(random, sizes, role):
    shape = list(sizes)
    if role == "input" and random.random() < 0.5:
        shape = [random.choice([size, 1]) for size in sizes[random.randint(0, 2) :]]
    if role == "output" and random.random() < 0.2:
        return []
    if random.random() < 0.08:
        shape.insert(random.randint(0, len(shape)), random.choice([0, 0, 5, 2**16, 2**31, 2**40]))
    return shape


def _strides(random, shape):
    order = list(range(len(shape)))
    if random.random() < 0.4:
        random.shuffle(order)
    padded = [min(shape[axis], 2**20) + random.choice([0, 0, 0, 4]) for axis in order]
    strides = [min(2**40, dense_strides(padded)[order.index(axis)]) for axis in range(len(shape))]
    offset = random.choice([0, 0, 1, 4, 16])
    for axis, size in enumerate(shape):
        if random.random() < 0.15:
            offset += strides[axis] * min(size - 1, 2**10)
            strides[axis] *= -1
    if strides and random.random() < 0.15:
        strides[random.randrange(len(strides))] = random.choice([0, 1, -1, 2**30, -(2**31), 2**52])
    return strides, offset if random.random() < 0.95 else random.choice([-1, 2**31 - 2, 2**40])
