"""Compiling small shaders for the tests of the SPIR-V reader and the sanitizer."""

import subprocess
import tempfile
import textwrap
from pathlib import Path

from shadergen.toolchain.locate import program


def compile_glsl(sources, *flags, target="vulkan1.1"):
    """`{name: SPIR-V}` for `{name: text}`, from one process. A name may end in its stage."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        files = [f"{n}.{name.partition('.')[2] or 'comp'}" for n, name in enumerate(sources)]
        for file, text in zip(files, sources.values(), strict=True):
            (folder / file).write_text(textwrap.dedent(text).lstrip("\n"))
        command = [program("glslc"), "-c", f"--target-env={target}", *flags, *files]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return {name: next(folder.glob(f"{n}.*spv")).read_bytes() for n, name in enumerate(sources)}
