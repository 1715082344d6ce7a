"""The command: `python -m examples.onnx_backend MODEL.onnx --input NAME=FILE.npy`."""

from __future__ import annotations

from pathlib import Path

import click
import numpy as np

from shadergen.runtime import Runtime

from . import prepare
from .command import device_options
from .graph import Array, ModelError
from .recorder import type_of


@click.command(context_settings={"show_default": True})
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--input", "inputs", multiple=True, metavar="NAME=FILE", help="An input, as .npy.")
@click.option("--output", "outputs", multiple=True, metavar="NAME=FILE", help="Save an output.")
@device_options
def main(gpu: Runtime, model: Path, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> None:
    """Run an ONNX file, and print its outputs."""
    session, saved = prepare(model, pack=gpu), dict(map(_pair, outputs))
    if unknown := saved.keys() - session.outputs:
        raise ModelError(f"the model's outputs are {session.outputs}, and not {sorted(unknown)}")
    results = session.run({name: _read(path) for name, path in map(_pair, inputs)})
    for name, array in zip(session.outputs, results, strict=True):
        click.echo(f"{name}: {type_of(array)}{list(array.shape)}")
        if name in saved:
            with saved[name].open("wb") as file:
                np.save(file, array)
        else:
            click.echo(np.array2string(array, threshold=24))


def _pair(text: str) -> tuple[str, Path]:
    name, equals, path = text.partition("=")
    if not equals:
        raise ModelError(f"`{text}` is not NAME=FILE")
    return name, Path(path)


def _read(path: Path) -> Array:
    try:
        with path.open("rb") as file:
            return np.lib.format.read_array(file)
    except ValueError as error:
        raise ModelError(f"{path} is not an .npy file: {error}") from None


if __name__ == "__main__":
    main()
