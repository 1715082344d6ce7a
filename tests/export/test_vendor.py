"""`shadergen vendor`: what it takes from a pack, and how it keeps a folder in step."""

import json
import shutil

import pytest

from export.project import SCALE, built
from shadergen.files import sha256
from support import ROOT, contents, shadergen
from support.inprocess import invoke, report
from support.manifests import expanded

LOCK = "shadergen.lock"
PLAIN = "scale-plain-workgroupSize64"


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    """Two ops, of which `twin` has only WGSL."""
    more = {
        "specs/twin.yaml": "name: twin\ntemplate: twin\n",
        "specs/twin.wgsl.jinja": "@compute @workgroup_size(1) fn main() {}\n",
    }
    return built(tmp_path_factory.mktemp("project"), more=more)


@pytest.fixture(scope="module")
def newer_pack(tmp_path_factory):
    """The body of `add_one` has changed."""
    return built(tmp_path_factory.mktemp("newer"), replace={"1.0 if": "1.5 if"})


@pytest.fixture(scope="module")
def pristine(pack, tmp_path_factory):
    where = tmp_path_factory.mktemp("pristine")
    invoke("vendor", pack, "ops", "--lang", "c", "--op", "scale", cwd=where)
    return where / "ops"


@pytest.fixture
def dest(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "third party é")


def vendor(*arguments, status=0):
    return report("vendor", *arguments, cwd=ROOT, status=status)


def failure(*arguments):
    return "\n".join(
        f"{each['file']}: {each['message']} {each['notes']}"
        for each in vendor(*arguments, status=1)["diagnostics"]
    )


def edit_json(path, change):
    data = json.loads(path.read_text())
    change(data)
    path.write_text(json.dumps(data))


def stamps(where):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in where.rglob("*.*")}


@pytest.mark.parametrize(("language", "suffix"), [("c", "comp"), ("ts", "wgsl"), ("rust", "wgsl")])
def test_writes_only_what_was_asked_for(pack, tmp_path, language, suffix):
    where = 'mode == "add_one" and not negate and workgroupSize == 64 and kernel == "main"'
    answer = vendor(pack, tmp_path, "--lang", language, "--op", "scale", "--where", where)
    assert answer["ops"] == {"scale": 1}
    files, stem = contents(tmp_path), "scale-add_one-workgroupSize64"
    assert sorted(files) == answer["changed"]
    [source] = pack.glob(f"*/scale/{stem}.{suffix}")
    assert {name: data for name, data in files.items() if "/" in name} == {
        "licenses/scale/LICENSE": b"Use it as you like.\n",
        f"shaders/scale/{stem}.{suffix}": source.read_bytes(),
    }
    assert not any(b"twin" in data or b"scale-plain" in data for data in files.values())
    lock = json.loads(files.pop(LOCK))
    assert lock["ops"] == {"scale": {"spec": "scale.yaml", "variants": [stem]}}
    assert lock["files"] == {name: sha256(data) for name, data in files.items()}


def test_the_summary_counts_every_file_in_the_folder(pack, tmp_path):
    done = invoke("vendor", pack, "ops", "--lang", "c", "--op", "scale", cwd=tmp_path)
    count = len(contents(tmp_path / "ops"))
    assert done.stdout.endswith(f", {count} files\nchanged {count} files\n")


def test_variants_are_taken_by_id_and_stay_chosen(pack, tmp_path):
    ids = [PLAIN, "scale-add_one-negate-workgroupSize64"]
    vendor(pack, tmp_path, "--lang", "ts", *(f"--variant={each}" for each in ids))
    assert vendor(pack, tmp_path)["changed"] == []
    assert json.loads((tmp_path / LOCK).read_text())["ops"] == {
        "scale": {"spec": "scale.yaml", "variants": ids}
    }


def test_output_is_the_same_anywhere(pack, pristine, tmp_path):
    moved = shutil.copytree(pack, tmp_path / "a pack é")
    env = {"PYTHONHASHSEED": 7, "LC_ALL": "C"}
    shadergen("vendor", moved.name, "b", "--lang", "c", "--op", "scale", cwd=tmp_path, env=env)
    assert contents(tmp_path / "b") == contents(pristine)


