"""examples/llm on tiny random models, against float64 NumPy."""

import dataclasses

import numpy as np
import pytest
from benchmarks.llm_reference import Reference
from examples.llm.checkpoint import Checkpoint
from examples.llm.file import ModelError
from examples.llm.model import SHORT_CONTEXT, Model
from examples.llm.rotary import read_rotary
from examples.llm.text import Vocabulary
from examples.llm.weights import upload_matrix
from examples.llm.words import PRE_TOKENIZERS
from gguf import TokenType

from language_model import tiny
from language_model.checks import assert_matches, generated


def check(gpu, path, prompt, count, context=tiny.SHAPE.context, **options):
    model = Model(gpu, Checkpoint(path), context, **options)
    tokens, logits = generated(model, prompt, count)
    assert_matches(Reference(path), prompt, tokens, logits)
    return model, tokens


def test_batches_and_a_recorded_step_match_numpy_until_the_context_is_full(gpu, tmp_path):
    path = tiny.write(tmp_path / "model.gguf")
    model, tokens = check(gpu, path, tiny.prompt(57), 100, batch=20)
    assert len(tokens) == 64 - 57 + 1 and len(set(tokens)) > 1
    # One program for the full batches, one for the rest of the prompt, and one for every step.
    assert model.program.cache_info().misses == 3
    with pytest.raises(ModelError, match="the context is full"):
        model.decode()
    # Running a step ahead of the host changes no token.
    assert list(model.generate(tiny.prompt(57))) == tokens
    # A second prompt sees nothing of the first.
    assert_matches(Reference(path), [7], *generated(model, [7], 2))
    with pytest.raises(ModelError, match="has 65 tokens, and the context has room for 64"):
        model.generate(tiny.prompt(65))


def test_matrices_past_the_binding_limit_are_cut(gpu, tmp_path):
    path = tiny.write(tmp_path / "model.gguf")
    pieces = upload_matrix(gpu, [Checkpoint(path).network.embedding], 30_000)
    assert [each.tensor.shape for each in pieces] == [(110, 272), (110, 272), (100, 272)]
    check(gpu, path, tiny.prompt(18), 3, binding_bytes=30_000)


def test_tied_embeddings_and_stretched_partial_rotary(gpu, tmp_path):
    weights = tiny.tensors() | {"rope_freqs.weight": (np.linspace(1, 8, 24, dtype="f4"), "f32")}
    del weights["output.weight"]
    rope = {"dimension_count": 48, "freq_base": 500.0, "scaling.factor": 2.0}
    fields = {f"llama.rope.{key}": value for key, value in rope.items()}
    check(gpu, tiny.write(tmp_path / "model.gguf", weights, fields), tiny.prompt(18), 2)


def test_a_mix_of_formats(gpu, tmp_path):
    formats = {"token_embd": "q5_k", "0.attn_v": "q4_0", "1.ffn_gate": "q4_0"}
    check(gpu, tiny.write(tmp_path / "model.gguf", tiny.tensors(formats)), [5], 3)


@pytest.mark.heavy
def test_every_format_in_every_size_of_batch(gpu, tmp_path):
    path = tiny.write(tmp_path / "model.gguf", tiny.tensors(tiny.EVERY_FORMAT))
    check(gpu, path, tiny.prompt(23), 3, batch=20, binding_bytes=50_000)


@pytest.mark.heavy
def test_decoding_goes_on_past_the_short_context(gpu, tmp_path):
    shape = dataclasses.replace(tiny.SHAPE, context=2 * SHORT_CONTEXT)
    path = tiny.write(tmp_path / "model.gguf", shape=shape)
    model, _ = check(gpu, path, tiny.prompt(SHORT_CONTEXT - 2), 5, context=shape.context)
    assert model.program.cache_info().misses == 3


def test_the_command_streams_the_likeliest_tokens(command, tmp_path):
    path = tiny.write(tmp_path / "modèle 1.gguf")
    vocabulary, reference = Vocabulary(Checkpoint(path)), Reference(path)
    prompt = vocabulary.encode("<s>user: is there a limit?\nbot:")
    tokens = []
    for _ in range(6):
        tokens.append(int(reference.logits(prompt + tokens)[-1].argmax()))
    done = command(path, "--tokens", "6", "is there a limit?")
    assert done.stdout == "".join(vocabulary.stream(prompt, tokens)) + "\n" != "\n"
    assert f"{len(prompt)} tokens in, 6 out" in done.stderr and "tokens/s" in done.stderr


def test_a_file_that_cannot_be_run_gets_a_clear_error(command, tmp_path):
    for path, message in tiny.write_faulty(tmp_path).items():
        done = command(path, "hello")
        assert (done.exit_code, done.stdout) == (1, "")
        assert str(path) in done.stderr and message in done.stderr


@pytest.mark.parametrize(
    ("prompt", "message"),
    [("x" * 65, "has 65 tokens, and the context has room for 64"), ("", "the prompt is empty")],
    ids=["long", "empty"],
)
def test_a_prompt_that_does_not_fit_gets_a_clear_error(command, tmp_path, prompt, message):
    done = command(tiny.write(tmp_path / "model.gguf"), "--raw", prompt)
    assert done.exit_code == 1 and message in done.stderr


