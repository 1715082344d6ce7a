"""Rounding integers up, for sizes, offsets and counts of workgroups."""


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def round_up(size: int, alignment: int) -> int:
    return ceil_div(size, alignment) * alignment
