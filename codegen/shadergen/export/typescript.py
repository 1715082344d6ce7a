"""The exporter for TypeScript."""

from __future__ import annotations

import json
import re

from shadergen.export import emit, names
from shadergen.export.device_features import matrix_of, subgroup_size_of
from shadergen.export.routines import Param
from shadergen.export.subset import VendorOptions
from shadergen.export.syntax import HostSyntax
from shadergen.export.tables import Tables
from shadergen.expressions.tree import ARITHMETIC, LARGEST, Tree
from shadergen.features import FEATURES

# Every object has these, so a call could never leave one out.
_INHERITED = re.compile(
    "constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|toLocaleString|toString|valueOf"
)
_NOT_LOCAL = re.compile(
    """
    arguments|await|break|case|catch|class|const|continue|debugger|default|delete|do|else|enum|eval
    |export|extends|false|finally|for|function|if|implements|import|in|instanceof|interface|let|new
    |null|package|private|protected|public|return|static|super|switch|this|throw|true|try|typeof
    |undefined|var|void|while|with|yield
    |p|call|Math|layOut
    """,
    re.VERBOSE,
)


def export(ops: list[Tables], features: list[str], options: VendorOptions) -> dict[str, bytes]:
    write = emit.Emitter(
        "ts",
        {"field": field, "local": _local, "literal": _literal, "text": _template_literal},
        expression=_expression,
        param=_param,
        FEATURES=features,
    )
    traits = [name for name in features if subgroup_size_of(name) or matrix_of(name)]
    files = {
        "shadergen.ts": write("shared.ts", known=dict.fromkeys([*features, *FEATURES])),
        "shadergen-planner.ts": write("planner.ts"),
        "shadergen-layouts.ts": write("layouts.ts"),
        "shadergen-webgpu.ts": write("webgpu.ts"),
        "shadergen-device.ts": write("device.ts", table=FEATURES, traits=traits),
    }
    for tables in ops:
        stem = module(tables.name)
        files[f"{stem}.ts"] = write("op.ts", t=tables, stem=stem)
        files[f"{stem}-shaders.ts"] = write("shaders.ts", t=tables)
    return files


def module(name: str) -> str:
    return names.escape(name, lambda bare: bare.lower() == "shadergen")


def field(name: str) -> str:
    return names.escape(name, _INHERITED.fullmatch)


def _local(name: str) -> str:
    return names.escape(name, _NOT_LOCAL.fullmatch)


def _compare(tree: Tree, left: str, right: str) -> str:
    assert isinstance(tree, list)
    head, first, second = tree
    if head not in ("==", "!="):
        return f"{left} {head} {right}"
    if any(isinstance(each, list) and each[0] in ARITHMETIC for each in (first, second)):
        return f"{left} {head}= {right}"
    # tsc would narrow a name or a choice to literal types, and then refuse to compare them.
    return f"{'!' if head == '!=' else ''}p.equal({left}, {right})"


_SYNTAX = HostSyntax(
    number=str,
    magic="p.magicNumber({})",
    end_of_index="]!",
    local=_local,
    attribute=lambda name: f"p.integer(call.{field(name)})",
    checked=lambda function, left, right: f"p.{function.replace('_d', 'D')}({left}, {right})",
    extremum="Math.{}({}, {})",
    choice="{} ? {} : {}",
    real="p.{}({})",
    real_attribute=lambda name: f"Math.fround(call.{field(name)})",
    to_real="{}",
    compare=_compare,
)


def _expression(tables: Tables, tree: Tree) -> str:
    return _SYNTAX.spell(tree, tables.scalars)


def _param(tables: Tables, param: Param) -> str:
    if param.origin == "formula":
        return _SYNTAX.spell_formula(param.value, tables.scalars)
    if isinstance(param.value, int | float):
        return _literal(param.value)
    if param.origin == "attribute":
        return f"call.{field(str(param.value))}"
    return _expression(tables, param.value)


def _literal(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    return f"{value}n" if type(value) is int and abs(value) > LARGEST else json.dumps(value)


def _template_literal(code: bytes) -> str:
    escaped = re.sub(r"\\|`|\$\{", r"\\\g<0>", code.decode())
    return "`" + escaped.replace("\r", "\\r") + "`"
