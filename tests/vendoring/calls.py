"""Random calls, the line that gives one to a driver, and the answer of the Python planner."""

import functools
import re
import struct
from dataclasses import astuple, dataclass
from pathlib import PurePosixPath

import msgspec

from shadergen.dtypes import DTYPES
from shadergen.expressions.tree import LARGEST, Refusal, leaves
from shadergen.features import RELEASED_FEATURES as FEATURES
from shadergen.pack.manifest import Limits
from shadergen.pack.plan import Target, unlaunchable
from shadergen.pack.selection import select


@dataclass(frozen=True)
class Device:
    features: int
    invocations: int
    workgroup_bytes: int
    storage_buffers: int
    push_constant_bytes: int
    workgroups: int
    binding_bytes: int


@dataclass(frozen=True)
class Call:
    """An attribute that is None is left to its default."""

    device: Device
    axes: dict
    sizes: dict
    attributes: dict


_ROOMY = Device(2 ** len(FEATURES) - 1, 1024, 65536, 32, 256, 2**32 - 1, 2**40)
_HUGE = [2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**32 + 4, 2**52, LARGEST, LARGEST + 1, 2**64 - 1]
# Python's reasons give numbers, which a planner that does not allocate leaves out.
_REASONS = {
    r"no variant can run this call: ": "",
    r"the pack has no variant with .*": "no vendored variant has these axis values",
    r"`.*` (divides by zero|is \S+, outside 0 to 2\^53-1)$": (
        "a size is outside 0 to 2^53-1, or is divided by zero"
    ),
    r"needs [\d,]+ (.*), of [\d,]+ allowed": r"needs more \1 than the device allows",
    r"(`\w+`) has [\d,]+ elements, past": r"\1 is past",
    r"(`\w+`) takes [\d,]+ bytes, past the binding limit.*": r"\1 is past the binding limit",
    r"the grid .* workgroups a side": "the grid is past the limit of workgroups a side",
    r"(the param `\w+`) is \S+, which does": r"\1 does",
}


def random_calls(random, tables, count):
    op = tables.op
    trees = [tree for v in op.variants for tree in (*v.when, *(rule.test for rule in v.requires))]
    thresholds = sorted({n for tree in trees for n in leaves(tree) if type(n) is int} | {65535})
    for _ in range(count):
        axes = {axis.name: random.choice(axis.values) for axis in tables.axes}
        variant = random.choice(op.variants)
        axes = variant.axes if random.random() < 0.9 else axes
        # Most sizes are small, or nearly every product would be refused.
        wild = random.sample(op.dimensions, min(len(op.dimensions), random.choice([0, 1, 1, 2])))
        sizes = {
            name: _wild_size(random, thresholds)
            if name in wild
            else random.choice([1, 2, 2, 3, 4, 4, 8, 8, 16])
            for name in op.dimensions
        }
        attributes = {name: _attribute(random, each) for name, each in op.attributes.items()}
        yield Call(_device(random, variant), axes, sizes, attributes)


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
    if attribute.type == "f32":
        value = random.choice([random.uniform(-2, 2), -0.0, 1e-40, 3e38, float("inf")])
        return struct.unpack("f", struct.pack("f", value))[0]
    low, high = DTYPES[attribute.type].range
    ends = [low, high, max(low, -1), random.randint(low, high)]
    return random.choice(ends) if random.random() < 0.2 else random.choice([0, 1, 2, 4, 8])


def _device(random, variant):
    """Ample, or else tight in some ways: at a variant's needs, or just short of them."""
    needs = [
        max(0, need - random.randint(0, 1)) for need in msgspec.structs.astuple(variant.limits)
    ]
    tight = [
        random.getrandbits(len(FEATURES)),
        *needs,
        random.choice([1, 255, 65534, 65535]),
        random.choice([16, 4096, 2**27]),
    ]
    odds = [0.5, *[0.08] * 4, 0.3, 0.15]
    rows = zip(tight, astuple(_ROOMY), odds, strict=True)
    return Device(*(some if random.random() < chance else ample for some, ample, chance in rows))


def line_of(index, tables, call):
    """The op, the device, each axis as an index, the sizes, then 0 or 1 and each attribute."""
    numbers = [index, *astuple(call.device)]
    numbers += [axis.values.index(call.axes[axis.name]) for axis in tables.axes]
    numbers += call.sizes.values()
    for value in call.attributes.values():
        if isinstance(value, float):
            [value] = struct.unpack("I", struct.pack("f", value))
        numbers += [0] if value is None else [1, value]
    return " ".join(map(str, numbers)) + "\n"


def expected(pack, name, call, form):
    """What a driver must print. For some refusals, only how that starts."""
    op, device = pack.op(name), call.device
    target = Target(
        "spirv" if form == "spirv" else "wgsl",
        frozenset(each for bit, each in enumerate(FEATURES) if device.features >> bit & 1),
        Limits(*astuple(device)[1:5]),
        device.binding_bytes,
        device.workgroups,
    )
    given = {k: op.attributes[k].default if v is None else v for k, v in call.attributes.items()}
    try:
        plan = select(op, call.axes, call.sizes | given, target).plan
    except Refusal as refusal:
        # These are checked sooner or later than in Python, so another reason may come first.
        if max(call.sizes.values(), default=0) > LARGEST or unlaunchable(op.variants[0]):
            return "refused "
        reason = refusal.reason
        for pattern, plain in _REASONS.items():
            reason = re.sub(f"^{pattern}", plain, reason)
        return f"refused {reason}"
    buffers = [_buffer_line(plan, tensor) for tensor in plan.buffers]
    launches = [_launch_line(pack, name, plan, launch, form) for launch in plan.launches]
    return "\n".join([plan.variant.id, *buffers, *launches])


def _buffer_line(plan, name):
    variant, buffer = plan.variant, plan.buffers[name]
    roles = {(1, 0): "input", (0, 1): "output", (1, 1): "inout", (0, 0): "scratch"}
    role = roles[name in variant.inputs, name in variant.outputs]
    alias = "-" if plan.storage_of(name) == name else plan.storage_of(name)
    return " ".join(map(str, [name, role, buffer.dtype, alias, buffer.size, *buffer.shape]))


@functools.cache
def _checksum(path):
    code = path.read_bytes()
    return f"{len(code)} {sum(code)}"


def _launch_line(pack, op, plan, launch, form):
    step, files = launch.step, launch.step.files
    if form == "spirv":
        code, text = files.spirv, files.glsl
        packing = {"f32": "f", "i32": "i", "u32": "I", "bool": "I"}
        constants = {
            each.id: struct.unpack("I", struct.pack(packing[each.type], each.value))[0]
            for each in step.constants
        }
    else:
        code = text = (form == "wgsl-naga" and files.wgsl_naga) or files.wgsl
        constants = step.overrides
    words = [step.name, f"shaders/{op}/{PurePosixPath(text.path).name}"]
    words += [_checksum(pack.folder / code.path)]
    words += map("{}x{}".format, launch.grid, step.workgroup_size or (0, 0, 0))
    words += [
        f"{b.name}@{b.set}.{b.binding}:{b.access.lower()}:{plan.storage_of(b.name)}"
        for b in step.bindings
    ]
    words += [f"{key}={value}" for key, value in constants.items()]
    if params := step.params:
        place = "push" if params.push_constants and form == "spirv" else "uniform"
        words += [f"{place}@{params.set}.{params.binding}:{launch.params.hex()}"]
    return " ".join(words)
