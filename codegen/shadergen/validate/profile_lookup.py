"""The profile that `--profile` or the settings name: a built-in one, or a file."""

from __future__ import annotations

from pathlib import Path

from shadergen.validate.profiles import Profile, built_in_profile


def is_profile_file(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))


def load_profile(name: str, base: Path) -> Profile:
    """A built-in profile, or the one in a YAML file whose path starts from the folder `base`."""
    if not is_profile_file(name):
        return built_in_profile(name, getattr(name, "where", None))
    # This imports the YAML parser, which a build with nothing to do has no other use for.
    from shadergen.validate.profile_file import read_profile

    return read_profile((base / name).absolute())
