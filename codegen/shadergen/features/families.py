"""The features whose names are computed: subgroup sizes, matrix shapes and versions of Vulkan."""

from __future__ import annotations

from collections.abc import Collection

from shadergen.features.table import FEATURES
from shadergen.languages import DEFAULT_TARGET_ENV, TARGET_ENVS

# The types of a cooperative matrix's elements.
MATRIX_TYPES = ("f16", "f32", "f64", "bf16", "i8", "u8", "i16", "u16", "i32", "u32")


def subgroup_size_feature(size: int) -> str:
    """The feature of a device that can run a compute pipeline in subgroups of exactly this size."""
    return f"subgroupSize{size}"


def matrix_feature(
    m: int,
    n: int,
    k: int,
    a: str,
    b: str,
    c: str,
    result: str,
    saturating: bool = False,
    scope: str = "Subgroup",
) -> str:
    """The feature of a device that multiplies an m-by-k matrix by a k-by-n one, in these types."""
    types = (a, c) if (a, c) == (b, result) else (a, b, c, result)
    endings = ["saturating"] * saturating + [scope.lower()] * (scope != "Subgroup")
    return "_".join([f"matrix{m}x{n}x{k}", *types, *endings])


def version_feature(target_env: str) -> str | None:
    """The feature that SPIR-V for a version of Vulkan needs. Every device has Vulkan 1.1."""
    name = target_env.replace(".", "_")
    return name if name in FEATURES else None


def target_env_of(features: Collection[str]) -> str:
    """The version of Vulkan that a variant with these features was compiled for."""
    newest_first = (each for each in reversed(TARGET_ENVS) if version_feature(each) in features)
    return next(newest_first, DEFAULT_TARGET_ENV)
