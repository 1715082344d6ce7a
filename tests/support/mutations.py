"""Seeded damage to documents and texts, and a quick build of a damaged spec."""

import copy
import re

from shadergen.build.grouping import group_diagnostics
from shadergen.build.options import BuildOptions
from shadergen.build.rendering import render_variant
from shadergen.build.resolution import resolve_op
from shadergen.diagnostics import ShadergenError
from shadergen.spec.load import load
from shadergen.spec.matrix import expand
from shadergen.spec.signature import op_record

ODD_VALUES = [None, True, False, 0, -1, 1.5, 2**53, 2**64, "", "x", "rows", "f16", "../a", "a b"]
ODD_VALUES += [
    [],
    [[]],
    ["rows"],
    ["+", 1],
    ["//", "rows", 0],
    {},
    {"value": 1},
    "1 +",
    "[1]",
    "none",
]
ODD_TEXT = [
    *"[]{}:,#&*!|>'\"%-\t\n ",
    "{{",
    "}}",
    "{%",
    "%}",
    "<<: ",
    "é",
    "\x00",
    "0",
    " if ",
    ".",
]


def slots(node):
    """Every (container, key) of a document."""
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from slots(node[key])


def mutated_data(document, rng):
    """A copy of a document with one value removed, repeated, or replaced by an odd one."""
    document = copy.deepcopy(document)
    everywhere = list(slots(document))
    (holder, key), (other, other_key) = rng.choice(everywhere), rng.choice(everywhere)
    kind = rng.randrange(5)
    if kind == 0:
        del holder[key]
    elif kind == 1:
        holder[key] = copy.deepcopy(other[other_key])
    elif kind == 2 and isinstance(holder, dict):
        holder[str(other_key)] = copy.deepcopy(other[other_key])
    else:
        holder[key] = rng.choice(ODD_VALUES)
    return document


def mutated_text(text, rng):
    """A text with a few words removed, or replaced by an odd one."""
    words = re.findall(r"\w+|\W", text)
    at = rng.randrange(len(words))
    words[at : at + rng.choice([0, 1, 1, 5])] = rng.choice([[], [rng.choice(ODD_TEXT + words)]])
    return "".join(words)


def first_and_last(op, request):
    configs = expand(op, request)
    return configs[:1] + configs[1:][-1:]


def diagnostics_of(spec):
    """All of a build but the validators, for the first variant and the last."""
    try:
        resolved = resolve_op(load(spec), BuildOptions(), (), first_and_last)
        rendered = [render_variant(resolved.renderer, variant) for variant in resolved.variants]
        if rendered:
            op_record(resolved.op, resolved.variants, [], [], None)
    except ShadergenError as error:
        return error.diagnostics
    errors = resolved.errors + [error for variant in rendered for error in variant.errors]
    return group_diagnostics(errors, resolved.configs, BuildOptions())
