"""Making WGSL zero its own workgroup memory. WGSL promises that, and wgpu-py leaves it undone.

This works on tokens and not on the translator's types, since it must take any WGSL that naga does.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from shadergen.translate.wgsl import lexer

Tokens = Sequence[str]

_FUNCTION, _LANE = "shadergen_zero_workgroup_memory", "shadergen_lane"
_KEYWORDS = ("fn", "var", "struct", "alias")
_NESTING = {"<": 1, ">": -1, ">>": -2}


def with_zeroing(source: str) -> str:
    """A valid compute shader, with its entry point first zeroing the memory that it uses."""
    module = _Module(source)
    entry = next(name for name, found in module.attributes.items() if "compute" in found)
    sizes = _split(module.attributes[entry]["workgroup_size"], templates=False)
    lanes = " * ".join(f"u32({' '.join(size)})" for size in sizes)
    statements = [
        module.zeroing(name, kind, lanes)
        for name in module.reached_from(entry)
        if (kind := module.workgroup_type(name))
    ]
    if not statements:
        return source
    tokens = list(module.declarations[entry])
    lane = module.lane_of(_bracketed(tokens, 2))
    tokens.insert(tokens.index("{") + 1, f"{_FUNCTION}({lane or _LANE});")
    if lane is None:
        tokens.insert(3, f"@builtin(local_invocation_index) {_LANE}: u32,")
    start, end = module.spans[entry]
    zeroing = "\n".join(
        [f"fn {_FUNCTION}({_LANE}: u32) {{", *statements, "workgroupBarrier();", "}"]
    )
    return "\n".join([module.text[:start], " ".join(tokens), module.text[end:], zeroing])


class _Module:
    """A module's named declarations, each as its tokens from the keyword on."""

    def __init__(self, source: str) -> None:
        self.text = lexer.normalize(source)
        self.declarations: dict[str, Tokens] = {}
        self.attributes: dict[str, dict[str, Tokens]] = {}
        self.spans: dict[str, tuple[int, int]] = {}
        for offset, piece in lexer.split_declarations(self.text):
            lexed = lexer.Tokens(piece)
            tokens = list(filter(None, lexed.texts))
            attributes, rest = _attributes(tokens)
            if rest and rest[0] in _KEYWORDS:
                name = rest[rest.index(">") + 1 if rest[1] == "<" else 1]
                self.declarations[name], self.attributes[name] = rest, attributes
                self.spans[name] = (
                    offset + lexed.offset(len(tokens) - len(rest)),
                    offset + len(piece),
                )

    def reached_from(self, entry: str) -> list[str]:
        """The declarations that an entry point names, itself or through its calls."""
        found, unreached = [entry], self.declarations.keys() - {entry}
        for name in found:
            named = [each for each in dict.fromkeys(self.declarations[name]) if each in unreached]
            unreached.difference_update(named)
            found += named
        return found

    def workgroup_type(self, name: str) -> Tokens | None:
        tokens = self.declarations[name]
        is_workgroup = list(tokens[:3]) == ["var", "<", "workgroup"]
        return tokens[tokens.index(":") + 1 : tokens.index(";")] if is_workgroup else None

    def lane_of(self, fields: Tokens) -> str | None:
        """Where parameters, or a struct among them, already have the local invocation index."""
        for attributes, name, kind in _fields(fields):
            if "local_invocation_index" in attributes.get("builtin", ()):
                return name
            if member := self.lane_of(self._members(kind)):
                return f"{name}.{member}"
        return None

    def zeroing(self, place: str, kind: Tokens, lanes: str | None, depth: int = 0) -> str:
        """Statements that zero a place. With `lanes`, all invocations share the work."""
        kind = self._resolved(kind)
        if kind[0] == "array":
            element, count = _split(kind[2:-1])
            index = f"shadergen_{depth}"
            start, step = (_LANE, lanes) if lanes else ("0u", "1u")
            body = self.zeroing(f"{place}[{index}]", element, None, depth + 1)
            test = f"{index} < u32({' '.join(count)})"
            return f"for (var {index} = {start}; {test}; {index} += {step}) {{ {body} }}"
        if members := self._members(kind):
            parts = (
                self.zeroing(f"{place}.{n}", each, lanes, depth) for _, n, each in _fields(members)
            )
            return " ".join(parts)
        store = f"{place} = {' '.join(kind)}();"
        if kind[0] == "atomic":
            store = f"atomicStore(&{place}, {kind[2]}());"
        return f"if ({_LANE} == 0u) {{ {store} }}" if lanes else store

    def _resolved(self, kind: Tokens) -> Tokens:
        while (found := self.declarations.get(kind[0])) and found[0] == "alias":
            kind = found[3 : found.index(";")]
        return kind

    def _members(self, kind: Tokens) -> Tokens:
        found = self.declarations.get(self._resolved(kind)[0])
        return found[3 : found.index("}")] if found and found[0] == "struct" else ()


def _bracketed(tokens: Tokens, start: int) -> Tokens:
    """What lies inside the parentheses that open at `start`."""
    depth = 0
    for index in range(start, len(tokens)):
        depth += (tokens[index] == "(") - (tokens[index] == ")")
        if not depth:
            return tokens[start + 1 : index]
    return tokens[start + 1 :]


def _attributes(tokens: Tokens) -> tuple[dict[str, Tokens], Tokens]:
    """The arguments of each attribute at the start, and the tokens that follow."""
    found: dict[str, Tokens] = {}
    while len(tokens) > 2 and tokens[0] == "@":
        arguments = found[tokens[1]] = _bracketed(tokens, 2) if tokens[2] == "(" else ()
        tokens = tokens[len(arguments) + 4 :] if arguments else tokens[2:]
    return found, tokens


def _fields(tokens: Tokens) -> Iterator[tuple[dict[str, Tokens], str, Tokens]]:
    """The attributes, name and type of each parameter or member."""
    for attributes, rest in map(_attributes, _split(tokens)):
        yield attributes, rest[0], rest[2:]


def _split(tokens: Tokens, templates: bool = True) -> list[Tokens]:
    """The items of a list, without the commas between them."""
    items: list[list[str]] = [[]]
    parentheses = angles = 0
    for token in tokens:
        parentheses += (token in ("(", "[")) - (token in (")", "]"))
        angles += _NESTING.get(token, 0) if templates and not parentheses else 0
        if token == "," and not parentheses and not angles:
            items.append([])
        else:
            items[-1].append(token)
    return [item for item in items if item]
