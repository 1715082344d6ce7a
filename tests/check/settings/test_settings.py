"""`.shadergen.yaml`, and comments that allow a warning."""

import itertools
import json
import random

import jsonschema
import pytest
import yaml

from shadergen.check.settings.globs import Glob, GlobIndex
from shadergen.diagnostics import Location, Text
from support import ROOT, contents, write
from support.inprocess import invoke, places, report
from support.sample_shaders import COMPUTE, RISKY, WIDE

SETTINGS = """
    profile: none
    check:
      exclude: ["third_party/**"]
      rules:
        - files: "shaders/**"
          include: [shaders/common]
          prelude: [shaders/header.glsl]
          allow: [writeonly-read]
          defines: {A_TYPE: nonsense}
        - files: "shaders/matmul*.comp"
          targetEnv: vulkan1.3
          prelude: {text: "const int TWO = 2;"}
          defines: [{A_TYPE: float}, {A_TYPE: int, HALF, "TWICE(x)": x + x}]
        - files: "**/*.fs"
          stage: frag
"""
PROJECT = {
    ".shadergen.yaml": SETTINGS,
    "third_party/broken.comp": "#version 450\nvoid main() { no }\n",
    "shaders/header.glsl": "#version 450\nconst int ONE = 1;\n",
    "shaders/common/types.glsl": "A_TYPE value;\n",
    "shaders/matmul.comp": """
        #version 460
        #extension GL_EXT_ray_query : require
        #include <types.glsl>
        layout(local_size_x = 1024, local_size_y = 2) in;
        void main() {
        #if HALF
            value = TWICE(ONE);
        #endif
            value = A_TYPE(ONE + TWO);
        }
    """,
    "shaders/risky.comp": RISKY,
    "shaders/paint.fs": "void main() { if (ONE > 0) discard; }\n",
}


def settings(folder, text, files=None):
    return write(folder, {".shadergen.yaml": text, **(files or {"a.comp": COMPUTE})})


def test_rules_add_up_from_any_working_folder(tmp_path):
    write(tmp_path, PROJECT)
    answer = report("check", ".", "--deny", "all", cwd=tmp_path)
    assert (answer["checked"], answer["diagnostics"]) == (3, [])
    assert answer["excluded"] == ["third_party/broken.comp"]
    assert answer["includeOnly"] == ["shaders/header.glsl", "shaders/common/types.glsl"]
    assert answer["settings"] == ".shadergen.yaml"
    below = report("check", "../matmul.comp", "--deny", "all", cwd=tmp_path / "shaders/common")
    assert (below["checked"], below["diagnostics"]) == (1, [])


def test_flags_outrank_the_settings(tmp_path):
    write(tmp_path, PROJECT)

    def found(*flags):
        return places(report("check", ".", *flags, cwd=tmp_path, status=1))

    assert "2,048 invocations" in found("--profile", "desktop")["shaders/matmul.comp:0"]
    assert list(found("--deny", "writeonly-read")) == ["shaders/risky.comp:4"]
    assert "`other` is not a type" in found("-D", "A_TYPE=other")["shaders/common/types.glsl:1"]


def test_errors_keep_their_lines_and_name_their_macros(tmp_path):
    write(tmp_path, PROJECT | {"shaders/header.glsl": "\nconst int ONE = 1;\n"})
    source = tmp_path / "shaders/matmul.comp"
    source.write_text(source.read_text().replace("TWICE(ONE)", "THRICE(ONE)"))
    (error,) = report("check", ".", cwd=tmp_path, status=1)["diagnostics"]
    assert (error["file"], error["line"]) == ("shaders/matmul.comp", 7)
    assert error["notes"][-1] == "with -D A_TYPE=int -D HALF=1 -D TWICE(x)=x + x"
    write(tmp_path, {"shaders/header.glsl": "//\nconst int ONE = one;\n"})
    answer = report("check", "shaders/paint.fs", cwd=tmp_path, status=1)
    assert list(places(answer)) == ["shaders/header.glsl:2"]


