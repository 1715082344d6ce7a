"""What the Python planner answers to a call, written as a driver prints it."""

import functools
import re
import struct
from dataclasses import astuple
from pathlib import PurePosixPath

from export.calls import NAMES, VENDORS
from shadergen.export.subset import SHADER_LANGUAGES
from shadergen.expressions.tree import LARGEST, Refusal
from shadergen.makers import maker_of
from shadergen.pack.manifest import Limits
from shadergen.pack.plan import Target, plan_variant, unlaunchable
from shadergen.pack.selection import select

# Python's reasons give numbers, which a planner that does not allocate leaves out.
_REASONS = {
    r"no variant can run this call: ": "",
    r"the pack has no variant with .*": "no vendored variant has these axis values",
    r"`.*` (divides by zero|is \S+, past ±\(2\^53-1\))$": (
        "an integer is past 2^53-1 either way, or is divided by zero"
    ),
    r"`.*` is \S+, and a size cannot": "a size cannot",
    r"(`magicNumber` takes 0 to 2\^31), and not .*": r"\1",
    r"(`\w+`) \[[\d, ]*\] (is past|has more|is given sizes)": r"\1 \2",
    r"needs [\d,]+ (.*), of [\d,]+ allowed": r"needs more \1 than the device allows",
    r"(`\w+`) has [\d,]+ elements, past": r"\1 is past",
    r"`\w+` takes [\d,]+ bytes, past the binding limit of [\d,]+": lambda found: re.sub(
        r",(?=\d)", "", found[0]
    ),
    r"the grid .* workgroups a side": "the grid is past the limit of workgroups a side",
    r"(the param `\w+`) is \S+, which does": r"\1 does",
}


def expected(pack, tables, call, form, features):
    """The answers that a driver may print, or None for any refusal."""
    op, device, (language, dialect) = tables.op, call.device, SHADER_LANGUAGES[form]
    offered = frozenset(each for bit, each in enumerate(features) if device.features >> bit & 1)
    limits = Limits(*astuple(device)[1:5])
    sizes = device.binding_bytes, device.workgroups
    maker = maker_of(*VENDORS[device.vendor][:2])
    target = Target(language, offered, limits, *sizes, dialect, NAMES[device.name], maker)
    axes = {name: axis.default for name, axis in op.axes.items()} | call.axes
    scalars = (
        {name: each.default for name, each in op.attributes.items()} | call.sizes | call.layouts
    )
    scalars |= {name: value for name, value in call.attributes.items() if value is not None}
    rivals = [variant for variant in op.variants if variant.axes == axes]
    try:
        if call.variant is None or not rivals:
            plan = select(op, axes, scalars, target).plan
        elif call.variant.axes == axes:
            plan = plan_variant(call.variant, scalars, target, op)
        else:
            raise Refusal("the given variant is not one for these axis values")
    except Refusal as refusal:
        # These are checked sooner or later than in Python, so another reason may come first.
        if max(call.sizes.values(), default=0) > LARGEST or unlaunchable(op.variants[0]):
            return None
        reason = refusal.reason
        assert "one stride for each axis" not in reason, "C has no way to give the wrong number"
        for pattern, plain in _REASONS.items():
            reason = re.sub(f"^{pattern}", plain, reason)
        if not reason.startswith("needs the feature"):
            return [f"refused {reason}"]
        lacking = {*(call.variant or rivals[-1]).features_for(language, dialect)} - offered
        return [f"refused needs the feature `{name}`, which the device lacks" for name in lacking]
    buffers = [_buffer_line(plan, tensor) for tensor in plan.buffers]
    launches = [_launch_line(pack, tables.name, plan, launch, form) for launch in plan.launches]
    return ["\n".join([plan.variant.id, *buffers, *launches])]


def _buffer_line(plan, name):
    variant, buffer = plan.variant, plan.buffers[name]
    roles = {(1, 0): "input", (0, 1): "output", (1, 1): "inout", (0, 0): "scratch"}
    role = roles[name in variant.inputs, name in variant.outputs]
    alias = "-" if plan.storage_of(name) == name else plan.storage_of(name)
    words = [name, role, buffer.dtype, alias, buffer.size, *buffer.shape]
    if encoding := buffer.encoding:
        words += [f"encoding={encoding.name},{encoding.values},{encoding.bytes}"]
    if view := buffer.view:
        words += [f"view={view.axis},{view.offset},{view.stride}"]
    return " ".join(map(str, words))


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
        code = text = (files.wgsl_naga if form == "wgsl-naga" else files.wgsl_tint) or files.wgsl
        constants = step.overrides
    words = [step.name, f"shaders/{op}/{PurePosixPath(text.path).name}"]
    words += [_checksum(pack.folder / code.path)]
    words += map("{}x{}".format, launch.grid, step.workgroup_size or (0, 0, 0))
    words += [f"indirect={plan.storage_of(step.indirect)}"] if step.indirect else []
    words += [f"subgroup={step.subgroup_size}"] if step.subgroup_size else []
    words += [
        f"{b.name}@{b.set}.{b.binding}:{b.access.lower()}:{plan.storage_of(b.name)}"
        for b in step.bindings
    ]
    words += [f"{key}={value}" for key, value in constants.items()]
    if params := step.params:
        place = "push" if params.push_constants and form == "spirv" else "uniform"
        words += [f"{place}@{params.set}.{params.binding}:{launch.params.hex()}"]
    return " ".join(words)
