"""Where the settings are. Light to import, since a build with nothing to do needs it."""

from __future__ import annotations

from pathlib import Path

SETTINGS = ".shadergen.yaml"


def settings_places() -> list[Path]:
    """Where the settings may be: in the working folder, and then in each one above it."""
    here = Path.cwd()
    return [folder / SETTINGS for folder in (here, *here.parents)]


def settings_path() -> Path | None:
    return next((path for path in settings_places() if path.exists() or path.is_symlink()), None)
