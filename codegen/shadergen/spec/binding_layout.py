"""The build options that change how templates declare their resources."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BindingLayout:
    """How an engine wants resources bound: `--group`, `--glsl-params` and `--read-write`."""

    group: int = 0
    push_constants: bool = True
    read_write: bool = False
