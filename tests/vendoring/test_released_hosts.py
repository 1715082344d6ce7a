"""Hosts written against the first release, which spell out every field, still compile."""

import re
from pathlib import Path

import jinja2
import pytest

from inprocess import invoke
from vendoring import hosts, tools
from vendoring.project import SCALE, built
from vendoring.subsets import subset

# Each op's `Call` in order: an enum's values follow `=`, `?` is a boolean, and `:` a type.
RELEASED = {
    "embed_layer_norm": "dtype=f32,f16 hasSegment? hasMask? hasPositionIds? hasEmbeddingSum? "
    "B S V H P G positionRows epsilon:f32",
    "glu": "dtype=f32,f16 activation=silu,gelu,gelu_tanh n",
    "group_norm": "dtype=f32,f16 hasAffine? activation=none,silu batch channels spatial "
    "groups:u32 epsilon:f32",
    "layer_norm": "dtype=f32,f16 hasGamma? hasBeta? f32Weights? inPlace? rows width epsilon:f32",
    "ngram_hash": "dtype=i32,i64 hasPast? B S N heads pad_id:i64",
    "reduce": "dtype=f32,f16,i32 op=sum,mean,prod,max,min,l1,l2,sumsquare,logsum,logsumexp "
    "outer size inner",
    "rms_norm": "dtype=f32,f16 hasGamma? hasBeta? f32Weights? inPlace? rows width epsilon:f32",
    "rotary_embedding": "dtype=f32,f16 interleaved? B S heads headSize P pairs",
    "skip_layer_norm": "dtype=f32,f16 hasBias? hasBeta? rows width epsilon:f32",
    "skip_rms_norm": "dtype=f32,f16 hasBias? rows width epsilon:f32",
    "softmax": "dtype=f32,f16 hasMask? log? rows width maskRows scale:f32",
}
CHECKERS = {
    "c": lambda folder: tools.run(
        *("gcc", "-std=c11", *tools.WARNINGS, "-Iops", "-fsyntax-only", "released.c"), cwd=folder
    ),
    "ts": lambda folder: tools.tsc(*hosts.TSC, "--noEmit", "released.ts", cwd=folder),
    "rs": lambda folder: tools.run(
        *("rustc", "--edition", "2021", "-D", "warnings", "--emit=metadata", "released.rs"),
        cwd=folder,
    ),
}


@pytest.fixture(scope="module")
def thin_pack(library_pack, tmp_path_factory):
    """The library with a variant for each kernel and each value of an axis, so the same `Call`s."""

    def choose(op):
        first = {}
        for variant in op.variants:
            for choice in (*variant.axes.items(), variant.kernel):
                first.setdefault(choice, variant)
        return list({variant.id: variant for variant in first.values()}.values())

    return subset(library_pack, tmp_path_factory.mktemp("thin"), choose, stand_ins=True)


@pytest.mark.parametrize(("language", "suffix"), [("c", "c"), ("ts", "ts"), ("rust", "rs")])
def test_a_released_host_compiles_against_the_library(thin_pack, tmp_path, language, suffix):
    invoke("vendor", thin_pack, "ops", "--lang", language, cwd=tmp_path)
    calls = {op: re.findall(r"(\w+)([=?:]?)(\S*)", fields) for op, fields in RELEASED.items()}
    template = (Path(__file__).parent / f"drivers/released.{suffix}.jinja").read_text()
    host = jinja2.Template(template, trim_blocks=True).render(calls=calls)
    (tmp_path / f"released.{suffix}").write_text(host)
    CHECKERS[suffix](tmp_path)


@pytest.fixture(scope="module")
def grown_pack(tmp_path_factory):
    """The op has gained an axis that makes x a view, and an attribute that only that uses."""
    grown = (
        SCALE.replace("    attributes:\n", "      strided: [false, true]\n    attributes:\n")
        .replace("    inputs:\n", "      skip: {type: u32, default: 0}\n    inputs:\n")
        .replace("x: {dtype: f32, shape: [n]}", "x: {dtype: f32, shape: [n], view: strided}")
        .replace("factor: factor}", "factor: factor, skip: {value: skip, if: strided}}")
    )
    return built(
        tmp_path_factory.mktemp("grown"), replace={SCALE: grown + "    added: [strided, skip]\n"}
    )


@pytest.mark.parametrize(
    ("where", "gained"),
    [("not strided", []), ("true", ["strided", "skip", "xOffset", "xStride"])],
)
def test_what_was_added_enters_a_call_only_where_it_is_used(grown_pack, tmp_path, where, gained):
    for language, file, struct, field in [
        ("c", "shadergen_scale.h", r"struct shadergen_scale_call \{(.*?)\}", r"(\w+);"),
        ("ts", "scale.ts", r"interface Call \{(.*?)\}", r"(\w+)\??:"),
        ("rust", "scale.rs", r"struct Call \{(.*?)\}", r"(\w+):"),
    ]:
        invoke("vendor", grown_pack, language, "--lang", language, "--where", where, cwd=tmp_path)
        [body] = re.findall(struct, (tmp_path / language / file).read_text(), re.DOTALL)
        # The order matters only in C, where an initializer may go by position.
        arrange = list if language == "c" else sorted
        wanted = ["mode", "negate", "n", "factor", *gained]
        assert arrange(re.findall(field, body)) == arrange(wanted)
