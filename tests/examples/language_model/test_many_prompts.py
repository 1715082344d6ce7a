"""Several prompts together, and sampling, in examples/llm."""

import numpy as np
import pytest
from benchmarks.llm_reference import logit_error
from examples.llm.architectures import ARCHITECTURES
from examples.llm.checkpoint import Checkpoint
from examples.llm.model import Model
from examples.llm.sampling import Sampling
from examples.llm.scheduler import Scheduler

from language_model import designs, tiny
from language_model.checks import TOLERANCE, generated

on_vulkan = pytest.mark.parametrize("gpu", ["vulkan"], indirect=True)


def prompts_of(*lengths):
    random = np.random.default_rng(0)
    return [random.integers(96, size=length).tolist() for length in lengths]


def answers(model, prompts, most, ends=()):
    found = [[] for _ in prompts]
    for number, token in Scheduler(model, prompts, most, ends).run():
        found[number].append(token)
    assert all(each.pop() is None and None not in each for each in found)
    return found


@pytest.fixture
def path(tmp_path):
    return designs.write(tmp_path, designs.BASE)[0]


@pytest.mark.heavy
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_sequence_alone_equals_itself_among_31_others(gpu, tmp_path, name):
    checkpoint = Checkpoint(designs.write(tmp_path, designs.EVEN[name])[0])
    prompts = prompts_of(*(1 + 7 * index % 20 for index in range(32)))
    crowd, alone = Model(gpu, checkpoint, 24, sequences=32), Model(gpu, checkpoint, 24)
    crowd.read({crowd.cache.open(24): prompt for prompt in prompts})
    together = [crowd.logits()]
    for _ in range(2):
        crowd.decode()
        together.append(crowd.logits())
    for row in 0, 17, 31:
        _, logits = generated(alone, prompts[row], 3)
        errors = [
            logit_error(each[row], wanted) for each, wanted in zip(together, logits, strict=True)
        ]
        assert max(errors) < TOLERANCE


@on_vulkan
@pytest.mark.parametrize("name", ["llama", pytest.param("qwen35", marks=pytest.mark.heavy)])
def test_prompts_wait_for_the_pages_and_slots_of_those_that_end(gpu, tmp_path, name):
    checkpoint = Checkpoint(designs.write(tmp_path, designs.EVEN[name])[0])
    prompts, alone = prompts_of(3, 30, 1, 14, 2, 17, 1, 2), Model(gpu, checkpoint, 32)
    whole = [generated(alone, prompt, 6)[0] for prompt in prompts]
    ends = {whole[0][2], whole[4][0]}
    wanted = [each[: min(map([*each, *ends].index, ends))] for each in whole]
    assert {0, 3, 6} <= set(map(len, wanted))  # ended at once, by the context, and by the count
    model = Model(gpu, checkpoint, 32, batch=8, sequences=4, pages=5)
    assert answers(model, prompts, 6, ends) == wanted
    assert (len(model.cache.free_pages), len(model.cache.free_slots)) == (5, 4)


@on_vulkan
def test_the_first_tokens_of_many_answers_follow_the_softmax(gpu, path):
    count, sampling = 640, Sampling(temperature=0.5, top_k=4, seed=1)
    model = Model(gpu, Checkpoint(path), 1, sequences=32, sampling=sampling)
    drawn = np.ravel(answers(model, [[5]] * count, 1))
    logits = model.logits()[0]
    shares = np.where(logits >= np.sort(logits)[-4], np.exp(logits / 0.5), 0)
    shares /= shares.sum()
    spread = np.sqrt(shares * (1 - shares) / count)
    assert (abs(np.bincount(drawn, minlength=96) / count - shares) <= 4 * spread).all()


def test_a_seed_repeats_whatever_the_batch_and_the_company(command, path):
    def run(*options):
        return command(path, "--ids", "5,9,2", "--tokens", 8, *options).stdout.splitlines()

    sampled = "--temperature", 0.9, "--top-k", 40, "--top-p", 0.95, "--min-p", 0.01, "--seed"
    [first] = run(*sampled, 1)
    assert len(first.split(",")) == 8
    again, twin = run(*sampled, 1, "--batch", 1, "--ids", "5,9,2")
    assert first == again != twin and run(*sampled, 2) != [first]
    assert run("--top-k", 1) == run() != [first]


def test_several_prompts_are_printed_in_order(command, tmp_path):
    path, texts = tiny.write(tmp_path / "model.gguf"), ["hello there, hello", "a", "in the"]
    each = [command(path, "--raw", "--tokens", 4, text).stdout for text in texts]
    assert command(path, "--raw", "--tokens", 4, *texts).stdout == "".join(each)
    assert len(set(each)) == 3


def test_logits_are_saved_for_one_prompt_or_for_several(command, path, tmp_path):
    one, several = tmp_path / "one.npy", tmp_path / "several.npy"
    assert command(path, "--ids", "5,9,2", "--logits", one).stdout == ""
    command(path, "--ids", "5,9,2", "--ids", "7", "--logits", several, "--batch", 2)
    assert (np.load(one).shape, np.load(several).shape) == ((96,), (2, 96))
    assert logit_error(np.load(several)[0], np.load(one)) < TOLERANCE
    assert command(path, "--ids", "5,9,2", "--tokens", 1).stdout == f"{np.load(one).argmax()}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either prompts or --ids"),
        (["hello", "--ids", "1"], "either prompts or --ids"),
        (["hello"], "has the tokenizer `none`"),
        (["--ids", "1,,2"], "integers with commas"),
        (["--ids", "1,96"], "the id 96, of 96 tokens"),
        (["--ids", "-1"], "the id -1, of 96 tokens"),
        (["--ids", "1", "--top-p", "nan"], "--top-p must be finite"),
    ],
)
def test_a_bad_command_gets_a_clear_error(command, path, arguments, message):
    done = command(path, *arguments)
    assert done.exit_code and message in done.stderr
