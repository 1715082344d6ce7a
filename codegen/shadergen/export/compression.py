"""The compressed form of SPIR-V that `vendor --compress` embeds.

Vendored code has no dependency and allocates nothing, so the form is one that a few lines of C can
expand in place; templates/c/code.c.jinja has them. There are two steps.

First, each operand becomes its difference from the same operand of the last instruction that
began with the same word, and so has the same opcode and length. Ids grow steadily, so the
differences are small, and unrolled code gives the same ones again and again. Where ids are numbered
as they appear, as `build --optimize` leaves them, an operand that was near the newest id is
expected to be as near again, which makes most differences zero.

Then the words are written as runs: a count of literal words, those words, and the length and the
distance of a match to copy from earlier. Every number is a varint, 7 bits a byte from the lowest.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence

HEADER_WORDS = 5
# The decoder remembers one instruction for each remainder of a first word by this prime.
SLOTS = 509
# How far from the newest id an operand counts as near it.
NEAR = 8

_SHORTEST_MATCH = 3
_CANDIDATES = 8
_WORD = 2**32 - 1


def compress(code: bytes) -> bytes:
    """A module's compressed form. Raises ValueError if its instructions do not fill it exactly."""
    words = _differences(struct.unpack(f"<{len(code) // 4}I", code))
    packed = bytearray()
    for number in _runs(words):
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


def _runs(words: list[int]) -> Iterator[int]:
    """The numbers to write. Each match is the longest among the few latest that start alike."""
    seen: dict[tuple[int, ...], list[int]] = {}
    keys = list(zip(*(words[i:] for i in range(_SHORTEST_MATCH)), strict=False))
    written = at = 0
    while at < len(keys):
        length = distance = 0
        for earlier in seen.get(keys[at], [])[: -_CANDIDATES - 1 : -1]:
            size = _SHORTEST_MATCH
            while at + size < len(words) and words[earlier + size] == words[at + size]:
                size += 1
            if size > length:
                length, distance = size, at - earlier
        end = at + max(length, 1)
        for place in range(at, min(end, len(keys))):
            seen.setdefault(keys[place], []).append(place)
        if length:
            yield from (at - written, *words[written:at], length, distance)
            written = end
        at = end
    yield from (len(words) - written, *words[written:], 0, 0)
