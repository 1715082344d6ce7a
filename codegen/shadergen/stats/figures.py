"""Each driver's own statistics, in terms that all share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from shadergen.rounding import ceil_div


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
class _Names:
    """A driver's names for the figures, and the size of what it calls a register."""

    registers: str
    register_bits: int
    spills: tuple[str, ...]
    occupancy: str
    occupancy_unit: str


_DRIVERS = (
    # RADV. It spills scalar registers into vector ones, which touches no memory.
    _Names("VGPRs", 32, ("Spilled VGPRs", "Scratch size"), "Subgroups per SIMD", "waves a SIMD"),
    # Honeykrisp, for Apple's GPUs.
    _Names("GPRs", 16, ("Spills", "Scratch"), "Threads", "threads a core"),
    # Turnip, for Adreno. It counts no spills, but does count the stores to private memory.
    _Names("Registers used", 128, ("STP Count",), "Max Waves Per Core", "waves a core"),
)


def figures_of(statistics: Mapping[str, float]) -> Figures | None:
    """The figures, or None for a driver whose names are not known."""
    for names in _DRIVERS:
        if {names.registers, names.occupancy, *names.spills} <= statistics.keys():
            return Figures(
                ceil_div(int(statistics[names.registers]) * names.register_bits, 32),
                {name: int(statistics[name]) for name in names.spills if statistics[name]},
                int(statistics[names.occupancy]),
                names.occupancy_unit,
            )
    return None
