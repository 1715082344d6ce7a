"""Text to tokens and back, by the vocabulary and the chat template in a GGUF file."""

from __future__ import annotations

import codecs
import functools
import itertools
import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn

import jinja2.ext
import jinja2.parser
import jinja2.sandbox
from gguf import TokenType
from gguf.vocab import bytes_to_unicode
from tokenizers import AddedToken, Tokenizer

from .checkpoint import Checkpoint
from .file import ModelError
from .words import PRE_TOKENIZERS

# Tokens that end an answer, even in a file that does not mark them as control tokens.
_ENDS = ("<end_of_turn>", "<|im_end|>", "<|endoftext|>")
# gpt-oss writes these control tokens within an answer, to part its reasoning from its reply.
_HARMONY = ("<|start|>", "<|channel|>", "<|constrain|>", "<|message|>", "<|end|>")
# The types of token that stand for their own text, and are found in a prompt before it is cut up.
_WHOLE = (TokenType.CONTROL, TokenType.USER_DEFINED, TokenType.UNKNOWN)
_BYTE_OF_LETTER = {letter: bytes([byte]) for byte, letter in bytes_to_unicode().items()}


class Vocabulary:
    """A file's tokenizer and chat template. The tokens in `ends` end an answer."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, field = checkpoint, checkpoint.field
        kind = field("tokenizer.ggml.model")
        rule = field("tokenizer.ggml.pre") if kind == "gpt2" else kind
        if rule not in ("llama", *PRE_TOKENIZERS):
            known = ", ".join(["llama", *PRE_TOKENIZERS])
            raise ModelError(f"{checkpoint.path} has the tokenizer `{rule}`; there are {known}")
        self._tokens: list[str] = _listed(checkpoint, "tokens", str, 1)
        if len(self._tokens) != checkpoint.vocabulary:
            counts = f"{len(self._tokens)} tokens and {checkpoint.vocabulary} embeddings"
            raise ModelError(f"{checkpoint.path} has {counts}")
        ids = {token: index for index, token in enumerate(self._tokens)}
        parts = _sentencepiece(checkpoint, ids) if kind == "llama" else _bpe(checkpoint, ids, rule)
        tokenizer = Tokenizer.from_str(json.dumps({"version": "1.0", "added_tokens": [], **parts}))
        types = dict(
            zip(
                range(len(self._tokens)),
                _listed(checkpoint, "token_type", int, len(self._tokens)),
                strict=False,
            )
        )
        types |= {ids[token]: TokenType.CONTROL for token in _ENDS if token in ids}
        whole = [i for i in types if types[i] in _WHOLE]
        self._types, self._is_sentencepiece = types, kind == "llama"
        tokenizer.add_tokens([AddedToken(self._tokens[i], normalized=False) for i in whole])
        self._tokenizer = tokenizer.compile()
        self._eos = self._id("eos")
        self._adds_bos: bool = field("tokenizer.ggml.add_bos_token", rule in ("llama", "llama-bpe"))
        self._bos = self._id("bos", None if self._adds_bos else self._eos)
        self.ends = {self._eos, self._id("eot", self._eos), self._id("eom", self._eos)}
        self.ends.update(i for i in whole if types[i] == TokenType.CONTROL)
        if "<|return|>" in ids:
            self.ends -= {ids[token] for token in _HARMONY if token in ids}

    def _id(self, name: str, default: int | None = None) -> int:
        found = self._checkpoint.field(key := f"tokenizer.ggml.{name}_token_id", default)
        if not isinstance(found, int) or not 0 <= found < len(self._tokens):
            count = len(self._tokens)
            raise ModelError(
                f"{self._checkpoint.path}: `{key}` is {found!s:.40}, of {count} tokens"
            )
        return found

    def chat(self, message: str) -> str:
        """A user's message as the model was trained to see it, if the file says how that is."""
        if not (template := self._checkpoint.field("tokenizer.chat_template", "")):
            return message
        jinja = jinja2.sandbox.ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=[jinja2.ext.loopcontrols, _Generation]
        )
        # What Hugging Face gives a template, since they are written for it.
        jinja.globals.update(strftime_now=time.strftime, raise_exception=_raise)
        jinja.filters["tojson"] = functools.partial(json.dumps, ensure_ascii=False)
        try:
            return jinja.from_string(template).render(
                messages=[{"role": "user", "content": message}],
                add_generation_prompt=True,
                bos_token=self._tokens[self._bos],
                eos_token=self._tokens[self._eos],
            )
        except Exception as error:  # a template is a program, and may raise anything
            path = self._checkpoint.path
            raise ModelError(f"{path}: its chat template fails ({error}); try --raw") from None

    def encode(self, text: str) -> list[int]:
        if re.search("[\ud800-\udfff]", text):
            raise ModelError("the prompt is not UTF-8")
        ids = list(self._tokenizer.encode(text).ids)
        return [self._bos, *ids] if self._adds_bos and ids[:1] != [self._bos] else ids

    def decoder(self, prompt: Sequence[int]) -> Callable[[int], str]:
        """A function from each next token to its text. Part of a character waits for the rest."""
        # A model may pick any byte. The tokenizer's own stream raises on one that is not UTF-8.
        utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        utf8.decode(b"".join(map(self._bytes, prompt)))
        return lambda token: utf8.decode(self._bytes(token))

    def _bytes(self, token: int) -> bytes:
        text, kind = self._tokens[token], self._types[token]
        if kind == TokenType.UNUSED:  # it only pads the vocabulary to the embedding's rows
            return b""
        if kind in _WHOLE:
            return text.encode()
        if not self._is_sentencepiece:
            return b"".join(_BYTE_OF_LETTER.get(letter) or letter.encode() for letter in text)
        byte = re.fullmatch("<0x([0-9A-F]{2})>", text)
        return bytes.fromhex(byte[1]) if byte else text.replace("▁", " ").encode()

    def stream(self, prompt: Sequence[int], tokens: Iterable[int]) -> Iterator[str]:
        """Each token's text, until one ends the answer."""
        answer = itertools.takewhile(lambda token: token not in self.ends, tokens)
        return map(self.decoder(prompt), answer)


