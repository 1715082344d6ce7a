"""WGSL with the C preprocessor's directives, a prelude, placeholders, or WESL's imports."""

import pytest

from shadergen.diagnostics import LimitError, ShadergenError
from shadergen.files import Inputs
from shadergen.render.plain import PlainFile, PlainWgsl
from support import write
from support.inprocess import invoke, places, report

MAIN = "@compute @workgroup_size(1) fn main() {}\n"
FILES = {
    ".shadergen.yaml": """
        check:
          rules:
            - files: c
              preprocessor: c
              defines: [{T: f32, SIZE: 64}, {T: vec4<f16>, SIZE: 4u, HALF}]
            - files: joined/*.wgsl
              prelude: joined/common.wgsl
              replace: {"${size}": 64}
            - files: wesl/src/conditions.wesl
              defines: [{FAST: true, LANES: 8}, {FAST: false, LANES: 16}]
            - files: plain.wgsl
              defines: {SIZE: 8}
    """,
    "c/good.wgsl": """
        #ifdef HALF
        enable f16;
        #endif
        #include "decls.tmpl"
        @compute @workgroup_size(SIZE) fn main() { y[0] = SQUARE(y[1]); }
    """,
    "c/decls.tmpl": """
        #define SQUARE(x) ((x) * \\
                           (x))
        @group(0) @binding(0) var<storage, read_write> y: array<T>;
    """,
    "c/bad.wgsl": '#include "bad.inc"\n' + MAIN,
    "c/bad.inc": "#if SIZE > 8\n#else\nconst a = gama;\n#endif\n",
    "c/stop.wgsl": "#ifndef HALF\n#error needs half\n#endif\n",
    "c/lost.wgsl": '//\n#include "lost.inc"\n',
    "joined/common.wgsl": "enable clip_distances;\nfn one() -> f32 { return 1.0; }\n",
    "joined/good.wgsl": "// first\nenable f16;\n"
    "@compute @workgroup_size(${size}) fn main() { _ = f16(one()); }\n",
    "joined/bad.wgsl": "enable f16;\n\nfn f() -> f32 { return two(); }\n",
    "plain.wgsl": "const SIZE = 4;\n",
    "wesl/wesl.toml": 'edition = "unstable_2025"\nroot = "./src"\n',
    "wesl/package.json": '{"dependencies": {"random-wgsl": "1"}}',
    "wesl/src/lib/math.wesl": "fn twice(x: f32) -> f32 {\n    return 2.0 * x;\n}\n",
    "wesl/src/lib/wrong.wesl": "// a\n// b\nfn half(x: f32) -> u32 {\n    return x / true;\n}\n",
    "wesl/src/app/good.wgsl": "import package::lib::math::twice;\nfn f() { _ = twice(1.0); }\n",
    "wesl/src/app/uses-wrong.wesl": "fn f() { _ = package::lib::wrong::half(1.0); }\n",
    "wesl/src/app/lost.wesl": "import pakage::lib::math::twice;\n\nfn f() { _ = twice(1.0); }\n",
    "wesl/src/app/syntax.wesl": "\n//\nfn f( {}\n",
    "wesl/src/app/npm.wesl": "import random_wgsl::pcg;\nfn f() { _ = pcg(1); }\n",
    "wesl/src/conditions.wesl": """
        import constants::LANES;
        @if(FAST) const step = 2u;
        @if(!FAST) const step: u32 = 1.5;
        @compute @workgroup_size(LANES) fn main() { _ = step; }
    """,
    "one/tint.wgsl": "enable chromium_experimental_subgroup_matrix;\n" + MAIN,
    "one/naga.wgsl": "enable wgpu_ray_query;\n" + MAIN,
    "module.wgsl": """
        const a = gama;
        struct S { x: f23 }
        fn uses(s: S) -> f32 { return a; }
        fn wrong(x: i23) {}
        var<private> b: u32 = 1.5;
        fn f() { wrong(1); _ = b; }
        fn g() { _ = delta; }
    """,
    "nameless.wgsl": "const = 1;\nconst b = a;\n",
    "twice.wgsl": "fn f() -> f32 {\n    return gama;\n}\nfn g() {}\nfn h() {\n    _ = delta;\n}\n",
}


@pytest.fixture(scope="module")
def answer(tmp_path_factory, shared_cache):
    return report("check", ".", cwd=write(tmp_path_factory.mktemp("wgsl"), FILES), status=1)


