"""The directives at the top of a shader: reading those that it has, and adding those it needs."""

from __future__ import annotations

import re
from collections.abc import Sequence

from shadergen.features import FEATURES
from shadergen.languages import Dialect, Language

GLSL_VERSION = re.compile(r"^[ \t]*#[ \t]*version\b.*$", re.MULTILINE)
_WGSL_ENABLE = re.compile(r"^[ \t]*enable\s++([\w\s,]{1,200}+);", re.MULTILINE)


def wgsl_enabled(text: str) -> set[str]:
    """The extensions that a shader's `enable` directives name."""
    # Directives come first, so the search need not go past the line of the last.
    last = text.rfind("enable")
    found = _WGSL_ENABLE.findall(text, 0, text.find(";", last) + 1 or last) if last >= 0 else []
    return {name.strip() for names in found for name in names.split(",")}


def without_subgroups_directive(text: str) -> str:
    """WGSL for naga, which refuses the `enable subgroups;` that Chrome demands. No line moves."""

    def drop(directive: re.Match[str]) -> str:
        names = [name.strip() for name in directive[1].split(",") if name.strip()]
        if "subgroups" not in names:
            return directive[0]
        others = ", ".join(name for name in names if name != "subgroups")
        kept = f"enable {others};" if others else "/* naga takes subgroups with no `enable`. */"
        return kept + "\n" * directive[0].count("\n")

    return _WGSL_ENABLE.sub(drop, text) if "subgroups" in wgsl_enabled(text) else text


def wgsl_by_dialect(text: str) -> dict[Dialect | None, str]:
    """WGSL for both compilers: one text if both take it, or else naga's and then Tint's."""
    if "subgroups" not in wgsl_enabled(text):
        return {None: text}
    return {Dialect.NAGA: without_subgroups_directive(text), Dialect.TINT: text}


def missing_directives(
    language: Language, text: str, features: Sequence[str]
) -> tuple[int, list[str]]:
    """The directives that `text` lacks, and how many of its lines must come before them."""
    rows = [FEATURES[name] for name in features]
    if language == Language.WGSL:
        wanted = [row.wgsl for row in rows if row.wgsl]
        return 0, [f"{word} {name};" for word, name in wanted if name not in wgsl_enabled(text)]
    lines = [
        f"#extension {extension} : require"
        for extension in dict.fromkeys(extension for row in rows for extension in row.glsl)
        if extension not in text
        or not re.search(rf"^[ \t]*#[ \t]*extension\s+{extension}\b", text, re.MULTILINE)
    ]
    if "version" in text and (version := GLSL_VERSION.search(text)):
        return text.count("\n", 0, version.end()) + 1, lines
    return 0, ["#version 450", *lines]
