"""Invalid, hostile and unsupported WGSL gets an error at its line, and never another exception."""

import re
from random import Random

import pytest
from bare_drivers import compile_glsl, translate
from meaning_cases import CASES

from shadergen.translate import TranslationError, limits

MAIN = "@compute @workgroup_size(1) fn main() {{ {} }}"


def main(body=""):
    return MAIN.format(body)


def chain(count, first, link):
    return " ".join([first, *(link.format(this=i + 1, last=i) for i in range(count))])


# The fault is on the line after the one line break.
REFUSED = {
    "outside the subset: textures": "\n@group(0) @binding(0) var t: texture_2d<f32>;" + main(),
    "only compute shaders": main() + "\n@vertex fn v() -> @builtin(position) vec4f { }",
    "`discard` is for fragment": main("\ndiscard;"),
    "extension `clip_distances`": "\nenable clip_distances;" + main(),
    "this is a second": main() + "\n" + main().replace("main", "other"),
    "float atomics are not": "var<workgroup> a: atomic<\nf32>;" + main(),
    "not from a formula": "override N = 4; @compute\n@workgroup_size(N * 2) fn main() {}",
    "needs a default that": "override A = 1; @id(1) override B =\nA + 1;" + main(),
    "only from integer overrides": "override F = 2.0;\nvar<workgroup> a: array<u32, u32(F)>;"
    + main(),
    "no definition in scope for `bais`": main("let a =\nbais;"),
    "no `+` for `u32` and `f32`": main("let a = 1u\n+ 1f;"),
    "expected `u32`, found `abstract-float`": main("let a: u32 =\n1.5;"),
    "`min` does not take (u32, i32)": main("let a =\nmin(1u, 1i);"),
    "has no member `w`": main("let a = vec2(1).\nw;"),
    "-1 does not fit `u32`": main("let a: u32 =\n-1;"),
    "divides by zero": main("let a = 1\n/ 0;"),
    "index 2 is outside": main("let a = vec2(1)[\n2];"),
    "cannot be assigned to": main("let a = 1;\na = 2;"),
    "`const_assert` is false": "const_assert\n1 > 2;" + main(),
    "`a` depends on itself": "fn a() { b(); } fn b() {\na(); }" + main(),
    "`a` is declared twice": "const a = 1;\nconst a = 2;" + main(),
    "expected `;`, found `let`": main("let a = 1\nlet b = 2;"),
    "`0x1.2.3` is not a number": main("let a =\n0x1.2.3;"),
    "found the end of": "fn f() {\nreturn;",
    "comment never ends": main() + "\n/* /* */",
    "found `#`": "\n#include <a>",
    "nested more than 127 deep": main("\nlet a = " + "(" * 10_000 + "1" + ")" * 10_000 + ";"),
    "this is nested more": main("\n" + "{" * 10_000 + "}" * 10_000),
    "type is nested more than": "\n"
    + chain(99, "alias T0 = u32;", "alias T{this} = array<T{last}, 1>;"),
    "members in all": "\n"
    + chain(99, "struct S0 { a: u32 }", "struct S{this} {{ a: S{last}, b: S{last} }}"),
    "at most 16,384 scalars": "\n"
    + chain(99, "const c0 = 1;", "const c{this} = array(c{last}, c{last});"),
    "262,144 scalars": main("\n" + "_ = array<u32, 16000>();" * 1000),
    "4,096 declarations": "\n" + chain(5000, "", "const c{this} = 1;"),
    "200,000 tokens": "\n" + main(";" * 200_000),
    "1,024 variables": main(
        "\n" + chain(1100, "", "var v{this} = 1;") + chain(1100, "_ = 0", "+ v{this}") + ";"
    ),
    "bytes of padding": "struct S {\n@size(1000000000) a: u32 }",
    "more than 1,000 characters": main("let a =\n" + "9" * 100_000 + ";"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_its_cause_and_line(message):
    with pytest.raises(TranslationError) as caught:
        translate(REFUSED[message])
    assert message in caught.value.message
    assert caught.value.line == 2


def test_an_error_has_its_column():
    with pytest.raises(TranslationError) as caught:
        translate("const é = 1; /* é */ const b = é + nothing;")
    assert (caught.value.line, caught.value.column) == (1, 36)


def test_what_is_within_the_limits_is_translated():
    depth = limits.NESTING - 3
    bodies = [
        "var a = 1; a = " + "abs(" * depth + "a" + ")" * depth + ";",
        "if true {" * depth + "}" * depth,
        "var a = 1; a = " + " + ".join(["a"] * 2000) + ";",
        "var a = 1; " + " else ".join(["if a == 2 {}"] * 200),
    ]
    declarations = chain(2000, "const c0 = 1u;", "const c{this} = c{last} + 1;")
    compile_glsl(
        [translate(main("_ = c2000;") + declarations), *(translate(main(b)) for b in bodies)]
    )


_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_STRAYS = ["&", "*", "-", "<", ">", "(", ")", "{", "}", "@", "_", "1e999", "0", "\0", "/*", "ptr"]


def mutants(seed, count):
    random = Random(seed)
    sources = [_TOKEN.findall(case.wgsl) for case in CASES.values()]
    words = [token for tokens in sources for token in tokens if token[0].isalnum()]
    for _ in range(count):
        tokens = list(random.choice(sources))
        # Most of a case is its prelude, which all of them share.
        start = 0 if random.random() < 0.1 else tokens.index("compute")
        places = [i for i in range(start, len(tokens)) if tokens[i].strip()]
        for place in random.sample(places, random.randint(1, 2)):
            if tokens[place][0].isalnum() and random.random() < 0.8:
                tokens[place] = random.choice(random.choice([words, [tokens[i] for i in places]]))
            else:
                tokens[place] = random.choice(["", *_STRAYS]) + random.choice(["", tokens[place]])
            tokens[place] = tokens[place] or " "
        yield "".join(tokens)


@pytest.mark.parametrize(
    ("seed", "count"), [(0, 2000), pytest.param(1, 30_000, marks=pytest.mark.heavy)]
)
def test_a_mutant_gives_a_result_or_a_located_error(seed, count):
    refused = 0
    for text in mutants(seed, count):
        try:
            assert "void main()" in translate(text), text
        except TranslationError as error:
            assert 1 <= error.line <= len(text.splitlines()) + 1 and error.column >= 1, text
            refused += 1
    assert count / 2 < refused < count
