"""An ONNX back end on a shadergen pack: `prepare(model).run(inputs)`. See README.md."""

from .graph import ModelError
from .session import Session, prepare, run_model, supports_device

__all__ = ["ModelError", "Session", "prepare", "run_model", "supports_device"]
