"""`shadergen schema`"""

from __future__ import annotations

import json

import click
import msgspec

from shadergen.check.settings.schema import SettingsKeys
from shadergen.pack.stored import StoredManifest
from shadergen.spec.calls import Calls
from shadergen.spec.schema import Spec
from shadergen.validate.profile_file import ProfileFile

_KINDS = {
    "spec": Spec,
    "manifest": StoredManifest,
    "calls": Calls,
    "settings": SettingsKeys,
    "profile": ProfileFile,
}


@click.command("schema")
@click.argument("kind", type=click.Choice(list(_KINDS)))
def schema_command(kind: str) -> None:
    """Print the JSON Schema of a spec, a manifest, a calls file, .shadergen.yaml or a profile.

    \b
    Example:
      shadergen schema spec > spec.schema.json
    """
    click.echo(json_schema(kind), nl=False)


def json_schema(kind: str) -> str:
    schema = msgspec.json.schema(_KINDS[kind])
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | schema, indent=2) + "\n"
