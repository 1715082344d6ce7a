"""From a pack to the files of a vendored folder, in memory."""

from __future__ import annotations

from dataclasses import dataclass

from shadergen import __version__
from shadergen.diagnostics import Diagnostic
from shadergen.export import c, names, rust, typescript
from shadergen.export.lockfile import Lock, Origin, digest
from shadergen.export.subset import VendorOptions, narrow
from shadergen.export.tables import Tables
from shadergen.pack.reader import Pack

_EXPORTERS = {"c": c.export, "ts": typescript.export, "rust": rust.export}


@dataclass(frozen=True)
class Export:
    """A vendored folder, in memory. `files` is all but the lock file."""

    files: dict[str, bytes]
    lock: Lock
    warnings: list[Diagnostic]


def generate(pack: Pack, options: VendorOptions) -> Export:
    subset = narrow(pack, options)
    ops = [Tables(pack, name, variants, options) for name, variants in subset.ops.items()]
    rows = [variant for tables in ops for variant in tables.variants.items.values()]
    features = sorted({name for variant in rows for name in variant.features})
    files = _EXPORTERS[options.language](ops, features, options)
    for tables in ops:
        files |= tables.files
    # Some disks ignore letter case.
    names.check_distinct((name.lower(), f"the file {name}") for name in files)
    origins = {
        name: Origin(pack.op(name).spec, [variant.id for variant in variants])
        for name, variants in subset.ops.items()
    }
    digests = {name: digest(files[name]) for name in sorted(files)}
    lock = Lock(1, f"shadergen {__version__}", options, origins, digests)
    return Export(files, lock, subset.warnings)
