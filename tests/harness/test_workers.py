"""The processes of `shadergen test`: none outlives its parent, and none prints a traceback."""

import json
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import COMMAND, shadergen, write

FILES = {
    "copy.yaml": """
        name: copy
        inputs: {x: {dtype: u32, shape: [n]}}
        outputs: {y: {dtype: u32, shape: [n]}}
        tunables: {workgroupSize: [1, 2]}
        requires: [n <= 2]
        template: copy
        reads: [x]
        writes: [y]
        workgroups: n
        reference: copy_reference.py:reference
        """,
    "copy.glsl.jinja": """
        layout(local_size_x = {{ workgroupSize }}) in;
        {{ env.glsl.resourceDeclarations }}
        void main() {
            if (gl_LocalInvocationIndex == 0) y[gl_WorkGroupID.x] = x[gl_WorkGroupID.x];
        }
        """,
}
# A reference runs in the worker, so it can stand in for a kernel that never returns.
STUCK = """
    import ctypes, os, pathlib
    def reference(x):
        pathlib.Path("worker.tmp").write_text(str(os.getpid()))
        os.rename("worker.tmp", "worker")
        ctypes.CDLL(None).sleep(600)
    """
# The harness meets this object only after the reference has returned.
SURPRISE = """
    class Outputs(dict):
        def get(self, name):
            raise RuntimeError("nobody expects this")
    def reference(x, workgroupSize):
        return Outputs() if workgroupSize == 1 else x
    """


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stuck_worker_ends_with_its_parent(tmp_path, number):
    write(tmp_path, FILES | {"copy_reference.py": STUCK})
    command = [*COMMAND, "test", "copy.yaml", "--backend", "sanitizer", "-j", "1"]
    with subprocess.Popen(command, cwd=tmp_path) as parent:
        try:
            wait_for(lambda: (tmp_path / "worker").exists() or parent.poll() is not None)
            worker = int((tmp_path / "worker").read_text())
            assert is_running(worker)
        finally:
            parent.send_signal(number)
    wait_for(lambda: not is_running(worker))


def test_an_exception_in_a_worker_is_located_and_fails_one_variant(tmp_path):
    write(tmp_path, FILES | {"copy_reference.py": SURPRISE})
    options = ["--backend", "vulkan", "-j", "1", "--format", "json"]
    answer = json.loads(shadergen("test", "copy.yaml", *options, cwd=tmp_path, status=1).stdout)
    assert [(row["status"], row["message"]) for row in answer["results"]] == [
        ("failed", "Python raised RuntimeError: nobody expects this"),
        ("passed", ""),
    ]
    (error,) = answer["diagnostics"]
    assert (error["file"], error["line"]) == ("copy_reference.py", 3)
