"""gpt-oss: experts, biases everywhere, attention sinks, and a window in every other layer."""

from ..file import ModelFile
from ..layers.attention import Attention, windows
from ..layers.experts import Experts
from ..layers.network import Network
from ..rotary import read_rotary


def network(file: ModelFile) -> Network:
    far = near = read_rotary(file)
    if file.number("rope.freq_base_swa", 0):
        near = read_rotary(file, base_key="rope.freq_base_swa")
    hidden = file.size("expert_feed_forward_length")

    def block(at: str, window: int) -> tuple[Attention, Experts]:
        rotary, norm = near if window else far, "post_attention_norm"
        return (
            Attention(file, at, rotary, window=window, biases=True, sinks=True),
            Experts(file, at, hidden, norm=norm, activation="clamped_swiglu", biases=True),
        )

    window = file.size("attention.sliding_window")
    return Network(file, list(map(block, file.blocks, windows(file, window, period=2))))
