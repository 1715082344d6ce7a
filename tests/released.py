"""The last release, taken from this repository's history, to run beside today's code."""

import io
import os
import subprocess
import sys
import tarfile

from filelock import FileLock

from support import ROOT

COMMIT = "887461a"


def check_out(run_folder):
    """The release's files, unpacked once for a whole test run."""
    folder = run_folder / "released"
    with FileLock(run_folder / "released.lock"):
        if not folder.exists():
            archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
            with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                files.extractall(folder, filter="data")
    return folder


def python(release, *arguments, cwd=None):
    """What Python prints with the release's package in place of today's."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(release / "codegen")},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
