"""examples/llm on SmolLM2-135M-Instruct, against NumPy and llama.cpp."""

import os
import subprocess
import sys

import numpy as np
import pytest
from benchmarks.llm_reference import Reference
from examples.llm.checkpoint import Checkpoint
from examples.llm.model import Model
from examples.llm.text import Vocabulary

from language_model.checks import BACKENDS, assert_matches, generated
from shadergen.runtime import Runtime
from support import ROOT

pytestmark = pytest.mark.heavy

PROMPT = "Monday, Tuesday, Wednesday. One, two, three. The capital of France is Paris, and the"
TOKENS = 10
# llama.cpp rounds activations to 8 bits for a quantised matrix, which moves a logit by tenths.
NEAR_A_TIE = {"f16": 0.05, "Q4_K_M": 0.4}


@pytest.mark.parametrize("mix", ["f16", "Q4_K_M"])
def test_logits_match_numpy_and_text_matches_llama_cpp(library_pack, smollm, llama_cpp, mix):
    checkpoint, reference = Checkpoint(smollm[mix]), Reference(smollm[mix])
    formats = {each.tensor_type.name.lower() for each in checkpoint.tensors.values()} - {"f32"}
    assert formats == ({"f16"} if mix == "f16" else {"q5_0", "q8_0", "q4_k", "q6_k"})
    vocabulary = Vocabulary(checkpoint)
    prompt = vocabulary.encode(PROMPT)
    theirs = llama_cpp("llama-simple", "-m", smollm[mix], "-n", TOKENS, "-ngl", 0, PROMPT)
    for backend in BACKENDS:
        with Runtime(library_pack, backend) as gpu:
            tokens, logits = generated(Model(gpu, checkpoint, 64), prompt, TOKENS)
        best = np.sort(assert_matches(reference, prompt, tokens, logits))
        clear = int(np.cumprod(best[:, -1] - best[:, -2] > NEAR_A_TIE[mix]).sum())
        assert clear >= 5, "this prompt meets a tie too soon to test anything"
        assert theirs.startswith(PROMPT + "".join(vocabulary.stream(prompt, tokens[:clear])))


def test_one_command_answers_a_question(library_pack, smollm, run_folder):
    question = "What is the capital of France?"
    done = subprocess.run(
        [sys.executable, "-m", "examples.llm", "--pack", library_pack, question],
        cwd=ROOT,
        env=os.environ | {"HF_ASSETS_CACHE": str(run_folder / "assets")},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.stdout == "The capital of France is Paris.\n", done.stderr
