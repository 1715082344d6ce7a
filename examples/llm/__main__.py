"""The command: `python -m examples.llm PROMPT`."""

from __future__ import annotations

import itertools
import time
from pathlib import Path

import click

from shadergen.runtime import Runtime, ShadergenError

from .checkpoint import Checkpoint, ModelError
from .model import Model, check_prompt
from .smollm import download
from .text import Vocabulary

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
COUNT = click.IntRange(min=1)


@click.command(context_settings={"show_default": True})
@click.argument("prompt")
@click.option("--model", "path", type=FILE, help="A GGUF file.  [default: SmolLM2-135M-Instruct]")
@click.option("--raw", is_flag=True, help="Continue the prompt, with no chat template.")
@click.option("--tokens", type=COUNT, default=256, help="The most tokens to generate.")
@click.option("--pack", default="out", help="A pack of the op library.")
@click.option("--backend", type=click.Choice(["vulkan", "webgpu"]), default="vulkan")
@click.option("--device", help="Part of a device's name, or `cpu`.  [default: a GPU]")
def main(
    prompt: str,
    path: Path | None,
    raw: bool,
    tokens: int,
    pack: str,
    backend: str,
    device: str | None,
) -> None:
    """Stream a language model's answer to PROMPT."""
    try:
        if not prompt:
            raise ModelError("the prompt is empty")
        checkpoint = Checkpoint(path or download())
        vocabulary = Vocabulary(checkpoint)
        ids = vocabulary.encode(prompt if raw else vocabulary.chat(prompt))
        check_prompt(ids, checkpoint.context)
        with Runtime(pack, backend, device) as gpu:
            model = Model(gpu, checkpoint, context=min(checkpoint.context, len(ids) + tokens))
            answer(model, vocabulary, ids, tokens)
    except (ModelError, ShadergenError, OSError) as error:
        raise click.ClickException(str(error)) from None


def answer(model: Model, vocabulary: Vocabulary, prompt: list[int], most: int) -> None:
    """Print the answer as it comes, and then its rate on standard error."""
    times = []
    for text in vocabulary.stream(prompt, itertools.islice(model.generate(prompt), most)):
        click.echo(text, nl=False)
        times.append(time.perf_counter())
    click.echo()
    report = f"{len(prompt)} tokens in, {len(times)} out, on {model.gpu.device_name}"
    if len(times) > 2:  # the first two wait for their kernels to be compiled
        report += f": {(len(times) - 2) / (times[-1] - times[1]):.1f} tokens/s"
    if len(times) == most:
        report += "; stopped by --tokens"
    elif len(prompt) + len(times) > model.context:
        report += "; the context is full"
    click.echo(report, err=True)


if __name__ == "__main__":
    main()
