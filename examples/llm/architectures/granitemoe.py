"""Granite with experts: a Llama whose embedding, scores, layers and logits each have a scale."""

import dataclasses

from ..file import ModelFile
from ..layers.attention import Attention
from ..layers.experts import Experts
from ..layers.network import Network
from ..rotary import read_rotary


def network(file: ModelFile) -> Network:
    rotary = read_rotary(file, interleaved=True)
    if not file.setting("rope.scaling.finetuned", True):  # how Granite says that it has no rotary
        rotary = dataclasses.replace(rotary, frequencies=0 * rotary.frequencies, magnitude=1)
    # Each layer's result is scaled before it is added to x. It takes no call to keep x divided by
    # that scale instead. Only norms read x, and they undo any factor if their epsilon follows it.
    residual_scale = file.number("residual_scale", 0) or 1
    embedding_scale = (file.number("embedding_scale", 0) or 1) / residual_scale
    epsilon = file.epsilon / residual_scale**2
    scale, hidden = file.number("attention.scale", 0), file.size("feed_forward_length")
    blocks = [
        (
            Attention(file, at, rotary, scale=scale, epsilon=epsilon),
            Experts(file, at, hidden, epsilon=epsilon),
        )
        for at in file.blocks
    ]
    if not (logit_scale := file.number("logit_scale")):
        raise file.fault("logit_scale", 0, "and must be above 0")
    return Network(
        file, blocks, epsilon=epsilon, embedding_scale=embedding_scale, logit_scale=logit_scale
    )
