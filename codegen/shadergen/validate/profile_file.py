"""A profile's YAML file: a device's limits, perhaps starting from a built-in profile's."""

from pathlib import Path
from typing import Literal

from msgspec.structs import fields

from shadergen.diagnostics import Location, ShadergenError
from shadergen.files import Inputs
from shadergen.pack.manifest import Limits
from shadergen.spec.convert import Section, Word, convert
from shadergen.spec.includes import read_document
from shadergen.validate.profiles import Profile, built_in_profile
from shadergen.yaml_document import Table


class ProfileFile(Section, kw_only=True):
    """A device's limits. One that is left out comes from the profile that `extends` names."""

    format: Literal[1] = 1
    extends: Word | None = None
    invocations: int | None = None
    workgroup_bytes: int | None = None
    storage_buffers: int | None = None
    push_constant_bytes: int | None = None


def read_profile(path: Path) -> Profile:
    root = read_document(path, Inputs(), "profile")
    given = convert(root, ProfileFile)
    assert isinstance(root, Table)
    lines = {str(key): key.where for key in root.entries}
    base = built_in_profile(given.extends, given.extends.where).limits if given.extends else None
    figures = []
    for limit in fields(Limits):
        figure = getattr(given, limit.name)
        if figure is None and base is None:
            message = (
                f"the key `{limit.encode_name}` is missing; give it, or a profile in `extends`"
            )
            raise ShadergenError(message, Location(path))
        if figure is not None and not 0 <= figure < 2**32:
            message = f"`{limit.encode_name}` must be from 0 to 2^32-1"
            raise ShadergenError(message, lines[limit.encode_name])
        figures.append(getattr(base, limit.name) if figure is None else figure)
    return Profile(path.name, Limits(*figures), path, given.extends and str(given.extends))
