"""A real mixture of experts, converted and quantised, continues prompts beside llama.cpp.

    python -m benchmarks.llm_granite --llama PREFIX

It downloads 2.7 GB. It exits 1 unless both read a prompt as the same tokens, and each token that we
pick is llama.cpp's pick too, or is nearly tied with that in llama.cpp's logits.
"""

import argparse
import contextlib
import json
import sys

from benchmarks.llm_llama_cpp import LlamaCpp
from examples.llm.checkpoint import Checkpoint
from examples.llm.convert import converted
from examples.llm.model import SPECS, Model
from examples.llm.scheduler import Scheduler
from examples.llm.text import Vocabulary

from shadergen.runtime import Runtime

REPOSITORY = "ibm-granite/granite-3.1-1b-a400m-instruct"
PROMPTS = ["The capital of France is", "def fibonacci(n):", "Water boils at"]
# llama.cpp rounds activations to 8 bits for a quantised matrix, which moves a logit by tenths.
NEAR_A_TIE = 0.4


def quantised(peer, mix):
    whole = converted(REPOSITORY, "refact")
    path = whole.with_name(whole.name.replace("-f16", f"-{mix}"))
    if not path.exists():
        peer.run("llama-quantize", whole, path.with_suffix(".part"), mix)
        path.with_suffix(".part").rename(path)
    return path


def compare(peer, path, vocabulary, text, answer):
    """Print our answer and llama.cpp's, and return whether they agree."""
    prompt = vocabulary.encode(text)
    read = json.loads(peer.run("llama-tokenize", "-m", path, "--ids", "--log-disable", "-p", text))
    theirs = peer.run("llama-simple", "-m", path, "-n", len(answer), "-ngl", 0, text).decode()
    logits = peer.logits(path, prompt + answer[:-1])[len(prompt) - 1 :]
    gaps = logits.max(axis=1) - logits[range(len(answer)), answer]
    print(f"shadergen: {text + ''.join(map(vocabulary.decoder(prompt), answer))!r}")
    print(f"llama.cpp: {theirs[:-1]!r}")
    print(f"  {(gaps == 0).sum()} of {len(gaps)} picks are llama.cpp's, and none is", end=" ")
    print(f"more than {gaps.max():.2f} below it. The prompt's tokens agree: {read == prompt}")
    return read == prompt and gaps.max() < NEAR_A_TIE


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompts", nargs="*", default=PROMPTS)
    parser.add_argument("--llama", required=True, help="llama.cpp's folder of bin/, lib/, include/")
    parser.add_argument("--mix", default="Q4_K_M", help="as llama-quantize names it")
    parser.add_argument("--tokens", type=int, default=16)
    parser.add_argument("--pack", default="out")
    parser.add_argument("--backend", default="vulkan")
    parser.add_argument("--device")
    options = parser.parse_args()
    with contextlib.closing(LlamaCpp(options.llama)) as peer:
        checkpoint = Checkpoint(quantised(peer, options.mix))
        vocabulary = Vocabulary(checkpoint)
        prompts = [vocabulary.encode(text) for text in options.prompts]
        answers = [[] for _ in prompts]
        with Runtime(options.pack, options.backend, options.device, specs=SPECS) as gpu:
            context = max(map(len, prompts)) + options.tokens
            model = Model(gpu, checkpoint, context, sequences=len(prompts))
            for number, token in Scheduler(model, prompts, options.tokens).run():
                answers[number] += [] if token is None else [token]
        pairs = zip(options.prompts, answers, strict=True)
        agreed = [compare(peer, checkpoint.path, vocabulary, *pair) for pair in pairs]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
