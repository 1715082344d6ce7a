"""Tools, disks and processes that fail. Each fault is injected into a real build."""

import contextlib
import ctypes
import itertools
import multiprocessing
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest

from shadergen.diagnostics import ShadergenError
from shadergen.pack.reader import Pack
from shadergen.toolchain import locate
from support import COMMAND, contents, write
from support.inprocess import invoke, report

TEMPLATES = {
    "wgsl": "const n = {{ n }};\n@compute @workgroup_size(1) fn main() {}\n",
    "glsl": "layout(local_size_x = 1) in;\nvoid main() { int n{{ n }} = {{ n }}; }\n",
}
# What each tool is given, and the variable that can put a faulty one in its place.
TOOLS = {
    "glslc": ("glsl", "glslc"),
    "glslangValidator": ("glsl", "glslangValidator"),
    "spirv-val": ("glsl", "spirv-val"),
    "naga": ("wgsl", "naga"),
    "tint": ("wgsl", "node"),
}
# Until the file `mended` exists, the tool does as the fault says. `real` is the true tool.
WRAPPER = """#!/bin/sh
real() {{ "{real}" "$@"; }}
outputs() {{ ls *.spv *.wgsl.json 2>/dev/null; }}
case "$*" in *--version) exec "{real}" "$@";; esac
[ -e "{folder}/mended" ] && exec "{real}" "$@"
echo $$ >> "{folder}/pids"
{fault}
"""
FAULTS = {
    "writes nothing": "exit 0",
    "writes empty files": 'real "$@" >/dev/null 2>&1; for f in $(outputs); do : > $f; done',
    "writes junk": 'real "$@" >/dev/null 2>&1; for f in $(outputs); do echo junk > $f; done; '
    "echo junk",
    "floods": "yes error",
    "hangs": 'sleep 600 & echo $! >> "$(dirname "$0")/pids"; wait',
}
EXPLANATIONS = {"floods": "more than the limit", "hangs": "hung"}


def project(folder, values, languages=("wgsl", "glsl"), name="op"):
    files = {f"specs/{name}.{language}.jinja": TEMPLATES[language] for language in languages}
    files[f"specs/{name}.yaml"] = f"name: {name}\naxes: {{n: {list(values)}}}\ntemplate: {name}\n"
    return write(folder, files)


def tree(folder):
    """Every file with its bytes, and every folder."""
    folders = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_dir()}
    return contents(folder), folders


def clean_build(folder):
    shutil.rmtree(folder / "clean", ignore_errors=True)
    invoke("build", "-o", "clean", cwd=folder)
    return tree(folder / "clean")


def faulty(folder, tool, fault):
    """A project for the tool, and the options of a build in which it misbehaves."""
    language, program = TOOLS[tool]
    project(folder, [101, 202, 303], [language])
    path = folder / "tool"
    path.write_text(WRAPPER.format(real=locate.program(program), folder=folder, fault=fault))
    path.chmod(0o755)
    env = {locate.VARIABLES[program]: str(path), "SHADERGEN_CACHE_DIR": str(folder / "cache")}
    flags = {"naga": "--skip tint", "tint": "--skip naga", "spirv-val": ""}
    return ["build", "-j", "1", *flags.get(tool, f"--compiler {tool}").split()], env


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


def start(*arguments, cwd, env=None, before=None):
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=before,
    )


def finish(process, status):
    output = process.communicate()[0]
    assert process.returncode == status, output
    assert "Traceback" not in output
    return output


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("tool", TOOLS)
def test_a_faulty_tool_fails_the_build_and_is_not_cached(tmp_path, tool, fault):
    arguments, env = faulty(tmp_path, tool, FAULTS[fault])
    # The true glslc runs before spirv-val, and needs its time.
    seconds = 6 if tool == "spirv-val" else 2
    impatient = {"SHADERGEN_TOOL_TIMEOUT": seconds} if fault == "hangs" else {}
    if impatient:
        # Asking for the version must not be what runs out of time.
        warm = project(tmp_path / "warm", [0], [TOOLS[tool][0]])
        (tmp_path / "mended").touch()
        invoke(*arguments, cwd=warm, env=env)
        (tmp_path / "mended").unlink()
    (error,) = report(*arguments, cwd=tmp_path, env=env | impatient, status=1)["diagnostics"]
    assert error["message"].startswith(f"{tool} ")
    assert error["message"].endswith("101")
    assert EXPLANATIONS.get(fault, "") in error["message"]
    assert len(str(error)) < 2000
    assert not (tmp_path / "out").exists()
    wait_until(lambda: not any(map(alive, (tmp_path / "pids").read_text().split())))

    (tmp_path / "mended").touch()
    assert report(*arguments, cwd=tmp_path, env=env)["validated"] == 3


