"""Qwen3.5: most layers have linear attention, and the rest have gated attention."""

import dataclasses

import numpy as np

from ..file import ModelFile
from ..layers.attention import Attention
from ..layers.feed_forward import FeedForward
from ..layers.linear_attention import LinearAttention
from ..layers.network import Mixer, Network
from ..rotary import Rotary, read_rotary


def network(file: ModelFile) -> Network:
    rotary, interval = _text_rotary(file), file.size("full_attention_interval", 4)
    # The last blocks may be there to guess tokens further ahead, which no answer depends on.
    names, guessing = file.blocks, file.size("nextn_predict_layers", 0, least=0)
    if guessing >= len(names):
        raise file.fault("nextn_predict_layers", guessing, f"of {len(names)} layers")
    skipped = tuple(f"{names.pop()}." for _ in range(guessing))
    file.unused = {name: None for name in file.unused if not name.startswith(skipped)}

    def mixer(count: int, at: str) -> Mixer:
        if count % interval:
            return LinearAttention(file, at)
        return Attention(file, at, rotary, head_norms=True, gated=True)

    blocks = [
        (mixer(count, at), FeedForward(file, at, norm="post_attention_norm"))
        for count, at in enumerate(names, 1)
    ]
    return Network(file, blocks)


def _text_rotary(file: ModelFile) -> Rotary:
    """Pairs follow time, height and width in turn, which in text are all the token's position.

    A pair that is past the section of its axis does not turn.
    """
    rotary, sections = read_rotary(file), file.setting("rope.dimension_sections")
    if np.shape(sections) != (4,) or not all(isinstance(each, int) for each in sections):
        raise file.fault("rope.dimension_sections", sections, "not four integers")
    pairs = np.arange(len(rotary.frequencies)) % max(1, sum(sections))
    turns = pairs // 3 < np.array(sections)[pairs % 3]
    return dataclasses.replace(rotary, frequencies=rotary.frequencies * turns)
