"""Comparing a model's logits with the reference's."""

import numpy as np
from benchmarks.llm_reference import logit_error

BACKENDS = ["vulkan", "webgpu"]
# In standard deviations of the logits. The f16 caches account for nearly all of it.
TOLERANCE = 0.01


def generated(model, prompt, count):
    """The tokens that follow a prompt, and the logits from which each was picked."""
    sequence, tokens, logits = model.cache.open(model.context), [], []
    for first in range(0, len(prompt), model.batch):
        model.read({sequence: prompt[first : first + model.batch]})
    while True:
        tokens.append(int(model.start_read()()[0]))
        logits.append(model.logits()[0])
        if len(tokens) == count or sequence.length == model.context:
            model.cache.close(sequence)
            return tokens, logits
        model.decode()


def assert_matches(reference, prompt, tokens, logits):
    """Check the logits of each token, and that it is their likeliest. Returns the reference's."""
    wanted = reference.logits([*prompt, *tokens[:-1]], first=len(prompt) - 1)
    errors = [logit_error(*pair) for pair in zip(logits, wanted, strict=True)]
    assert np.max(errors) < TOLERANCE, errors
    assert tokens == np.argmax(logits, axis=1).tolist()
    return wanted