@pytest.mark.parametrize("tool", TOOLS)
def test_a_crash_in_mid_batch_names_the_shader_that_caused_it(tmp_path, tool):
    crash = "ulimit -c 0; kill -SEGV $$"
    fault = {
        "glslc": f'real "$@"; rm 1.comp.spv 2.comp.spv; {crash}',
        "tint": f'real "$@"; rm 1.wgsl.json 2.wgsl.json; {crash}',
    }.get(tool, f'for f; do grep -rqs 202 -- "$f" && {{ {crash}; }}; done; real "$@"')
    arguments, env = faulty(tmp_path, tool, fault)
    (error,) = report(*arguments, cwd=tmp_path, env=env, status=1)["diagnostics"]
    assert error["message"].startswith(f"{tool} crashed")
    assert error["message"].endswith("202")
    assert not (tmp_path / "out").exists()


def test_a_tool_that_shows_no_progress_gets_time_for_its_whole_batch(tmp_path):
    _, env = faulty(tmp_path, "naga", '[ "$1" != --bulk-validate ] || sleep 2; real "$@"')
    write(tmp_path, {f"s/{n}.wgsl": f"const n = {n};" for n in range(400)})
    env["SHADERGEN_TOOL_TIMEOUT"] = 1.9
    assert report("check", "s", "-j", 1, "--skip", "tint", cwd=tmp_path, env=env)["checked"] == 400


@pytest.mark.parametrize("skip", [[], ["--skip", "spirv-val"]])
def test_spirv_that_is_cut_short_is_never_shipped(tmp_path, skip):
    arguments, env = faulty(tmp_path, "glslc", 'real "$@"; truncate -s -4 1.comp.spv')
    assert "202" in invoke(*arguments, *skip, cwd=tmp_path, env=env, status=1).stderr


@pytest.fixture
def edited(tmp_path):
    """A built pack, and specs that have since lost an op, gained one and changed a third."""
    project(tmp_path, [1], name="gone")
    project(tmp_path, [1, 2])
    invoke("build", cwd=tmp_path)
    (tmp_path / "specs/gone.yaml").unlink()
    project(tmp_path, [2], ["wgsl"], name="new")
    write(tmp_path, {"specs/op.glsl.jinja": TEMPLATES["glsl"].replace("int n", "int m")})
    return tmp_path


def build_until(step, number, folder, out):
    """Build, and send this process a signal just before its step-th change to `out`."""
    steps = itertools.count()

    def hook(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        changes = writes or event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir")
        # shutil.rmtree names what it removes relative to a descriptor.
        ours = str(arguments[0]).startswith((out, "journal")) if changes else False
        if ours and next(steps) == step:
            os.kill(os.getpid(), number)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.addaudithook(hook)
    os._exit(invoke("build", "-o", out, cwd=folder, status=None).exit_code)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=lambda n: n.name)
def test_a_signal_before_any_write_leaves_nothing_that_passes_for_a_pack(edited, number):
    old, new = tree(edited / "out"), clean_build(edited)
    # The build after the signal is of other specs again, so that what it wrote must be removed.
    later = project(edited / "later", [1, 2])
    expected = clean_build(later)
    for step in itertools.count():
        out = edited / f"out{step}"
        shutil.copytree(edited / "out", out)
        arguments = (step, number, edited, out.name)
        child = multiprocessing.get_context("fork").Process(target=build_until, args=arguments)
        child.start()
        child.join()
        if child.exitcode == 0:
            break
        assert child.exitcode == (-number if number == signal.SIGKILL else 1)
        if (out / "manifest.json").exists():
            left = {name: data for name, data in contents(out).items() if name[0] != "."}
            assert left in (old[0], new[0])
        else:
            with pytest.raises(ShadergenError, match="no pack here"):
                Pack(out)
        folder, wanted = (
            (later, expected) if step % 2 == (number == signal.SIGINT) else (edited, new)
        )
        invoke("build", "-o", out, cwd=folder)
        assert tree(out) == wanted
    assert step > 15
    assert tree(out) == new


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=lambda n: n.name)
def test_a_signal_while_a_tool_runs_keeps_the_last_pack(tmp_path, number):
    # The tool goes on until shadergen has gone.
    arguments, env = faulty(tmp_path, "glslc", "while kill -0 $PPID; do sleep 0.05; done")
    invoke(*arguments, "--set", "n=101", cwd=tmp_path)
    before = tree(tmp_path / "out")
    env["TMPDIR"] = str(tmp_path)

    def interruptible():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    build = start(*arguments, cwd=tmp_path, env=env, before=interruptible)
    wait_until((tmp_path / "pids").exists)
    build.send_signal(number)
    finish(build, -number if number == signal.SIGKILL else 1)
    assert tree(tmp_path / "out") == before
    if number == signal.SIGINT:
        assert not [path for path in tmp_path.glob("shadergen-*") if path.is_dir()]
    (tmp_path / "mended").touch()
    invoke(*arguments, cwd=tmp_path, env=env)
    assert tree(tmp_path / "out") == clean_build(tmp_path)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP], ids=lambda n: n.name)
