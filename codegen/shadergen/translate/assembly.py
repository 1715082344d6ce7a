"""A whole GLSL shader, put together from a module's declarations."""

from __future__ import annotations

import functools
import re

from shadergen.limits import SHADER_BYTES
from shadergen.translate import limits
from shadergen.translate.errors import SourceError, TranslationError
from shadergen.translate.glsl import buffers, layout, names
from shadergen.translate.glsl.context import Place, Settings, settings_of
from shadergen.translate.glsl.declarations import Copy, Entry, Written, is_zeroed_by_entry, write
from shadergen.translate.glsl.spacing import GENERATED, mark_declaration
from shadergen.translate.glsl.specialization import REQUEST
from shadergen.translate.glsl.spelling import F16_ARITHMETIC, Spelling
from shadergen.translate.module import CACHED_DECLARATIONS, CheckedDeclaration, Module, located
from shadergen.translate.translation import GlslOptions
from shadergen.translate.wgsl import syntax, typed, types

_BANNER = re.compile(r"// Generated [^\n]*\n")
_BLANK_LINES = re.compile(r"\n\n\n+")
_SPACES_AT_LINE_END = re.compile(r"(?<![ \t])[ \t]++\n")
_PACKED_DOT = "packed_4x8_integer_dot_product"


@functools.lru_cache(CACHED_DECLARATIONS)
def _write(checked: CheckedDeclaration, settings: Settings, role: Entry | Copy | None) -> Written:
    written = write(checked.typed, checked.parsed.tokens, settings, role)
    if " \n" in written.text or "\t\n" in written.text:
        written.text = _SPACES_AT_LINE_END.sub("\n", written.text)
    return written


@functools.lru_cache(4 * CACHED_DECLARATIONS)
def _is_taken(name: str, keyword: str) -> bool:
    return names.is_reserved(name) or (keyword in ("fn", "struct") and names.is_function(name))


def assemble(module: Module, options: GlslOptions) -> str:
    """The shader, with the marks of `glsl/spacing.py` still in it."""
    shader = _Assembly(module, options, native_f16=False)
    if F16_ARITHMETIC in shader.needs.extensions:
        shader = _Assembly(module, options, native_f16=True)
    return shader.text()


