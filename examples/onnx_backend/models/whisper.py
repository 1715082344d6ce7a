"""Transcribe with Whisper-tiny: `python -m examples.onnx_backend.models.whisper speech.wav`."""

from __future__ import annotations

import json
import wave
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from shadergen.runtime import Runtime

from .. import ModelError, prepare
from ..command import device_options
from ..graph import Array

REPOSITORY = "Xenova/whisper-tiny"
ENCODER, DECODER = "onnx/encoder_model.onnx", "onnx/decoder_model_merged.onnx"
RATE, SECONDS, WINDOW, HOP, BANDS = 16000, 30, 400, 160, 80
LAYERS, HEADS, HEAD_SIZE = 4, 6, 64

Run = Callable[[dict[str, Array]], list[Array]]


def read_sound(path: Path) -> Array:
    """A WAV file as one channel at Whisper's rate."""
    try:
        with path.open("rb") as file, wave.open(file) as sound:
            form, frames = sound.getparams(), sound.readframes(sound.getnframes())
    except (wave.Error, EOFError) as error:
        raise ModelError(f"{path} is not a WAV file of integers: {error}") from None
    count = len(frames) // (form.sampwidth * form.nchannels)
    if form.sampwidth != 2 or not 0 < count <= SECONDS * form.framerate:
        raise ModelError(f"{path} must have up to {SECONDS} s of sound, in 16 bits")
    channels = np.frombuffer(frames, "<i2", count * form.nchannels).reshape(count, -1)
    wanted = max(2, round(count * RATE / form.framerate))
    spectrum = np.fft.rfft(channels.mean(axis=1) / 32768)
    return np.asarray(np.fft.irfft(spectrum, wanted) * wanted / count)


def spectrogram(samples: Array) -> Array:
    """The logarithm of the power in each of the mel bands, for 30 s."""
    padded = np.pad(np.pad(samples, (0, RATE * SECONDS - len(samples))), WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[:-1:HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW + 1)[:-1])) ** 2
    # Slaney's scale is linear up to 1 kHz, which is 15 mels, and logarithmic from there.
    growth = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / growth, BANDS + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(growth * (mels - 15)))
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    bands = [np.interp(hertz, own, [0, 2 / (own[2] - own[0]), 0]) for own in corners]
    logs: Array = np.log10(np.maximum(bands @ power.T, 1e-10))
    return np.asarray((np.maximum(logs, logs.max() - 8)[None] + 4) / 4, np.float32)


def transcribe(encoder: Run, decoder: Run, samples: Array) -> list[int]:
    """The likeliest tokens, one at a time, for English speech."""
    rules = json.loads(Path(hf_hub_download(REPOSITORY, "generation_config.json")).read_bytes())
    ids = [rules["decoder_start_token_id"], rules["lang_to_id"]["<|en|>"]]
    ids += [rules["task_to_id"]["transcribe"], rules["no_timestamps_token_id"]]
    heard = encoder({"input_features": spectrogram(samples)})[0]
    names = [
        f"past_key_values.{layer}.{side}.{part}"
        for layer in range(LAYERS)
        for side in ("decoder", "encoder")
        for part in ("key", "value")
    ]
    past: dict[str, Array] = dict.fromkeys(names, np.zeros((1, HEADS, 0, HEAD_SIZE), np.float32))
    tokens: list[int] = []
    while len(ids) + len(tokens) < rules["max_length"]:
        step = {
            "input_ids": np.array([tokens[-1:] or ids], np.int64),
            "encoder_hidden_states": heard,
        }
        logits, *present = decoder(step | past | {"use_cache_branch": np.array([bool(tokens)])})
        # Only the first step gives the keys and values of the sound.
        past |= {n: x for n, x in zip(names, present, strict=False) if "decoder" in n or not tokens}
        logits[0, -1, rules["suppress_tokens"]] = -np.inf
        if (token := int(logits[0, -1].argmax())) == rules["eos_token_id"]:
            break
        tokens.append(token)
    return tokens


@click.command(context_settings={"show_default": True})
@click.argument("sound", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@device_options
def main(gpu: Runtime, sound: Path) -> None:
    """Print what is said in SOUND, a WAV file of English."""
    samples = read_sound(sound)
    encoder, decoder = (
        prepare(hf_hub_download(REPOSITORY, name), pack=gpu) for name in (ENCODER, DECODER)
    )
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()
    click.echo(tokenizer.decode(transcribe(encoder.run, decoder.run, samples)).strip())


if __name__ == "__main__":
    main()
