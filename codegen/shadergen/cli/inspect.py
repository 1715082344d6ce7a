"""`shadergen list` and `shadergen render`, which need no toolchain."""

from __future__ import annotations

from pathlib import Path

import click

from shadergen.cli import options
from shadergen.cli.output import Output, pass_output, table
from shadergen.diagnostics import ShadergenError, counted, suggest
from shadergen.languages import SOURCE_LANGUAGES, Dialect, Language
from shadergen.pack.manifest import spell_values
from shadergen.render.renderer import Renderer
from shadergen.spec.binding_layout import BindingLayout
from shadergen.spec.discover import find_specs
from shadergen.spec.load import load
from shadergen.spec.matrix import expand, variant_names
from shadergen.spec.request import VariantRequest
from shadergen.spec.resolve import resolve


@click.command("list")
@options.specs
@options.include
@options.settings
@options.where
@options.everything
@options.format_option()
@pass_output
def list_command(
    output: Output,
    specs: tuple[Path, ...],
    include: tuple[Path, ...],
    settings: options.SetValues,
    where: str | None,
    everything: bool,
) -> None:
    """Show the variants that specs expand to.

    \b
    Example:
      shadergen list specs/reduce.yaml --where 'op == "max"'
    """
    request = VariantRequest(settings, where, everything)
    ops = [load(path, include) for path in find_specs(specs)]
    warnings = request.check([variant_names(op) for op in ops])
    configs = [
        config for op in ops for config in expand(op, request) if resolve(config, BindingLayout())
    ]
    rows = [(config.id, spell_values(config.axes | config.tunables)) for config in configs]
    variants = [
        {
            "op": config.op.name,
            "id": config.id,
            "kernel": config.kernel.name,
            "axes": config.axes,
            "tunables": config.tunables,
        }
        for config in configs
    ]
    total = counted(len(configs), "variant")
    if not configs and not everything:
        total += "; --all also lists those that are on request"
    output.result([*table(rows), total], {"variants": variants}, warnings)


@click.command("render")
@click.argument("spec", type=click.Path(path_type=Path, dir_okay=False))
@click.option("--lang", type=click.Choice([each.value for each in SOURCE_LANGUAGES]), required=True)
@click.option(
    "--dialect",
    type=click.Choice([each.value for each in Dialect]),
    help="For a kernel whose WGSL differs by compiler. [default: naga]",
)
@options.settings
@click.option("--kernel", metavar="NAME", help="[default: the first that matches]")
@click.option("--pass", "step", metavar="NAME", help="[default: the first]")
@click.option("--variant", metavar="ID", help="Take only the variant with this id.")
@options.layout
@options.include
def render_command(
    spec: Path,
    lang: str,
    dialect: str | None,
    settings: options.SetValues,
    kernel: str | None,
    step: str | None,
    variant: str | None,
    glsl_params: str,
    group: int,
    read_write: bool,
    include: tuple[Path, ...],
) -> None:
    """Print one variant's source: the first that matches.

    \b
    Example:
      shadergen render specs/rms_norm.yaml --lang wgsl --set dtype=f16
    """
    op = load(find_specs([spec])[0], include)
    request = VariantRequest(settings, everything=True)
    request.check([variant_names(op)])
    kernels = [each.name for each in op.kernels]
    if kernel and kernel not in kernels:
        raise ShadergenError(
            f"no kernel `{kernel}`{suggest(kernel, kernels)}",
            notes=[f"there are: {', '.join(kernels)}"],
        )
    configs = [
        config
        for config in expand(op, request)
        if kernel in (None, config.kernel.name)
        and variant in (None, config.id)
        and all(name in config.axes | config.tunables for name, _ in settings)
    ]
    configs.sort(key=lambda config: config.on_request)
    layout = BindingLayout(group, glsl_params == "push", read_write)
    resolved = next(filter(None, (resolve(config, layout) for config in configs)), None)
    if resolved is None:
        raise ShadergenError(
            f"no variant of {op.name} has these values; see `shadergen list --all`"
        )
    passes = {chosen.name: chosen for chosen in resolved.passes}
    if step and step not in passes:
        raise ShadergenError(
            f"no pass `{step}`{suggest(step, passes)}", notes=[f"there are: {', '.join(passes)}"]
        )
    chosen = passes[step] if step else next(each for each in resolved.passes if not each.generated)
    renderer = Renderer(op)
    if lang not in renderer.languages(chosen):
        raise ShadergenError(f"`{chosen.shader}` has no {lang.upper()}", chosen.shader.where)
    click.echo(
        renderer.render(
            chosen, Language(lang), resolved.config.tunables, Dialect(dialect) if dialect else None
        ).text,
        nl=False,
    )
