"""A whole build. Where the cache has every op, nothing heavy is imported and no tool starts."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from shadergen import folder
from shadergen.build.options import BuildOptions, BuiltOp
from shadergen.build.pack_hashes import PackHashes
from shadergen.cache import Cache, key_of
from shadergen.diagnostics import Diagnostic, Location, ShadergenError, shown
from shadergen.files import Disk, file_sha256, library_folder, refuse_merge_conflict, sha256
from shadergen.pack import writer
from shadergen.pack.manifest import MANIFEST
from shadergen.spec.discover import find_specs
from shadergen.validate.tools import Toolset

if TYPE_CHECKING:
    from shadergen.build.resolution import Expander


@dataclass
class BuildResult:
    """The ops of a pack, and how much of it a build had to do again."""

    ops: dict[Path, BuiltOp]
    tools: dict[str, str] = field(default_factory=dict)
    rebuilt: list[str] = field(default_factory=list)
    validated: int = 0
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    drift: writer.Drift | None = None


@dataclass(frozen=True)
class Build:
    """One build of a pack.

    `expander` replaces the usual choice of variants. `accept` sees the result before anything is
    written, and may raise to stop that. With `force`, files that were edited by hand are replaced.
    """

    specs: Sequence[Path]
    out: Path
    options: BuildOptions = field(default_factory=BuildOptions)
    jobs: int | None = None
    progress: Callable[[str, int, int], None] = lambda *_: None
    expander: Expander | None = None
    accept: Callable[[BuildResult], None] = lambda _: None
    force: bool = False

    def run(self, *, check: bool = False) -> BuildResult:
        """Bring the pack up to date or, with `check`, only say how it differs."""
        if self.out.exists() and not self.out.is_dir():
            raise ShadergenError("the pack needs a folder, and this is a file", Location(self.out))
        cache = Cache(writable=not check)
        tools = Toolset(self.options.checks, cache)
        paths = find_specs(self.specs)
        if not check and (outcome := self._unchanged(paths, cache, tools)):
            return outcome
        with contextlib.nullcontext() if check else folder.locked(self.out):
            outcome = BuildResult(self._reusable(paths, cache, tools))
            files: dict[str, bytes | None] = dict(self._compile(paths, outcome, cache, tools))
            files = dict.fromkeys(n for op in outcome.ops.values() for n in op.files) | files
            files |= self._index(outcome)
            self._refuse_conflicts()
            if check:
                outcome.drift = writer.drift(self.out, files)
            else:
                kept = {built.name for built in outcome.ops.values() if built.variants}
                before = writer.ops_before(self.out, files, force=self.force)
                outcome.removed = [name for name in before if name not in kept]
                outcome.changed = writer.write(self.out, files)
        return outcome

    def _refuse_conflicts(self) -> None:
        """Stop if a merge spoiled both indexes, which say what files shadergen may replace."""
        if not writer.owned(self.out):
            names = f"{MANIFEST} and {writer.RECORD}"
            way_out = f"take either side of {names}, as by `git checkout --ours`, and build again"
            for name in (MANIFEST, writer.RECORD):
                refuse_merge_conflict(self.out / name, way_out)

    def _unchanged(self, paths: list[Path], cache: Cache, tools: Toolset) -> BuildResult | None:
        """The outcome of a build that would change nothing."""
        outcome = BuildResult(self._reusable(paths, cache, tools))
        if len(outcome.ops) != len(paths) or (self.out / folder.STAGING).exists():
            return None
        index = self._index(outcome)
        same = all(file_sha256(self.out / name) == sha256(data) for name, data in index.items())
        return outcome if same else None

    def _key(self, path: Path) -> str:
        expander = self.expander and self.expander.__name__
        return key_of("op", ascii((path, self.options, library_folder(), expander)))

    def _reusable(self, paths: list[Path], cache: Cache, tools: Toolset) -> dict[Path, BuiltOp]:
        """The ops whose inputs and tools are unchanged, and whose files are already in the pack."""
        disk, hashes = Disk(), PackHashes(self.out, cache)
        reusable = {
            path: built
            for path in paths
            if (built := cache.get(self._key(path), BuiltOp))
            and disk.matches(built.inputs)
            and built.tools == tools.identities(built.validators)
            and all(hashes.of(name) == digest for name, digest in built.files.items())
        }
        hashes.save()
        return reusable

    def _compile(
        self, paths: list[Path], outcome: BuildResult, cache: Cache, tools: Toolset
    ) -> dict[str, bytes]:
        from shadergen.build.compile import compile_ops
        from shadergen.validate.runner import Runner

        runner = Runner(tools, cache, self.jobs, self.progress)
        others = [built.variant_names for built in outcome.ops.values()]
        wanted = [path for path in paths if path not in outcome.ops]
        contents: dict[str, bytes] = {}
        for path, (built, files) in compile_ops(
            wanted, self.options, runner, others, self.expander
        ).items():
            # The cache holds UTF-8, so an op under a path that is not is rendered every time.
            with contextlib.suppress(UnicodeEncodeError):
                cache.put(self._key(path), built)
            outcome.ops[path] = built
            outcome.rebuilt += [built.name] if built.variants else []
            contents |= files
        outcome.ops = {path: outcome.ops[path] for path in paths}
        outcome.validated = len(runner.fresh)
        return contents

    def _index(self, outcome: BuildResult) -> dict[str, bytes]:
        """The manifest and the build record, once the ops are known to make a pack together."""
        offered = [built.variant_names for built in outcome.ops.values()]
        outcome.warnings = self.options.request.check(offered)
        seen: dict[str, Path] = {}
        for path, built in outcome.ops.items():
            if (first := seen.setdefault(built.name.lower(), path)) != path:
                message = f"{shown(first)} also has an op named `{built.name}`"
                raise ShadergenError(message, Location(path, built.line))
        ops = [built for built in outcome.ops.values() if built.variants]
        if not ops:
            raise ShadergenError(
                "no variant is left to build; see --set, --where and `requires`",
                notes=[each.message for each in outcome.warnings],
            )
        outcome.tools = {name: tool[0] for built in ops for name, tool in built.tools.items()}
        self.accept(outcome)
        checks = self.options.checks
        profile = checks.profile
        name, custom = (profile.file.name, profile.limits) if profile.file else (profile.name, None)
        files = [name for built in ops for name in built.files]
        return {
            MANIFEST: writer.manifest_bytes(name, custom, {op.name: op.entry for op in ops}),
            writer.RECORD: writer.record_bytes(outcome.tools, sorted(checks.skip), files),
        }
