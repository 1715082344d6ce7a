"""What the tests share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SPECS = ROOT / "specs"
TEMPLATES = ROOT / "templates"
COMMAND = [sys.executable, "-m", "shadergen"]


def shadergen(*arguments, cwd=None, env=None, status=0):
    """Run the real command. It must exit with `status` (None for any), and never in a traceback."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert status in (None, done.returncode), done.stdout + done.stderr
    return done


def write(folder, files):
    """Write `{relative path: text}` under a folder, dedented."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return folder


def contents(folder):
    """Every file under a folder, as `{relative path: bytes}`."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
