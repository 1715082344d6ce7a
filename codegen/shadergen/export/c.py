"""The exporter for C11 and C++17."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from shadergen.dtypes import DTYPES
from shadergen.export import compression, emit, names, vulkan
from shadergen.export.device_features import feature_bits
from shadergen.export.routines import Param, PassRoutine, formula_operators
from shadergen.export.signature import Axis
from shadergen.export.subset import VendorOptions
from shadergen.export.syntax import HostSyntax
from shadergen.export.tables import Tables, capacities
from shadergen.expressions.tree import Tree
from shadergen.pack.manifest import Value, spell_value

# The keywords of both languages, and the macros that common headers and compilers define.
_RESERVED = re.compile(
    r"""
    alignas|alignof|and|and_eq|asm|auto|bitand|bitor|bool|break|case|catch|char|class|co_await
    |co_return|co_yield|compl|concept|const|const_cast|consteval|constexpr|constinit|continue
    |decltype|default|delete|do|double|dynamic_cast|else|enum|explicit|export|extern|false|float
    |for|friend|goto|if|inline|int|long|mutable|namespace|new|noexcept|not|not_eq|nullptr|operator
    |or|or_eq|private|protected|public|register|reinterpret_cast|requires|restrict|return|short
    |signed|sizeof|static|static_assert|static_cast|struct|switch|template|this|thread_local|throw
    |true|try|typedef|typeid|typename|typeof|typeof_unqual|union|unsigned|using|virtual|void
    |volatile|while|xor|xor_eq
    |NULL|EOF|I|NAN|INFINITY|IN|OUT|TRUE|FALSE|complex|imaginary|noreturn|errno|stdin|stdout|stderr
    |linux|unix|i386|near|far|small|interface
    |(u?int|char)\w*_t|(size|wchar|ptrdiff)_t
    |(U?INT|SIZE|PTRDIFF|SIG_ATOMIC|WCHAR|WINT)\w*_(MIN|MAX|WIDTH)
    """,
    re.VERBOSE,
)
_OWN_LOCALS = {"p", "call", "params", "memset"}
_AXIS_TYPES = {"bool": "bool", "int": "int64_t", "float": "double"}

# C11 guarantees string literals of 4,095 characters, and MSVC takes few more.
_LONGEST_STRING = 2000


@dataclass(frozen=True)
class Member:
    """A field of a params struct. One with no type is padding."""

    name: str
    type: str | None
    offset: int
    size: int


def export(ops: list[Tables], features: list[str], options: VendorOptions) -> dict[str, bytes]:
    prefix = options.prefix
    spelling = CSpelling(prefix)
    names.check_distinct(pair for tables in ops for pair in spelling.public_names(tables))
    routines = [routine for tables in ops for routine in tables.routines.items.values()]
    write = emit.Emitter(
        "c",
        {
            "field": spelling.field,
            "local": spelling.local,
            "string": _string,
            "scalar": _scalar,
            "constant": names.constant,
            "words": emit.spirv_words,
            "bytes": lambda code: emit.number_rows([*code, 0]),
        },
        c=spelling,
        prefix=prefix,
        PREFIX=prefix.upper(),
        FEATURES=features,
        FEATURE_BITS=feature_bits(features),
        formula_operators=set[str]().union(*map(formula_operators, routines)),
        compression=compression if options.compress else None,
        spirv=options.shaders == "spirv",
        strided=any(tables.strided for tables in ops),
    )
    files = {
        f"{prefix}.h": write("shared.h", most=capacities(ops)),
        f"{prefix}-planner.h": write("planner.h"),
        f"{prefix}-planner.c": write("planner.c"),
        "CMakeLists.txt": write("CMakeLists.txt", ops=ops),
    }
    if options.shaders == "spirv":
        files[f"{prefix}-vulkan.h"] = write("vulkan.h", probes=vulkan.Probes(features))
    for tables in ops:
        stem = f"{prefix}_{tables.name}"
        steps = [step for routine in tables.routines.items.values() for step in routine.steps]
        layouts = dict.fromkeys(spelling.members(step) for step in steps if step.params)
        structs = {each: f"{stem}_params_{number}" for number, each in enumerate(layouts, 1)}
        files[f"{stem}.h"] = write("op.h", t=tables, stem=stem)
        files[f"{stem}.c"] = write("op.c", t=tables, stem=stem, structs=structs)
        files[f"{stem}-shaders.inc"] = write("shaders.inc", t=tables)
    return files


class CSpelling:
    """How C spells an op's names, values and expressions."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._syntax = HostSyntax(
            number=str,
            magic=prefix + "_magic_number(p, {})",
            local=self.local,
            attribute=lambda name: f"{prefix}_integer(p, (int64_t)call->{self.field(name)})",
            checked=lambda function, left, right: f"{prefix}_{function}(p, {left}, {right})",
            extremum=prefix + "_{}({}, {})",
            choice="{} ? {} : {}",
            real=prefix + "_{}(p, {})",
            real_attribute=lambda name: f"(double)call->{self.field(name)}",
            to_real="(double)({})",
        )

    def _reserved(self, name: str) -> bool:
        return bool(_RESERVED.fullmatch(name)) or name.upper().startswith(
            f"{self._prefix.upper()}_"
        )

    def field(self, name: str) -> str:
        return names.escape(name, self._reserved)

    def local(self, name: str) -> str:
        return names.escape(name, lambda bare: bare in _OWN_LOCALS or self._reserved(bare))

    def expression(self, tables: Tables, tree: Tree) -> str:
        return self._syntax.spell(tree, tables.scalars)

    def axis_type(self, tables: Tables, axis: Axis) -> str:
        return _AXIS_TYPES.get(axis.kind) or f"{self._prefix}_{tables.name}_{axis.name}_value"

    def axis_value(self, tables: Tables, axis: Axis, value: Value) -> str:
        if axis.kind == "enum":
            stem = f"{self._prefix}_{tables.name}_{axis.name}".upper()
            return f"{stem}_{names.member(value, str.upper)}"
        return _scalar(int(value), "i64") if axis.kind == "int" else spell_value(value)

    def param(self, tables: Tables, param: Param) -> str:
        if param.origin == "formula":
            return f"(float){self._syntax.spell_formula(param.value, tables.scalars)}"
        if isinstance(param.value, int | float):
            return _scalar(param.value, param.type)
        if param.origin == "attribute":
            value = f"call->{self.field(str(param.value))}"
            if tables.scalars[str(param.value)] == param.type:
                return value
        else:
            value = self.expression(tables, param.value)
            value = value if isinstance(param.value, str) else f"({value})"
        if param.type == "f32":
            return f"(float)(double){value}"
        if param.type == "i64":
            return f"(int64_t){value}"
        return f'{self._prefix}_{param.type}(p, "{param.name}", (int64_t){value})'

    def members(self, step: PassRoutine) -> tuple[Member, ...]:
        members, end = [], 0
        for param in step.params:
            if param.offset > end:
                members.append(Member(f"_padding{end}", None, end, param.offset - end))
            width = DTYPES[param.type].bytes
            members.append(
                Member(self.field(param.name), DTYPES[param.type].c, param.offset, width)
            )
            end = param.offset + width
        if step.params_size > end:
            members.append(Member(f"_padding{end}", None, end, step.params_size - end))
        return tuple(members)

    def public_names(self, tables: Tables) -> Iterator[tuple[str, str]]:
        for axis in tables.axes:
            if axis.kind == "enum":
                owner = f"the axis `{axis.name}` of {tables.name}"
                yield self.axis_type(tables, axis), owner
                for value in axis.values:
                    yield self.axis_value(tables, axis, value), f"`{value}` on {owner}"


def _scalar(value: float, kind: str) -> str:
    if kind == "bool":
        return spell_value(bool(value))
    if kind == "f32":
        return f"{emit.f32_digits(value)}f"
    return "INT64_MIN" if value == -(2**63) else f"{value}{'u' if kind == 'u32' else ''}"


def _string(text: str | None) -> str:
    """A C string. Its escapes are octal, since hex ones have no end. `?` could start a trigraph."""
    if text is None:
        return "NULL"
    data = text.encode()[:_LONGEST_STRING]
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in data)
    return f'"{"".join(plain)}"'
