"""The model of examples/web-llm under Node, on Dawn, which is Chrome's implementation of WebGPU."""

import json
import subprocess
from pathlib import Path

from shadergen.toolchain import locate, pins

# The npm package `webgpu`, which the toolchain installs for Tint.
DAWN = pins.TINT.folder / "node_modules/webgpu"


def decode_on_dawn(example, path, prompt, steps, runs=1, dawn=DAWN, env=None):
    """Read a prompt and then decode `steps` tokens, `runs` times over.

    `example` is a built copy of examples/web-llm, and `path` is a GGUF file. The result has the
    `device`, the `rates` of the runs in tokens a second, the `tokens` that the last run picked,
    and the `logits` that follow the last of those.
    """
    paths = {"example": example, "file": path, "dawn": dawn}
    job = {name: str(Path(each).absolute()) for name, each in paths.items()}
    job |= {"prompt": prompt, "steps": steps, "runs": runs}
    command = [locate.program("node"), Path(__file__).with_suffix(".mjs")]
    return json.loads(subprocess.check_output(command, input=json.dumps(job), text=True, env=env))