def test_a_hung_tool_does_not_outlive_a_build_that_is_told_to_end(tmp_path, number):
    arguments, env = faulty(tmp_path, "glslc", FAULTS["hangs"])
    env["TMPDIR"] = str(tmp_path)
    pids = tmp_path / "pids"
    build = start(
        *arguments, cwd=tmp_path, env=env, before=lambda: signal.signal(number, signal.SIG_DFL)
    )
    wait_until(lambda: pids.exists() and len(pids.read_text().split()) == 2)
    build.send_signal(number)
    finish(build, -number)
    wait_until(lambda: not any(map(alive, pids.read_text().split())))
    assert not [path for path in tmp_path.glob("shadergen-*") if path.is_dir()]


def test_a_hung_tool_does_not_outlive_a_build_that_is_killed(tmp_path):
    arguments, env = faulty(tmp_path, "glslc", FAULTS["hangs"])
    pids = tmp_path / "pids"
    build = start(*arguments, cwd=tmp_path, env=env | {"TMPDIR": str(tmp_path)})
    wait_until(lambda: pids.exists() and len(pids.read_text().split()) == 2)
    assert all(map(alive, pids.read_text().split()))
    build.kill()
    finish(build, -signal.SIGKILL)
    wait_until(lambda: not any(map(alive, pids.read_text().split())))


@pytest.mark.parametrize("validated", [True, False], ids=["in the pack", "in a tool's folder"])
def test_a_full_disk_keeps_the_last_pack(edited, validated):
    before = tree(edited / "out")
    env = {"SHADERGEN_CACHE_DIR": str(edited / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    if validated:
        invoke("build", "-o", "warm", cwd=edited, env=env)

    def fill():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    output = finish(start("build", cwd=edited, env=env, before=fill), 1)
    assert output.startswith("out: error: File too large" if validated else "error: ")
    assert tree(edited / "out") == before
    invoke("build", cwd=edited, env=env)
    assert tree(edited / "out") == clean_build(edited)


def obey_permissions():
    """Root ignores them until it gives up CAP_DAC_OVERRIDE."""
    if os.geteuid() == 0:
        drop_capability, dac_override = 24, 1
        assert ctypes.CDLL(None).prctl(drop_capability, dac_override) == 0


@contextlib.contextmanager
def read_only(folder):
    folder.chmod(0o555)
    yield
    folder.chmod(0o755)


@pytest.mark.parametrize("name", ["out", "out/glsl/op", "out/wgsl/gone"])
def test_a_read_only_folder_keeps_the_last_pack(edited, name):
    before, expected = tree(edited / "out"), clean_build(edited)
    with read_only(edited / name):
        output = finish(start("build", cwd=edited, before=obey_permissions), 1)
    assert output.startswith(name)
    assert "Permission denied" in output
    assert tree(edited / "out") == before
    invoke("build", cwd=edited)
    assert tree(edited / "out") == expected


def test_a_read_only_cache_costs_only_time(tmp_path):
    (project(tmp_path, [1], ["glsl"]) / "cache").mkdir()
    env = {"SHADERGEN_CACHE_DIR": "cache"}
    with read_only(tmp_path / "cache"):
        finish(start("build", cwd=tmp_path, env=env, before=obey_permissions), 0)
    assert not contents(tmp_path / "cache")
    assert tree(tmp_path / "out") == clean_build(tmp_path)


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:-1] + bytes([b[-1] ^ 1]), None],
    ids=["empty", "torn", "one bit", "another entry's"],
)
def test_a_corrupt_cache_entry_is_a_miss(tmp_path, damage):
    env = {"SHADERGEN_CACHE_DIR": tmp_path / "cache"}
    invoke("build", cwd=project(tmp_path, [1, 2], ["glsl"]), env=env)
    expected = tree(tmp_path / "out")
    entries = {path: path.read_bytes() for path in (tmp_path / "cache").glob("?/*")}
    others = [*entries.values()]
    for index, (path, data) in enumerate(entries.items()):
        path.write_bytes(damage(data) if damage else others[index - 1])
    shutil.rmtree(tmp_path / "out")
    assert report("build", cwd=tmp_path, env=env)["validated"] == 2
    assert tree(tmp_path / "out") == expected
    assert report("build", cwd=tmp_path, env=env)["rebuilt"] == []


