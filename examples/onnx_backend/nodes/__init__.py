"""The handlers of ONNX's nodes, by family. Importing a module adds its own to the table."""

from . import (
    attention,
    control,
    convolutions,
    elementwise,
    images,
    indexing,
    movement,
    norms,
    products,
    recurrent,
    reductions,
)

__all__ = [
    "attention",
    "control",
    "convolutions",
    "elementwise",
    "images",
    "indexing",
    "movement",
    "norms",
    "products",
    "recurrent",
    "reductions",
]
