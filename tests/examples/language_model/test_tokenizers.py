"""The tokenizers of examples/llm, against llama-tokenize."""

import itertools
import json
from dataclasses import replace

import pytest
from benchmarks.llm_architectures import RandomModel
from examples.llm.checkpoint import Checkpoint
from examples.llm.text import Vocabulary
from examples.llm.words import PRE_TOKENIZERS
from gguf import TokenType
from gguf.vocab import bytes_to_unicode

from language_model import designs, tiny

pytestmark = pytest.mark.heavy

TEXTS = [
    "hello there, the rest in there",
    " It's 12345 or 1234, IT'S (a) 1.\n\n  hello   the\tend  ",
    "é 🙂 naïve 中文</s>hello<s> the<|im_end|>",
    "camelCase HTTPServer's we'LL a/b ://\n/c .\r\n",
    "Привет МИР ٣٤٥٦ x²",
]
MARKS = ["e\u0301the\u0301 .\u0301\r\n", "नमस्ते"]


@pytest.fixture
def check(llama_cpp):
    def run(path, texts=TEXTS + MARKS):
        vocabulary = Vocabulary(Checkpoint(path))
        for text in texts:
            theirs = llama_cpp("llama-tokenize", "-m", path, "--ids", "--log-disable", "-p", text)
            assert vocabulary.encode(text) == json.loads(theirs), text

    return run


def test_smollm(check, smollm):
    check(smollm["f16"])


@pytest.mark.parametrize("rule", ["llama", "llama-bpe", "smollm", "gpt-2"])
def test_a_small_vocabulary(check, tmp_path, rule):
    check(tiny.write(tmp_path / "model.gguf", fields=tiny.vocabulary(rule)))


def test_gemma_adds_no_space_and_has_tokens_for_white_space(check, tmp_path):
    fields = tiny.vocabulary("llama") | {"tokenizer.ggml.add_space_prefix": False}
    fields["tokenizer.ggml.tokens"][-3:] = "\n\n", "  ", "   "
    fields["tokenizer.ggml.token_type"][-3:] = [int(TokenType.USER_DEFINED)] * 3
    check(tiny.write(tmp_path / "model.gguf", fields=fields))


@pytest.mark.parametrize("rule", PRE_TOKENIZERS)
def test_each_rule_cuts_words_where_llama_cpp_does(check, tmp_path, rule):
    """Any eight bytes of the texts can merge into a token, so a word cut elsewhere shows."""
    letters = bytes_to_unicode()
    spelled = ["".join(letters[byte] for byte in text.encode()) for text in TEXTS + MARKS]
    cuts = ((each, itertools.combinations(range(len(each) + 1), 3)) for each in spelled)
    merges = sorted({f"{s[a:b]} {s[b:c]}" for s, each in cuts for a, b, c in each if c - a < 9})
    words = [
        *letters.values(),
        *sorted({merge.replace(" ", "") for merge in merges} - {*tiny.CONTROL}),
    ]
    fields = tiny.vocabulary(rule) | {
        "tokenizer.ggml.tokens": tiny.CONTROL + words,
        "tokenizer.ggml.token_type": [int(TokenType.CONTROL)] * 3 + [1] * len(words),
        "tokenizer.ggml.merges": merges,
    }
    design = replace(designs.BASE, vocabulary=3 + len(words))
    path = RandomModel(design, lambda _: "q4_0").write(tmp_path / "model.gguf", fields)
    if rule == "gpt-4o":
        # OpenAI's own rule keeps a combining mark in its word, as ours does. llama.cpp's does not.
        assert len(Vocabulary(Checkpoint(path)).encode("the\u0301")) == 1
    check(path, TEXTS if rule == "gpt-4o" else TEXTS + MARKS)