def under(folder, answer):
    return {place: text for place, text in places(answer).items() if place.startswith(folder)}


def notes(answer, file):
    return next(each["notes"] for each in answer["diagnostics"] if each["file"] == file)


def test_errors_in_preprocessed_wgsl_land_where_they_were_written(answer):
    assert under("c/", answer) == {
        "c/bad.inc:3": "no definition in scope for `gama` (naga)",
        "c/stop.wgsl:2": "needs half",
        "c/lost.wgsl:2": 'cannot find the include file "lost.inc"',
    }
    assert notes(answer, "c/bad.inc") == [
        "with -D T=vec4<f16> -D SIZE=4u -D HALF=1",
        "included by c/bad.wgsl",
    ]
    assert "c/decls.tmpl" in answer["includeOnly"]


def test_a_prelude_follows_the_directives_and_moves_no_line(answer):
    assert list(under("joined/", answer)) == ["joined/bad.wgsl:3"]
    assert "joined/common.wgsl" in answer["includeOnly"]


def test_macros_that_do_not_reach_wgsl_are_mentioned(answer):
    assert "`SIZE` is not applied to WGSL" in places(answer)["plain.wgsl:0"]


def test_wesl_is_linked_and_its_errors_land_in_their_modules(answer):
    found = {
        place.removeprefix("wesl/src/"): text for place, text in under("wesl/", answer).items()
    }
    assert found.keys() == {
        "lib/wrong.wesl:4",
        "app/lost.wesl:3",
        "app/syntax.wesl:2",
        "app/npm.wesl:2",
        "conditions.wesl:3",
    }
    assert "pakage" in found["app/lost.wesl:3"]
    assert found["app/npm.wesl:2"].endswith("whose sources are not here (unchecked)")
    assert notes(answer, "wesl/src/conditions.wesl") == ["with -D FAST=false -D LANES=16"]
    assert notes(answer, "wesl/src/lib/wrong.wesl") == ["included by wesl/src/app/uses-wrong.wesl"]
    assert "wesl" in answer["tools"]


def test_one_compiler_s_extension_goes_to_it_alone_and_the_report_says_so(answer):
    assert under("one/", answer) == {}
    alone = {e["files"][0]: e["remark"] for e in answer["remarks"] if "alone" in e["remark"]}
    assert alone["one/naga.wgsl"] == "checked by naga alone, for the extension `wgpu_ray_query`"
    assert alone["one/tint.wgsl"].startswith("checked by tint alone")


def test_each_declaration_s_error_is_reported_without_its_echoes(answer):
    assert set(under("module", answer)) == {f"module.wgsl:{line}" for line in (1, 2, 4, 5, 7)}
    assert list(under("nameless", answer)) == ["nameless.wgsl:1"]
    assert list(under("twice", answer)) == ["twice.wgsl:2", "twice.wgsl:6"]


def test_without_a_wesl_toml_the_package_starts_at_the_folder_being_checked(tmp_path):
    crlf = b"\xef\xbb\xbf// a\r\nfn one() -> f32 { return 1.0; }\r\n"
    write(tmp_path, {"mes shaders/app/a.wesl": "fn f() { _ = package::util::one(); }\n"})
    (tmp_path / "mes shaders/util.wesl").write_bytes(crlf)
    assert report("check", "mes shaders", "--skip", "tint", cwd=tmp_path)["checked"] == 2
    above = invoke("check", ".", "--skip", "tint", cwd=tmp_path, status=1).stderr
    assert "`package::` starts at `.`" in above
    (tmp_path / "wesl.toml").write_text('root = "../.."')
    assert "lies outside" in invoke("check", "mes shaders", cwd=tmp_path, status=1).stderr


def test_a_wesl_package_past_its_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("shadergen.limits.WESL_BYTES", 1 << 20)
    write(tmp_path / "s", {f"{name}.wesl": "//" * (1 << 19) for name in "ab"})
    refusal = invoke("check", "s", cwd=tmp_path, status=1).stderr
    assert refusal == "s: error: this WESL package is over the limit of 1 MiB\n"


