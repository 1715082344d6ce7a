import numpy as np


def inputs(rng, weights, N, K):
    return {"w": rng.integers(0, 9, (N, K // 4 * 6), np.uint8)} if weights == "padded" else {}


def reference(x, w, weights):
    if weights == "padded":
        w = w.reshape(len(w), -1, 6)[:, :, 2:].reshape(len(w), -1)
    return x @ w.T