class _Generation(jinja2.ext.Extension):
    """`{% generation %}` marks the model's own words for training, and changes no text."""

    tags = {"generation"}

    def parse(self, parser: jinja2.parser.Parser) -> list[jinja2.nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _raise(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _listed(checkpoint: Checkpoint, name: str, kind: type, least: int) -> list[Any]:
    """One of the tokenizer's lists, which must have at least so many values of a type."""
    values = checkpoint.field(key := f"tokenizer.ggml.{name}")
    if (
        not isinstance(values, list)
        or len(values) < least
        or not all(isinstance(v, kind) for v in values)
    ):
        raise ModelError(f"{checkpoint.path}: `{key}` is too short, or of the wrong type")
    return values


def _bpe(checkpoint: Checkpoint, ids: dict[str, int], rule: str) -> dict[str, Any]:
    """Byte-level BPE, as in Llama 3, Qwen and gpt-oss."""
    merges = [merge.split(" ") for merge in _listed(checkpoint, "merges", str, 0)]
    for pair in merges:
        if len(pair) != 2 or not {*pair, "".join(pair)} <= ids.keys():
            raise ModelError(
                f"{checkpoint.path}: the merge `{' '.join(pair)}` has an unknown token"
            )
    whole_words = rule == "llama-bpe"
    return {
        "model": {"type": "BPE", "vocab": ids, "merges": merges, "ignore_merges": whole_words},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": PRE_TOKENIZERS[rule]},
    }


def _sentencepiece(checkpoint: Checkpoint, ids: dict[str, int]) -> dict[str, Any]:
    """SentencePiece's BPE, as in Llama 2 and Gemma. The best-scoring token merges first."""
    scores = _listed(checkpoint, "scores", float, checkpoint.vocabulary)
    ranked = sorted(ids, key=lambda token: -scores[ids[token]])
    halves = ((token[:cut], token[cut:]) for token in ranked for cut in range(1, len(token)))
    merges = [pair for pair in halves if pair[0] in ids and pair[1] in ids]
    normalizers = [{"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]
    if checkpoint.field("tokenizer.ggml.add_space_prefix", True):
        normalizers.insert(0, {"type": "Prepend", "prepend": "▁"})
    return {
        "model": {"type": "BPE", "vocab": ids, "merges": merges, "byte_fallback": True},
        "normalizer": {"type": "Sequence", "normalizers": normalizers},
    }