def test_an_op_without_the_shaders_is_left_out_aloud(pack, tmp_path):
    answer = vendor(pack, tmp_path, "--lang", "c")
    assert answer["ops"] == {"scale": 4}
    assert [each["message"] for each in answer["diagnostics"]] == [
        "left out 1 variant of twin with no SPIR-V; `--shaders wgsl` embeds the other"
    ]
    assert vendor(pack, tmp_path, "--shaders", "wgsl")["ops"] == {"scale": 4, "twin": 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--op", "scal"], "no op `scal`; did you mean `scale`?"),
        (["--op", "twin"], "no variant of twin can be vendored"),
        (["--where", "mode == plain"], "unknown name `plain` in --where; put a string in quotes"),
        (["--where", "mode != '\udcff'"], "--where is not valid Unicode"),
        (["--where", "mode =="], "in `mode ==`"),
        (["--where", "mode == 'other'"], "no variant in the pack matches `mode == 'other'`"),
        (["--op", "scale", "--op", "twin", "--where", "negate"], "no variant of twin in the pack"),
        (["--variant", PLAIN[:-1]], f"no variant `{PLAIN[:-1]}`; did you mean `{PLAIN}`?"),
        (["--variant", PLAIN, "--op", "twin"], "which --op or --where leaves out"),
        (["--variant", PLAIN, "--where", "negate"], "which --op or --where leaves out"),
        (["--variant", PLAIN, "--op", "scale", "--op", "twin"], "no variant of twin is named by"),
        (["--variant", "twin"], "left out 1 variant of twin with no SPIR-V"),
    ],
)
def test_a_bad_choice_writes_nothing(pack, tmp_path, arguments, message):
    assert message in failure(pack, tmp_path / "ops", "--lang", "c", *arguments)
    assert not (tmp_path / "ops").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ops", "give PACK and DEST"),
        ("PACK ops", "give --lang"),
        ("PACK ops --lang ts --shaders spirv", "cannot embed spirv"),
        ("PACK ops --lang rust --prefix my", "--prefix is for --lang c"),
        ("PACK ops --lang c --shaders wgsl --compress", "--compress is for SPIR-V in C"),
        ("PACK ops --lang rust --shaders spirv --compress", "--compress is for SPIR-V in C"),
        ("PACK ops --lang c --prefix ../my", "start with a letter"),
        ("--check ops --force", "takes no --force"),
        ("--check ops --op scale", "give PACK too"),
    ],
)
def test_wrong_usage(pack, tmp_path, arguments, message):
    words = [pack if word == "PACK" else word for word in arguments.split()]
    assert message in invoke("vendor", *words, cwd=tmp_path, status=2).stderr


def test_vendoring_again_touches_only_what_changed(pack, newer_pack, dest):
    before = stamps(dest)
    assert vendor(pack, dest)["changed"] == []
    assert stamps(dest) == before
    outdated = vendor("--check", newer_pack, dest, status=1)["outdated"]
    assert outdated == [
        "shadergen_scale-shaders.inc",
        "shaders/scale/scale-add_one-negate-workgroupSize64.comp",
        "shaders/scale/scale-add_one-workgroupSize64.comp",
    ]
    assert stamps(dest) == before
    assert vendor(newer_pack, dest)["changed"] == [LOCK, *outdated]
    touched = {path for path, stamp in stamps(dest).items() if stamp != before[path]}
    assert touched == {dest / name for name in (LOCK, *outdated)}
    assert vendor("--check", newer_pack, dest)["ok"]


def test_another_language_replaces_the_first(pack, dest, tmp_path):
    (dest / "notes.txt").write_text("mine")
    for where in (dest, tmp_path / "clean"):
        vendor(pack, where, "--lang", "rust", "--op", "twin")
    assert contents(dest) == contents(tmp_path / "clean") | {"notes.txt": b"mine"}


def test_check_names_each_file_without_a_pack_or_tools(dest, tmp_path):
    (dest / "shadergen.h").write_bytes(b"\xff not even text")
    (dest / "shadergen_scale.c").unlink()
    (dest / "shaders/scale/old.comp").write_text("")
    (dest / ".gitattributes").write_text("* linguist-generated\n")
    before = contents(tmp_path)
    bare = {"PATH": tmp_path / "none", "SHADERGEN_TOOLCHAIN_DIR": tmp_path / "none"}
    done = shadergen("vendor", "--check", dest.name, cwd=tmp_path, env=bare, status=1)
    assert done.stderr.splitlines() == [
        f"{dest.name}/shadergen.h: error: edited: this file is not what was vendored",
        f"{dest.name}/shadergen_scale.c: error: missing: this file was vendored, and is gone",
        f"{dest.name}/shaders/scale/old.comp: error: stray: this file was not vendored",
    ]
    assert contents(tmp_path) == before


def test_a_checkout_with_crlf_and_a_bom_is_no_edit(pack, dest):
    for name, data in contents(dest).items():
        (dest / name).write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))
    assert vendor("--check", pack, dest)["ok"]
    assert vendor(pack, dest)["changed"] == []


@pytest.mark.parametrize("arguments", [[], ["--lang", "ts", "--op", "scale"]])
def test_a_hand_edit_is_lost_only_by_force(newer_pack, dest, arguments):
    (dest / "shadergen_scale.h").write_text("// mine")
    before = contents(dest)
    assert "shadergen_scale.h: edited by hand" in failure(newer_pack, dest, *arguments)
    assert contents(dest) == before
    vendor(newer_pack, dest, *arguments, "--force")
    assert vendor("--check", newer_pack, dest)["ok"]


def test_a_missing_file_is_put_back(pack, pristine, dest):
    shutil.rmtree(dest / "licenses")
    assert vendor(pack, dest)["changed"] == ["licenses/scale/LICENSE"]
    assert contents(dest) == contents(pristine)


