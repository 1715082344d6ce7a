"""The command: `python -m examples.llm PROMPT...`."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from shadergen.runtime import Runtime, ShadergenError

from .cache import pages_for
from .checkpoint import Checkpoint
from .file import ModelError
from .model import SPECS, Model
from .sampling import Sampling
from .scheduler import Scheduler, check_prompt
from .smollm import download
from .text import Vocabulary

MOST_TOGETHER = 32  # any more prompts wait for one of these to end
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
COUNT, WHOLE, SHARE = click.IntRange(min=1), click.IntRange(min=0), click.FloatRange(0, 1)


@click.command(context_settings={"show_default": True})
@click.argument("texts", metavar="PROMPT...", nargs=-1)
@click.option("--model", "path", type=FILE, help="A GGUF file.  [default: SmolLM2-135M-Instruct]")
@click.option("--raw", is_flag=True, help="Continue the prompt, with no chat template.")
@click.option("--ids", multiple=True, metavar="5,9,2", help="A prompt as ids. So is its answer.")
@click.option("--logits", metavar="FILE.npy", help="Save the logits after the prompt, and stop.")
@click.option("--tokens", type=COUNT, default=256, help="The most tokens to generate.")
@click.option("--batch", type=COUNT, default=512, help="The most tokens to read at once.")
@click.option("--temperature", type=click.FloatRange(0), help="[default: 0, or 1 with a filter]")
@click.option("--top-k", type=WHOLE, help="Keep this many of the likeliest tokens.")
@click.option("--top-p", type=SHARE, help="Keep the likeliest tokens that make up this share.")
@click.option("--min-p", type=SHARE, help="Keep tokens with this share of the best one's chance.")
@click.option("--seed", type=WHOLE, help="Makes sampling repeat.  [default: a new one]")
@click.option("--pack", default="out", help="A pack of the op library.")
@click.option("--backend", type=click.Choice(["vulkan", "webgpu"]), default="vulkan")
@click.option("--device", help="Part of a device's name, or `cpu`.  [default: a GPU]")
def main(
    texts: tuple[str, ...],
    path: Path | None,
    raw: bool,
    ids: tuple[str, ...],
    logits: str | None,
    tokens: int,
    batch: int,
    pack: str,
    backend: str,
    device: str | None,
    **settings: Any,
) -> None:
    """Stream a language model's answer to each PROMPT."""
    if bool(texts) == bool(ids):
        raise click.UsageError("give either prompts or --ids")
    sampling, prompts = read_sampling(settings), [read_ids(each) for each in ids]
    try:
        if not all(texts):
            raise ModelError("the prompt is empty")
        checkpoint = Checkpoint(path or download())
        vocabulary = Vocabulary(checkpoint) if texts else None
        if vocabulary:
            prompts = [vocabulary.encode(text if raw else vocabulary.chat(text)) for text in texts]
        for prompt in prompts:
            check_prompt(prompt, checkpoint.context, checkpoint.vocabulary)
        most = 1 if logits else tokens
        rooms = sorted(min(checkpoint.context, len(prompt) + most) for prompt in prompts)
        rooms = rooms[-MOST_TOGETHER:]
        sizes: dict[str, Any] = {"sequences": len(rooms), "pages": sum(map(pages_for, rooms))}
        with Runtime(pack, backend, device, specs=SPECS) as gpu:
            model = Model(gpu, checkpoint, rooms[-1], batch, sampling=sampling, **sizes)
            if logits:
                found = Scheduler(model, prompts, most).logits()
                with Path(logits).open("wb") as file:
                    np.save(file, found if len(prompts) > 1 else found[0])
            else:
                answer(model, vocabulary, prompts, most)
    except (ModelError, ShadergenError, OSError) as error:
        raise click.ClickException(str(error)) from None


def read_ids(text: str) -> list[int]:
    if not re.fullmatch(r" *-?[0-9]{1,18}( *, *-?[0-9]{1,18})* *", text):
        raise click.UsageError(f"--ids takes integers with commas between them, not `{text:.40}`")
    return [int(each) for each in text.split(",")]


def read_sampling(settings: dict[str, Any]) -> Sampling:
    given = {name: value for name, value in settings.items() if value is not None}
    for name, value in given.items():
        if isinstance(value, float) and not math.isfinite(value):
            raise click.UsageError(f"--{name.replace('_', '-')} must be finite")
    return Sampling(**{"temperature": 1 if given.keys() - {"seed"} else 0} | given)


def answer(
    model: Model, vocabulary: Vocabulary | None, prompts: Sequence[list[int]], most: int
) -> None:
    """Print the answers in order, each as soon as it can be, and their rate on standard error."""
    decoders = [vocabulary.decoder(prompt) for prompt in prompts] if vocabulary else []
    counts, unprinted, ended = [0] * len(prompts), [""] * len(prompts), set()
    times, turn = [], 0
    for number, token in Scheduler(
        model, prompts, most, vocabulary.ends if vocabulary else ()
    ).run():
        if token is None:
            unprinted[number] += "\n"
            ended.add(number)
        else:
            comma = "," if counts[number] else ""
            unprinted[number] += decoders[number](token) if decoders else f"{comma}{token}"
            counts[number] += 1
            times.append(time.perf_counter())
        while turn < len(prompts):
            click.echo(unprinted[turn], nl=False)
            unprinted[turn] = ""
            if turn not in ended:
                break
            turn += 1
    report = f"{sum(map(len, prompts))} tokens in, {len(times)} out, on {model.gpu.device_name}"
    if len(times) > (cold := 2 * model.cache.slots):  # two steps wait for their kernels to compile
        report += f": {(len(times) - cold) / (times[-1] - times[cold - 1]):.1f} tokens/s"
    if most in counts:
        report += "; stopped by --tokens"
    elif any(len(each) + n > model.context for each, n in zip(prompts, counts, strict=True)):
        report += "; the context is full"
    click.echo(report, err=True)


if __name__ == "__main__":
    main()
