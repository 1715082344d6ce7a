"""examples/llm on a tiny random model of each architecture, against llama.cpp's own logits."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from benchmarks.llm_architectures import RandomModel
from benchmarks.llm_reference import logit_error
from examples.llm.architectures import ARCHITECTURES
from examples.llm.checkpoint import Checkpoint
from examples.llm.file import FORMATS, ModelError
from examples.llm.model import Model

from language_model import designs
from language_model.checks import TOLERANCE

PROMPT = np.random.default_rng(0).integers(96, size=37).tolist()


def assert_right(gpu, peer, files, batches, **options):
    """Read the prompt in batches of each size, and check the logits after every batch."""
    path, twin = files
    wanted = peer.logits(twin, PROMPT)
    model = Model(gpu, Checkpoint(path), len(PROMPT), **options)
    for batch in batches:
        sequence, errors = model.cache.open(len(PROMPT)), []
        for first in range(0, len(PROMPT), batch):
            model.read({sequence: PROMPT[first : first + batch]})
            errors.append(logit_error(model.logits()[0], wanted[sequence.length - 1]))
        model.cache.close(sequence)
        assert max(errors) < TOLERANCE, (batch, errors)


@pytest.mark.heavy
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_logits_match_llama_cpp_at_once_in_pieces_and_one_by_one(gpu, peer, tmp_path, name):
    assert_right(gpu, peer, designs.write(tmp_path, designs.EVEN[name]), [37, 17, 1])


@pytest.mark.heavy
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_odd_sizes_and_rare_settings_in_a_paged_cache(gpu, peer, tmp_path, name):
    files = designs.write(tmp_path, designs.UNEVEN[name], lambda _: "f32")
    assert_right(gpu, peer, files, [18, 1], sequences=2)


@pytest.mark.heavy
@pytest.mark.parametrize("gpu", ["vulkan"], indirect=True)
def test_a_model_with_every_format(gpu, peer, tmp_path):
    formats = itertools.cycle(FORMATS)
    design = replace(designs.EVEN["qwen3"], width=256, hidden=256, head_size=64, layers=3)
    assert_right(gpu, peer, designs.write(tmp_path, design, lambda _: next(formats)), [1])


@pytest.mark.heavy
@pytest.mark.parametrize("gpu", ["vulkan"], indirect=True)
def test_experts_and_biases_are_cut_among_bindings(gpu, peer, tmp_path):
    def format_of(name):
        return "q4_0" if "exps" not in name or name == "blk.1.ffn_up_exps" else "mxfp4"

    files = designs.write(tmp_path, replace(designs.EVEN["gpt-oss"], experts=5), format_of)
    assert_right(gpu, peer, files, [18], binding_bytes=4100)


@pytest.mark.heavy
@pytest.mark.parametrize("gpu", ["vulkan"], indirect=True)
def test_gemma_of_62_layers_has_a_scale_of_its_own(gpu, peer, tmp_path):
    design = replace(designs.EVEN["gemma3"], layers=62, heads=2)
    assert_right(gpu, peer, designs.write(tmp_path, design), [37])


@pytest.mark.heavy
def test_a_split_file_gives_the_logits_of_the_whole(command, llama_cpp, tmp_path):
    whole, _ = designs.write(tmp_path, designs.EVEN["qwen3"])
    llama_cpp("llama-gguf-split", "--split-max-tensors", 9, whole, tmp_path / "part")
    parts, found = sorted(tmp_path.glob("part-*-of-00003.gguf")), []
    for path in whole, parts[0], parts[2]:
        assert command(path, "--ids", "5", "--logits", tmp_path / "logits.npy").exit_code == 0
        found.append(np.load(tmp_path / "logits.npy").tolist())
    assert found[0] == found[1] == found[2]
    renamed = parts[1].rename(tmp_path / "renamed.gguf")
    assert f"{parts[1].name} is missing" in command(parts[0], "--ids", "5").stderr
    assert "is one of 3 parts" in command(renamed, "--ids", "5").stderr


@pytest.mark.parametrize(
    ("name", "fields", "extra", "message"),
    [
        ("llama", {}, "blk.0.ffn_gate_inp.weight", "`blk.0.ffn_gate_inp.weight` is no part"),
        ("granitemoe", {}, "blk.1.ffn_up_shexp.weight", "`blk.1.ffn_up_shexp.weight` is no part"),
        ("granitemoe", {"logit_scale": 0.0}, None, "`granitemoe.logit_scale` is 0"),
        (
            "qwen3",
            {"attention.key_length": 512},
            None,
            "key_length` is 512, not a multiple of 8 up",
        ),
        ("qwen3", {"attention.value_length": 8}, None, "value_length` is 8"),
        ("qwen3", {"attention.head_count_kv": 3}, None, "is 3, which does not divide 4"),
        ("qwen3", {"attention.causal": False}, None, "`qwen3.attention.causal` is False"),
        ("qwen3", {"rope.dimension_count": 24}, None, "dimension_count` is 24"),
        ("qwen3moe", {"expert_used_count": 5}, None, "is 5, of 4 experts"),
        ("gpt-oss", {designs.WINDOW: 0}, None, "sliding_window` is 0"),
        ("qwen35", {designs.SECTIONS: [1, 2]}, None, "not four integers"),
        ("qwen35", {"ssm.inner_size": 60}, None, "inner_size` is 60, and must be 64"),
        ("qwen35", {"ssm.group_count": 3}, None, "is 3, which does not divide 4"),
        ("qwen35", {"nextn_predict_layers": 2}, None, "is 2, of 2 layers"),
    ],
)
def test_what_cannot_run_is_refused_by_name_with_no_device(tmp_path, name, fields, extra, message):
    model = RandomModel(designs.EVEN[name], lambda _: "q4_0")
    model.fields |= fields
    if extra:
        model.floats(extra, 4, 0, 1)
    with pytest.raises(ModelError, match=message):
        Checkpoint(model.write(tmp_path / "model.gguf"))


def test_the_blocks_that_guess_further_tokens_are_left_out(tmp_path):
    model = RandomModel(replace(designs.EVEN["qwen35"], layers=3), lambda _: "q4_0")
    model.fields["nextn_predict_layers"] = 1
    model.norm("blk.2.nextn.enorm")
    assert len(Checkpoint(model.write(tmp_path / "model.gguf")).network.blocks) == 2
