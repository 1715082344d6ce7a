"""A shift's count is masked wherever it can pass 31, and not where it plainly cannot."""

import operator
from random import Random

import pytest
from bare_drivers import translate

OPERATORS = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
    "/": lambda a, b: a // b if b else a,
    "%": lambda a, b: a % b if b else 0,
    "<<": lambda a, b: a << b % 32,
    ">>": lambda a, b: a >> b % 32,
    **{"min": min, "max": max},
}
INPUTS = [*range(66), 2**31, 2**32 - 1]


def is_masked(count):
    body = f"var x = 0u; var v = vec2u(); let small = x % 4u; x <<= {count};"
    text = translate(f"@compute @workgroup_size(1) fn main() {{ {body} }}")
    return text.rstrip().endswith(" & 31u; }")


@pytest.mark.parametrize(
    "count",
    [
        "select(0u, 16u, x == 1u)",
        "24u - x % 4u * 8u",
        "(small << 3u) | 7u",
        "u32(x > 1u) * 16u",
        "(v % 32u).y",
        "max(small, 31u)",
    ],
)
def test_a_small_count_needs_no_mask(count):
    assert not is_masked(count)


def random_count(random, depth):
    """An expression of `x`, and its value for each of the inputs."""
    if not depth:
        size = random.choice([2, 4, 8, 17, 33])
        return f"(x % {size}u)", [x % size for x in INPUTS]
    name, number = random.choice(list(OPERATORS)), random.choice([1, 2, 3, 8, 16, 24, 30])
    other = random.choice([(f"{number}u", [number] * len(INPUTS)), random_count(random, 0)])
    (a, left), (b, right) = random.sample([random_count(random, depth - 1), other], 2)
    values = [OPERATORS[name](*pair) % 2**32 for pair in zip(left, right, strict=True)]
    return f"{name}({a}, {b})" if name.isalpha() else f"({a} {name} {b})", values


def test_a_count_that_can_pass_31_is_masked():
    random, unmasked = Random(0), 0
    for _ in range(600):
        count, values = random_count(random, random.randint(1, 2))
        if not is_masked(count):
            assert max(values) <= 31, count
            unmasked += 1
    assert 100 < unmasked < 500
