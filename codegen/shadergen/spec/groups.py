"""Groups of axes: the `NAME...` in a shape, which stands for zero to six sizes.

A group that no tensor with `view: any` has is flat: kernels see one dimension, the product of its
sizes. In any other, tensors broadcast, and the planner derives the names in `pack.layouts`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from shadergen.diagnostics import ShadergenError, Text
from shadergen.pack.manifest import MOST_AXES, layout_keys
from shadergen.spec import schema

_GROUP = re.compile(r"\s*(\w+)\s*\.\.\.\s*")


def group_axis(tensor: schema.Tensor) -> int | None:
    """The place of the group in a tensor's shape."""
    axes = [axis for axis, size in enumerate(tensor.shape) if _GROUP.fullmatch(size)]
    if len(axes) > 1:
        raise ShadergenError("a shape can have only one `NAME...`", tensor.shape[axes[1]].where)
    return axes[0] if axes else None


def sizes_of(tensor: schema.Tensor) -> list[Text]:
    """A tensor's shape as expressions: a group is its bare name."""
    found = ((size, _GROUP.fullmatch(size)) for size in tensor.shape)
    return [Text(group[1], size.where) if group else size for size, group in found]


def group_of(tensor: schema.Tensor) -> Text | None:
    axis = group_axis(tensor)
    return None if axis is None else sizes_of(tensor)[axis]


def broadcast_groups(spec: schema.Spec) -> list[Text]:
    """The groups that are not flat."""
    strided = [each for each in (*spec.inputs.values(), *spec.outputs.values()) if each.is_strided]
    return list(dict.fromkeys(filter(None, map(group_of, strided))))


def layout_names(spec: schema.Spec) -> Iterator[Text]:
    """The names that an op's strided tensors, and their groups, take up."""
    for group in broadcast_groups(spec):
        yield from (Text(group + ending, group.where) for ending in ("", "Rank", "Vector"))
    for name, tensor in (spec.outputs | spec.inputs).items():
        for each in (*layout_keys(name), f"{name}Alignment") if tensor.is_strided else ():
            yield Text(each, name.where)


def check_groups(spec: schema.Spec) -> None:
    """Check that each tensor can be laid out as its `view` and its group ask."""
    full = broadcast_groups(spec)
    known = {*full, *map(group_of, spec.inputs.values())}
    for name, tensor in (*spec.inputs.items(), *spec.outputs.items()):
        group = group_of(tensor)
        if group not in known | {None}:
            raise ShadergenError(f"no input has the group `{group}...`", name.where)
        if group not in full and not tensor.is_strided:
            continue
        if not tensor.is_strided and (tensor.view is not None or name in spec.inputs):
            message = f"`{name}` needs `view: any`, as another tensor with `{group}...` has"
            raise ShadergenError(message, name.where)
        if (tensor.init and tensor.is_strided) or tensor.packed:
            raise ShadergenError(
                f"`{name}` is strided, and takes no `packed` or `init`",
                name.where,
            )
        if len(tensor.shape) - bool(group) > MOST_AXES:
            message = f"`{name}` is past the limit of {MOST_AXES} axes beside a `NAME...`"
            raise ShadergenError(message, name.where)