def test_builds_at_once_share_a_pack_and_a_cache(tmp_path):
    folders = [project(tmp_path / str(n), range(n, n + 20), ["glsl"]) for n in (0, 10, 15)]
    env = {"SHADERGEN_CACHE_DIR": str(tmp_path / "cache")}
    outs = [tmp_path / "out", tmp_path / "out", tmp_path / "other"]
    builds = [start("build", "-o", o, cwd=f, env=env) for f, o in zip(folders, outs, strict=True)]
    for build in builds:
        finish(build, 0)
    *rivals, other = map(clean_build, folders)
    assert tree(tmp_path / "out") in rivals
    assert tree(tmp_path / "other") == other


def test_a_build_waits_for_the_one_that_holds_the_pack(tmp_path):
    gate = 'until [ -e "$(dirname "$0")/mended" ]; do sleep 0.05; done; real "$@"'
    arguments, env = faulty(tmp_path, "glslc", gate)
    first = start(*arguments, cwd=tmp_path, env=env)
    wait_until((tmp_path / "pids").exists)
    # Its own temporary folder must not give it a lock of its own.
    second = start("build", "--set", "n=202", cwd=tmp_path, env={"TMPDIR": str(tmp_path)})
    with contextlib.suppress(subprocess.TimeoutExpired):
        second.wait(2)
    (tmp_path / "mended").touch()
    finish(first, 0)
    finish(second, 0)
    invoke("build", "--set", "n=202", "--check", cwd=tmp_path)


@pytest.mark.heavy
def test_2000_variants_build_with_64_descriptors(tmp_path):
    def restrict():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    project(tmp_path, range(2000))
    env = {"SHADERGEN_CACHE_DIR": str(tmp_path / "cache")}
    output = finish(start("build", "-j", 64, cwd=tmp_path, env=env, before=restrict), 0)
    assert "2,000 variants, 2,000 WGSL and 2,000 GLSL shaders" in output
    assert len(list((tmp_path / "out/spirv/op").iterdir())) == 2000


def test_a_build_leaves_other_files_alone(edited):
    theirs = {"notes.txt": "a", "wgsl/gone/mine.wgsl": "b", "glsl/mine/x.comp": "c"}
    write(edited / "out", theirs)
    invoke("build", cwd=edited)
    expected = clean_build(edited)[0] | {name: text.encode() for name, text in theirs.items()}
    assert contents(edited / "out") == expected


@pytest.mark.parametrize("name", ["manifest.json", "build.json", "glsl/op/*"])
def test_a_build_overwrites_no_file_that_it_did_not_write(tmp_path, name):
    clean_build(project(tmp_path, [1], ["glsl"]))
    (path,) = (tmp_path / "clean").glob(name)
    name = path.relative_to(tmp_path / "clean").as_posix()
    write(tmp_path / "out", {name: '{"mine": true}'})
    refusal = invoke("build", cwd=tmp_path, status=1).stderr
    assert refusal.startswith(f"out/{name}: error: shadergen did not write this")
    assert contents(tmp_path / "out") == {name: b'{"mine": true}'}


def test_a_build_follows_no_link_or_record_out_of_its_own_files(edited):
    theirs = write(edited / "theirs", {"keep.wgsl": "mine"})
    write(edited / "out", {"README.md": "mine", ".shadergen-staging/journal": "README.md"})
    record = edited / "out/build.json"
    sound = record.read_text()
    record.write_text(sound.replace('"files": [', '"files": ["wgsl/../../theirs/keep.wgsl",'))
    assert "not a plain path" in invoke("build", cwd=edited, status=1).stderr
    record.write_text(sound.replace('"files": [', '"files": ["README.md",'))
    (edited / "out/wgsl/new").symlink_to(theirs)
    assert "this is a link" in invoke("build", cwd=edited, status=1).stderr
    (edited / "out/wgsl/new").unlink()
    invoke("build", cwd=edited)
    assert contents(theirs) == {"keep.wgsl": b"mine"}
    assert (edited / "out/README.md").read_text() == "mine"
