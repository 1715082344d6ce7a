"""The rules that cut text into words before BPE, as in tokenizer.json. A file only names one."""

from __future__ import annotations

from typing import Any

BYTES = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": True}

_ENDING = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_SIGNS = r" ?[^\s\p{L}\p{N}]+[\r\n]*"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SINGLE_DIGITS = [{"type": "Digits", "individual_digits": True}, BYTES]


def _words(*kinds: str) -> list[dict[str, Any]]:
    """A word is the first of these kinds that matches, or else white space."""
    pattern = {"Regex": "|".join([*kinds, r"\s*[\r\n]+", r"\s+(?!\S)", r"\s+"])}
    split = {"type": "Split", "pattern": pattern, "behavior": "Isolated", "invert": False}
    return [split, BYTES | {"use_regex": False}]


PRE_TOKENIZERS = {
    "gpt-2": [BYTES],
    "smollm": _SINGLE_DIGITS,
    "refact": _SINGLE_DIGITS,  # Granite 3
    "llama-bpe": _words(_ENDING, _LEAD + r"\p{L}+", r"\p{N}{1,3}", _SIGNS),
    "qwen2": _words(_ENDING, _LEAD + r"\p{L}+", r"\p{N}", _SIGNS),
    "qwen35": _words(
        _ENDING, _LEAD + r"[\p{L}\p{M}]+", r"\p{N}", r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*"
    ),
    "gpt-4o": _words(  # gpt-oss
        f"{_LEAD}{_UPPER}*{_LOWER}+{_ENDING}?",
        f"{_LEAD}{_UPPER}+{_LOWER}*{_ENDING}?",
        r"\p{N}{1,3}",
        r" ?[^\s\p{L}\p{N}]+[\r\n/]*",
    ),
}
