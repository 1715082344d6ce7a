"""Building one op, for one choice of its axes, into the cache."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from pathlib import Path

from shadergen.build.options import BuildOptions
from shadergen.build.pipeline import Build
from shadergen.cache import Cache, key_of
from shadergen.diagnostics import ShadergenError, suggest
from shadergen.pack.manifest import Op, Value, spell_values
from shadergen.pack.reader import Pack
from shadergen.spec.discover import find_specs
from shadergen.spec.load import load
from shadergen.spec.offer import offer_of
from shadergen.spec.request import Choice, VariantRequest
from shadergen.validate.profiles import WEBGPU, profile_of
from shadergen.validate.tools import ValidationOptions


class OnDemand:
    """Builds what a pack lacks, for the profile that the pack was built for."""

    def __init__(self, specs: Path, beside: Pack | None) -> None:
        self.ops = {str(op.name): op for op in map(load, find_specs([specs]))}
        self._checks = ValidationOptions((beside and profile_of(beside.manifest)) or WEBGPU)
        self.offer = functools.cache(self._offer)
        self._pack = functools.cache(self._build)

    def _offer(self, name: str) -> Op:
        """The op, with every choice of axes that can be built."""
        if name not in self.ops:
            message = f"neither the pack nor the specs have an op `{name}`{suggest(name, self.ops)}"
            raise ShadergenError(message)
        return offer_of(self.ops[name])

    def pack_for(self, name: str, axes: Mapping[str, Value]) -> Pack:
        return self._pack((name, tuple(axes.items())))

    def _build(self, choice: Choice) -> Pack:
        op = self.ops[choice[0]]
        options = BuildOptions(VariantRequest(choices=(choice,)), checks=self._checks)
        folder = Cache().folder / "on-demand" / key_of(op.path, options)[:16]
        built = Build([op.path], folder, options, force=True).run().ops[op.path]
        if not built.variants:
            message = f"no variant of {op.name} can be built with {spell_values(dict(choice[1]))}"
            raise ShadergenError(message, op.name.where, list(built.left_out.values()))
        return Pack(folder)
