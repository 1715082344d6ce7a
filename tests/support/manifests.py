"""Manifests as JSON with every variant written out, for tests that inspect or alter one."""

import json

import msgspec

from shadergen.pack.manifest import MANIFEST, Manifest
from shadergen.pack.reader import Pack
from shadergen.pack.stored import encode_op
from shadergen.pack.writer import manifest_bytes


def expanded(folder):
    return json.loads(msgspec.json.encode(Pack(folder).manifest))


def write_manifest(folder, manifest):
    """Write a `Manifest`, or the same as `expanded` gives it."""
    manifest = msgspec.convert(msgspec.to_builtins(manifest), Manifest)
    ops = {name: encode_op(name, op) for name, op in manifest.ops.items()}
    (folder / MANIFEST).write_bytes(manifest_bytes(manifest.profile, manifest.profile_limits, ops))
