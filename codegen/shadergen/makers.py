"""The makers of GPUs, for whom a kernel can be meant, and how each API names them."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Maker:
    """Its vendor ids in Vulkan and wgpu, and its `vendor` in a browser's GPUAdapterInfo."""

    vendor_ids: tuple[int, ...]
    webgpu: str


MAKERS = {
    "nvidia": Maker((0x10DE,), "nvidia"),
    "amd": Maker((0x1002, 0x1022), "amd"),
    "intel": Maker((0x8086,), "intel"),
    "apple": Maker((0x106B,), "apple"),
    "qualcomm": Maker((0x5143, 0x4D4F4351), "qualcomm"),
    "arm": Maker((0x13B5,), "arm"),
    "imagination": Maker((0x1010,), "img-tec"),
}
# Mesa's driver for these GPUs gives Mesa's own vendor id, and Metal gives none.
APPLE_NAME = "Apple "


def maker_of(vendor_id: int, device_name: str) -> str | None:
    known = (name for name, maker in MAKERS.items() if vendor_id in maker.vendor_ids)
    return next(known, "apple" if device_name.startswith(APPLE_NAME) else None)
