"""`shadergen toolchain`"""

from __future__ import annotations

import click

from shadergen.cache import Cache
from shadergen.cli import options
from shadergen.cli.output import Output, pass_output, table
from shadergen.toolchain import locate, pins

_TOOLS = ("naga", "tint", "wesl", "glslc", "glslangValidator", "spirv-val", "spirv-opt")


@click.group("toolchain")
def toolchain_command() -> None:
    """Install the validators and a CPU driver, or show those in use.

    \b
    Example:
      shadergen toolchain install
    """


@toolchain_command.command()
@click.option(
    "--no-driver", is_flag=True, help="Leave out the CPU driver, which only runs shaders."
)
@click.option("--gpus", is_flag=True, help="Add the compilers of other GPUs, for `stats`.")
@click.option("--require-naga-cli", is_flag=True, help="Fail if naga-cli cannot be built.")
@pass_output
def install(output: Output, no_driver: bool, gpus: bool, require_naga_cli: bool) -> None:
    """Put the pinned tools in a user folder, or in SHADERGEN_TOOLCHAIN_DIR.

    \b
    Example:
      shadergen toolchain install --no-driver
    """
    from shadergen.toolchain.install import install as install_tools

    install_tools(output.line, driver=not no_driver, gpus=gpus, require_naga_cli=require_naga_cli)
    output.line(f"the toolchain is ready in {pins.home()}")


@toolchain_command.command()
@options.format_option()
@pass_output
def status(output: Output) -> None:
    """Show which tools a build would use.

    \b
    Example:
      shadergen toolchain status --format json
    """
    tools: dict[str, dict[str, str] | None] = dict.fromkeys(_TOOLS)
    for name in _TOOLS:
        if tool := locate.find(name):
            version = tool.identify(Cache(writable=False))[0]
            tools[name] = {"name": tool.name, "version": version, "path": str(tool.files[0])}
    driver = pins.DRIVER
    tools["lavapipe"] = None
    if driver.installed():
        version = driver.packages[0].partition("==")[2]
        tools["lavapipe"] = {"name": "lavapipe", "version": version, "path": str(driver.folder)}
    rows = [list(tool.values()) if tool else [name, "missing", ""] for name, tool in tools.items()]
    output.result(table(rows), {"folder": str(pins.home()), "tools": tools})
