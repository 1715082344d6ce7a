"""`shadergen explain`"""

from __future__ import annotations

import contextlib
import dataclasses
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from shadergen.cli.one_call import keywords_of, load_array, options_of_a_call, refuse_repeated_names
from shadergen.cli.output import Output, table
from shadergen.diagnostics import ShadergenError
from shadergen.extras import require_extra
from shadergen.pack.plan import Target
from shadergen.pack.reader import Pack
from shadergen.pack.selection import Selection
from shadergen.toolchain.gpus import GPUS

if TYPE_CHECKING:
    from shadergen.runtime.calls.planning import Shaped

_SHAPED = re.compile(r"(\w+)\[([0-9]{1,18}(?: *, *[0-9]{1,18})*)?\](?:\[([-0-9:, ]{1,200})\])?")
_SLICE = re.compile(r" *(-?[0-9]+)? *: *(-?[0-9]+)? *(?:: *(-?[0-9]+)? *)?")


@click.command("explain")
@click.option(
    "--gpu", type=click.Choice(list(GPUS)), help="Plan for this GPU, which need not be here."
)
@options_of_a_call
def explain_command(output: Output, /, **given: Any) -> None:
    """Show the variant that a call gets, its passes, and why others were passed over.

    An input may be a type and shape instead of a file. That may end in a slice, which makes it a
    view: f32[4,1728][:,:576].

    \b
    Example:
      shadergen explain reduce --input 'x=f16[1,16384,4096]' --set op=max
    """
    require_extra("run", "numpy")
    from shadergen.runtime.calls.planning import choose_plan

    refuse_repeated_names(given)
    op = Pack(given["pack"]).op(given["op"])
    tensors = {name: _described(source) for name, source in given["inputs"]}
    target, alignment = _device(given)
    selection = choose_plan(
        given["op"], op, tensors, keywords_of(given), target, alignment
    ).selection
    facts = {"device": target.name} | _facts(selection)
    output.result(_lines(facts), facts)


def _device(given: dict[str, Any]) -> tuple[Target, int]:
    """What a planner knows of the chosen device, and where its bindings may start."""
    from shadergen.cache import Cache
    from shadergen.runtime.backends import open_device
    from shadergen.stats.compiler import Compiler

    if not given["gpu"]:
        with contextlib.closing(open_device(given["backend"], given["device"])) as device:
            return device.target, device.alignment
    chosen = click.get_current_context().get_parameter_source("backend")
    if given["device"] or (given["backend"] != "vulkan" and chosen != ParameterSource.DEFAULT):
        raise click.UsageError("--gpu plans for Vulkan, and takes no --device or other --backend")
    absent = Compiler(given["gpu"], None, Cache()).device
    return absent.target, absent.alignment


def _described(source: str) -> Shaped:
    """The type and shape of an input that is given as a file, or as text such as `f32[3,8]`."""
    from shadergen.runtime.calls.planning import Shaped
    from shadergen.runtime.calls.step import shaped

    if found := _SHAPED.fullmatch(source):
        shape = tuple(map(int, re.findall("[0-9]+", found[2] or "")))
        return _sliced(found[1], shape, found[3]) if found[3] else Shaped(found[1], shape)
    if not Path(source).exists():
        raise ShadergenError(f"`{source}` is neither a file nor a type and shape, such as f32[3,8]")
    return shaped(load_array(Path(source)))


def _sliced(dtype: str, shape: tuple[int, ...], slices: str) -> Shaped:
    from shadergen.runtime.calls.planning import Shaped
    from shadergen.runtime.layout import Layout
    from shadergen.runtime.tensor import HOST_TYPES

    if dtype not in HOST_TYPES:
        raise ShadergenError(f"a view's type is one of {', '.join(HOST_TYPES)}, and not `{dtype}`")
    key = []
    for part in slices.split(","):
        if not (found := _SLICE.fullmatch(part)):
            raise ShadergenError(f"`{part}` is not a slice, such as 2:5, ::-1 or :")
        key.append(slice(*(each and int(each) for each in found.groups())))
    layout = Layout.dense(shape).sliced(tuple(key))
    return Shaped(dtype, layout.shape, layout)


def _facts(selection: Selection) -> dict[str, Any]:
    plan = selection.plan
    return {
        "variant": plan.variant.id,
        "reason": selection.reason,
        "passes": [
            {"name": each.step.name, "grid": each.grid, "workgroupSize": each.step.workgroup_size}
            | ({"indirect": each.step.indirect} if each.step.indirect else {})
            | ({"subgroupSize": each.step.subgroup_size} if each.step.subgroup_size else {})
            for each in plan.launches
        ],
        "buffers": {
            name: {"dtype": each.dtype, "shape": list(each.shape), "bytes": each.size}
            | ({"encoding": each.encoding.name} if each.encoding else {})
            | ({"view": dataclasses.asdict(each.view)} if each.view else {})
            | ({"strides": at.strides, "offset": at.offset} if (at := each.placement) else {})
            for name, each in plan.buffers.items()
        },
        "passedOver": [{"variant": name, "reason": why} for name, why in selection.passed_over],
    }


def _pass_cells(facts: dict[str, Any]) -> list[str]:
    def spelt(sizes: tuple[int, ...] | None) -> str:
        return " x ".join(map(str, sizes or "?"))

    workgroups = f"workgroups of {spelt(facts['workgroupSize'])}"
    if "subgroupSize" in facts:
        workgroups += f", in subgroups of {facts['subgroupSize']}"
    if "indirect" in facts:
        return [facts["name"], f"{workgroups}, on the grid that `{facts['indirect']}` holds"]
    return [facts["name"], f"{spelt(facts['grid'])} {workgroups}"]


def _buffer_cells(name: str, facts: dict[str, Any]) -> list[str]:
    size = f"{facts['bytes']:,} bytes"
    if view := facts.get("view"):
        size += f"; a view at offset {view['offset']:,}, with a stride of {view['stride']:,}"
    if "strides" in facts:
        size += f"; at offset {facts['offset']:,}, with the strides {list(facts['strides'])}"
    return [name, f"{facts.get('encoding', facts['dtype'])}{facts['shape']}", size]


def _lines(facts: dict[str, Any]) -> list[str]:
    sections = {
        "passes": list(map(_pass_cells, facts["passes"])),
        "buffers": [_buffer_cells(name, each) for name, each in facts["buffers"].items()],
        "passed over": [list(each.values()) for each in facts["passedOver"]],
    }
    lines = [f"{facts['variant']}, on {facts['device']}", f"  {facts['reason']}"]
    for title, rows in sections.items():
        lines += [f"{title}:", *(f"  {line}" for line in table(rows))] if rows else []
    return lines
