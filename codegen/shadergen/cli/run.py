"""`shadergen run`"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from shadergen.cli import options
from shadergen.cli.one_call import keywords_of, load_array, options_of_a_call, refuse_repeated_names
from shadergen.cli.output import Output
from shadergen.diagnostics import ShadergenError, shown, suggest
from shadergen.extras import require_extra
from shadergen.files import naming


@click.command("run")
@click.option(
    "--output",
    "outputs",
    multiple=True,
    metavar="NAME=FILE",
    callback=options.pairs,
    help="Save an output as a .npy file.",
)
@options_of_a_call
def run_command(output: Output, /, **given: Any) -> None:
    """Run one op of a pack on .npy files.

    \b
    Example:
      shadergen run rms_norm --pack out --input x=x.npy --output y=y.npy --set epsilon=1e-6
    """
    require_extra("run", "numpy")
    # The runtime must come before NumPy, so that it chooses the C++ library for the CPU driver.
    from shadergen.runtime import Runtime  # noqa: I001

    import numpy as np

    refuse_repeated_names(given)
    arguments = keywords_of(given) | {
        name: load_array(Path(file)) for name, file in given["inputs"]
    }
    with Runtime(given["pack"], given["backend"], given["device"]) as runtime:
        results = runtime.run(given["op"], **arguments)
    files = dict(given["outputs"])
    for name in files:
        if name not in results:
            message = f"this call has no output `{name}`{suggest(name, results)}"
            raise ShadergenError(message, notes=[f"it has: {', '.join(results)}"])
    lines = []
    for name, array in results.items():
        heading = f"{name}: {array.dtype}{list(array.shape)}"
        if name in files:
            with naming(Path(files[name])), Path(files[name]).open("wb") as file:
                np.save(file, array)
            lines.append(f"{heading}, in {shown(Path(files[name]))}")
        else:
            lines += [heading, np.array2string(array, threshold=64)]
    described = {
        name: {"dtype": array.dtype.name, "shape": array.shape, "file": files.get(name)}
        for name, array in results.items()
    }
    output.result(lines, {"outputs": described})
