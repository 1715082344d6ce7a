"""Valid WGSL to which naga, and so wgpu, gives another meaning than the specification does.

Each kind has a spelling that means the same everywhere, which a build writes and `check` suggests.
This works on the text, since it must take any WGSL and runs on every shader of a build.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from shadergen.render.comments import blanked_wgsl

NAGA_DIFFERS = "naga-differs"


def _keyword(word: str) -> str:
    """A pattern for a word's start. `re` searches for it far faster than for `\\b` and the word."""
    return rf"{word}(?<!\w{word})"


_VAR = _keyword("var")
_UNSET = re.compile(rf"{_VAR}\s*+(?:<\s*+function\s*+>)?\s*+(\w++)\s*+:([^=;{{}}]{{1,1000}}+);")
_LOOP_OR_UNSET = re.compile(rf"[{{}}]|\b(?:for|while|loop)\b|{_UNSET.pattern}")

# What lies between two brackets, which may nest eight deep.
_BRACKETED = r"(?:[^()]|\(" * 8 + r"[^()]*+" + r"\))*+" * 8
_ATTRIBUTE = rf"@\s*+\w++\s*+(?:\({_BRACKETED}\))?\s*+"
_STRUCT = re.compile(r"\bstruct\s++(\w++)\s*+\{([^{}]*+)\}")
_MEMBER = re.compile(rf"(?<![\w@])((?:{_ATTRIBUTE})*+)(\w++)\s*+:((?:[^,<@]|<[^@:]*>)*+)")
_ALIGN = re.compile(rf"@\s*+align\s*+\(({_BRACKETED})\)")
_ALIAS = re.compile(r"\balias\s++(\w++)\s*+=([^;]{1,1000}+);")
_SHAPED = re.compile(r"(?:vec|mat\dx)(\d)(h?)")
_DEEPEST_TYPE = 64

_FUNCTION = re.compile(_keyword("fn") + r"\s++(\w++)")
_CALL = re.compile(r"\b(\w++)\s*+\(")
_PLACE = r"(?<![\w.])(\w++)(?:\s*+(?:\.\s*+\w++|\[[^\[\]();]{0,200}+\]))*+"
_OPERATOR = r"(?:[-+*/%&|^]|<<|>>)"
_COMPOUND = re.compile(rf"[;{{}}]\s*+({_PLACE})\s*+({_OPERATOR})=([^;{{}}]{{1,4000}}+)(?=;)")
_CHANGE = re.compile(
    rf"(?<=[;{{}}])\s*+{_PLACE}\s*+(?:{_OPERATOR}?=(?!=)|\+\+|--)|[(,=]\s*+&\s*+(\w++)"
)
_GLOBAL = re.compile(_VAR + r"\s*+<[^>]{0,40}?(?:private|workgroup|read_write)[\s,]*+>\s*+(\w++)")
_ADDRESS = re.compile(r"[(,]\s*+&\s*+(\w++)")


class Difference(NamedTuple):
    """The text from `start` to `end` should be `replacement`, which keeps its line breaks."""

    start: int
    end: int
    replacement: str
    message: str


def differences(text: str) -> list[Difference]:
    code = blanked_wgsl(text)
    return sorted([*_unset_in_loops(code), *_nested_alignments(code), *_late_reads(code)])


@functools.lru_cache(maxsize=64)
def unambiguous(text: str) -> str:
    """The same WGSL, on the same lines, in spellings that naga understands as it should."""
    pieces, position = [], 0
    for start, end, replacement, _ in differences(text):
        pieces += [text[position:start], replacement]
        position = end
    return "".join([*pieces, text[position:]])


def _one_line(code: str) -> str:
    return " ".join(code.split())


