"""Optional dependencies, which only the commands that need them import."""

from __future__ import annotations

import importlib.util

from shadergen.diagnostics import ShadergenError


def require_extra(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if importlib.util.find_spec(module) is None]:
        raise ShadergenError(
            f"this needs {' and '.join(missing)}, from the extra `shadergen[{extra}]`",
            notes=[f'install shadergen again with it; in a clone: pip install ".[{extra}]"'],
        )
