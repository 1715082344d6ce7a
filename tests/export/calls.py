"""Random calls, and the line that gives one to a driver."""

import math
import struct
from dataclasses import astuple, dataclass

import msgspec

from export.layouts import random_layouts
from shadergen.dtypes import DTYPES
from shadergen.expressions.tree import LARGEST, Refusal, leaves
from shadergen.pack.arguments import dense_layouts
from shadergen.pack.manifest import Variant, layout_keys
from shadergen.pack.plan import call_values

# No name, two spellings of the one in device_tuning.yaml, and two that only resemble it.
NAMES = [None, "Carte É (TM) 40", "carte-É-tm-40", "Carte É (TM) 400", "Carte (TM) 40"]
# Each vendor id and name, with the maker that it stands for.
VENDORS = [
    (0x10005, "llvmpipe", None),
    (0x10DE, "H100", "nvidia"),
    (0x1002, "Radeon", "amd"),
    (0x8086, "Arc", "intel"),
    (0x10005, "Apple M1", "apple"),
    (0x4D4F4351, "Adreno", "qualcomm"),
]


@dataclass(frozen=True)
class Device:
    """Bit i of `features` stands for item i of the test's own list, whatever the folder's bits.

    `name` is an index into `NAMES`, and `vendor` one into `VENDORS`.
    """

    features: int
    invocations: int
    workgroup_bytes: int
    storage_buffers: int
    push_constant_bytes: int
    workgroups: int
    binding_bytes: int
    name: int = 0
    vendor: int = 0


@dataclass(frozen=True)
class Call:
    """An attribute that is None is left to its default, and a `variant` of None to the planner."""

    device: Device
    variant: Variant | None
    axes: dict
    sizes: dict
    attributes: dict
    layouts: dict


_ROOMY = Device(2**32 - 1, 1024, 2**17, 32, 256, 2**32 - 1, 2**40)
_HUGE = [2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**32 + 4, 2**52, LARGEST, LARGEST + 1, 2**64 - 1]


def random_calls(random, tables, count, examples=()):
    """Some start from one of `examples`, since chance alone seldom fits a filter to its window."""
    op = tables.op
    trees = [tree for v in op.variants for tree in (*v.when, *(rule.test for rule in v.requires))]
    thresholds = sorted(
        {n for tree in trees for n in leaves(tree) if type(n) is int and n >= 0} | {65535}
    )
    for _ in range(count):
        variant = random.choice(op.variants)
        axes = {axis.name: variant.axes[axis.name] for axis in tables.axes}
        if random.random() < 0.1:
            axes = {axis.name: random.choice(axis.values) for axis in tables.axes}
        # Few random calls meet all of an op's conditions, so half are drawn again until they do.
        for _ in range(random.choice([1, 20])):
            sizes, attributes = _scalars(random, op, variant, thresholds)
            layouts = random_layouts(random, op, variant)
            if examples and random.random() < 0.1:
                own = random.choice(examples)
                sizes = {name: own.get(name, size) for name, size in sizes.items()}
                attributes = {
                    name: _given(own.get(name), each) for name, each in op.attributes.items()
                }
                layouts = dense_layouts(op.strided())
            if _meets_requirements(op, variant, sizes | layouts, attributes):
                break
        given = variant if random.random() < 0.2 else None
        yield Call(_device(random, variant), given, axes, sizes, attributes, layouts)


def _given(value, attribute):
    """A spec's value for an attribute, in the form that a drawn one has."""
    if isinstance(value, list | tuple):
        return tuple(_given(each, attribute) for each in value)
    is_float = value is not None and attribute.type == "f32"
    return struct.unpack("f", struct.pack("f", value))[0] if is_float else value


def _scalars(random, op, variant, thresholds):
    """A call's sizes and attributes. Most sizes are small, or every product would be refused."""
    wild = random.sample(op.dimensions, min(len(op.dimensions), random.choice([0, 1, 1, 2])))
    sizes = {
        name: _wild_size(random, thresholds)
        if name in wild
        else random.choice([1, 2, 2, 3, 4, 4, 8, 8, 16])
        for name in op.dimensions
    }
    if random.random() < 0.6:
        for name in sizes.keys() - wild:
            sizes[name] *= math.lcm(*(_modulus(rule.test, name) for rule in variant.requires))
    [views] = random.choices([(), variant.view_attributes(), op.attributes], [4, 5, 1])
    attributes = {
        name: _view(random, name) * (name in views) if each.view_of else _attribute(random, each)
        for name, each in op.attributes.items()
    }
    return sizes, attributes