def _unset_in_loops(code: str) -> Iterator[Difference]:
    """naga zeroes a variable once for its function, and not each time that it is declared."""
    last = max((each.end() for each in _UNSET.finditer(code)), default=0)
    # For each open block, whether it is in a loop.
    blocks, loop_begins = [False], False
    for found in _LOOP_OR_UNSET.finditer(code, 0, last):
        if found[0] == "{":
            blocks.append(blocks[-1] or loop_begins)
            loop_begins = False
        elif found[0] == "}":
            blocks = blocks[:-1] or blocks
        elif not found[1]:
            loop_begins = True
        elif blocks[-1]:
            zero, at = f" = {_one_line(found[2])}()", found.end() - 1
            message = f"on wgpu, `{found[1]}` keeps its value from the loop's last round"
            yield Difference(at, at, zero, f"{message}; declare it with `{zero.strip()}`")


def _nested_alignments(code: str) -> Iterator[Difference]:
    """naga leaves the `@align` of a struct's members out of the struct's own alignment."""
    if "align" not in code:
        return
    structs = {
        each[1]: list(_MEMBER.finditer(code, *each.span(2))) for each in _STRUCT.finditer(code)
    }
    aliases = dict(_ALIAS.findall(code))
    known: dict[str, tuple[int, frozenset[str]]] = {}

    def alignment(type: str, depth: int) -> tuple[int, frozenset[str]]:
        """What a type's alignment would be with no `@align`, and each `@align` inside it."""
        names = [name for name in re.findall(r"\w+", type) if name not in ("array", "atomic")]
        name, inner = [*names, "", ""][:2]
        if name in aliases and depth < _DEEPEST_TYPE:
            return alignment(aliases[name], depth + 1)
        if name in structs and name not in known and depth < _DEEPEST_TYPE:
            known[name] = 1, frozenset()
            parts = [alignment(each[3], depth + 1) for each in structs[name]]
            own = (_one_line(n) for each in structs[name] for n in _ALIGN.findall(each[1]))
            natural = max((each for each, _ in parts), default=1)
            known[name] = natural, frozenset(own).union(*(given for _, given in parts))
        if shaped := _SHAPED.match(name):
            scalar = 2 if shaped[2] else 4 if name[-1] in "fiu" else alignment(inner, depth + 1)[0]
            return scalar * (2 if shaped[1] == "2" else 4), frozenset()
        return known.get(name, (2 if name == "f16" else 8 if "64" in name else 4, frozenset()))

    for member in (each for own in structs.values() for each in own if not _ALIGN.search(each[1])):
        natural, given = alignment(member[3], 0)
        numbers = {
            each: int(each.rstrip("iu")) for each in given if re.fullmatch(r"\d{1,9}[iu]?", each)
        }
        needed = str(max([natural, *numbers.values()]))
        for expression in sorted(given - numbers.keys()):
            needed = f"max({needed}, u32({expression}))"
        if needed != str(natural):
            message = (
                f"wgpu ignores the `@align` inside the type of `{member[2]}` when it places it"
            )
            added, at = f"@align({needed}) ", member.start(2)
            yield Difference(at, at, added, f"{message}; give it `{added.strip()}` too")


def _late_reads(code: str) -> Iterator[Difference]:
    """naga reads the target of `a += f()` after the call, and WGSL before it."""
    variables = set(_GLOBAL.findall(code))
    _, *pieces = _FUNCTION.split(code)
    bodies = dict(zip(pieces[::2], pieces[1::2], strict=True))

    @functools.cache
    def changed_by(function: str) -> set[str]:
        reached, seen = [function], {function}
        for name in reached:
            reached += (called := bodies.keys() & set(_CALL.findall(bodies[name])) - seen)
            seen |= called
        return {a or b for name in reached for a, b in _CHANGE.findall(bodies[name])}

    for found in _COMPOUND.finditer(code):
        target, root, operator, value = found.groups()
        if root not in variables and "&" not in value:
            continue
        called = bodies.keys() & set(_CALL.findall(value))
        passed = called and root in _ADDRESS.findall(value)
        if passed or (root in variables and any(root in changed_by(each) for each in called)):
            spelt = f"= {_one_line(target)} {operator} ("
            message = f"wgpu reads `{root}` after the call that changes it, and WGSL before"
            advice = f"write `{_one_line(target)} {spelt}...)`"
            yield Difference(found.start(3), found.end(3) + 1, spelt, f"{message}; {advice}")
            yield Difference(found.end(4), found.end(4), ")", "")
