"""The writer's entry, and its rules for module-scope declarations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct

from shadergen.translate.errors import SourceError
from shadergen.translate.glsl import builtins, layout
from shadergen.translate.glsl.code import Code
from shadergen.translate.glsl.context import Place, Settings
from shadergen.translate.glsl.control_flow import BlockWriter
from shadergen.translate.glsl.spacing import insert, mark, separator
from shadergen.translate.glsl.specialization import is_shared_pointer
from shadergen.translate.glsl.spelling import Spelling, can_be_const
from shadergen.translate.glsl.zeroing import is_zeroed_in_steps, zero_statements
from shadergen.translate.wgsl import typed, types
from shadergen.translate.wgsl.lexer import Tokens
from shadergen.translate.wgsl.typed import Expr, Symbol


class Written(Struct):
    """A declaration's GLSL, between the comments before and after it.

    For a struct, `text` is its members in braces, and for a buffer, its variable. The module
    completes those, since their form depends on how the others use them.
    """

    lead: str
    text: str
    trail: str
    needs: Spelling
    local_names: set[str]


class Entry(Struct, frozen=True):
    """What the entry point must zero before anything else."""

    zeroed: tuple[Symbol, ...]


class Copy(Struct, frozen=True):
    """One copy of a function that takes pointers to shared memory: its name, and their paths."""

    name: str
    paths: tuple[str, ...]


def write(
    declaration: typed.Declaration | None,
    tokens: Tokens,
    settings: Settings,
    role: Entry | Copy | None,
) -> Written:
    writer = _DeclarationWriter(tokens, settings)
    lead, text = writer.spacing.lead(0, ""), ""
    if isinstance(declaration, typed.Function):
        text = writer.function(declaration, role)
    elif isinstance(declaration, typed.Global):
        text = writer.global_variable(declaration)
    elif declaration and isinstance(struct := declaration.symbol.type, types.Structure):
        text = writer.members(struct, declaration) if declaration.members else ""
    trail = writer.spacing.lead(tokens.texts.index(""), "")
    return Written(lead, text, trail, writer, writer.local_names)


def is_zeroed_by_entry(declaration: typed.Global) -> bool:
    symbol = declaration.symbol
    if symbol.space == "private" and declaration.value is None:
        return is_zeroed_in_steps(symbol.type)
    return symbol.space == "workgroup"


class _DeclarationWriter(BlockWriter):
    def members(self, struct: types.Structure, declaration: typed.TypeDeclaration) -> str:
        text = "{"
        between = separator(self.spacing.gaps.get(declaration.members[0][0], ""))
        padding = ""
        for member, position in layout.fields(struct):
            if position is None:
                padding += f"{between}{self.variable(member.name, member.type, stored=True)};"
                continue
            token, lengths = declaration.members[position]
            variable = self.variable(member.name, member.type, lengths, stored=True)
            text += f"{insert(self.spacing.lead(token), padding)}{mark(token)}{variable};"
            padding = ""
        return f"{text}{insert(self.spacing.lead(declaration.close), padding)}}}"

    def global_variable(self, declaration: typed.Global) -> str:
        symbol, value, lengths = declaration.symbol, declaration.value, declaration.lengths
        name, type = self.name(symbol), symbol.type
        if symbol.keyword == "override":
            return self._override(symbol, value)
        if value and symbol.keyword == "const":
            if (found := self.constant_value(symbol, value)) is None:
                return ""
            qualifier = "const " * (value.value is not None and can_be_const(type))
            return f"{qualifier}{self.variable(name, found[0], lengths)} = {found[1]};"
        if declaration.binding:
            is_struct = isinstance(type, types.Structure)
            return "" if is_struct else self.variable(name, type, lengths, stored=True)
        if isinstance(type, types.Array) and type.length and not lengths:
            raise SourceError("write this array's type here: its length is an override", 0)
        if (
            isinstance(type, types.Array)
            and type.length
            and not typed.is_specializable(type.length)
        ):
            raise SourceError("Vulkan computes a length only from integer overrides", 0)
        variable = self.variable(name, type, lengths)
        if symbol.space == "workgroup":
            self.computes(type)
            return f"shared {variable};"
        if is_zeroed_by_entry(declaration):
            return f"{variable};"
        return f"{variable} = {self.write(value, widened=True) if value else self.zero(type)};"

    def _override(self, symbol: Symbol, value: Expr | None) -> str:
        type = types.F32 if symbol.type == types.F16 else symbol.type
        variable = self.variable(self.name(symbol), type)
        if symbol.constant_id is None:
            assert value
            if symbol.specializable:
                return f"const {variable} = {self.write_constant(value)};"
            return f"{variable} = {self.write(value)};"
        # GLSL wants a default. An integer's is 1, since it may be a length.
        default = (
            Code("1u" if type == types.U32 else "1") if type in types.INTEGERS else self.zero(type)
        )
        if value and value.value is None:
            message = "an override with an `@id` needs a default that the translator can compute"
            raise SourceError(message, value.token)
        if value:
            digits = value.text if value.kind == "literal" and type == value.type else ""
            default = self.constant(value.value, type, digits)
        return f"layout(constant_id = {symbol.constant_id}) const {variable} = {default};"

    def function(self, function: typed.Function, role: Entry | Copy | None) -> str:
        if isinstance(role, Entry):
            size = ", ".join(self._local_size(function.workgroup_size))
            self.protected |= {self.name(symbol) for symbol in role.zeroed}
            first = "\n".join([*self._builtins(function.parameters), *self._zeroing(role.zeroed)])
            return f"layout({size}) in;\n\nvoid main(){self.block(function.body, first)}"
        if role is None and any(map(is_shared_pointer, function.symbol.parameters)):
            self.spacing.gaps.clear()
            return ""
        name = role.name if role else self.name(function.symbol)
        parameters = ", ".join(self._parameters(function, role.paths if role else ()))
        return f"{self.type(function.symbol.type)} {name}({parameters}){self.block(function.body)}"

    def _parameters(self, function: typed.Function, paths: Sequence[str]) -> Iterator[str]:
        self.protected |= {Place(path).variable for path in paths}
        remaining = iter(paths)
        for position, parameter in enumerate(function.parameters):
            symbol, type = parameter.symbol, parameter.symbol.type
            assert isinstance(symbol.key, int)
            if is_shared_pointer(type):
                path = next(remaining)
                indices = [self.fresh(f"{symbol.name}_index") for _ in range(path.count("[]"))]
                self.pointers[symbol.key] = Place(path, tuple(indices))
                yield from (f"uint {index}" for index in indices)
                continue
            qualifier = "inout " * (position in function.symbol.written_parameters)
            # glslang passes a `const` by value, and any other argument through a variable.
            qualifier += "const " * isinstance(type, types.Scalar | types.Vector)
            type = type.target if isinstance(type, types.Pointer) else type
            gap = self.spacing.inside(symbol.key)
            yield gap + qualifier + self.variable(self.declare(symbol), type)

    def _local_size(self, sizes: Sequence[Expr]) -> Iterator[str]:
        for axis, size in zip("xyz", sizes, strict=False):
            while size.kind in ("parentheses", "convert") and size.value is None:
                size = size.operands[0]
            if size.value is not None:
                yield f"local_size_{axis} = {size.value}"
            elif size.kind == "name" and size.symbol and size.symbol.constant_id is not None:
                default = f"local_size_{axis} = {size.symbol.value_text or 1}"
                yield f"{default}, local_size_{axis}_id = {size.symbol.constant_id}"
            else:
                message = "Vulkan takes a workgroup size from one override, not from a formula"
                raise SourceError(message, size.token)

    def _builtins(self, parameters: Sequence[typed.Parameter]) -> Iterator[str]:
        for parameter in parameters:
            if not parameter.used:
                continue
            symbol = parameter.symbol
            if isinstance(symbol.type, types.Structure):
                parts = [self._builtin(member.builtin) for member in symbol.type.members]
                value = self.construct(symbol.type, parts)
            else:
                value = self._builtin(parameter.builtin)
            yield f"{self.variable(self.declare(symbol), symbol.type)} = {value};"

    def _builtin(self, name: str) -> Code:
        if "subgroup" in name:
            self.extensions.add(builtins.SUBGROUP_BASIC)
        return Code(builtins.VALUES[name])

    def _zeroing(self, variables: Sequence[Symbol]) -> Iterator[str]:
        shared = any(symbol.space == "workgroup" for symbol in variables)
        counter, invocations = self.fresh("element"), self.fresh("invocations")
        if shared:
            yield "// Workgroup memory starts as zeros in WGSL."
            size = " * ".join(f"gl_WorkGroupSize.{axis}" for axis in "xyz")
            yield f"const uint {invocations} = {size};"
        for symbol in variables:
            among = invocations if symbol.space == "workgroup" else ""
            yield from zero_statements(self, self.name(symbol), symbol.type, lambda: counter, among)
        if shared:
            yield "barrier();"
