"""What `diff` compares in place of expressions, so that renaming a `let` is no change."""

from __future__ import annotations

from collections.abc import Mapping

from shadergen.expressions.tree import Tree
from shadergen.files import sha256
from shadergen.pack.manifest import Pass, Tensor, Variant
from shadergen.pack.plan import granule


class Fingerprints:
    """Fingerprints of expressions, which see through the names that `let` gives."""

    def __init__(self, lets: Mapping[str, Tree], outer: Fingerprints | None = None) -> None:
        self._known: dict[str, str] = dict(outer._known) if outer else {}
        for name, tree in lets.items():
            self._known[name] = self.of(tree)

    def of(self, tree: Tree | float | None) -> str:
        if isinstance(tree, list):
            return sha256(repr([tree[0], *map(self.of, tree[1:])]))
        return self._known.get(tree, repr(tree)) if isinstance(tree, str) else repr(tree)

    def tensor(self, variant: Variant, name: str, tensor: Tensor) -> object:
        sizes = list(map(self.of, [*tensor.shape, tensor.bytes]))
        return tensor.dtype, tensor.alias, tensor.group, sizes, granule(variant, name)

    def view(self, tensor: Tensor) -> object:
        view = tensor.view
        return tensor.strided or (view and (view.axis, self.of(view.offset), self.of(view.stride)))

    def params(self, step: Pass) -> object:
        if (params := step.params) is None:
            return None
        fields = [
            (each.name, each.type, each.offset, self.of(each.value), self.of(each.formula))
            for each in params.fields
        ]
        return params.size, params.push_constants, params.set, params.binding, fields
