"""A Llama in float64, on a GGUF file's dequantised weights. It shares no code with the example."""

import zlib
from concurrent.futures import ThreadPoolExecutor

import gguf
import numpy as np


class Reference:
    """The model in a GGUF file. `xp` is NumPy, or a library with its interface such as CuPy."""

    def __init__(self, path, xp=np):
        self.xp, self._reader = xp, gguf.GGUFReader(path)
        self._tensors = {each.name.removesuffix(".weight"): each for each in self._reader.tensors}
        self._by_name, self._by_content = {}, {}

    def logits(self, tokens, first=0):
        """The logits that follow each token, from the one at `first` on."""
        xp, table = self.xp, self._tensors["token_embd"]
        x = xp.asarray(gguf.dequantize(table.data[list(tokens)], table.tensor_type), xp.float64)
        for layer in range(self._field("block_count")):
            name = f"blk.{layer}."
            normal = self._norm(x, name + "attn_norm")
            q, k, v = (normal @ self._weight(name + "attn_" + each).T for each in "qkv")
            x = x + self._attend(q, k, v) @ self._weight(name + "attn_output").T
            normal = self._norm(x, name + "ffn_norm")
            gate, up = (normal @ self._weight(name + "ffn_" + each).T for each in ("gate", "up"))
            x = x + (gate / (1 + xp.exp(-gate)) * up) @ self._weight(name + "ffn_down").T
        output = self._weight("output" if "output" in self._tensors else "token_embd")
        logits = self._norm(x[first:], "output_norm") @ output.T
        return logits if xp is np else logits.get()

    def _field(self, key, default=None):
        field = self._reader.get_field(f"llama.{key}")
        return field.contents() if field else default

    def _weight(self, name):
        """A tensor's values. Equal tensors, as in a file made for timing, are decoded once."""
        if name not in self._by_name:
            tensor = self._tensors[name]
            content = tensor.tensor_type, tensor.data.shape, zlib.crc32(tensor.data)
            if content not in self._by_content:
                self._by_content[content] = self.xp.asarray(_dequantize(tensor))
            self._by_name[name] = self._by_content[content]
        return self._by_name[name].astype(self.xp.float64)

    def _norm(self, x, name):
        epsilon = self._field("attention.layer_norm_rms_epsilon")
        return x / self.xp.sqrt((x * x).mean(-1, keepdims=True) + epsilon) * self._weight(name)

    def _rotate(self, x):
        """Turn neighbouring pairs of `[tokens, heads, size]` by their token's position."""
        xp, size = self.xp, self._field("rope.dimension_count", x.shape[-1])
        rates = self._field("rope.freq_base", 10000.0) ** (-xp.arange(0, size, 2) / size)
        if "rope_freqs" in self._tensors:
            rates = rates / self._weight("rope_freqs")
        angles = xp.arange(len(x))[:, None, None] / self._field("rope.scaling.factor", 1) * rates
        even, odd, y = x[..., 0:size:2], x[..., 1:size:2], x.copy()
        y[..., 0:size:2] = even * xp.cos(angles) - odd * xp.sin(angles)
        y[..., 1:size:2] = even * xp.sin(angles) + odd * xp.cos(angles)
        return y

    def _attend(self, q, k, v):
        xp, count, heads = self.xp, len(q), self._field("attention.head_count")
        size = q.shape[1] // heads
        q, k, v = (each.reshape(count, -1, size) for each in (q, k, v))
        q, k = self._rotate(q) * size**-0.5, self._rotate(k)
        mask = xp.where(xp.arange(count)[:, None] < xp.arange(count), -np.inf, 0.0)
        y = xp.empty_like(q)
        for head in range(heads):
            shared = head * k.shape[1] // heads
            scores = q[:, head] @ k[:, shared].T + mask
            shares = xp.exp(scores - scores.max(-1, keepdims=True))
            y[:, head] = shares @ v[:, shared] / shares.sum(-1, keepdims=True)
        return y.reshape(count, -1)


def _dequantize(tensor):
    parts = np.array_split(np.asarray(tensor.data), 1 + tensor.n_elements // 2**22)
    with ThreadPoolExecutor() as pool:
        decoded = pool.map(lambda part: gguf.dequantize(part, tensor.tensor_type), parts)
        return np.concatenate(list(decoded))


def logit_error(found, wanted):
    """The largest difference in one token's logits, as a share of their standard deviation."""
    return float(np.abs(found - wanted).max() / wanted.std())
