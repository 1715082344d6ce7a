"""A module's declarations as tokens, with no types: for tools that must take any valid WGSL."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from shadergen.translate.wgsl import lexer

Tokens = Sequence[str]

_KEYWORDS = ("fn", "var", "struct", "alias")
_NESTING = {"<": 1, ">": -1, ">>": -2}


class Outline:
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

    @property
    def entry(self) -> str | None:
        """The name of the first compute entry point."""
        return next((name for name, found in self.attributes.items() if "compute" in found), None)

    def workgroup_size(self, entry: str) -> list[str]:
        sizes = split(self.attributes[entry].get("workgroup_size", ()), templates=False)
        return [" ".join(size) for size in sizes]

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

    def resolved(self, kind: Tokens) -> Tokens:
        while (found := self.declarations.get(kind[0])) and found[0] == "alias":
            kind = found[3 : found.index(";")]
        return kind

    def members(self, kind: Tokens) -> Tokens:
        found = self.declarations.get(self.resolved(kind)[0])
        return found[3 : found.index("}")] if found and found[0] == "struct" else ()


def bracketed(tokens: Tokens, start: int) -> Tokens:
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
        arguments = found[tokens[1]] = bracketed(tokens, 2) if tokens[2] == "(" else ()
        tokens = tokens[len(arguments) + 4 :] if arguments else tokens[2:]
    return found, tokens


def fields(tokens: Tokens) -> Iterator[tuple[dict[str, Tokens], str, Tokens]]:
    """The attributes, name and type of each parameter or member."""
    for attributes, rest in map(_attributes, split(tokens)):
        yield attributes, rest[0], rest[2:]


def split(tokens: Tokens, templates: bool = True) -> list[Tokens]:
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
