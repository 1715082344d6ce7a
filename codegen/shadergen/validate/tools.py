"""Which tools a command validates with. Light to import, since a no-op build needs it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from shadergen.cache import Cache
from shadergen.diagnostics import ShadergenError
from shadergen.toolchain import locate
from shadergen.toolchain.locate import Tool

SKIPPABLE = ("naga", "tint", "spirv-val")
COMPILERS = ("glslc", "glslangValidator")
TARGETS = ("1.0", "1.1", "1.2", "1.3", "1.4")

_ROLES = {"wgsl": ("naga", "tint"), "glsl": ("glslang", "spirv-val")}
_SOURCES = {
    "naga": "`cargo install naga-cli --locked`, or the extra `shadergen[run]` as a stand-in",
    "tint": "Node.js and `npm install webgpu`; name the package's folder in SHADERGEN_TINT",
    "glslang": "your system's shaderc or glslang package",
    "spirv-val": "your system's spirv-tools package",
}


@dataclass(frozen=True)
class Checks:
    """How shaders are compiled and judged."""

    profile: str = "webgpu"
    compiler: str | None = None
    optimize: bool = False
    skip: tuple[str, ...] = ()
    target: str = "1.1"


class Toolset:
    """The tools at hand, by role: naga, tint, glslang and spirv-val."""

    def __init__(self, checks: Checks, cache: Cache) -> None:
        self.checks = checks
        self._cache = cache
        self._found: dict[str, Tool | None] = {}
        self._identities: dict[str, tuple[str, str]] = {}

    def roles(self, languages: Iterable[str]) -> list[str]:
        wanted = [role for language in sorted(set(languages)) for role in _ROLES[language]]
        return [role for role in wanted if role not in self.checks.skip]

    def find(self, role: str) -> Tool | None:
        if role not in self._found:
            names = [role]
            if role == "glslang":
                names = [self.checks.compiler] if self.checks.compiler else list(COMPILERS)
            self._found[role] = next(filter(None, map(locate.find, names)), None)
        return self._found[role]

    def require(self, languages: Iterable[str]) -> None:
        """One error for all that is missing."""
        if missing := [role for role in self.roles(languages) if self.find(role) is None]:
            notes = ["`shadergen toolchain install` gets every tool, without root"]
            notes += [f"{role} also comes with {_SOURCES[role]}" for role in missing]
            if skippable := [role for role in missing if role in SKIPPABLE]:
                notes.append(f"to go without: {' '.join(f'--skip {role}' for role in skippable)}")
            names = [self.checks.compiler or r if r == "glslang" else r for r in missing]
            raise ShadergenError(f"cannot find {', '.join(names)}", notes=notes)

    def tool(self, role: str) -> Tool:
        found = self.find(role)
        assert found is not None, "`require` comes first"
        return found

    def identity(self, role: str) -> tuple[str, str]:
        if role not in self._identities:
            self._identities[role] = self.tool(role).identify(self._cache)
        return self._identities[role]

    def identities(self, languages: Iterable[str]) -> dict[str, tuple[str, str]]:
        """Each tool's version and hash, by its own name."""
        languages = set(languages)
        self.require(languages)
        return {self.tool(role).name: self.identity(role) for role in self.roles(languages)}
