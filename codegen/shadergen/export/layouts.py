"""How a vendored planner lays out strided tensors, and reads the values that it derives."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from shadergen.pack import manifest
from shadergen.pack.layouts import Operand, group_names, operand_groups, tensor_names

# The local array of placements, one for each operand. No name in a spec starts with `_`.
VIEWS = "_views"


@dataclass(frozen=True)
class Layouts:
    """A variant's groups of operands, each with the index of its first in the array of placements.

    `members` gives, for each derived name, the member of that array which holds its value.
    """

    groups: list[tuple[int, list[Operand]]] = field(default_factory=list)
    members: dict[str, str] = field(default_factory=dict)

    @property
    def operands(self) -> list[Operand]:
        return [each for _, operands in self.groups for each in operands]

    def index_of(self, tensor: str) -> int | None:
        return next((i for i, each in enumerate(self.operands) if each.name == tensor), None)

    def renamed(self, tree: Any) -> Any:
        """A tree or a formula, with each derived name replaced by its member."""
        if isinstance(tree, list):
            return [tree[0], *map(self.renamed, tree[1:])] if self.groups else tree
        return self.members.get(tree, tree) if isinstance(tree, str) else tree


def layouts_of(variant: manifest.Variant) -> Layouts:
    layouts = Layouts()
    strides = [f"strides[{axis}]" for axis in range(2 * manifest.MOST_AXES)]
    sizes = [f"sizes[{axis}]" for axis in range(manifest.MOST_AXES)]
    for group, operands in operand_groups(variant.inputs, variant.outputs).items():
        first = len(layouts.operands)
        layouts.groups.append((first, operands))
        for index, each in enumerate(operands, first):
            named = [*zip(tensor_names(each), ["offset", "alignment", *strides], strict=False)]
            named = named if each.strided else []
            if each.grouped and index == first:
                named += zip(group_names(group), ["count", "rank", "vector", *sizes], strict=True)
            layouts.members.update({name: f"{VIEWS}[{index}].{own}" for name, own in named})
    return layouts
