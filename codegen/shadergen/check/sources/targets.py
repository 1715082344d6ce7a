"""The Vulkan version for a shader that was given none: 1.1, or else the oldest that will do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from shadergen.cache import key_of
from shadergen.check.sources.checked_file import CheckedFile
from shadergen.languages import DEFAULT_TARGET_ENV, TARGET_ENVS
from shadergen.validate.runner import Runner
from shadergen.validate.shader import Shader, ValidationResult


def target_of_module(module: bytes) -> str:
    """The Vulkan that takes this module's version of SPIR-V, which is its second word."""
    minor = module[5] if len(module) > 5 else 0
    return {4: "vulkan1.2", 5: "vulkan1.2", 6: "vulkan1.3"}.get(minor, DEFAULT_TARGET_ENV)


def validate_files(
    files: Sequence[CheckedFile], runner: Runner
) -> tuple[list[CheckedFile], dict[Shader, ValidationResult]]:
    """Validate the files, and return them as they were last compiled, with the results.

    The compiler says when an extension needs a newer Vulkan. What a shader needed is remembered,
    since failures are never cached.
    """
    runner.tools.require(role for each in files for s in each.shaders for role in s.validators)
    keys = [_key(each.shaders[0], runner) if each.open_target else None for each in files]
    current = [
        _retargeted(each, target) if key and (target := runner.cache.get(key, str)) else each
        for each, key in zip(files, keys, strict=True)
    ]
    results = runner.validate(shader for each in current for shader in each.shaders)
    while retry := [i for i, each in enumerate(current) if _needs_newer(each, results)]:
        for index in retry:
            newer = TARGET_ENVS[TARGET_ENVS.index(current[index].shaders[0].target_env) + 1]
            runner.fresh.discard(current[index].shaders[0])
            current[index] = _retargeted(current[index], newer)
        results |= runner.validate(current[index].shaders[0] for index in retry)
        for index in retry:
            shader = current[index].shaders[0]
            if (key := keys[index]) and not results[shader].error:
                runner.cache.put(key, shader.target_env)
    return current, results


def _key(shader: Shader, runner: Runner) -> str:
    return key_of("target", runner.tools.identities(shader.validators), shader.text, shader.stage)


def _retargeted(checked: CheckedFile, target: str) -> CheckedFile:
    return replace(checked, shaders=[replace(checked.shaders[0], target_env=target)])


def _needs_newer(checked: CheckedFile, results: dict[Shader, ValidationResult]) -> bool:
    shader = checked.shaders[0]
    if not checked.open_target or shader.target_env == TARGET_ENVS[-1]:
        return False
    return any(error.needs_newer_vulkan for error in results[shader].errors)