def test_crlf_a_bom_and_odd_paths_change_nothing(tmp_path):
    files = PROJECT | {"shaders/matmul é (1).comp": "void main() {\n    A_TYPE x = gama;\n}\n"}
    plain, odd = write(tmp_path / "plain", files), tmp_path / "mes données [v2] {a,b}"
    for name, data in contents(plain).items():
        (odd / name).parent.mkdir(parents=True, exist_ok=True)
        (odd / name).write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))
    expected = report("check", ".", cwd=plain, status=1)
    assert list(places(expected)) == ["shaders/matmul é (1).comp:2"]
    assert report("check", ".", cwd=odd, status=1) | {"validated": 0} == expected | {"validated": 0}
    invoke("check", ".", "--write-baseline", "known.json", cwd=plain)
    known = (plain / "known.json").read_bytes()
    (odd / "known.json").write_bytes(b"\xef\xbb\xbf" + known.replace(b"\n", b"\r\n"))
    invoke("check", ".", "--baseline", "known.json", cwd=odd)


def rule(text):
    return f"check:\n  rules:\n    - files: a.comp\n      {text}\n"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("chek: {}", 1, "unknown key `chek`; did you mean `check`?"),
        (rule("define: {A: 1}"), 4, "did you mean `defines`?"),
        (rule("allow: [signed-modlo]"), 4, "did you mean `signed-modulo`?"),
        (rule("stage: fragment"), 4, "`fragment` is not a known name"),
        (rule("targetEnv: vulkan13"), 4, "vulkan1.3"),
        (rule("include: [nowhere]"), 4, "there is no folder `nowhere`"),
        (rule("prelude: nowhere.glsl"), 4, "there is no file `nowhere.glsl`"),
        (rule("include: [..]"), 4, "outside the folder of the settings"),
        (rule("prelude: [link.glsl]"), 4, "outside the folder of the settings"),
        (rule('defines: {A: "1\\n#error"}'), 4, "must be one line"),
        (rule("defines: {A B: 1}"), 4, "cannot be a macro's name"),
        (rule('replace: {"": x}'), 4, "text within one line"),
        ("\nprofile: desktp", 2, "did you mean `desktop`?"),
        ("\nprofile: lost.yaml", 2, "there is no file `lost.yaml`"),
        ("profile: ../limits.yaml", 1, "outside the folder of the settings"),
        ("check: {baseline: ../known.json}", 1, "outside the folder of the settings"),
        ("check: {exclude: ['a\\b']}", 1, "write `/` between folders"),
        ("check: {exclude: [s, '!s/ours']}", 1, "a glob cannot be negated"),
        (rule("allow: all\n    - files: []"), 5, "`files` is empty"),
        ("check:\n  rules:\n    - stage: frag", 3, "the key `files` is missing"),
        ("check:\n  rules:\n    - files: *.comp", 3, "put a glob that starts with `*` in quotes"),
        (f"check: {{exclude: ['{'{a,b}' * 40}']}}", 1, "limit of 10,000"),
        (f"check: {{exclude: [{'a' * 1001}]}}", 1, "limit of 1,000 characters"),
        (f"check: {{rules: [{'{files: a},' * 1001}]}}", 0, "more rules than the limit"),
        (rule(f"defines: [{'{A: 1},' * 1001}]"), 4, "more sets of macros than the limit"),
        ("#" * (1 << 20) + "\n", 0, "over the size limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_in_the_settings_is_reported_at_its_line(tmp_path, text, line, message):
    project = settings(tmp_path / "project", "")
    (project / ".shadergen.yaml").write_text(text)
    (project / "link.glsl").symlink_to(write(tmp_path, {"secret": "x"}) / "secret")
    (error,) = report("check", "a.comp", cwd=project, status=1)["diagnostics"]
    assert (error["file"], error["line"] or 0) == (".shadergen.yaml", line)
    assert message in "\n".join([error["message"], *error["notes"]])


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "check:\n"])
def test_empty_settings_are_no_settings(tmp_path, text):
    assert report("check", ".", cwd=settings(tmp_path, text))["diagnostics"] == []


def test_settings_that_do_nothing_are_warned_of(tmp_path):
    text = "check:\n  rules:\n    - files: [other/b.comp, '*.frag']\n      allow: all\n"
    files = {"s/a.comp": COMPUTE, "other/b.comp": COMPUTE, "s/.shadergen.yaml": "profile: none"}
    found = places(report("check", "s", cwd=settings(tmp_path, text, files)))
    assert found.pop(".shadergen.yaml:3") == "`*.frag` matches no file (unused-setting)"
    assert list(found) == ["s/.shadergen.yaml:0"]