def preprocessed(folder, text, **defines):
    (folder / "a.wgsl").write_bytes(text.encode())
    file = PlainWgsl(PlainFile(folder / "a.wgsl", [folder]), Inputs(), preprocess=True)
    return " ".join(file.source(defines).text.split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1h + 0x1p-3f + 4294967296 + 3i + N", "1h + 0x1p-3f + 4294967296 + 3i + 4u"),
        ("#define T vec2<f32>\narray<T, N> NN é", "array<vec2<f32>, 4u> NN é"),
        ("#define N 8\nN\n#undef N\n#define N 9\nN", "4u 9"),
        ("/* a /* it's nested */\n#error no\n*/ b // N", "b"),
        ("#if N > 3 && !defined(M) || \\\n  0\na\n#elif 1\nb\n#else\nc\n#endif", "a"),
        ("#define CAT(a, b) a##b\nCAT(vec,\n4)", "vec4"),
        ("\ufeff#ifdef N\r\na\r\n#endif\r\n", "a"),
        ("#if 0\n#include <absent>\n#import x\n#endif\n__DATE__", "__DATE__"),
        ("#define A A + 1\nA", "A + 1"),
        (
            "#define f 8\n#define e3 9\n1.5f 1.f .5f 1.e3 0x1p-3f éf f",
            "1.5f 1.f .5f 1.e3 0x1p-3f éf 8",
        ),
        ("#define M -1\n#define E\n#define I(a) a\n2-M +E+ I(x)I(y) i--", "2- -1 + + x y i--"),
        ("#ifdef A\na\n#elifndef N\nb\n#elifdef N\nc\n#else\nd\n#endif", "c"),
        ('__LINE__\n#line 40 "x"\n\n__LINE__\n# 7\n__LINE__', "1 41 7"),
        (
            "#if -7 / 2 == -3 && -7 % 2 == -1 && -1 > 0u && 010 == 8 && -8 >> 1 == -4\na\n#endif",
            "a",
        ),
        ("#if (0 && 1 / 0) || (1 ? 9007199254740993 / 1 % 2 : 1 / 0)\na\n#endif", "a"),
    ],
)
def test_the_preprocessor_leaves_wgsl_s_own_tokens_alone(tmp_path, text, expected):
    assert preprocessed(tmp_path, text, N="4u") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n#ifdef\n#endif", "`#ifdef` needs something after it"),
        ("\n#if 1 +\n#endif", "not an integer expression"),
        ("\n#if 1\n", "unterminated #if"),
        ("\n#endif", "misplaced #endif"),
        ("\n#include NAME", '`#include "name"`'),
        ('\n#include "../a.wgsl"', "outside the search folders"),
        ("\n#inclde <a>", "no directive `#inclde`"),
        ("#define F(a, b) a\nF(1)", "requires 2 arguments"),
    ],
)
def test_a_bad_directive_is_reported_at_its_line(tmp_path, text, message):
    write(tmp_path, {"a.wgsl": "", "in/a.wgsl": ""})
    with pytest.raises(ShadergenError) as raised:
        preprocessed(tmp_path / "in", text)
    (error,) = raised.value.diagnostics
    assert error.where.line == 2
    assert message in error.message


def test_macros_that_double_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("shadergen.limits.MACRO_TOKENS", 5_000)
    doubling = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(60))
    with pytest.raises(LimitError, match=r"a\.wgsl:61: .* limit of 5,000 tokens"):
        preprocessed(tmp_path, doubling + "M60\n")


def test_hints_and_errors_follow_what_the_rules_have_done(tmp_path):
    rule = '{files: a.wgsl, preprocessor: c, replace: {"#import": "#include"}}'
    files = {
        ".shadergen.yaml": f"check: {{rules: [{rule}]}}",
        "a.wgsl": '#import "one.inc"\nconst b: u32 = one;\n',
        "one.inc": "const one = 1.5;\n",
        "b.wgsl": "fn f() { _ = subgroupAdd(1); }\n",
    }
    answer = report("check", ".", cwd=write(tmp_path, files), status=1)
    assert list(places(answer)) == ["a.wgsl:2", "b.wgsl:1"]
    assert "`prelude`" in notes(answer, "b.wgsl")[-1]


@pytest.mark.parametrize(
    ("condition", "included"), [("0", False), ("defined(NO)", False), ("1", True)]
)
def test_a_shader_is_a_header_only_where_its_include_is_in_force(tmp_path, condition, included):
    outer = f'#version 450\nconst int n = 1;\n#if {condition}\n#include "inner.comp"\n'
    files = {"outer.comp": outer + "#else\nvoid main() {}\n#endif\n"}
    files["inner.comp"] = "void main() { int m = n; }\n"
    answer = report("check", ".", cwd=write(tmp_path, files), status=0 if included else 1)
    assert answer["includeOnly" if included else "failed"] == ["inner.comp"]
