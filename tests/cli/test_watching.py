"""`--watch` runs again after each save that could change the result."""

from support import write
from support.watch_mode import watching

WIDE = "layout(local_size_x = 512) in;\nvoid main() {}\n"


def test_check_follows_its_settings_and_what_they_name(tmp_path):
    rules = "profile: limits.yaml\ncheck: {rules: [{files: shaders, prelude: lib/head.txt}]}"
    write(tmp_path, {"shaders/a.comp": WIDE, "lib/head.txt": "", "limits.yaml": "extends: none"})
    with watching(tmp_path, "check", "shaders") as after:
        after({}, "512 invocations")
        after({".shadergen.yaml": "profil: none"}, "did you mean `profile`?")
        after({".shadergen.yaml": rules}, "1 shader: no problems")
        after({"lib/head.txt": "int a = gama;"}, "lib/head.txt:1: error")
        after({"lib/head.txt": "", "shaders/new/b.comp": WIDE}, "2 shaders: no problems")
        after({"limits.yaml": "extends: mobile"}, "2 errors")


def test_build_sees_a_missing_file_a_licence_its_settings_and_specs_beside_the_pack(tmp_path):
    template = '{% include "x.txt" %}'
    write(tmp_path, {"specs/a.yaml": "name: a\ntemplate: a\n", "specs/a.glsl.jinja": template})
    with watching(tmp_path, "build", "-o", ".") as after:
        after({}, "x.txt")
        after({"specs/x.txt": WIDE}, "fits the profile `webgpu`")
        after({".shadergen.yaml": "profile: desktop"}, "1 op")
        after({"specs/b.yaml": "name: b\ntemplate: a\n"}, "2 ops")
        for terms in ("these terms", "other terms"):
            after({"LICENSE": terms}, "rebuilt 2 ops")
            assert (tmp_path / "licenses/a/LICENSE").read_text() == terms
