"""WESL as large projects write it: in several packages, with blocks, and with wgpu's extensions."""

import pytest

from support import write
from support.inprocess import places, report

WRONG = "import lib_a::math::one;\nfn f() -> u32 {\n    return one();\n}\n"
MATH = "import package::base::ONE;\nfn one() -> f32 { return ONE; }\n"
LISTINGS = {
    "wesl": {
        "app/wesl.toml": '[package]\nroot = "src"\n[dependencies]\nlib_a = {path = "../lib"}',
        "lib/wesl.toml": '[package]\nroot = "src"',
    },
    "cargo": {
        "app/Cargo.toml": '[dependencies]\nlib-a = {path = "../lib"}',
        "lib/Cargo.toml": '[package]\nname = "lib-a"',
    },
    "npm": {"app/package.json": "{}", "lib/package.json": '{"name": "lib-a"}'},
}


def checked(folder, files, *arguments):
    return report("check", *arguments or ["."], cwd=write(folder, files), status=None)


@pytest.mark.parametrize(
    ("manager", "path"), [*((each, ".") for each in LISTINGS), ("wesl", "app")]
)
def test_a_sibling_package_is_linked(tmp_path, manager, path):
    files = {"app/src/main.wesl": WRONG, "lib/src/math.wesl": MATH}
    files |= {"lib/src/base.wesl": "const ONE = 1.0;", **LISTINGS[manager]}
    assert list(places(checked(tmp_path, files, path))) == ["app/src/main.wesl:3"]


def test_blocks_and_wgpus_own_words_are_understood(tmp_path):
    blocks = """
        @if(FAST && !(SLOW || false)) { const a = 1; const b = 2; }
        @elif(SLOW) const a = 3; /* { */
        @else {
            const a = 4;
            @if(FAST) { const c = 0; } @else { const b: u32 = 1.5; }
        }
        fn f() -> i32 { var n = a; @if(FAST) { n = b; } return n; }
        """
    wgpu = """
        enable wgpu_binding_array;
        @group(0) @binding(0) var textures: binding_array<texture_2d<f32>, 4>;
        fn wide() -> u64 { return 1lu + u64(0x10li); }
        fn broken() { _ = nowhere; }
        """
    settings = "check: {rules: [{files: blocks.wesl, defines: [{FAST: 1}, {SLOW: 1}, {}]}]}"
    files = {"blocks.wesl": blocks, "wgpu.wesl": wgpu, ".shadergen.yaml": settings}
    found = places(checked(tmp_path, files))
    assert list(found) == ["blocks.wesl:5", "wgpu.wesl:4"] and "nowhere" in found["wgpu.wesl:4"]


def test_an_imported_variable_brings_the_names_in_its_attributes(tmp_path):
    bindings = """
        const GROUP = 1;
        /** A comment of
         * two lines. */
        @if(NEVER) fn gone() {}
        @group(GROUP) @binding(constants::SLOT) var<uniform> a: vec4f;
        @if(SLOT) @group(GROUP) @binding(0) var<uniform> b: vec4f;
        """
    user = "import package::bindings::{a, b};\nfn f() -> vec4f { return a + b; }"
    write(tmp_path, {"bindings.wesl": bindings, "user.wesl": user})
    assert report("check", ".", "-D", "SLOT=2", cwd=tmp_path)["diagnostics"] == []


def test_what_a_conditional_block_declares_may_be_used_after_it(tmp_path):
    text = """
        fn flat() -> f32 {
            @if(NEVER) { let a = 1u; } @else { let a = 1.0; @if(true) { let b = 2.0; } }
            return a + b;
        }
        fn scoped() -> f32 {
            let a = 1.0;
            @if(true) { let a = 1u; let b = 1u; }
            let b = 2.0;
            return a + b;
        }
        """
    assert report("check", ".", cwd=write(tmp_path, {"a.wesl": text}))["diagnostics"] == []


def test_a_rule_gives_wesl_its_prelude_and_its_replacements(tmp_path):
    rule = "{files: a.wesl, prelude: head.inc, replace: {'##TYPE##': f16}}"
    files = {
        "a.wesl": "fn f() -> ##TYPE## {\n    return half();\n}",
        "head.inc": "enable f16;\nfn half() -> f16 { return 1u; }",
        ".shadergen.yaml": f"check: {{rules: [{rule}]}}",
    }
    assert list(places(checked(tmp_path, files))) == ["head.inc:2"]


def test_a_root_may_be_a_file_and_exclude_is_obeyed(tmp_path):
    files = {
        "wesl.toml": '[package]\nroot = "s/main.wesl"\nexclude = ["**/test"]',
        "s/main.wesl": "const A = package::util::B;\nconst C = 1;",
        "s/util.wesl": "const B = package::C;",
        "s/test/broken.wesl": "fn",
    }
    answer = checked(tmp_path, files)
    assert (answer["diagnostics"], answer["checked"]) == ([], 2)
    assert answer["excluded"] == ["s/test/broken.wesl"]


def test_files_that_fail_to_link_are_counted(tmp_path):
    answer = checked(tmp_path, {"a.wesl": "const a = package::no::b;", "b.wesl": "fn"})
    assert (answer["checked"], len(answer["diagnostics"])) == (2, 2)
