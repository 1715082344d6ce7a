"""The features that a vendored folder names, and the bits that stand for them in C and Rust."""

from __future__ import annotations

import re

from shadergen.diagnostics import ShadergenError
from shadergen.export import names
from shadergen.features import FEATURES

FEATURE_BITS = 32

_SUBGROUP_SIZE = re.compile(r"subgroupSize([1-9]\d{0,2})")
_MATRIX = re.compile(r"matrix(\d{1,5})x(\d{1,5})x(\d{1,5})((?:_[a-z]+\d+)+)(_saturating)?")


def feature_bits(needed: list[str]) -> dict[str, int]:
    """The value of each feature's constant: a bit if a variant needs the feature, and else 0.

    Every feature of the table has a constant, so a host compiles whatever has been vendored.
    """
    if len(needed) > FEATURE_BITS:
        raise ShadergenError(
            f"these variants need {len(needed)} features, and a device has {FEATURE_BITS} bits",
            notes=[
                f"they are: {', '.join(needed)}",
                "take fewer variants with --op or --where, or vendor them into two folders",
            ],
        )
    bits = {name: 1 << index for index, name in enumerate(needed)}
    bits |= {name: 0 for name in FEATURES if name not in bits}
    names.check_distinct((names.constant(name), f"the feature `{name}`") for name in bits)
    return bits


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
