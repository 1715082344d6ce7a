"""Qwen3 with experts."""

from ..file import ModelFile
from ..layers.attention import Attention
from ..layers.experts import Experts
from ..layers.network import Network
from ..rotary import read_rotary


def network(file: ModelFile) -> Network:
    rotary = read_rotary(file)
    hidden = file.size("expert_feed_forward_length", 0, least=0)
    hidden = hidden or file.size("feed_forward_length") // file.size("expert_used_count")
    blocks = [
        (Attention(file, at, rotary, head_norms=True), Experts(file, at, hidden))
        for at in file.blocks
    ]
    return Network(file, blocks)
