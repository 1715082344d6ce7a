"""What the example's commands share: the device's options, and errors without a traceback."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import click

from shadergen.runtime import Runtime, ShadergenError

from .graph import ModelError
from .session import SPECS


def device_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a `Runtime` as its first argument."""

    @click.option("--pack", default="out", help="A pack of the op library.")
    @click.option("--backend", type=click.Choice(["vulkan", "webgpu"]), default="vulkan")
    @click.option("--device", help="Part of a device's name, or `cpu`.  [default: a GPU]")
    @click.option("--save-calls", metavar="FILE", help="Write the calls that were made.")
    @functools.wraps(command)
    def run(
        pack: str, backend: str, device: str | None, save_calls: str | None, **own: Any
    ) -> None:
        try:
            with Runtime(pack, backend, device, specs=SPECS) as gpu:
                command(gpu, **own)
                if save_calls:
                    gpu.save_calls(save_calls)
        except (ModelError, ShadergenError, OSError) as error:
            raise click.ClickException(str(error)) from None

    return run
