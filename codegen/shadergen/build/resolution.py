"""The first stages of a build: from a spec to the variants that are asked for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from shadergen.build.grouping import VariantDiagnostic
from shadergen.build.options import BuildOptions
from shadergen.diagnostics import Diagnostic, LimitError, ShadergenError
from shadergen.pack.manifest import Preference, spell_values
from shadergen.render.renderer import Renderer
from shadergen.spec.load import OpSpec
from shadergen.spec.matrix import VariantConfig, expand
from shadergen.spec.request import VariantRequest
from shadergen.spec.resolve import ResolvedVariant, resolve
from shadergen.spec.scope import Scope
from shadergen.spec.tuning import Tuning, Winner, config_of

Expander = Callable[[OpSpec, VariantRequest], list[VariantConfig]]


@dataclass(frozen=True)
class ResolvedOp:
    """An op's variants as its spec describes them. `configs` also has those that failed.

    `narrowed` says that the user chose among kernels or tunings, and may have left fallbacks out.
    `outdated` warns of what the spec or the tuning file has from an earlier release.
    """

    op: OpSpec
    renderer: Renderer
    configs: list[VariantConfig]
    variants: list[ResolvedVariant]
    prefer: list[Preference]
    validators: set[str]
    errors: list[VariantDiagnostic]
    narrowed: bool
    outdated: list[Diagnostic]


def resolve_op(
    op: OpSpec, options: BuildOptions, tunings: Sequence[Tuning] = (), expander: Expander = expand
) -> ResolvedOp:
    configs = {config.id: config for config in _distinct(expander(op, options.request))}
    named = [
        (tuning.device, winner, config_of(op, winner))
        for tuning in tunings
        for winner in tuning.winners
        if winner.op == op.name
    ]
    passed_over = [warning for *_, warning in named if isinstance(warning, Diagnostic)]
    # Tuning adds kernels to the axes that the pack has anyway, and nothing that was left out.
    built = [config.axes for config in configs.values()]
    winners = [
        (device, winner, config)
        for device, winner, config in named
        if isinstance(config, VariantConfig) and config.axes in built
    ]
    for *_, config in winners:
        configs.setdefault(config.id, config)
    renderer, variants, errors = Renderer(op), {}, []
    validators: set[str] = set()
    for config in configs.values():
        try:
            if variant := resolve(config, options.layout):
                validators |= renderer.validators(variant)
                variants[config.id] = variant
        except LimitError:
            raise
        except ShadergenError as error:
            errors.append(VariantDiagnostic(error.diagnostics[0], config))
    request = options.request
    if not (variants or errors or request.settings or request.where or request.choices):
        message = "every variant is excluded, on request, or ruled out by `requires`"
        raise ShadergenError(message, op.name.where)
    prefer = [
        _preference(device, winner, variants[config.id])
        for device, winner, config in winners
        if config.id in variants
    ]
    tunables = {name for kernel in op.kernels for name in kernel.spec.tunables}
    retuned = any(name in tunables for name, _ in options.request.settings)
    narrowed = retuned or bool(options.request.where) or expander is not expand
    return ResolvedOp(
        op,
        renderer,
        list(configs.values()),
        list(variants.values()),
        prefer,
        validators,
        errors,
        narrowed,
        op.outdated + passed_over,
    )


def _preference(device: str | None, winner: Winner, variant: ResolvedVariant) -> Preference:
    scope = Scope(variant.config.values)
    scope.bind(variant.dimensions)
    scope.bind_attributes(variant.attributes)
    scope.bind(variant.derived)
    return Preference(scope.condition(winner.when), variant.config.id, device and str(device))


def _distinct(configs: list[VariantConfig]) -> list[VariantConfig]:
    seen: dict[str, VariantConfig] = {}
    for config in configs:
        if (other := seen.setdefault(config.id.lower(), config)) is not config:
            raise ShadergenError(
                f"two variants would both be named `{config.id}`; use a word in place of `false`",
                config.op.name.where,
                [spell_values(each.axes | each.tunables) for each in (other, config)],
            )
    return configs
