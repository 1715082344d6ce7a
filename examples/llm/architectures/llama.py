"""Llama, and the models that share its shape, such as Mistral and SmolLM2."""

from ..file import ModelFile
from ..layers.attention import Attention
from ..layers.feed_forward import FeedForward
from ..layers.network import Network
from ..rotary import read_rotary, rotary_size


def network(file: ModelFile) -> Network:
    stretch = None
    if "rope_freqs.weight" in file.tensors:  # from Llama 3.1 on
        stretch = file.weight("rope_freqs", rotary_size(file) // 2)
    rotary = read_rotary(file, interleaved=True, stretch=stretch)
    return Network(
        file, [(Attention(file, at, rotary), FeedForward(file, at)) for at in file.blocks]
    )
