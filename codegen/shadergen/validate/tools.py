"""Which tools a command validates with. Light to import, since a no-op build needs it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from shadergen.cache import Cache
from shadergen.diagnostics import ShadergenError
from shadergen.languages import DEFAULT_TARGET_ENV, Language
from shadergen.toolchain import locate
from shadergen.toolchain.locate import Tool
from shadergen.validate.profiles import WEBGPU, Profile

SKIPPABLE = ("naga", "tint", "spirv-val")
COMPILERS = ("glslc", "glslangValidator")

_ORDER = (*Language.GLSL.validators, "spirv-opt", "wesl", *Language.WGSL.validators)
_SOURCES = {
    "naga": "`cargo install naga-cli --locked`, or the extra `shadergen[run]` as a stand-in",
    "tint": "Node.js and `npm install webgpu`; name the package's folder in SHADERGEN_TINT",
    "wesl": "Node.js and `npm install wesl`; name the package's folder in SHADERGEN_WESL",
    "glslang": "your system's shaderc or glslang package",
    "spirv-val": "your system's spirv-tools package",
    "spirv-opt": "your system's spirv-tools package",
}


@dataclass(frozen=True)
class ValidationOptions:
    """How shaders are compiled and validated. `target_env` is for those that name none."""

    profile: Profile = WEBGPU
    compiler: str | None = None
    optimize: bool = False
    skip: tuple[str, ...] = ()
    target_env: str = DEFAULT_TARGET_ENV


class Toolset:
    """The tools at hand, by role: naga, tint, glslang, spirv-val, spirv-opt and the linker wesl."""

    def __init__(self, checks: ValidationOptions, cache: Cache) -> None:
        self.checks = checks
        self._cache = cache
        self._found: dict[str, Tool | None] = {}
        self._identities: dict[str, tuple[str, str]] = {}

    def roles(self, wanted: Iterable[str]) -> list[str]:
        """The wanted roles that are not skipped, each once, in a fixed order."""
        return sorted(set(wanted) - set(self.checks.skip), key=_ORDER.index)

    def _with_optimizer(self, wanted: Iterable[str]) -> list[str]:
        roles = set(wanted)
        optimizes = self.checks.optimize and "glslang" in roles
        return self.roles(roles | {"spirv-opt"} if optimizes else roles)

    def find(self, role: str) -> Tool | None:
        if role not in self._found:
            names = [role]
            if role == "glslang":
                names = [self.checks.compiler] if self.checks.compiler else list(COMPILERS)
            self._found[role] = next(filter(None, map(locate.find, names)), None)
        return self._found[role]

    def require(self, roles: Iterable[str]) -> None:
        """One error for all that is missing."""
        if missing := [role for role in self._with_optimizer(roles) if self.find(role) is None]:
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

    def identities(self, roles: Iterable[str]) -> dict[str, tuple[str, str]]:
        """Each tool's version and hash, by its own name."""
        roles = self._with_optimizer(roles)
        self.require(roles)
        return {self.tool(role).name: self.identity(role) for role in roles}