def test_build_takes_its_profile_from_the_settings(tmp_path):
    files = {"specs/a.comp": WIDE, "specs/a.yaml": "name: a\nsource: a.comp\n"}
    settings(tmp_path, "profile: limits.yaml", files | {"limits.yaml": "extends: desktop"})
    invoke("build", cwd=tmp_path)
    assert report("check", ".", cwd=tmp_path)["packs"] == ["out"]
    assert "`webgpu`" in invoke("build", "--profile", "webgpu", cwd=tmp_path, status=1).stderr


def test_a_mistake_in_a_profile_file_is_blamed_on_that_file(tmp_path):
    settings(tmp_path, "profile: limits.yaml", {"a.comp": COMPUTE, "limits.yaml": ""})
    refusal = invoke("check", ".", cwd=tmp_path, status=1).stderr
    assert refusal == "limits.yaml: error: this file is empty\n"


def test_the_published_schema_takes_the_settings_and_no_misspelling(tmp_path):
    schema = json.loads(invoke("schema", "settings", cwd=tmp_path).stdout)
    assert schema == json.loads((ROOT / "docs/schema/settings.json").read_text())
    keys = yaml.safe_load(SETTINGS)
    jsonschema.validate(keys, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(keys | {"chek": {}}, schema)


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        ("*.comp", ["a.comp"]),
        ("**/*.comp", ["a.comp", "s/a.comp", "s/t/b.comp"]),
        ("s", ["s/a.comp", "s/t/b.comp", "s/c.frag"]),
        ("./s/**/?.{frag,vert}", ["s/c.frag"]),
        ("*/*.{comp, frag}", ["s/a.comp", "s/c.frag"]),
        ("s/*/[a-b].*", ["s/t/b.comp"]),
        ("**/" * 300 + "x", []),
        ("**", ["a.comp", "s/a.comp", "s/t/b.comp", "s/c.frag"]),
        ("s/**", ["s/a.comp", "s/t/b.comp", "s/c.frag"]),
        ("{s/t,a.*}", ["a.comp", "s/t/b.comp"]),
        ("[!s]*", ["a.comp"]),
        ("S", []),
    ],
    ids=lambda value: str(value)[:20],
)
def test_globs(tmp_path, pattern, matched):
    glob = Glob(Text(pattern, Location(tmp_path)))
    paths = ["a.comp", "s/a.comp", "s/t/b.comp", "s/c.frag"]
    assert [path for path in paths if glob.matches(path.split("/"))] == matched


def test_a_glob_of_many_stars_gets_an_answer(tmp_path):
    assert not Glob(Text("*a" * 30 + "b", Location(tmp_path))).matches(["a" * 100])
    assert not Glob(Text("*a*/**/" * 10 + "b", Location(tmp_path))).matches(["a" * 20] * 40)


def test_the_index_of_globs_finds_what_trying_each_would(tmp_path):
    rng, names = random.Random(0), ["a", "b", "c"]
    parts = [*names, "*", "**", "[ab]", "{a,c/b}", "{*,b}", "."]
    patterns = ["/".join(rng.choices(parts, k=rng.randint(1, 4))) for _ in range(200)]
    globs = [Glob(Text(pattern, Location(tmp_path))) for pattern in patterns]
    index = GlobIndex(globs)
    for path in (each for n in (1, 2, 3) for each in itertools.product(names, repeat=n)):
        assert index.matching(path) == [n for n, glob in enumerate(globs) if glob.matches(path)]


def test_a_comment_silences_its_own_line_in_check_and_build(tmp_path):
    def with_comment(comment, line="sums[0] += 1.0;"):
        return RISKY.replace(line, f"{line} {comment}")

    files = {
        "named.comp": with_comment("// shadergen: allow signed-modulo, writeonly-read"),
        "block.comp": with_comment("/* shadergen: allow all */"),
        "above.comp": with_comment("// shadergen: allow writeonly-read", "main() {"),
        "other.comp": with_comment("// shadergen: allow signed-modulo"),
        "typo.comp": with_comment("// shadergen: allow writeonly-red"),
    }
    answer = report("check", ".", "--deny", "all", cwd=write(tmp_path, files), status=1)
    assert answer["failed"] == ["above.comp", "other.comp", "typo.comp"]
    assert "did you mean `writeonly-read`?" in answer["diagnostics"][-1]["notes"][0]
    write(tmp_path, {"a.yaml": "name: a\nsource: named.comp\n"})
    assert report("build", "a.yaml", "--deny", "all", cwd=tmp_path)["diagnostics"] == []
