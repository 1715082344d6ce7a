"""WGSL that goes through the C preprocessor and then the translator, however it was saved."""

from shadergen.render.plain import PREPROCESSED_LINES
from support import contents
from support.projects import Project

FILES = {
    "specs/op.yaml": "name: op\nsource: a.wgsl\ntranslate: true\ndefines: {LANES: 8}\n",
    "specs/a.wgsl": """
        #include "größe 2.h"
        @compute @workgroup_size(TWICE(LANES))
        fn main() {}
        """,
    "specs/größe 2.h": "#pragma once\n#define TWICE(x) \\\n    (2 * x)\n",
}


def test_crlf_a_bom_and_odd_paths_give_the_same_pack(tmp_path):
    clean, odd = Project(tmp_path / "clean", FILES), Project(tmp_path / "mes ops (é)", FILES)
    for path in odd.folder.glob("specs/*"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    clean.build()
    odd.build()
    assert contents(odd.out) == contents(clean.out)
    assert "local_size_x = 16" in clean.render("glsl")


def test_too_many_lines_are_refused_before_they_are_preprocessed(tmp_path):
    project = Project(tmp_path, FILES)
    (tmp_path / "specs/größe 2.h").write_text("\n" * PREPROCESSED_LINES)
    assert "a.wgsl: error: with its includes, this is over the limit of 200,000 lines" in (
        project.error("build")
    )
