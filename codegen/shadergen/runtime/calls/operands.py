"""A caller's tensor against an op's declaration of it: its type, its sizes and its view."""

from __future__ import annotations

import math
from dataclasses import dataclass

from shadergen.expressions.tree import Argument, Refusal, spell
from shadergen.pack import manifest
from shadergen.pack.plan import Buffer
from shadergen.runtime.layout import Layout
from shadergen.runtime.shared.host_arrays import in_bytes
from shadergen.runtime.tensor import BYTES, HOST_TYPES


@dataclass(frozen=True)
class Shaped:
    """All that planning needs to know of a tensor. With no `layout`, it is dense and whole.

    An encoded one is either u8, with the bytes of a row as its last size, or has its encoding as
    its type, with its logical shape.
    """

    dtype: str
    shape: tuple[int, ...]
    layout: Layout | None = None

    @property
    def start(self) -> int:
        """The bytes of its buffer that come before it."""
        return self.layout.offset * HOST_TYPES[self.dtype].itemsize if self.layout else 0

    def has_type_of(self, declared: manifest.Tensor) -> bool:
        return self.dtype == declared.type_name or (self.dtype == BYTES and bool(declared.encoding))

    def logical_shape(self, name: str, declared: manifest.Tensor) -> tuple[int, ...]:
        """Its sizes in elements, with a group's as their product."""
        shape = self.shape
        if (axis := declared.group) is not None:
            sizes = self.group_sizes(name, declared)
            shape = (*shape[:axis], math.prod(sizes), *shape[axis + len(sizes) :])
        elif len(shape) != len(declared.shape):
            raise self._wrong_rank(name, declared)
        block = declared.encoding
        if block is None or self.dtype != BYTES:
            return shape
        if self.shape[-1] % block.bytes:
            raise Refusal(
                f"a row of `{name}` has {self.shape[-1]:,} bytes, "
                f"and must be whole {block.name} blocks of {block.bytes} bytes"
            )
        return (*shape[:-1], shape[-1] // block.bytes * block.values)

    def group_sizes(self, name: str, declared: manifest.Tensor) -> tuple[int, ...]:
        """The sizes that the `NAME...` in its declared shape stands for."""
        count = len(self.shape) - len(declared.fixed_shape)
        if count < 0:
            raise self._wrong_rank(name, declared)
        if count > manifest.MOST_AXES:
            raise Refusal(
                f"`{name}` has the shape {list(self.shape)}, "
                f"and `{declared.group_name}...` stands for at most {manifest.MOST_AXES} axes"
            )
        return self.shape[declared.group :][:count]

    def _wrong_rank(self, name: str, declared: manifest.Tensor) -> Refusal:
        wanted = spell_shape(declared)
        return Refusal(f"`{name}` has the shape {list(self.shape)}, and must have {wanted}")

    def layout_arguments(
        self, name: str, declared: manifest.Tensor, alignment: int
    ) -> dict[str, Argument]:
        """The sizes, strides and offset of a strided tensor, bound as near to it as can be."""
        sizes = () if declared.group is None else self.group_sizes(name, declared)
        layout = self.layout or Layout.dense(self.shape)
        start = layout.extent.start
        start -= start % max(1, alignment // HOST_TYPES[self.dtype].itemsize)
        given = sizes, () if layout.is_dense else layout.strides, layout.offset - start
        return dict(zip(manifest.layout_keys(name), given, strict=True))

    def why_a_view(self, alignment: int) -> str | None:
        """What stops it being bound as a dense tensor, if anything does."""
        if self.layout and not self.layout.is_dense:
            return "its elements do not follow one another"
        if self.start % alignment:
            return f"it starts {self.start:,} bytes into its buffer, not a multiple of {alignment}"
        return None

    def view_attributes(
        self, name: str, declared: manifest.Tensor, alignment: int
    ) -> dict[str, int]:
        """The offset and stride for a tensor that is declared as a view.

        A binding starts as near to the tensor as it can, and the offset covers only the rest. So a
        slice fits the binding limit where its buffer does not, and depends on few other bytes.
        """
        assert self.layout and declared.view
        axis, block = declared.view.axis, declared.encoding
        if declared.group is not None and declared.group <= axis:
            axis += len(self.shape) - len(declared.shape)
        stride = self.layout.row_stride(axis)
        if stride is None:
            raise Refusal(
                f"`{name}` is a view that this op cannot take: its strides are "
                f"{list(self.layout.strides)} for the shape {list(self.shape)}",
                notes=[
                    f"the op takes one stride, for axis {axis}, and the later axes must be dense"
                ],
            )
        size = HOST_TYPES[self.dtype].itemsize
        values, unit = (block.values, block.bytes) if block else (1, size)
        # Shaders count in blocks, so the binding must start a whole number of them earlier.
        gaps = range(self.start % alignment, self.start + 1, alignment)[:unit]
        gap = next((each for each in gaps if each % unit == 0), None)
        if gap is None or stride * size % unit:
            raise Refusal(f"`{name}` is a view that cuts through its blocks of {unit} bytes")
        numbers = gap // unit * values, stride * size // unit * values
        return dict(zip(manifest.view_attributes(name), numbers, strict=True))


def spell_shape(declared: manifest.Tensor) -> str:
    sizes = enumerate(map(spell, declared.shape))
    return f"[{', '.join(size + '...' * (axis == declared.group) for axis, size in sizes)}]"


def bytes_before(buffer: Buffer) -> int:
    """The bytes from the start of a tensor's binding to its first element."""
    view = buffer.view or buffer.placement
    return in_bytes(buffer, view.offset) if view else 0
