"""The compressed form of SPIR-V that `vendor --compress` embeds.

Vendored code has no dependency and allocates nothing, so the form is one that a few lines of C can
expand in place; templates/c/code.c.jinja has them. There are two steps.

First, each operand becomes its difference from the same operand of the last instruction that
began with the same word, and so has the same opcode and length. Ids grow steadily, so the
differences are small, and unrolled code gives the same ones again and again. Where ids are numbered
as they appear, as `build --optimize` leaves them, an operand that was near the newest id is
expected to be as near again, which makes most differences zero.

Then the words go into a pool that an op's shaders share, since variants have most of their code in
common. A shader is where its new words start in the pool, and then runs of the pool: a count, and a
place, which is 0 for the next of its new words. Numbers are varints, 7 bits a byte.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Sequence

HEADER_WORDS = 5
# The decoder remembers one instruction for each remainder of a first word by this prime.
SLOTS = 509
# How far from the newest id an operand counts as near it.
NEAR = 8

# Shorter matches would save a little, and cut up the pool so that long ones are lost.
_SHORTEST_MATCH = 14
_CANDIDATES = 16
_WORD = 2**32 - 1


class Compressor:
    """Compresses the shaders of one op. `pool` is whole once all of them have been given."""

    def __init__(self) -> None:
        self.pool = bytearray()
        self._words: list[int] = []
        self._places: list[int] = []
        self._starts: dict[tuple[int, ...], list[int]] = {}

    def __call__(self, code: bytes) -> bytes:
        """A module's runs. Raises ValueError if its instructions do not fill it exactly."""
        words = _differences(struct.unpack(f"<{len(code) // 4}I", code))
        numbers, at, new = [len(self.pool)], 0, 0
        while at < len(words):
            length, start = self._longest_match(words, at)
            if length:
                numbers += [new, 0] * bool(new) + [length, self._places[start] + 1]
            else:
                self._add(words[at])
            at, new = at + (length or 1), 0 if length else new + 1
        return _varints([*numbers, *[new, 0] * bool(new), 0])

    def _longest_match(self, words: list[int], at: int) -> tuple[int, int]:
        """Its length, and where it starts among the pool's words."""
        best, pool = (0, 0), self._words
        for start in self._starts.get(tuple(words[at : at + _SHORTEST_MATCH]), [])[-_CANDIDATES:]:
            length, most = _SHORTEST_MATCH, min(len(words) - at, len(pool) - start)
            while length < most and pool[start + length] == words[at + length]:
                length += 1
            best = max(best, (length, start))
        return best

    def _add(self, word: int) -> None:
        self._words.append(word)
        self._places.append(len(self.pool))
        self.pool += _varints([word])
        if (start := len(self._words) - _SHORTEST_MATCH) >= 0:
            self._starts.setdefault(tuple(self._words[start:]), []).append(start)


def _varints(numbers: Iterable[int]) -> bytes:
    packed = bytearray()
    for number in numbers:
        while number > 127:
            packed.append(number & 127 | 128)
            number >>= 7
        packed.append(number)
    return bytes(packed)


def _differences(words: Sequence[int]) -> list[int]:
    """The module with each operand as a difference, whose sign is in its lowest bit.

    The low four bits of an instruction's length move below its opcode, to keep that word small.
    """
    result, start = list(words), HEADER_WORDS
    last: dict[int, tuple[int, int]] = {}
    newest = 0
    while start < len(words):
        first = words[start]
        length = first >> 16
        if not 0 < length <= len(words) - start:
            raise ValueError("an instruction of its SPIR-V has a wrong length")
        earlier, newest_then = last.get(first % SLOTS, (0, 0))
        last[first % SLOTS], growth = (start, newest), newest - newest_then
        for i in range(1, length):
            if earlier and words[earlier] == first:
                expected = words[earlier + i]
                if (expected - newest_then + NEAR) & _WORD <= 2 * NEAR:
                    expected += growth
                difference = (words[start + i] - expected) & _WORD
                result[start + i] = (difference << 1 & _WORD) ^ (_WORD if difference >> 31 else 0)
            newest += words[start + i] == newest + 1
        result[start] = (first << 4 & 0xFFFF0) | (length & 15) | (length >> 4 << 20)
        start += length
    return result
