"""Holding the values of `constants` to the types of WGSL's overrides.

WebGPU takes every value as a float, and would drop a fraction in silence.
"""

from __future__ import annotations

import re

from shadergen.build.params_check import disagreement
from shadergen.render.comments import without_wgsl_comments
from shadergen.spec.passes import ResolvedPass

_OVERRIDE = re.compile(
    r"(?:@id\s*\(\s*(\d+)[iu]?\s*\)\s*)?\boverride\s+(\w+)\s*(?::\s*(\w+)\s*)?(?:=([^;]{0,1000}))?;"
)
_ALIAS = re.compile(r"\balias\s+(\w+)\s*=\s*(\w+)\s*;")
_LITERALS = (
    ("bool", re.compile(r"true|false")),
    ("u32", re.compile(r"(0[xX][\da-fA-F]+|\d+)u|u32\s*\(.*\)", re.DOTALL)),
    ("i32", re.compile(r"-?(0[xX][\da-fA-F]+|\d+)i?|i32\s*\(.*\)", re.DOTALL)),
)


def check_overrides(step: ResolvedPass, wgsl: str) -> None:
    """Check that no override that is an integer or a boolean is given a fraction."""
    code = without_wgsl_comments(wgsl)
    aliases, kinds = dict(_ALIAS.findall(code)), {}
    for number, name, declared, default in _OVERRIDE.findall(code):
        inferred = next((kind for kind, form in _LITERALS if form.fullmatch(default.strip())), None)
        kinds[number or name] = aliases.get(declared, declared) or inferred
    for key, value in step.constants.items():
        kind = kinds.get(key)
        if (kind in ("i32", "u32") and value % 1) or (kind == "bool" and value not in (0, 1)):
            raise disagreement(key.where, step, f"`{key}` is {kind}, which cannot hold {value}")
