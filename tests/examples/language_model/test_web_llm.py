"""examples/web-llm, built as its README says, in headless Chromium and under Node on Dawn."""

import dataclasses
import itertools
import json
import re

import numpy as np
import pytest
from benchmarks.llm_dawn import decode_on_dawn
from benchmarks.llm_reference import logit_error
from examples.llm.checkpoint import Checkpoint
from examples.llm.model import Model
from examples.llm.text import Vocabulary

from export import tools
from export.examples import chromium, served
from language_model import tiny, web_qwen3
from language_model.checks import TOLERANCE, generated
from shadergen.runtime import Runtime
from support.sampling import exact_chances

pytestmark = pytest.mark.heavy


@pytest.fixture
def browse(site, tmp_path):
    def run(*jobs):
        with served(site) as address:
            given = {"executablePath": chromium(), "address": address, "jobs": jobs}
            text = json.dumps(given | {"screenshot": tmp_path / "page.png"}, default=str)
            return json.loads(tools.run(tools.node(), "drive.mjs", cwd=site, given=text))

    return run


def on_node(site, script, given):
    command = tools.node(), "--input-type=module", "--eval", script
    return json.loads(tools.run(*command, cwd=site, given=json.dumps(given)))


def chat_ids(site, path, text):
    """The tokens that the page makes of a message, and their text."""
    script = """
        import { readFileSync } from "node:fs";
        import { Checkpoint } from "./dist/checkpoint.js";
        import { Vocabulary } from "./dist/text.js";
        const [path, text] = JSON.parse(readFileSync(0, "utf8"));
        const file = new File([readFileSync(path)], "model.gguf");
        const vocabulary = new Vocabulary(await Checkpoint.open(file));
        const ids = vocabulary.encode(vocabulary.chat(text));
        console.log(JSON.stringify([ids, vocabulary.decode(ids)]));
    """
    return on_node(site, script, [str(path), text])


def test_the_page_gives_the_python_examples_tokens(browse, library_pack, tmp_path):
    # SwiftShader takes seconds to compile each kernel, so one very small model takes every path:
    # cut matrices, mixed formats, several batches, and steps on both sides of the short context.
    shape = dataclasses.replace(tiny.SHAPE, width=64, hidden=96, context=516)
    formats = {"token_embd": "f32", "0.attn_v": "q4_0", "1.ffn_gate": "q4_0"}
    weights = tiny.tensors(formats, shape)
    weights["output.weight"] = weights["token_embd.weight"][0][::-1].copy(), "f32"
    path = tiny.write(tmp_path / "modèle 1.gguf", weights, shape=shape)
    message = ("It's 1234, hello there. " * 40)[:-1]
    vocabulary = Vocabulary(Checkpoint(path))
    while len(prompt := vocabulary.encode(vocabulary.chat(message))) > 510:
        message = message[:-1]
    with Runtime(library_pack, "vulkan") as gpu:
        tokens = list(Model(gpu, Checkpoint(path), shape.context).generate(prompt))
    assert len(prompt) == 510 and len(tokens) == 7 and len(set(tokens)) > 2

    [shown] = browse({"file": path, "prompt": message, "most": 100, "bindingBytes": 66_560})
    assert shown["tokens"] == tokens, shown["status"]
    assert re.fullmatch(r"510 tokens in, 7 out: \S+ tokens/s; the context is full", shown["status"])
    assert len(set(shown["streamed"]) - {None}) == len(tokens)
    assert shown["progress"] == sorted(shown["progress"]) and len(set(shown["progress"])) > 10
    assert shown["descriptor"] in ({"requiredFeatures": []}, {"requiredFeatures": ["subgroups"]})


def test_the_page_runs_smollm(browse, library_pack, smollm):
    # SwiftShader takes seconds for each token of this model, so the prompt and answer are short.
    text, count, checkpoint = "Once", 2, Checkpoint(smollm["f16"])
    prompt = Vocabulary(checkpoint).encode(text)
    with Runtime(library_pack, "vulkan") as gpu:
        tokens = list(itertools.islice(Model(gpu, checkpoint, 64).generate(prompt), count))
    [shown] = browse({"file": smollm["f16"], "prompt": text, "chat": False, "most": count})
    assert (shown["tokens"], shown["text"]) == (tokens, " the user"), shown["status"]


def test_the_pages_model_gives_pythons_answer_from_a_quantised_smollm(site, library_pack, smollm):
    path, steps = smollm["Q4_K_M"], 3
    vocabulary = Vocabulary(Checkpoint(path))
    prompt = vocabulary.encode("The capital of France is")
    with Runtime(library_pack, "vulkan") as gpu:
        # The page's model picks one token from the prompt, and stops one step ahead.
        tokens, logits = generated(Model(gpu, Checkpoint(path), 64), prompt, steps + 2)
    found = decode_on_dawn(site, path, prompt, steps, env=tools.environment(**tools.lavapipe()))
    assert found["tokens"] == tokens[:-1] and len(set(tokens)) > 2
    assert logit_error(found["logits"], logits[-1]) < TOLERANCE


