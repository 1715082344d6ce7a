"""The type checker's entry, and its rules for module-scope declarations."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec.structs import replace

from shadergen.rounding import round_up
from shadergen.translate import limits
from shadergen.translate.errors import SourceError
from shadergen.translate.wgsl import builtins, syntax, typed, types
from shadergen.translate.wgsl.check_statements import StatementChecker
from shadergen.translate.wgsl.check_types import check_depth
from shadergen.translate.wgsl.typed import Expr, Stage, Symbol

_EXTENSIONS = ("f16", "subgroups", "chromium_experimental_subgroup_matrix")
_ATTRIBUTES = {
    "fn": ("compute", "workgroup_size", "must_use"),
    "var": ("group", "binding"),
    "override": ("id",),
    "member": ("align", "size", "builtin"),
    "parameter": ("builtin",),
}


def check(
    declaration: syntax.Declaration, module: Mapping[str, Symbol]
) -> typed.Declaration | None:
    """Checks a declaration, given the symbols that it uses. None where it declares nothing."""
    checker = _DeclarationChecker(module)
    match declaration:
        case syntax.Function():
            return checker.function(declaration)
        case syntax.Global():
            return checker.variable(declaration)
        case syntax.Structure():
            return checker.structure(declaration)
        case syntax.Alias(name, type):
            return typed.TypeDeclaration(Symbol(name, "alias", checker.type(type), name))
        case syntax.Assertion(condition):
            checker.assertion(condition)
        case syntax.Directive("enable", names):
            for name in names:
                if name not in _EXTENSIONS:
                    raise SourceError(f"the extension `{name}` is not translated", 0)
    return None


def _check_attributes(attributes: syntax.Attributes, place: str) -> None:
    for name, attribute in attributes.items():
        if name in ("vertex", "fragment", "location"):
            message = f"`@{name}` is outside the subset: only compute shaders are translated"
            raise SourceError(message, attribute.token)
        if name not in _ATTRIBUTES.get(place, ()):
            raise SourceError(f"`@{name}` is not translated on a {place}", attribute.token)


def _member_count(type: types.Type) -> int:
    return 1 + sum(_member_count(part) for part in types.parts(type) if not types.width(type))


class _DeclarationChecker(StatementChecker):
    def _number(self, attributes: syntax.Attributes, name: str, least: int) -> int | None:
        if name not in attributes:
            return None
        if len(attributes[name].arguments) != 1:
            raise SourceError(f"`@{name}` takes one number", attributes[name].token)
        return int(self.integer(attributes[name].arguments[0], least).value)

    def _builtin(self, field: syntax.Field, type: types.Type) -> str:
        if "builtin" not in field.attributes:
            return ""
        match field.attributes["builtin"].arguments:
            case (syntax.Name(token, name),) if name in builtins.VALUES:
                if type != builtins.VALUES[name]:
                    raise SourceError(f"`{name}` has the type `{builtins.VALUES[name]}`", token)
                return name
        message = "this built-in value is outside the subset: only compute shaders are translated"
        raise SourceError(message, field.token)

    def structure(self, written: syntax.Structure) -> typed.TypeDeclaration:
        members: dict[str, types.Member] = {}
        places = []
        end = padding = count = 0
        widest = 1
        for field in written.members:
            _check_attributes(field.attributes, "member")
            lengths: list[Expr] = []
            type = self.type(field.type, lengths)
            if field.name in members:
                raise SourceError(f"`{field.name}` is declared twice", field.token)
            if isinstance(type, types.Pointer) or (isinstance(type, types.Array) and type.length):
                raise SourceError("a struct cannot hold this type", field.token)
            least, natural = types.layout(type)
            alignment = self._number(field.attributes, "align", 1) or natural
            size = self._number(field.attributes, "size", least) or least
            if alignment % natural:
                raise SourceError(f"`{type}` needs an alignment of {natural}", field.token)
            offset = round_up(end, alignment)
            members[field.name] = types.Member(field.name, type, offset, self._builtin(field, type))
            places.append((field.token, tuple(lengths)))
            end, widest = offset + size, max(widest, alignment)
            padding += alignment - natural + size - least
            count += _member_count(type)
            if padding > limits.PADDING_BYTES:
                message = f"a struct may have at most {limits.PADDING_BYTES:,} bytes of padding"
                raise SourceError(message, field.token)
            if count > limits.STRUCT_MEMBERS:
                message = f"a struct may have at most {limits.STRUCT_MEMBERS:,} members in all"
                raise SourceError(message, field.token)
        if not members:
            raise SourceError("a struct needs a member", 0)
        name = written.name
        made = types.Structure(name, tuple(members.values()), round_up(end, widest), widest)
        check_depth(made, 0)
        return typed.TypeDeclaration(Symbol(name, "struct", made, name), places, written.close)

    def variable(self, written: syntax.Global) -> typed.Global:
        name, keyword, attributes = written.name, written.keyword, written.attributes
        _check_attributes(attributes, keyword)
        type, value, lengths = self.initializer(keyword, written.type, written.value)
        if value and value.stage is Stage.RUNTIME:
            raise SourceError("a value at module scope must be constant", value.token)
        if keyword == "const" and value:
            symbol = Symbol(name, keyword, type, name, Stage.CONST, value.value, repr(value.value))
            return typed.Global(symbol, value, lengths)
        if keyword == "override":
            if not isinstance(type, types.Scalar):
                raise SourceError(f"an override must be a scalar, not `{type}`", 0)
            number = self._number(attributes, "id", 0)
            default = "" if value is None or value.value is None else repr(value.value)
            symbol = Symbol(name, keyword, type, name, Stage.OVERRIDE, None, default)
            specializable = value is None or bool(default) or typed.is_specializable(value)
            symbol = replace(symbol, constant_id=number, specializable=specializable)
            return typed.Global(symbol, value, lengths)
        space, *access = written.qualifiers or ("",)
        if space not in ("private", "workgroup", "storage", "uniform"):
            raise SourceError("expected `private`, `workgroup`, `storage` or `uniform` memory", 0)
        if isinstance(type, types.Pointer) or (value and space != "private"):
            raise SourceError(f"a `{space}` variable cannot have this type or value", 0)
        if space in ("private", "uniform") and not types.is_constructible(type):
            raise SourceError(f"a `{space}` variable cannot hold `{type}`", 0)
        writable = space in ("private", "workgroup") or access == ["read_write"]
        symbol = Symbol(name, keyword, type, name, space=space, writable=writable)
        if space in ("private", "workgroup"):
            return typed.Global(symbol, value, lengths)
        group, binding = (self._number(attributes, each, 0) for each in ("group", "binding"))
        if group is None or binding is None:
            raise SourceError("a buffer needs `@group` and `@binding`", 0)
        return typed.Global(symbol, None, lengths, (group, binding))

    def function(self, written: syntax.Function) -> typed.Function:
        _check_attributes(written.attributes, "fn")
        size = self._workgroup_size(written)
        self.result = self.type(written.result) if written.result else types.VOID
        if written.result and (size or not types.is_constructible(self.result)):
            raise SourceError(f"this function cannot return `{self.result}`", written.result.token)
        declared = [self._parameter(field, bool(size)) for field in written.parameters]
        self.scopes.enter()
        for field, (symbol, _) in zip(written.parameters, declared, strict=True):
            self.declare(symbol, field.token)
        body = self.body(written.body)
        pointers = {i: symbol.key for i, (symbol, _) in enumerate(declared) if symbol.space}
        function = Symbol(
            written.name,
            "fn",
            self.result,
            written.name,
            parameters=tuple([symbol.type for symbol, _ in declared]),
            read_parameters=frozenset(i for i in pointers if pointers[i] in self.reads),
            written_parameters=frozenset(i for i in pointers if pointers[i] in self.writes),
            reads=frozenset(key for key in self.reads if isinstance(key, str)),
            writes=frozenset(key for key in self.writes if isinstance(key, str)),
        )
        parameters = [typed.Parameter(s, builtin, s.key in self.used) for s, builtin in declared]
        return typed.Function(function, parameters, body, size)

    def _parameter(self, field: syntax.Field, of_entry: bool) -> tuple[Symbol, str]:
        _check_attributes(field.attributes, "parameter")
        type = self.type(field.type)
        builtin = self._builtin(field, type)
        gathered = isinstance(type, types.Structure) and all(m.builtin for m in type.members)
        if of_entry and not builtin and not gathered:
            raise SourceError("an entry point takes only built-in values", field.token)
        if not isinstance(type, types.Pointer) and not types.is_constructible(type):
            raise SourceError(f"a parameter cannot hold `{type}`", field.token)
        space = type.space if isinstance(type, types.Pointer) else ""
        writable = space not in ("", "uniform")
        symbol = Symbol(field.name, "parameter", type, field.token, space=space, writable=writable)
        return symbol, builtin

    def _workgroup_size(self, written: syntax.Function) -> list[Expr]:
        size = written.attributes.get("workgroup_size")
        if size is None and "compute" not in written.attributes:
            return []
        if (
            size is None
            or "compute" not in written.attributes
            or len(size.arguments) not in (1, 2, 3)
        ):
            raise SourceError("an entry point needs `@compute` and `@workgroup_size(x, y, z)`", 0)
        return [self.integer(each, 1, Stage.OVERRIDE) for each in size.arguments]