class _Assembly:
    """A module's declarations as GLSL, and the extensions and helpers that they need."""

    def __init__(self, module: Module, options: GlslOptions, native_f16: bool) -> None:
        self.module = module
        self.options = options
        self.declarations = [checked.typed for _, checked in module.declarations]
        self.index = {each.symbol.name: i for i, each in enumerate(self.declarations) if each}
        self.entry = self._entry_point()
        self.taken = set(self.index)
        symbols = [each.symbol for each in self.declarations if each and each is not self.entry]
        renamed = {s.name: self._fresh(s.name) for s in symbols if _is_taken(s.name, s.keyword)}
        self.structs = frozenset(symbol.name for symbol in symbols if symbol.keyword == "struct")
        native_packed_dot = any(
            isinstance(checked.parsed.syntax, syntax.Directive)
            and _PACKED_DOT in checked.parsed.syntax.names
            for _, checked in module.declarations
        )
        pairs = tuple(renamed.items())
        switches = native_f16, native_packed_dot, options.guard_division
        self.settings = settings_of(pairs, frozenset(), *switches)
        self.settings_with_structs = settings_of(pairs, self.structs, *switches)
        self.needs = Spelling(renamed, native_f16)
        self.size = 0
        self.copies: dict[str, str] = {}
        self.blocks: set[str] = set()
        self.written = [
            self._written(i, self._role(each)) for i, each in enumerate(self.declarations)
        ]
        self.texts = [self._with_copies(written.text) for written in self.written]
        # The last users of a struct are known only once every block has been written.
        for i, each in enumerate(self.declarations):
            if isinstance(each, typed.Global) and each.binding:
                try:
                    self.texts[i] = "", self._buffer(each.symbol, each.binding, self.written[i])
                except SourceError as error:
                    raise self._error(i, error) from None

    def _error(self, index: int, error: SourceError) -> TranslationError:
        offset, checked = self.module.declarations[index]
        return located(error, self.module.text, offset, checked.parsed.tokens)

    def _fresh(self, name: str) -> str:
        name = names.fresh(name, self.taken)
        self.taken.add(name)
        return name

    def _entry_point(self) -> typed.Function:
        found = [f for f in self.declarations if isinstance(f, typed.Function) and f.workgroup_size]
        if not found:
            raise TranslationError("there is no `@compute` entry point", 1, 1)
        if len(found) > 1:
            error = SourceError("a GLSL shader has one entry point, and this is a second", 0)
            raise self._error(self.index[found[1].symbol.name], error)
        return found[0]

    def _role(self, declaration: typed.Declaration | None) -> Entry | None:
        if declaration is not self.entry:
            return None
        zeroed = [
            each.symbol
            for each in self.declarations
            if isinstance(each, typed.Global)
            and each.symbol.name in self.entry.symbol.reads
            and (each.symbol.space != "workgroup" or self.options.zero_workgroup_memory)
            and is_zeroed_by_entry(each)
        ]
        return Entry(tuple(zeroed))

    def _written(self, index: int, role: Entry | Copy | None) -> Written:
        checked = self.module.declarations[index][1]
        try:
            # Modules with different structs share a declaration, unless a local would hide one.
            written = _write(checked, self.settings, role)
            if not self.structs.isdisjoint(written.local_names):
                written = _write(checked, self.settings_with_structs, role)
            self._grow(written.text)
        except SourceError as error:
            raise self._error(index, error) from None
        self.needs.extensions |= written.needs.extensions
        self.needs.helpers |= written.needs.helpers
        self.needs.structs |= written.needs.structs
        return written

    def _grow(self, text: str) -> None:
        self.size += len(text)
        if self.size > 2 * SHADER_BYTES:
            raise SourceError(f"the GLSL would pass {2 * SHADER_BYTES >> 20} MiB here", 0)

    def _with_copies(self, text: str) -> tuple[str, str]:
        """The copies of functions that a text is the first to call, and the text naming them."""
        if "\3" not in text:
            return "", text
        copies: list[str] = []

        def name(request: re.Match[str]) -> str:
            if request[1] not in self.copies:
                function, *paths = request[1].split()
                index = self.index[function]
                if len(self.copies) >= limits.SPECIALIZATIONS:
                    message = f"pointer arguments may need {limits.SPECIALIZATIONS} copies"
                    raise self._error(index, SourceError(f"{message} of functions at most", 0))
                own = "_".join([function, *(Place(path).variable for path in paths)])
                # A local cannot have this prefix, and so cannot hide the copy.
                own = self.copies[request[1]] = f"wgsl_{self._fresh(own)}"
                inner, body = self._with_copies(self._written(index, Copy(own, tuple(paths))).text)
                copies.append(f"{inner}{mark_declaration(index)}{body}\n\n")
            return self.copies[request[1]]

        text = REQUEST.sub(name, text)
        return "".join(copies), text

    def _buffer(self, symbol: typed.Symbol, binding: tuple[int, int], written: Written) -> str:
        type, name = symbol.type, self.needs.renamed.get(symbol.name, symbol.name)
        place = "set = {}, binding = {}".format(*binding)
        block = self._fresh(f"Buffer{binding[1]}")
        if symbol.space == "storage":
            head = f"layout({place}, std430) {self._access(symbol, binding)}buffer"
        elif binding == self.options.push_constants:
            head = "layout(push_constant) uniform"
        else:
            head = f"layout({place}, std140) uniform"
            if not layout.fits_std140(type):
                words = self._fresh(f"{name}_words")
                text = buffers.unpacked_uniform(self.needs, f"{head} {block}", words, name, type)
                self._grow(text)
                return text
        if isinstance(type, types.Structure) and buffers.takes_struct_members(symbol):
            struct = self.index[type.name]
            if type.name not in self.needs.structs and type.name not in self.blocks:
                block = self.needs.renamed.get(type.name, type.name)
                self.blocks.add(type.name)
            members = mark_declaration(struct) + self.written[struct].text
            self._grow(members)
            return f"{head} {block} {members} {name};"
        variable = written.text or f"{self.needs.declarator(type, stored=True)[0]} {name}"
        return f"{head} {block} {{ {variable}; }};"

    @functools.cached_property
    def _read(self) -> set[str | int]:
        """The variables that some function reads."""
        return {name for each in self.declarations if each for name in each.symbol.reads}

    def _access(self, symbol: typed.Symbol, binding: tuple[int, int]) -> str:
        entry = self.entry.symbol
        if not symbol.writable:
            return "readonly "
        if symbol.name not in self._read:
            return "writeonly " if binding in self.options.write_only else ""
        # A barrier passes on only the writes to a coherent buffer.
        shared = typed.STORAGE_BARRIER in entry.writes and symbol.name in entry.writes
        return "coherent " if shared else ""

    def text(self) -> str:
        parts = []
        for i, (written, (copies, text)) in enumerate(zip(self.written, self.texts, strict=True)):
            each = self.declarations[i]
            if each and each.symbol.keyword == "struct":
                text = self._struct(each.symbol, text)
            lead = written.lead
            # The declaration before may end with a comment, so each starts a line of its own.
            if i and not lead.lstrip(" \t").startswith("\n"):
                moved_down = not self.module.declarations[i][0]
                lead = "\n" * (1 + moved_down) + lead.lstrip(" \t")
            if text:
                parts += [lead, copies, mark_declaration(i), text, written.trail]
            else:
                blank = "\n" * lead.startswith("\n\n")
                parts += [lead.rstrip() or blank, written.trail.rstrip()]
        banner = found[0] if (found := _BANNER.match(self.module.text)) else ""
        body = "".join(parts).replace(banner, "", 1)
        extensions = [f"#extension {name} : require\n" for name in sorted(self.needs.extensions)]
        helpers = [f"\n{helper}\n" for helper in self.needs.helpers]
        head = "".join([GENERATED, banner, "#version 450\n", *extensions, *helpers])
        return _BLANK_LINES.sub("\n\n", f"{head}\n{body.rstrip()}\n")

    def _struct(self, symbol: typed.Symbol, members: str) -> str:
        assert isinstance(symbol.type, types.Structure)
        if symbol.name in self.blocks or layout.ends_with_runtime_array(symbol.type):
            return ""
        return f"struct {self.needs.renamed.get(symbol.name, symbol.name)} {members};"