def _meets_requirements(op, variant, sizes, attributes):
    given = {k: op.attributes[k].default if v is None else v for k, v in attributes.items()}
    try:
        return bool(call_values(variant, sizes | given, variant.requires))
    except Refusal:
        return False


def _modulus(tree, name):
    """What a condition may want a dimension to be a multiple of."""
    match tree:
        case ["==", ["%", dividend, int(divisor)], 0] if dividend == name:
            return divisor or 1
        case ["and", first, second]:
            return math.lcm(_modulus(first, name), _modulus(second, name))
    return 1


def _view(random, name):
    if random.random() < 0.08:
        return random.choice([1, 3, 2**31 - 32, 2**32 - 1])
    return random.choice([0, 256, 1024] if name.endswith("Offset") else [0, 8, 8192, 8192, 65536])


def _wild_size(random, thresholds):
    kind = random.random()
    if kind < 0.35:
        return max(0, random.choice(thresholds) + random.choice([-1, 0, 0, 1, 4]))
    if kind < 0.85:
        return int(2 ** random.uniform(0, 22)) * random.choice([1, 4])
    return random.choice([0, 0, 0, 0, *_HUGE])


def _attribute(random, attribute):
    if attribute.default is not None and random.random() < 0.3:
        return None
    if attribute.count:
        item = msgspec.structs.replace(attribute, count=None, default=None)
        return tuple(_attribute(random, item) for _ in range(attribute.count))
    if attribute.type == "bool":
        return random.random() < 0.5
    if attribute.type == "f32":
        value = random.choice([random.uniform(-2, 2), -0.0, 1e-40, 3e38, float("inf")])
        return struct.unpack("f", struct.pack("f", value))[0]
    low, high = DTYPES[attribute.type].range
    ends = [low, high, max(low, -1), random.randint(low, high)]
    return (
        random.choice(ends)
        if random.random() < 0.2
        else random.choice([0, 1, 2, 4, 8, max(low, -3)])
    )


def _device(random, variant):
    """Ample, or else tight in some ways: at a variant's needs, or just short of them."""
    needs = [
        max(0, need - random.randint(0, 1)) for need in msgspec.structs.astuple(variant.limits)
    ]
    tight = [
        random.getrandbits(32) | random.choice([0, random.getrandbits(32)]),
        *needs,
        random.choice([1, 255, 65534, 65535]),
        random.choice([16, 4096, 2**27]),
        random.randrange(len(NAMES)),
        random.randrange(len(VENDORS)),
    ]
    odds = [0.5, *[0.08] * 4, 0.3, 0.15, 1, 1]
    rows = zip(tight, astuple(_ROOMY), odds, strict=True)
    return Device(*(some if random.random() < chance else ample for some, ample, chance in rows))


def line_of(index, tables, call):
    """The op, the device, the variant from 1, axes, sizes, 0 or 1 and each attribute, layouts."""
    ids = [None, *(variant.id for variant in tables.op.variants)]
    numbers = [index, *astuple(call.device), ids.index(call.variant and call.variant.id)]
    numbers += [axis.values.index(call.axes[axis.name]) for axis in tables.axes]
    numbers += call.sizes.values()
    for value in call.attributes.values():
        items = value if isinstance(value, tuple) else [value]
        numbers += [0] if value is None else [1, *map(_word, items)]
    for name in tables.op.strided():
        shape, strides, offset = (call.layouts[key] for key in layout_keys(name))
        numbers += [len(shape), *shape, len(strides), *strides, offset]
    return " ".join(map(str, numbers)) + "\n"


def _word(value):
    return (
        struct.unpack("I", struct.pack("f", value))[0] if isinstance(value, float) else int(value)
    )