def test_even_force_spares_a_file_that_was_not_vendored(pack, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("project(mine)")
    message = failure(pack, tmp_path, "--lang", "c", "--force")
    assert "CMakeLists.txt: shadergen did not write this" in message
    assert contents(tmp_path) == {"CMakeLists.txt": b"project(mine)"}


def test_a_variant_for_the_other_dialect_is_left_out_aloud(tmp_path):
    pack = built(tmp_path, replace={SCALE: SCALE + "    dialects: [tint]\n"})
    message = failure(pack, tmp_path / "ops", "--lang", "rust")
    assert "4 variants of scale with no WGSL for naga; `--shaders wgsl` embeds" in message


def test_c_needs_the_maths_library_only_for_a_power(tmp_path):
    for formula, needed in (("factor / n", False), ("factor ** n", True)):
        pack = built(tmp_path, replace={"factor: factor}": f"factor: {formula}}}"})
        vendor(pack, tmp_path / "ops", "--lang", "c")
        files = contents(tmp_path / "ops")
        assert (b"<math.h>" in b"".join(files.values())) == needed
        assert (b"PRIVATE m)" in files["CMakeLists.txt"]) == needed


@pytest.mark.parametrize("name", ["../outside.txt", "OUTSIDE", "link/outside.txt", "a\\..\\b"])
def test_a_lock_cannot_lead_outside_its_folder(pack, dest, tmp_path, name):
    outside = tmp_path / "outside.txt"
    outside.write_text("mine")
    (dest / "link").symlink_to(tmp_path)
    entry = {str(outside) if name == "OUTSIDE" else name: sha256("mine")}
    edit_json(dest / LOCK, lambda lock: lock["files"].update(entry))
    for arguments in ([pack, dest, "--force"], ["--check", dest]):
        message = failure(*arguments)
        assert "not a plain path inside" in message or "this is a link" in message
    assert outside.read_text() == "mine"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "has format 2, and this shadergen reads format 1; upgrade"),
        ('  "files": {', "<<<<<<< HEAD\n", "unresolved merge conflict"),
        ('"files": {', "files\n", "the lock file is damaged"),
        ('"files": {', '"files": {"shadergen.lock": "' + "0" * 64 + '",', "it lists itself"),
        ('"language": "c"', '"language": "ts"', "the lock file is damaged"),
        ('"prefix": "shadergen"', '"prefix": "../up"', "the lock file is damaged"),
    ],
)
def test_a_damaged_or_newer_lock_is_refused(pack, dest, old, new, message):
    (dest / LOCK).write_text((dest / LOCK).read_text().replace(old, new))
    before = contents(dest)
    for arguments in (["--check", dest], [pack, dest, "--lang", "c", "--force"]):
        found = failure(*arguments)
        assert message in found and f"{LOCK}: " in found
    assert contents(dest) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda v: v["passes"][0]["files"]["glsl"].update(path="../LICENSE"), "not a plain path"),
        (lambda v: v["passes"][0]["files"]["spirv"].update(sha256="0" * 64), "does not match"),
        (lambda v: v["passes"][0]["params"]["fields"][1].update(offset=2), "not aligned"),
        (lambda v: v["passes"][0]["params"]["fields"][1].update(name="a;b"), "cannot name"),
        (lambda v: v.update(features=["tensor cores"]), "the manifest is damaged"),
    ],
)
def test_a_damaged_pack_is_refused(pack, tmp_path, change, message):
    copy = shutil.copytree(pack.parent, tmp_path / "project") / "out"
    # Format 1 has each variant written out, and goes through the same checks.
    manifest = expanded(copy) | {"format": 1}
    change(manifest["ops"]["scale"]["variants"][0])
    (copy / "manifest.json").write_text(json.dumps(manifest))
    assert message in failure(copy, tmp_path / "ops", "--lang", "c")
    assert not (tmp_path / "ops").exists()


def test_a_file_is_no_destination(pack):
    assert "not a folder" in failure(pack, pack / "manifest.json", "--lang", "c")


def test_names_that_would_collide_are_refused(tmp_path):
    axes = {"negate: [false, true]": "negate: [false]\n      Mode: [plain]"}
    pack = built(tmp_path, replace=axes)
    for language in ("c", "rust"):
        assert "would both be exported as" in failure(pack, tmp_path / "ops", "--lang", language)


def test_no_c_string_is_too_long_for_msvc(tmp_path):
    requires = f"    requires: [{{test: n > 0, message: {'long ' * 5000}}}]\n"
    pack = built(tmp_path, replace={SCALE: SCALE + requires})
    vendor(pack, tmp_path / "ops", "--lang", "c", "--shaders", "wgsl")
    code = b"\n".join(data for name, data in contents(tmp_path / "ops").items() if "/" not in name)
    assert b'"long long' in code
    assert max(map(len, code.splitlines())) < 4095
