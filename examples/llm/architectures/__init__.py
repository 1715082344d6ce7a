"""The architectures, by their names in GGUF. Each builds a `Network` from a file."""

from . import gemma3, gpt_oss, granitemoe, llama, qwen3, qwen3moe, qwen35

ARCHITECTURES = {
    "llama": llama.network,
    "qwen3": qwen3.network,
    "qwen3moe": qwen3moe.network,
    "gemma3": gemma3.network,
    "gpt-oss": gpt_oss.network,
    "qwen35": qwen35.network,
    "granitemoe": granitemoe.network,
}
