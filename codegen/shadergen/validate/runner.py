"""Putting shaders through their validators: cached, batched and in parallel."""

from __future__ import annotations

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from msgspec.structs import replace

from shadergen.cache import Cache, key_of
from shadergen.languages import Dialect, Language
from shadergen.pack.plan import exceeded_limit
from shadergen.rounding import ceil_div
from shadergen.toolchain.locate import STAND_IN
from shadergen.toolchain.process import scratch_folder
from shadergen.toolchain.termination import unwinding_on_termination
from shadergen.validate.glslang import Glslang
from shadergen.validate.naga import Naga, NagaReflection
from shadergen.validate.profiles import MOBILE, WEBGPU, Profile
from shadergen.validate.shader import Batch, Shader, ValidationResult, Validator, ValidatorFault
from shadergen.validate.spirv_val import SpirvVal
from shadergen.validate.tint import Tint
from shadergen.validate.tools import Toolset

T = TypeVar("T")
Progress = Callable[[str, int, int], None]

# Starting a child takes a few descriptors, which must not run out under a low `ulimit -n`.
_DESCRIPTORS_A_JOB = 6


class Runner:
    """Validates shaders. `fresh` gathers those that the cache had no result for."""

    def __init__(self, tools: Toolset, cache: Cache, jobs: int | None, progress: Progress) -> None:
        self.tools = tools
        self.cache = cache
        self.jobs = _workers(jobs)
        self.progress = progress
        self.fresh: set[Shader] = set()
        # Only the tools can run in parallel. Threads that take turns at the rest are faster than
        # threads that pass Python's own lock to and fro at every file.
        self._turn = threading.Lock()

    def validate(self, shaders: Iterable[Shader]) -> dict[Shader, ValidationResult]:
        """One result for each shader, with naga's errors before Tint's."""
        unique = list(dict.fromkeys(shaders))
        self.tools.require(role for shader in unique for role in shader.validators)
        work: dict[tuple[str, str], list[Shader]] = defaultdict(list)
        for shader in unique:
            # glslang's step runs spirv-val on what it compiled.
            roles = ("glslang",) if shader.language == Language.GLSL else shader.validators
            for role in self.tools.roles(roles):
                work[role, shader.target_env].append(shader)
        by_validator = self._run([(self._validator(*key), work[key]) for key in sorted(work)])
        merged = {shader: ValidationResult() for shader in unique}
        for results in by_validator:
            for shader, result in results.items():
                result.messages = merged[shader].messages + result.messages
                merged[shader] = result
        return merged

    @property
    def reflects_wgsl(self) -> bool:
        return "naga" not in self.tools.checks.skip and self.tools.tool("naga").name != STAND_IN

    def tint_measures(self, profile: Profile) -> bool:
        """Whether Tint gives figures for every compute shader that is past this profile.

        It gives them only for a shader that is past the limits of its own device.
        """
        own = MOBILE if self._tint_is_small else WEBGPU
        return not exceeded_limit(replace(own.limits, push_constant_bytes=0), profile.limits)

    @property
    def _tint_is_small(self) -> bool:
        return self.tools.checks.profile.limits.invocations < WEBGPU.limits.invocations

    def reflect_wgsl(
        self, shaders: Iterable[Shader], *, keep_spirv: bool = False
    ) -> dict[Shader, ValidationResult]:
        """The reflection of each valid shader. There are none without naga-cli."""
        unique = list(dict.fromkeys(shaders))
        if not unique or not self.reflects_wgsl:
            return {}
        identity = ("reflection", self.tools.identity("naga"), keep_spirv)
        naga = NagaReflection(self.tools.tool("naga"), identity, keep_spirv)
        return self._run([(naga, unique)])[0]

    def _validator(self, role: str, target_env: str) -> Validator:
        tools, checks = self.tools, self.tools.checks
        if role == "naga":
            return Naga(tools.tool(role), (role, tools.identity(role)))
        if role == "tint":
            small = self._tint_is_small
            return Tint(tools.tool(role), (role, tools.identity(role), small), small)
        if role == "spirv-val":
            identity = (role, tools.identity(role), target_env)
            return SpirvVal(tools.tool(role), identity, target_env)
        checker = None if "spirv-val" in checks.skip else tools.tool("spirv-val")
        settings = (tools.identities(Language.GLSL.validators), target_env, checks.optimize)
        optimizer = tools.tool("spirv-opt") if checks.optimize else None
        return Glslang(tools.tool(role), checker, settings, target_env, optimizer)

    @unwinding_on_termination()
    def _run(
        self, work: Sequence[tuple[Validator, list[Shader]]]
    ) -> list[dict[Shader, ValidationResult]]:
        by_validator: list[dict[Shader, ValidationResult]] = []
        batches = []
        for validator, shaders in work:
            known = {s: self.cache.get(_key(validator, s), ValidationResult) for s in shaders}
            by_validator.append({shader: result for shader, result in known.items() if result})
            missing = [shader for shader in shaders if shader not in by_validator[-1]]
            self.fresh.update(missing)
            batches += [
                (validator, part, by_validator[-1])
                for part in batched(missing, validator.batch_sizes, self.jobs)
            ]
        total, done = sum(len(part) for _, part, _ in batches), 0
        cancel = threading.Event()
        pool = ThreadPoolExecutor(self.jobs)
        try:
            futures = {pool.submit(self._check, v, part, cancel): into for v, part, into in batches}
            for future in as_completed(futures):
                futures[future].update(future.result())
                done += len(future.result())
                self.progress("validating", done, total)
        except ValidatorFault as fault:
            raise fault.error from None
        finally:
            cancel.set()
            pool.shutdown(cancel_futures=True)
        return by_validator

    def _check(
        self, validator: Validator, shaders: list[Shader], cancel: threading.Event
    ) -> dict[Shader, ValidationResult]:
        with self._turn:
            with scratch_folder() as folder:
                results = validator.check(Batch(shaders, folder, cancel, self._turn))
            for shader, result in zip(shaders, results, strict=True):
                # A failure may be the tool's, so it is never remembered.
                if result.error is None:
                    self.cache.put(_key(validator, shader), result)
        return dict(zip(shaders, results, strict=True))


def _key(validator: Validator, shader: Shader) -> str:
    return key_of(
        validator.identity,
        shader.text,
        shader.stage,
        shader.constants,
        shader.bindings,
        shader.loose,
        shader.entry_point,
        shader.measured,
        shader.dialect == Dialect.TINT,
    )


def batched(items: list[T], sizes: tuple[int, int], jobs: int) -> list[list[T]]:
    """Even batches for `jobs` processes. `sizes` are the fewest items worth one, and the most."""
    fewest, most = sizes
    count = max(ceil_div(len(items), most), min(jobs, ceil_div(len(items), fewest)))
    return [items[start::count] for start in range(count)]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _workers(jobs: int | None) -> int:
    descriptors = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    wanted = jobs or cores()
    return wanted if descriptors < 0 else max(1, min(wanted, descriptors // _DESCRIPTORS_A_JOB - 2))
