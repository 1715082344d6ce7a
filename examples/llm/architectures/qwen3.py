"""Qwen3: a Llama that normalises each head of q and k."""

from ..file import ModelFile
from ..layers.attention import Attention
from ..layers.feed_forward import FeedForward
from ..layers.network import Network
from ..rotary import read_rotary


def network(file: ModelFile) -> Network:
    rotary = read_rotary(file)
    blocks = [
        (Attention(file, at, rotary, head_norms=True), FeedForward(file, at)) for at in file.blocks
    ]
    return Network(file, blocks)
