"""The exporter for Rust."""

from __future__ import annotations

import re

from shadergen.export import emit, names
from shadergen.export.device_features import feature_bits, matrix_of, subgroup_size_of
from shadergen.export.routines import Param
from shadergen.export.signature import Axis
from shadergen.export.subset import VendorOptions
from shadergen.export.syntax import HostSyntax
from shadergen.export.tables import Tables, capacities
from shadergen.expressions.tree import Tree
from shadergen.features import FEATURES
from shadergen.pack.manifest import Value, spell_value

_KEYWORDS = """
    abstract|as|async|await|become|box|break|const|continue|crate|do|dyn|else|enum|extern|false
    |final|fn|for|gen|if|impl|in|let|loop|macro|match|mod|move|mut|override|priv|pub|ref|return
    |self|Self|static|struct|super|trait|true|try|type|typeof|unsafe|unsized|use|virtual|where
    |while|yield
"""
_SHARED_TYPES = """
    Access|Binding|Buffer|Candidate|Constant|Device|Kind|Launch|Limits|Maker|Params|Pass|Plan
    |Planner|Refusal|Role|Scalar|Tensor|Variant|Call|Default|Option|Result|String|Vec|Some|None|Ok|Err
"""
_KEYWORD = re.compile(_KEYWORDS, re.VERBOSE)
_NOT_TYPE = re.compile(f"{_KEYWORDS}|{_SHARED_TYPES}", re.VERBOSE)
_NOT_LOCAL = re.compile(
    f"{_KEYWORDS}|{_SHARED_TYPES}|VARIANTS|p|call|size|integer|magic_number|add|sub|mul|div|rem|ceil_div|require",
    re.VERBOSE,
)
_NOT_MODULE = re.compile(
    f"{_KEYWORDS}|{_SHARED_TYPES}|(?i:mod|planner)|feature|core|std|rustfmt|clippy|bool|str|usize"
    "|[fiu](8|16|32|64)",
    re.VERBOSE,
)
_AXIS_TYPES = {"bool": "bool", "int": "i64", "float": "f64"}


def export(ops: list[Tables], features: list[str], options: VendorOptions) -> dict[str, bytes]:
    write = emit.Emitter(
        "rust",
        {
            "field": field,
            "local": _local,
            "module": module,
            "string": _string,
            "scalar": _scalar,
            "constant": names.constant,
            "words": emit.spirv_words,
        },
        expression=_expression,
        param=_param,
        axis_type=_axis_type,
        axis_value=axis_value,
        member=_member,
        FEATURES=features,
        FEATURE_BITS=feature_bits(features),
        spirv=options.shaders == "spirv",
    )
    files = {"mod.rs": write("mod.rs", ops=ops), "planner.rs": write("planner.rs")}
    files["shadergen-inline.rs"] = write("inline.rs", most=capacities(ops))
    files["shadergen-layouts.rs"] = write("layouts.rs")
    if options.shaders == "wgsl-naga":
        files["shadergen-wgpu.rs"] = write("wgpu.rs", **_wgpu_probes(features))
    for tables in ops:
        names.check_distinct(
            (_axis_type(axis), f"the axis `{axis.name}` of {tables.name}")
            for axis in tables.axes
            if axis.kind == "enum"
        )
        files[f"{module(tables.name)}.rs"] = write("op.rs", t=tables)
    return files


def _wgpu_probes(features: list[str]) -> dict[str, dict[str, object]]:
    """The features that wgpu can report: as a flag, as a subgroup size, or as a matrix shape."""
    flags: dict[str, object] = {}
    for name in features:
        if name in FEATURES and (flag := FEATURES[name].wgpu):
            flags[name] = flag.upper().replace("-", "_")
    return {
        "flags": flags,
        "subgroup_sizes": {name: size for name in features if (size := subgroup_size_of(name))},
        "matrices": {name: shape for name in features if (shape := matrix_of(name))},
    }


def field(name: str) -> str:
    return names.escape(name, _KEYWORD.fullmatch)


def _local(name: str) -> str:
    return names.escape(name, _NOT_LOCAL.fullmatch)


def module(name: str) -> str:
    return names.escape(name, _NOT_MODULE.fullmatch)


def _member(value: Value) -> str:
    return field(names.member(value, names.pascal))


def _axis_type(axis: Axis) -> str:
    return _AXIS_TYPES.get(axis.kind) or names.escape(names.pascal(axis.name), _NOT_TYPE.fullmatch)


def axis_value(axis: Axis, value: Value) -> str:
    if axis.kind == "enum":
        return f"{_axis_type(axis)}::{_member(value)}"
    return repr(float(value)) if axis.kind == "float" else spell_value(value)


_SYNTAX = HostSyntax(
    # Two bare literals that are compared would be taken for i32.
    number=lambda value: str(value) if abs(value) < 2**31 else f"{value}_i64",
    magic="magic_number({})?",
    local=_local,
    attribute=lambda name: f"integer(call.{field(name)})?",
    checked=lambda function, left, right: f"{function}({left}, {right})?",
    extremum="i64::{}({}, {})",
    choice="if {} {{ {} }} else {{ {} }}",
    real="p.{}({})?",
    real_attribute=lambda name: f"call.{field(name)}",
    to_real="p.real({})",
)


def _expression(tables: Tables, tree: Tree) -> str:
    return _SYNTAX.spell(tree, tables.scalars)


def _param(tables: Tables, param: Param) -> str:
    if param.origin == "formula":
        return f"{_SYNTAX.spell_formula(param.value, tables.scalars)} as f32"
    if isinstance(param.value, int | float):
        return f"{_scalar(param.value, param.type)}_{param.type}"
    if param.origin == "attribute":
        value = f"call.{field(str(param.value))}"
        if tables.scalars[str(param.value)] == "f32":
            return value
    else:
        value = _expression(tables, param.value)
        value = f"({value})" if param.type == "f32" and value.startswith("if ") else value
    return f"{value} as f64 as f32" if param.type == "f32" else value


def _scalar(value: float, kind: str) -> str:
    if kind == "bool":
        return spell_value(bool(value))
    return emit.f32_digits(value) if kind == "f32" else str(value)


def _string(text: str) -> str:
    def escaped(c: str) -> str:
        return f"\\{c}" if c in '"\\' else c if c.isprintable() else f"\\u{{{ord(c):x}}}"

    return f'"{"".join(map(escaped, text))}"'