@pytest.mark.parametrize("rule", ["llama", *PRE_TOKENIZERS])
def test_text_survives_its_tokens_and_ends_at_a_control_token(tmp_path, rule):
    path = tiny.write(tmp_path / "model.gguf", fields=tiny.vocabulary(rule))
    vocabulary = Vocabulary(Checkpoint(path))
    text, start = "there, é 🙂 1234.\n", vocabulary.encode("a")
    tokens = vocabulary.encode(f"a {text}</s>more")[len(start) :]
    assert "".join(vocabulary.stream(start, tokens)) == f" {text}"
    assert (start[0] == 1) == rule.startswith("llama")
    assert vocabulary.encode(vocabulary.chat("a")).count(1) == 1


@pytest.mark.parametrize("rule", ["llama", "qwen2"])
def test_an_answer_may_have_any_bytes_after_any_prompt(tmp_path, rule):
    path = tiny.write(tmp_path / "model.gguf", fields=tiny.vocabulary(rule))
    vocabulary = Vocabulary(Checkpoint(path))
    *_, first, second = vocabulary.encode("ñ")
    x = vocabulary.encode("x")[-1]
    for prompt in "a", "🙂", "a\ufffd":
        texts = vocabulary.stream(
            vocabulary.encode(prompt), [x, second, x, first, second, first, x]
        )
        assert list(texts) == ["x", "\ufffd", "x", "", "ñ", "", "\ufffdx"]


@pytest.mark.parametrize("rule", ["llama", "qwen2"])
def test_padding_has_no_text_and_an_added_token_has_its_own(tmp_path, rule):
    fields, last = tiny.vocabulary(rule), tiny.SHAPE.vocabulary - 1
    types = TokenType.UNKNOWN, TokenType.USER_DEFINED, TokenType.UNUSED
    fields["tokenizer.ggml.tokens"][-3:] = "<what>", "<é▁>", "[PAD319]"
    fields["tokenizer.ggml.token_type"][-3:] = map(int, types)
    vocabulary = Vocabulary(Checkpoint(tiny.write(tmp_path / "model.gguf", fields=fields)))
    assert vocabulary.encode("<what><é▁>")[-2:] == [last - 2, last - 1]
    assert list(vocabulary.stream([69], [last, last - 1])) == ["", "<é▁>"]


def test_a_template_may_mark_what_the_model_generates(tmp_path):
    fields = {"tokenizer.chat_template": "a {%- generation -%} b {%- endgeneration %}c"}
    vocabulary = Vocabulary(Checkpoint(tiny.write(tmp_path / "model.gguf", fields=fields)))
    assert vocabulary.chat("a") == "abc"


def test_the_rotary_factor_is_read_as_llama_cpp_reads_it(tmp_path):
    def fastest(**rope):
        fields = {
            f"llama.rope.{key.replace('factor', 'scaling.factor')}": v for key, v in rope.items()
        }
        return read_rotary(
            Checkpoint(tiny.write(tmp_path / "model.gguf", fields=fields))
        ).frequencies[0]

    assert [fastest(scale_linear=4.0), fastest(factor=0.0)] == [0.25, 1]
    assert fastest(factor=2.0, scale_linear=4.0) == 0.5


def test_a_template_may_tell_the_time_and_break_and_an_answer_ends_at_eot(tmp_path):
    template = "{% for m in messages %}{{ strftime_now('%%') }}{% break %}!{% endfor %}"
    fields = {"tokenizer.chat_template": template, "tokenizer.ggml.eot_token_id": 70}
    vocabulary = Vocabulary(Checkpoint(tiny.write(tmp_path / "model.gguf", fields=fields)))
    assert vocabulary.chat("a") == "%"
    assert len(list(vocabulary.stream([69], [68, 70, 69]))) == 1


def test_text_that_is_empty_or_not_utf_8_is_refused(command, tmp_path):
    path = tiny.write(tmp_path / "model.gguf", fields=tiny.vocabulary("llama"))
    assert "the prompt is empty" in command(path, "--raw", "").stderr
    assert "the prompt is not UTF-8" in command(path, "caf\udce9").stderr
    path.write_bytes(path.read_bytes().replace(b"<spare1>", b"<spare\xff>"))
    assert "`tokenizer.ggml.tokens` is not UTF-8" in command(path, "a").stderr


def test_the_tokens_that_part_gpt_oss_reasoning_from_its_reply_do_not_end_it(tmp_path):
    fields = tiny.vocabulary("gpt-4o")
    fields["tokenizer.ggml.tokens"][-4:] = "<|end|>", "<|channel|>", "<|return|>", "<|call|>"
    fields["tokenizer.ggml.token_type"][-4:] = [int(TokenType.CONTROL)] * 4
    vocabulary = Vocabulary(Checkpoint(tiny.write(tmp_path / "model.gguf", fields=fields)))
    for end in "<|return|>", "<|call|>":
        tokens = vocabulary.encode(f"a<|end|><|channel|>b{end}c")
        assert "".join(vocabulary.stream([69], tokens)) == "a<|end|><|channel|>b"
