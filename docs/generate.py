"""Write the table of features into devices.md: `python docs/generate.py`."""

import re
from pathlib import Path

from shadergen.features import FEATURES, Feature

PAGE = Path(__file__).resolve().parent / "devices.md"
TABLE = re.compile(r"(?<=written by docs/generate.py -->\n).*?(?=<!-- end -->)", re.DOTALL)


def vulkan_cell(feature: Feature) -> str:
    support = feature.vulkan
    if support is None:
        return ""
    parts = [f"`{member}`" for member in support.members]
    parts += [f"subgroup operations: {each.lower()}" for each in support.subgroup_operations[:1]]
    parts += [each.lower() for each in support.subgroup_operations[1:]]
    if support.core and not support.extension and support.core > (1, 1):
        parts.insert(0, "Vulkan {}.{}".format(*support.core))
    return ", ".join(parts) or f"`{support.extension}`"


def row(feature: Feature) -> str:
    directive = "`{} {};`".format(*feature.wgsl) if feature.wgsl else ""
    device = feature.webgpu or feature.wgpu
    cells = [f"`{feature.name}`", vulkan_cell(feature), directive, f"`{device}`" if device else ""]
    return f"| {' | '.join(cells)} |\n"


def current_page() -> str:
    heading = "| Feature | On Vulkan | In WGSL | On a WebGPU device |\n| --- | --- | --- | --- |\n"
    table = heading + "".join(map(row, FEATURES.values()))
    return TABLE.sub(lambda _: table, PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
