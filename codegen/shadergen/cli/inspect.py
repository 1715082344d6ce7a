"""`shadergen list` and `shadergen render`, which need no toolchain."""

from __future__ import annotations

from pathlib import Path

import click

from shadergen.cli import options
from shadergen.cli.output import Output, pass_output, table
from shadergen.diagnostics import ShadergenError, counted, suggest
from shadergen.pack.manifest import spell_values
from shadergen.render.renderer import Renderer
from shadergen.spec.discover import find_specs
from shadergen.spec.load import load
from shadergen.spec.matrix import expand, vocabulary
from shadergen.spec.request import Layout, Request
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
    settings: options.Settings,
    where: str | None,
    everything: bool,
) -> None:
    """Show the variants that specs expand to.

    \b
    Example:
      shadergen list specs/reduce.yaml --where 'op == "max"'
    """
    request = Request(settings, where, everything)
    ops = [load(path, include) for path in find_specs(specs)]
    request.check([vocabulary(op) for op in ops])
    points = [point for op in ops for point in expand(op, request) if resolve(point, Layout())]
    rows = [(point.id, spell_values(point.axes | point.tunables)) for point in points]
    variants = [
        {
            "op": p.op.name,
            "id": p.id,
            "kernel": p.kernel.name,
            "axes": p.axes,
            "tunables": p.tunables,
        }
        for p in points
    ]
    output.result([*table(rows), counted(len(points), "variant")], {"variants": variants})


@click.command("render")
@click.argument("spec", type=click.Path(path_type=Path, dir_okay=False))
@click.option("--lang", type=click.Choice(["wgsl", "glsl"]), required=True)
@options.settings
@click.option("--kernel", metavar="NAME", help="[default: the first that matches]")
@click.option("--pass", "step", metavar="NAME", help="[default: the first]")
@options.include
def render_command(
    spec: Path,
    lang: str,
    settings: options.Settings,
    kernel: str | None,
    step: str | None,
    include: tuple[Path, ...],
) -> None:
    """Print one variant's source: the first that matches.

    \b
    Example:
      shadergen render specs/rms_norm.yaml --lang wgsl --set dtype=f16
    """
    op = load(find_specs([spec])[0], include)
    request = Request(settings, everything=True)
    request.check([vocabulary(op)])
    kernels = [each.name for each in op.kernels]
    if kernel and kernel not in kernels:
        raise ShadergenError(
            f"no kernel `{kernel}`{suggest(kernel, kernels)}",
            notes=[f"there are: {', '.join(kernels)}"],
        )
    points = [
        point
        for point in expand(op, request)
        if kernel in (None, point.kernel.name)
        and all(name in point.axes | point.tunables for name, _ in settings)
    ]
    points.sort(key=lambda point: point.on_request)
    resolved = next(filter(None, (resolve(point, Layout()) for point in points)), None)
    if resolved is None:
        raise ShadergenError(
            f"no variant of {op.name} has these values; see `shadergen list --all`"
        )
    drafts = {draft.record.name: draft for draft in resolved.drafts}
    if step and step not in drafts:
        raise ShadergenError(
            f"no pass `{step}`{suggest(step, drafts)}", notes=[f"there are: {', '.join(drafts)}"]
        )
    draft = drafts[step] if step else resolved.drafts[0]
    renderer = Renderer(op)
    if lang not in renderer.languages(draft):
        raise ShadergenError(f"`{draft.shader}` has no {lang.upper()}", draft.shader.where)
    click.echo(renderer.render(draft, lang, resolved.point.tunables).text, nl=False)
