"""Where a runtime's variants come from: its pack and, failing that, builds from its specs."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from shadergen.diagnostics import ShadergenError
from shadergen.pack.manifest import File, Op
from shadergen.pack.reader import Pack
from shadergen.runtime.calls.planning import Keywords, Shaped, example_of

if TYPE_CHECKING:
    from shadergen.build.on_demand import OnDemand


class Catalogue:
    """The ops that a runtime can call, and their shaders."""

    def __init__(self, pack: Pack | None, specs: Path | None) -> None:
        if pack is None and specs is None:
            raise ShadergenError("a Runtime needs a pack, or `specs` to build from")
        if specs and not specs.exists():
            raise ShadergenError(f"`specs` is {specs}, which does not exist")
        self._pack, self._specs = pack, specs
        self._built: dict[tuple[str, str], Pack] = {}

    @functools.cached_property
    def _builder(self) -> OnDemand:
        # A program whose pack has all that it calls never loads the compiler.
        from shadergen.build.on_demand import OnDemand

        assert self._specs is not None
        return OnDemand(self._specs, self._pack)

    def entry_for(
        self, name: str, tensors: Mapping[str, Shaped], keywords: Keywords, alignment: int
    ) -> Op:
        """The op's entry, in a pack that has the axes which a call means."""
        if self._pack and not self._specs:
            return self._pack.op(name)
        if self._pack:
            try:
                example_of(name, self._pack.op(name), tensors, keywords, alignment)
                return self._pack.op(name)
            except ShadergenError:
                if name in self._pack.manifest.ops and name not in self._builder.ops:
                    raise
        axes = example_of(name, self._builder.offer(name), tensors, keywords, alignment).axes
        pack = self._builder.pack_for(name, axes)
        self._built |= {(file.path, file.sha256): pack for file in pack.op(name).files()}
        return pack.op(name)

    def read(self, file: File) -> bytes:
        pack = self._built.get((file.path, file.sha256), self._pack)
        assert pack is not None
        return pack.read(file)
