"""The same project gives the same pack, however it was saved and wherever it is built."""

import os

import pytest

from shadergen.toolchain.locate import program
from support import contents, shadergen
from support.projects import SCALE, Project

FILES = SCALE | {
    "specs/plain.yaml": "name: plain\nsummary: |\n  Déjà\n  vu\nsource: plain.comp",
    "specs/plain.comp": '#version 450\n#include "size.glsl"\n// é\nvoid main() {}\n',
    "specs/size.glsl": "layout(local_size_x = 8) in;\n",
}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("clean"), FILES)
    project.build()
    return contents(project.out)


FORMS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "no final newline": lambda data: data.rstrip(b"\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_line_ends_and_byte_order_marks(tmp_path, expected, form):
    project = Project(tmp_path, FILES)
    for name, data in contents(tmp_path).items():
        (tmp_path / name).write_bytes(FORMS[form](data))
    project.build()
    assert contents(project.out) == expected


def test_yml_under_a_path_with_spaces_and_accents(tmp_path, expected):
    files = {name.replace(".yaml", ".yml"): text for name, text in FILES.items()}
    project = Project(tmp_path / "mes opérations (v2) 計算", files)
    project.build()
    assert contents(project.out) == expected


@pytest.mark.parametrize(
    "env",
    [
        {"LC_ALL": "C", "PYTHONHASHSEED": 1, "TZ": "Asia/Tokyo"},
        {"LC_ALL": "POSIX", "PYTHONHASHSEED": 2, "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0},
    ],
)
def test_another_working_folder_locale_and_hash_seed(tmp_path, expected, env):
    project = Project(tmp_path / "é é", FILES)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    env = env | {"SHADERGEN_CACHE_DIR": tmp_path / "cache"}
    specs = [f"../é é/specs/{name}.yaml" for name in ("scale", "plain")]
    shadergen(
        "build", *specs, "-o", project.out, f"-j{env['PYTHONHASHSEED']}", cwd=elsewhere, env=env
    )
    assert contents(project.out) == expected
    assert not any(str(tmp_path).encode() in data for data in expected.values())


def test_a_tool_under_a_path_that_is_not_utf8_is_a_clear_error(tmp_path):
    tool = tmp_path / os.fsdecode(b"glslc\xff")
    tool.symlink_to(program("glslc"))
    project = Project(tmp_path).op("template: t", glsl="void main() {}")
    done = shadergen("build", cwd=project.folder, env={"SHADERGEN_GLSLC": tool}, status=1)
    assert "a path or argument is not UTF-8" in done.stderr


@pytest.mark.parametrize(("encoding", "line"), [("latin-1", 3), ("utf-16", 1)])
def test_another_encoding_is_refused_at_its_line(tmp_path, encoding, line):
    project = Project(tmp_path, FILES)
    (tmp_path / "specs/plain.yaml").write_text(FILES["specs/plain.yaml"], encoding)
    assert f"plain.yaml:{line}: error: this file is not UTF-8" in project.error("list")


def test_an_error_has_the_same_line_with_crlf_and_a_bom(tmp_path):
    project = Project(tmp_path).op("template: t", wgsl="a\nb\n{{ c }}\n")
    before = project.error("build")
    path = tmp_path / "specs/t.wgsl.jinja"
    path.write_bytes(FORMS["bom"](FORMS["crlf"](path.read_bytes())))
    assert project.error("build") == before
    assert before.startswith("specs/t.wgsl.jinja:3: error: unknown name `c`")
