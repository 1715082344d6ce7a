"""Piper, Whisper-tiny and ResNet-50, with their real weights, against onnxruntime's CPU."""

import subprocess
import sys

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from PIL import Image

from support import ROOT

from .graphs import assert_close, backend, on_cpu

pytestmark = pytest.mark.heavy


def command(name, pack, *arguments):
    words = [sys.executable, "-m", f"examples.onnx_backend.models.{name}", "--pack", pack]
    return subprocess.check_output([*words, *arguments], cwd=ROOT, encoding="utf-8")


def test_piper_without_noise_gives_onnxruntimes_samples(gpu):
    from examples.onnx_backend.models import piper

    path, feeds = (
        hf_hub_download(piper.REPOSITORY, piper.VOICE),
        piper.inputs(piper.SENTENCE, False),
    )
    assert_close(backend.run_model(path, feeds, pack=gpu), on_cpu(path)(feeds), 1e-3)


def test_whisper_hears_what_piper_says(library_pack, tmp_path):
    from examples.onnx_backend.models import whisper
    from tokenizers import Tokenizer

    command("piper", library_pack, speech := tmp_path / "speech.wav", "--no-noise")
    paths = [
        hf_hub_download(whisper.REPOSITORY, name) for name in (whisper.ENCODER, whisper.DECODER)
    ]
    tokens = whisper.transcribe(*map(on_cpu, paths), whisper.read_sound(speech))
    tokenizer = Tokenizer.from_file(hf_hub_download(whisper.REPOSITORY, "tokenizer.json")).compile()
    said = command("whisper", library_pack, speech, "--backend", "webgpu").strip()
    assert said == tokenizer.decode(tokens).strip() and said.endswith("weather is very nice today.")

    with backend.prepare(paths[0], pack=library_pack) as encoder:
        decoder = backend.prepare(paths[1], pack=encoder.gpu)
        assert whisper.transcribe(encoder.run, decoder.run, whisper.read_sound(speech)) == tokens


def test_resnet_gives_onnxruntimes_logits(library_pack, tmp_path):
    from examples.onnx_backend.models import resnet

    rows, columns = np.mgrid[:300, :400]
    image = Image.fromarray(((rows // 30 + columns // 30) % 2 * 255).astype(np.uint8))
    image.save(tmp_path / "squares.png")
    feeds, model = {"pixels": resnet.pixels(image)}, resnet.model()
    wanted = on_cpu(model)(feeds)
    assert_close(backend.run_model(model, feeds, pack=library_pack, backend="webgpu"), wanted, 1e-4)
    printed = [
        float(line.split()[0])
        for line in command("resnet", library_pack, tmp_path / "squares.png").splitlines()
    ]
    assert printed == pytest.approx(np.sort(wanted[0][0])[:-6:-1], abs=2e-3)
