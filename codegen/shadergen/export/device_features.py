"""The features that a vendored folder names, and the bits that stand for them in C and Rust."""

from __future__ import annotations

import re
from collections.abc import Iterable

from shadergen.diagnostics import ShadergenError
from shadergen.export import names
from shadergen.features import RELEASED_FEATURES

FEATURE_BITS = 32

_SUBGROUP_SIZE = re.compile(r"subgroupSize([1-9]\d{0,2})")
_MATRIX = re.compile(r"matrix(\d{1,5})x(\d{1,5})x(\d{1,5})((?:_[a-z]+\d+)+)(_saturating)?")


def folder_features(needed: Iterable[str]) -> list[str]:
    """The eight features that every folder has, and then the others that its variants need."""
    return [*RELEASED_FEATURES, *sorted({*needed} - {*RELEASED_FEATURES})]


def check_bits(features: list[str]) -> None:
    """Refuse features that cannot each have a bit of a device's `features`, and a constant."""
    names.check_distinct((names.constant(name), f"the feature `{name}`") for name in features)
    if len(features) > FEATURE_BITS:
        fixed = len(RELEASED_FEATURES)
        raise ShadergenError(
            f"these variants need {len(features) - fixed} features besides the {fixed} that "
            f"every folder has, and a device's {FEATURE_BITS} bits leave room for "
            f"{FEATURE_BITS - fixed}",
            notes=[
                f"they are: {', '.join(features[fixed:])}",
                "take fewer variants with --op or --where, or vendor them into two folders",
            ],
        )


def subgroup_size_of(feature: str) -> int | None:
    """The size that a feature such as `subgroupSize32` stands for."""
    found = _SUBGROUP_SIZE.fullmatch(feature)
    return int(found[1]) if found else None


def matrix_of(feature: str) -> tuple[list[int], list[str], bool] | None:
    """The m, n and k of a matrix feature, the types of its four matrices, and if it saturates."""
    found = _MATRIX.fullmatch(feature)
    types = found[4].split("_")[1:] if found else []
    if not found or len(types) not in (2, 4):
        return None
    four = types if len(types) == 4 else [types[0], types[0], types[1], types[1]]
    return [int(size) for size in found.groups()[:3]], four, bool(found[5])
