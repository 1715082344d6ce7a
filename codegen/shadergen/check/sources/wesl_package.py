"""A WESL package: the modules under the folder where `package::` starts."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from shadergen import limits
from shadergen.check.report import CheckReport
from shadergen.check.sources.discover import files_under
from shadergen.check.sources.wesl_layout import PackageLayout
from shadergen.diagnostics import Diagnostic, LimitError, Location, ShadergenError
from shadergen.files import read_text

_FIRST_SEGMENT = re.compile(r"(?<![\w:])(\w++)\s*+::")


class WeslPackage:
    """The `texts` and `paths` of a package's modules, by their names after `package`.

    A module that cannot be read is an error only for the files that import it.
    """

    def __init__(self, layout: PackageLayout, checked: Sequence[Path], report: CheckReport) -> None:
        self.layout, root = layout, layout.root
        self.texts: dict[str, str] = {}
        self.paths: dict[str, Path] = {}
        self.unreadable: dict[str, Diagnostic] = {}
        self._modules: dict[Path, str] = {}
        real, size = root.resolve(), 0
        files = [each for each in files_under(root) if each.suffix.lower() in (".wesl", ".wgsl")]
        files = [each for each in files if each.is_file() and each.resolve().is_relative_to(real)]
        files = [
            *(each for each in files if not layout.excludes(each)),
            *filter(None, [layout.root_file]),
        ]
        # Of a.wesl and a.wgsl, an import means the first.
        for path in sorted({*files, *checked}, key=lambda each: (each.suffix.lower(), each)):
            report.inputs.add(path)
            parts = () if path == layout.root_file else path.relative_to(root).with_suffix("").parts
            module = "" if parts == ("package",) else "".join(f"::{part}" for part in parts)
            module += path.suffix if module in self.paths else ""
            self.paths[module], self._modules[path] = path, module
            try:
                self.texts[module] = read_text(path)
            except ShadergenError as error:
                self.unreadable[module] = error.diagnostics[0]
            size += len(self.texts.get(module, ""))
            if size > limits.WESL_BYTES:
                message = f"this WESL package is over the limit of {limits.WESL_BYTES >> 20} MiB"
                raise LimitError(message, Location(root))

    def module_of(self, path: Path) -> str:
        return self._modules[path]

    def first_segments(self) -> set[str]:
        """The words that start a path in its modules, which include the packages it imports."""
        return {word for text in self.texts.values() for word in _FIRST_SEGMENT.findall(text)}