@pytest.mark.parametrize("rule", ["llama", "llama-bpe", "smollm", "gpt-2"])
def test_each_vocabulary_reads_text_as_in_python(site, tmp_path, rule):
    path = tiny.write(tmp_path / "model.gguf", fields=tiny.vocabulary(rule))
    text = "It's 12345, IT'S (a)  hello   there.\n\n é 🙂"
    ids, decoded = chat_ids(site, path, text)
    vocabulary = Vocabulary(Checkpoint(path))
    assert ids == vocabulary.encode(vocabulary.chat(text)) and text in decoded


def test_a_qwen3_gives_the_references_logits(site, tmp_path):
    # The prompt takes two batches.
    weights, prompt = web_qwen3.tensors(), tiny.prompt(131)
    path = web_qwen3.write(tmp_path / "qwen3.gguf", weights)
    found = decode_on_dawn(site, path, prompt, 4, env=tools.environment(**tools.lavapipe()))
    wanted = web_qwen3.logits(weights, prompt + found["tokens"])[len(prompt) - 1 :]
    assert found["tokens"] == wanted[:-1].argmax(axis=1).tolist()
    assert logit_error(found["logits"], wanted[-1]) < TOLERANCE


def test_a_qwen3_reads_a_message_as_llama_cpp_does(site, llama_cpp, tmp_path):
    path = web_qwen3.write(tmp_path / "qwen3.gguf", web_qwen3.tensors())
    text = "It's 12345, IT'S (a)  hello   there.\n\n é 🙂<think>"
    ids, decoded = chat_ids(site, path, text)
    assert decoded == f"<|im_start|>user\n{text}<|im_end|>\n<|im_start|>assistant\n"
    assert ids == json.loads(llama_cpp("llama-tokenize", "-m", path, "--ids", "-p", decoded))


def uniforms(site, seeds, positions):
    script = """
        import { readFileSync } from "node:fs";
        import { uniformAt } from "./dist/sampling.js";
        const [seeds, positions] = JSON.parse(readFileSync(0, "utf8"));
        console.log(JSON.stringify(seeds.map((seed) => positions.map((p) => uniformAt(seed, p)))));
    """
    return np.array(on_node(site, script, [list(seeds), list(positions)]))


def test_the_random_numbers_are_uniform_and_unrelated(site):
    numbers = uniforms(site, [*range(63), 2**32 - 1], range(1, 1025))
    assert (numbers == numbers.astype("f4")).all() and 0 <= numbers.min() < numbers.max() < 1
    for one, following in [(numbers[:-1], numbers[1:]), (numbers[:, :-1], numbers[:, 1:])]:
        counts = np.histogram2d(one.ravel(), following.ravel(), 8, [[0, 1], [0, 1]])[0]
        assert np.abs(counts - counts.mean()).max() < 4.5 * counts.mean() ** 0.5


def test_the_page_samples_a_qwen3_by_its_fields(browse, site, tmp_path):
    weights, most = web_qwen3.tensors(), 6
    path = web_qwen3.write(tmp_path / "qwen3.gguf", weights)
    prompt, _ = chat_ids(site, path, "hello")
    unfiltered = {"temperature": 1, "topK": 0, "topP": 1, "minP": 0, "seed": 7}
    changes = [{}, {"seed": 8}, {"temperature": 0.3}, {"topK": 5}, {"topP": 0.1}, {"minP": 0.5}]
    choices = [unfiltered | change for change in changes]
    jobs = [{"prompt": "hello", "most": most, "sampling": each} for each in choices]
    *answers, again = browse(jobs[0] | {"file": path}, *jobs[1:], jobs[0])
    assert again["tokens"] == answers[0]["tokens"]
    assert len({tuple(shown["tokens"]) for shown in answers}) == len(choices)
    for shown, chosen in zip(answers, choices, strict=True):
        tokens, positions = shown["tokens"], range(len(prompt), len(prompt) + most)
        assert len(tokens) == most, shown["status"]
        [numbers] = uniforms(site, [chosen["seed"]], positions)
        rows = web_qwen3.logits(weights, prompt + tokens[:-1])[-most:]
        for token, number, logits in zip(tokens, numbers, rows, strict=True):
            chances = exact_chances(logits, *list(chosen.values())[:4])
            # The f16 caches move the edges of a token's share a little.
            end = chances[: token + 1].sum()
            assert chances[token] > 0 and end - chances[token] - 2e-3 < number < end + 2e-3


def test_what_cannot_be_run_gets_a_clear_error(browse, tmp_path):
    faults = tiny.write_faulty(tmp_path)
    long = {"file": tmp_path / "whole.gguf", "prompt": "x" * 65, "chat": False}
    *results, last = browse(*({"file": path, "prompt": "hello"} for path in faults), long)
    for (path, message), shown in zip(faults.items(), results, strict=True):
        assert shown["failed"] and path.name in shown["status"] and message in shown["status"]
    assert last["status"] == "the prompt has 65 tokens, and the context has room for 64"
