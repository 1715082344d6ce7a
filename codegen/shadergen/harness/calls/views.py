"""Drawing offsets and strides for a call's views."""

from __future__ import annotations

import math
import random

from shadergen.harness.calls.boundaries import BoundarySearch
from shadergen.harness.op_under_test import Scalars
from shadergen.pack.manifest import view_attributes
from shadergen.rounding import ceil_div

_POWERS = [2**power for power in range(11)]


def with_views(search: BoundarySearch, call: Scalars) -> Scalars:
    """The call with a gap before each view and after each of its rows, if it gives none itself.

    Each gap is an odd multiple of the least alignment that the variant takes, so that a kernel
    which counts on more than it requires is found out.
    """
    plan = search.plan(call)
    if plan is None or any(call.get(name) for name in search.variant.view_attributes()):
        return call
    chance, drawn = random.Random(repr(call)), call
    for name, buffer in plan.buffers.items():
        if buffer.view is None or plan.storage_of(name) != name:
            continue
        row = math.prod(buffer.shape[buffer.view.axis + 1 :])
        block = buffer.encoding.values if buffer.encoding else 1
        offset, stride = view_attributes(name)
        for attribute, least in ((offset, 0), (stride, row)):
            gap = chance.choice([1, 3, 5])
            units = (block * power for power in _POWERS)
            tries = (drawn | {attribute: (ceil_div(least, unit) + gap) * unit} for unit in units)
            drawn = next((each for each in tries if search.allows(attribute, each)), drawn)
    return drawn if search.plan(drawn) else call
