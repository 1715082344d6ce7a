"""Each driver's own statistics, in terms that all share."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import itemgetter

from shadergen.rounding import round_up

Statistics = Mapping[str, float]


@dataclass(frozen=True)
class Figures:
    """What a shader costs.

    `registers` counts an invocation's 32-bit ones. `spills` holds each statistic, under the
    driver's name, that shows values kept in memory instead. `occupancy` is in `occupancy_unit`.
    """

    registers: int
    spills: dict[str, int]
    occupancy: int
    occupancy_unit: str


@dataclass(frozen=True)
class _Driver:
    """The statistics that show a spill, and how the others follow from what a driver says."""

    spills: tuple[str, ...]
    registers: Callable[[Statistics], float]
    occupancy: Callable[[Statistics], float]
    occupancy_unit: str


_DRIVERS = (
    # RADV. It spills scalar registers into vector ones, which touches no memory.
    _Driver(
        ("Spilled VGPRs", "Scratch size"),
        itemgetter("VGPRs"),
        itemgetter("Subgroups per SIMD"),
        "waves a SIMD",
    ),
    # Honeykrisp, for Apple's GPUs. It counts registers of 16 bits.
    _Driver(
        ("Spills", "Scratch"), lambda s: s["GPRs"] / 2, itemgetter("Threads"), "threads a core"
    ),
    # Turnip, for Adreno. It counts vectors of four registers, and stores to private memory.
    _Driver(
        ("STP Count",),
        lambda s: s["Registers used"] * 4,
        itemgetter("Max Waves Per Core"),
        "waves a core",
    ),
    # ANV, for Intel's GPUs. It counts a thread's registers in eights of words, before it schedules.
    # The number of threads is fixed, so their width is what varies.
    _Driver(
        ("Spills", "Scratch Memory Size"),
        lambda s: s["Max live registers"] * 8 / s["Max dispatch width"],
        itemgetter("Max dispatch width"),
        "lanes a thread",
    ),
    # NVIDIA's gives no occupancy. A multiprocessor has four files, each of 512 registers a lane.
    _Driver(
        ("Local Memory Size", "Stack Size"),
        itemgetter("Register Count"),
        lambda s: 4 * min(16, 512 // round_up(max(1, int(s["Register Count"])), 8)),
        "warps an SM",
    ),
)


def figures_of(statistics: Statistics) -> Figures | None:
    """The figures, or None for a driver whose names are not known."""
    for driver in _DRIVERS:
        with contextlib.suppress(KeyError):
            # NVIDIA's driver leaves other bits above a size's lowest 32.
            sizes = {name: int(statistics[name]) % 2**32 for name in driver.spills}
            return Figures(
                math.ceil(driver.registers(statistics)),
                {name: size for name, size in sizes.items() if size},
                int(driver.occupancy(statistics)),
                driver.occupancy_unit,
            )
    return None
