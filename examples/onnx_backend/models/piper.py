"""Speak with Piper: `python -m examples.onnx_backend.models.piper speech.wav`."""

from __future__ import annotations

import json
import wave
from pathlib import Path

import click
import numpy as np
from huggingface_hub import hf_hub_download

from shadergen.runtime import Runtime

from .. import ModelError, prepare
from ..command import device_options
from ..graph import Array

REPOSITORY = "rhasspy/piper-voices"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
RATE = 22050
# "The weather is very nice today."
SENTENCE = "ðə wˈɛðɚɹ ɪz vˈɛɹi nˈaɪs tədˈeɪ."  # noqa: RUF001


def inputs(phonemes: str, noise: bool) -> dict[str, Array]:
    settings = json.loads(Path(hf_hub_download(REPOSITORY, f"{VOICE}.json")).read_bytes())
    known, usual = settings["phoneme_id_map"], settings["inference"]
    if unknown := set(phonemes) - known.keys():
        raise ModelError(f"the voice has no phonemes {sorted(unknown)}")
    # The model wants a mark at each end, and a blank between any two symbols.
    ids = [known[each][0] for each in "_".join(f"^{phonemes}$")]
    scales = [usual["noise_scale"] * noise, usual["length_scale"], usual["noise_w"] * noise]
    return {
        "input": np.array([ids], np.int64),
        "input_lengths": np.array([len(ids)], np.int64),
        "scales": np.array(scales, np.float32),
    }


@click.command(context_settings={"show_default": True})
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--phonemes", default=SENTENCE, help="What to say, as `espeak-ng -q --ipa` spells it."
)
@click.option("--noise/--no-noise", default=True, help="Without noise, every run is the same.")
@device_options
def main(gpu: Runtime, output: Path, phonemes: str, noise: bool) -> None:
    """Write speech to OUTPUT, a WAV file."""
    given = inputs(" ".join(phonemes.split()), noise)
    samples = prepare(hf_hub_download(REPOSITORY, VOICE), pack=gpu).run(given)[0].reshape(-1)
    with output.open("wb") as file, wave.open(file, "wb") as sound:
        sound.setparams((1, 2, RATE, 0, "NONE", ""))
        sound.writeframes(np.round(samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
    click.echo(f"{len(samples) / RATE:.2f} s of speech in {output}")


if __name__ == "__main__":
    main()
