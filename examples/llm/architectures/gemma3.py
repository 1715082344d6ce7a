"""Gemma 3: most layers see only a window, and every layer ends with a norm."""

from ..file import ModelFile
from ..layers.attention import Attention, windows
from ..layers.feed_forward import FeedForward
from ..layers.linear import Norm
from ..layers.network import Network
from ..rotary import read_rotary


def network(file: ModelFile) -> Network:
    far, near = read_rotary(file), read_rotary(file, base_key="rope.freq_base_swa", scaled=False)
    # The 27B model scales its scores differently, and only its depth tells it from the rest.
    is_27b = len(file.blocks) == 62
    scale = (file.width // file.size("attention.head_count")) ** -0.5 if is_27b else 0

    def block(at: str, window: int) -> tuple[Attention, FeedForward]:
        rotary, norm = near if window else far, Norm.read(file, f"{at}.post_attention_norm")
        attention = Attention(
            file, at, rotary, scale=scale, window=window, head_norms=True, post_norm=norm
        )
        norm = Norm.read(file, f"{at}.post_ffw_norm")
        return attention, FeedForward(file, at, activation="gelu_tanh", post_norm=norm)

    window = file.size("attention.sliding_window", 0, least=0)
    blocks = list(map(block, file.blocks, windows(file, window, period=6)))
    cap = file.number("final_logit_softcapping", 0)
    return Network(file, blocks, embedding_scale=file.width**0.5, logit_cap=cap)
