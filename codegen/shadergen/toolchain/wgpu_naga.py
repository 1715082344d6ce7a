"""Stands in for `naga --bulk-validate FILE...`, with the naga inside the wgpu wheel."""

from __future__ import annotations

import sys
from pathlib import Path

from shadergen.toolchain.driver import expose


def main(arguments: list[str]) -> int:
    expose(cpu_only=True)
    import wgpu

    try:
        adapter = wgpu.gpu.request_adapter_sync()
    except RuntimeError:
        print("it needs a GPU, or the CPU driver that `shadergen toolchain install` gets")
        return 1
    if arguments == ["--version"]:
        print(f"naga of wgpu {wgpu.__version__}")
        return 0
    wanted = ["shader-f16", "subgroup", "shader-int64", "shader-f64"]
    device = adapter.request_device_sync(
        required_features=[feature for feature in wanted if feature in adapter.features]
    )
    status = 0
    for name in arguments[1:]:
        try:
            device.create_shader_module(code=Path(name).read_text(encoding="utf-8"))
        except wgpu.GPUError as error:
            print(f"Error validating {name}:\n{error.message}\n")
            status = 1
    return status


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    sys.exit(main(sys.argv[1:]))
