"""The Python functions that a spec names: its reference, and the maker of its test inputs."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from shadergen.diagnostics import Location, ShadergenError, Text, suggest
from shadergen.files import file_sha256
from shadergen.harness import files_read

# The modules that code in each folder has imported from that folder.
_NEIGHBOURS: dict[Path, dict[str, ModuleType]] = {}


@dataclass(frozen=True)
class UserFunction:
    """A function from beside a spec. `role` is what messages call it, and `name` is in the spec.

    `digest` is the hash of its file, as that was loaded.
    """

    role: str
    name: Text
    path: Path
    digest: str | None
    function: Callable[..., Any]

    @functools.cached_property
    def _parameters(self) -> Mapping[str, inspect.Parameter]:
        try:
            return inspect.signature(self.function).parameters
        except ValueError as error:
            raise _located(error, self.role, self.path) from None

    def __call__(self, offered: Mapping[str, Any]) -> Any:
        """Call it with those of the offered values that it names."""
        for name, each in self._parameters.items():
            named = each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
            if named and each.default is each.empty and name not in offered:
                message = f"{self.role} takes `{name}`, which the spec lacks"
                raise ShadergenError(message + suggest(name, offered), self.name.where)
        try:
            if not any(each.kind is each.VAR_KEYWORD for each in self._parameters.values()):
                offered = {name: each for name, each in offered.items() if name in self._parameters}
            with np.errstate(all="ignore"), _as_a_script(self.path):
                return self.function(**offered)
        except (Exception, SystemExit) as error:
            raise _located(error, self.role, self.path) from None


def load_function(name: Text, key: str, role: str, folder: Path) -> UserFunction:
    """The function that the spec's `key` names as FILE.py:FUNCTION."""
    file, _, function = name.rpartition(":")
    path = folder / file
    if not path.is_file() or not path.resolve().is_relative_to(folder.resolve()):
        message = f"`{key}` must be FILE.py:FUNCTION, for a file in the spec's folder"
        raise ShadergenError(message, name.where)
    try:
        digest = file_sha256(path)
        with _as_a_script(path):
            module = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        raise _located(error, role, path) from None
    if not callable(module.get(function)):
        message = f"{file} has no function `{function}`{suggest(function, module)}"
        raise ShadergenError(message, name.where)
    return UserFunction(role, name, path, digest, module[function])


@contextlib.contextmanager
def _as_a_script(path: Path) -> Iterator[None]:
    """Let a file's code import the modules beside it, which no other folder's code will see."""
    own = _NEIGHBOURS.setdefault(path.parent, {})
    last, wrote_bytecode = next(reversed(sys.modules)), sys.dont_write_bytecode
    sys.modules.update(own)
    sys.path.append(str(path.parent))
    sys.dont_write_bytecode = True
    try:
        with files_read.recording(but=path):
            yield
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.path.remove(str(path.parent))
        for name in [*itertools.takewhile(last.__ne__, reversed(sys.modules))]:
            top = path.parent / name.partition(".")[0]
            file = Path(getattr(sys.modules[name], "__file__", None) or top)
            if top.with_suffix(".py") == file or (top.is_dir() and file.is_relative_to(top)):
                own[name] = sys.modules.pop(name)


def _located(error: BaseException, role: str, path: Path) -> ShadergenError:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    line = error.lineno if isinstance(error, SyntaxError) else lines[-1] if lines else 0
    return ShadergenError(
        f"{role} raised {type(error).__name__}: {error}", Location(path, line or 0)
    )
