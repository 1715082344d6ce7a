"""`shadergen schema`"""

from __future__ import annotations

import json

import click
import msgspec

from shadergen.pack.manifest import Manifest
from shadergen.spec.schema import Spec


@click.command("schema")
@click.argument("kind", type=click.Choice(["spec", "manifest"]))
def schema_command(kind: str) -> None:
    """Print the JSON Schema of a spec or of a manifest.

    \b
    Example:
      shadergen schema spec > spec.schema.json
    """
    click.echo(json_schema(kind), nl=False)


def json_schema(kind: str) -> str:
    schema = msgspec.json.schema(Spec if kind == "spec" else Manifest)
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | schema, indent=2) + "\n"
