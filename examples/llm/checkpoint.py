"""A GGUF file, checked against what its architecture can run. No weight is loaded for that."""

from __future__ import annotations

from pathlib import Path

from .architectures import ARCHITECTURES
from .file import ModelError, ModelFile


class Checkpoint(ModelFile):
    """A file and the `network` that it describes."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        if self.architecture not in ARCHITECTURES:
            known = ", ".join(ARCHITECTURES)
            raise ModelError(
                f"{path} has the architecture `{self.architecture}`; there are {known}"
            )
        self.context = self.size("context_length")
        self.network = ARCHITECTURES[self.architecture](self)
        self.vocabulary = len(self.network.embedding.data)
        self.refuse(*self.unused)
