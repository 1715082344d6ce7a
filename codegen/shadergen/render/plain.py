"""Plain shader files, made to stand alone: preludes and includes put in, and macros applied."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from shadergen import limits
from shadergen.diagnostics import LimitError, Location, Text
from shadergen.files import Inputs
from shadergen.languages import Language
from shadergen.render.comments import without_comments, without_wgsl_comments
from shadergen.render.directives import GLSL_VERSION
from shadergen.render.includes import Inliner, Line
from shadergen.render.source import Source

PREPROCESSED_LINES = 200_000

_C_DIRECTIVE = re.compile(r"\s*#\s*(?:if|el|endif|define|undef)")
_WGSL_DIRECTIVES = re.compile(r"(?:\s*+(?:enable|requires|diagnostic)\b[^;]*+;)++[ \t]*+(?=\n|\Z)")


@dataclass(frozen=True)
class PlainFile:
    """A shader file, and what is done to it before it is compiled.

    Includes are looked for beside their includer, then in `folders`, and stay under `roots`. Each
    part of `prelude` is a file or text. `replace` maps text in any of the files to other text.
    """

    path: Path
    folders: Sequence[Path] = ()
    roots: Sequence[Path] = ()
    prelude: Sequence[Path | Text] = ()
    replace: Mapping[str, str] = field(default_factory=dict)

    def read(self, path: Path, inputs: Inputs) -> str:
        return self.replaced(inputs.read(path), path)

    def replaced(self, text: str, path: Path) -> str:
        if not self.replace:
            return text
        # One pass, with the longest first, so that no replacement is replaced again.
        pattern = "|".join(map(re.escape, sorted(self.replace, key=len, reverse=True)))
        added = sum(len(self.replace[found]) for found in re.findall(pattern, text))
        if len(text) + added > limits.SHADER_BYTES:
            message = f"after `replace`, this is over the limit of {limits.SHADER_BYTES:,} bytes"
            raise LimitError(message, Location(path))
        return re.sub(pattern, lambda found: self.replace[found[0]], text)

    def parts(self, inputs: Inputs, language: Language, *, includes: bool) -> list[list[Line]]:
        """The lines of each prelude, and last those of the file."""
        lines_read = 0

        def read(path: Path) -> str:
            nonlocal lines_read
            text = self.read(path, inputs)
            lines_read += text.count("\n")
            if language == Language.WGSL and lines_read > PREPROCESSED_LINES:
                limit = f"the limit of {PREPROCESSED_LINES:,} lines for the C preprocessor"
                raise LimitError(f"with its includes, this is over {limit}", Location(self.path))
            return text

        inliner = Inliner(
            list(self.folders),
            list(self.roots or self.folders),
            inputs,
            read,
            without_wgsl_comments if language == Language.WGSL else without_comments,
            keep_line=language == Language.WGSL,
        )
        parts = []
        for part in (*self.prelude, self.path):
            inliner.lines = []
            if isinstance(part, Text):
                inliner.lines = [(line, part.where) for line in part.split("\n")]
            elif includes:
                inliner.add(part, [])
            else:
                lines = self.read(part, inputs).removesuffix("\n").split("\n")
                inliner.lines = [(line, Location(part, n)) for n, line in enumerate(lines, 1)]
            parts.append(inliner.lines)
            if sum(len(line) + 1 for each in parts for line, _ in each) > limits.SHADER_BYTES + 1:
                message = (
                    f"with its prelude, this is over the limit of {limits.SHADER_BYTES:,} bytes"
                )
                raise LimitError(message, Location(self.path))
        return parts


class PlainGlsl:
    """A GLSL file, read once for any number of sets of macros.

    `versioned` says whether it has a `#version` of its own. `code` is its text, with its includes,
    but without its prelude or comments.
    """

    def __init__(self, file: PlainFile, inputs: Inputs) -> None:
        parts = file.parts(inputs, Language.GLSL, includes=True)
        codes = [without_comments(_text(lines)) for lines in parts]
        versions = [_version_line(code) for code in codes]
        self.code, self.versioned = codes[-1], versions[-1] is not None
        self._path = file.path
        # The file's `#version` comes first, or else a prelude's. The others are dropped.
        head: list[Line] = []
        for lines, version in zip(parts, versions, strict=True):
            if version is not None:
                head, lines[: version + 1] = lines[: version + 1], []
        head = head or [("#version 450", Location(file.path))]
        body = [line for lines in parts for line in lines]
        self._head, self._body = _text(head), _text(body)
        self._head_places = [where for _, where in head]
        self._body_places = [where for _, where in body]

    @property
    def files(self) -> set[Path]:
        """This file, its preludes, and all that it includes in any branch."""
        return {where.path for where in self._body_places}

    def files_in_force(self, defines: Mapping[str, str]) -> set[Path]:
        """The files of which some code is left, once the conditions have been evaluated."""
        from shadergen.render.c_preprocessor import preprocess

        code, lines, continued = without_comments(self._body), [], False
        for line, where in zip(code.split("\n"), self._body_places, strict=False):
            kept = continued or bool(_C_DIRECTIVE.match(line))
            lines.append((line if kept else ";" * bool(line.strip()), where))
            continued = kept and line.endswith("\\")
        built_in = dict.fromkeys(re.findall(r"\bGL_\w+", code), "1")
        built_in |= {"VULKAN": "100", "__VERSION__": "450"}
        left = preprocess(lines, built_in | dict(defines), self._path)
        return {where.path for line, (_, where) in zip(left, lines, strict=True) if line}

    def source(self, defines: Mapping[str, str]) -> Source:
        whole = Location(self._path)
        macros = "".join(f"#define {name} {value}\n" for name, value in defines.items())
        first = [whole, *self._head_places, *(getattr(name, "where", whole) for name in defines)]
        rest = self._body_places or first[-1:]

        def origin(line: int, _: int) -> Location:
            return first[line] if line < len(first) else rest[min(line - len(first), len(rest) - 1)]

        return Source(Language.GLSL, self._head + macros + self._body, origin)


class PlainWgsl:
    """A WGSL file, read once for any number of sets of macros.

    It goes through the C preprocessor only if `preprocess` is set. `code` is its text, with any
    includes, but without its prelude or comments.
    """

    def __init__(self, file: PlainFile, inputs: Inputs, *, preprocess: bool) -> None:
        self._path, self._preprocess = file.path, preprocess
        self._text = None if preprocess or file.prelude else file.read(file.path, inputs)
        self._parts = file.parts(inputs, Language.WGSL, includes=preprocess)
        self.code = without_wgsl_comments(_text(self._parts[-1]))

    def source(self, defines: Mapping[str, str]) -> Source:
        path, parts = self._path, self._parts
        if self._text is not None:
            return Source(Language.WGSL, self._text, lambda line, _: Location(path, line))
        if self._preprocess:
            from shadergen.render.c_preprocessor import preprocess

            done = iter(preprocess([line for lines in parts for line in lines], defines, path))
            parts = [[(next(done), where) for _, where in lines] for lines in parts]
        # Directives must come before every declaration, those of a prelude included.
        counts = [_directive_lines(lines) if len(parts) > 1 else 0 for lines in parts]
        ordered = [line for lines, n in zip(parts, counts, strict=True) for line in lines[:n]]
        ordered += [line for lines, n in zip(parts, counts, strict=True) for line in lines[n:]]
        if self._preprocess:
            ordered = _without_gaps(ordered)
        places = [Location(path), *(where for _, where in ordered)]
        return Source(
            Language.WGSL, _text(ordered), lambda line, _: places[min(line, len(places) - 1)]
        )


def _text(lines: Sequence[Line]) -> str:
    return "".join(f"{line}\n" for line, _ in lines)


def _version_line(code: str) -> int | None:
    found = GLSL_VERSION.search(code)
    return found and code.count("\n", 0, found.end())


def _directive_lines(lines: Sequence[Line]) -> int:
    """How many lines at the top of some WGSL hold its directives."""
    found = _WGSL_DIRECTIVES.match(without_wgsl_comments(_text(lines)))
    return found[0].count("\n") + 1 if found else 0


def _without_gaps(lines: list[Line]) -> list[Line]:
    """Each run of empty lines, such as a branch that was not taken leaves, becomes one."""
    return [line for i, line in enumerate(lines) if line[0] or (i and lines[i - 1][0])]
