"""SmolLM2-135M-Instruct, downloaded from the Hugging Face Hub and written as a GGUF file in f16."""

from pathlib import Path

from .convert import converted


def download() -> Path:
    return converted("HuggingFaceTB/SmolLM2-135M-Instruct", "smollm")


if __name__ == "__main__":
    print(download())
