"""The files of a new project, and writing them without overwriting any."""

from __future__ import annotations

import importlib.metadata
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from shadergen.diagnostics import Location, ShadergenError
from shadergen.files import file_sha256, naming, read_text, sha256
from shadergen.project.library import op_files

WriteResult = Literal["wrote", "same", "kept"]

_HERE = Path(__file__).parent
_SCHEMA = "spec.schema.json"
_IGNORED = "/out/\n__pycache__/\n"
# Nothing here means anything to YAML in quotes, or to an Actions expression.
_PLAIN_URL = re.compile(r"[\w+:/@.%~-]+", re.ASCII)


def project_files(ops: Sequence[str], schema: str) -> dict[str, str]:
    """A project that holds these library ops, or else the starter op."""
    files = {name: text for op in ops for name, text in op_files(op).items()} or _starter()
    for name, text in files.items():
        if name.startswith("specs/") and name.endswith(".yaml"):
            body = re.sub(r"\A# yaml-language-server:.*\n", "", text)
            files[name] = f"# yaml-language-server: $schema=../{_SCHEMA}\n{body}"
    workflow = read_text(_HERE / "workflow.yml").replace('URL: ""', f'URL: "{_own_url()}"')
    return files | {
        _SCHEMA: schema,
        ".gitignore": _IGNORED,
        ".github/workflows/shaders.yml": workflow,
    }


def write_new(folder: Path, files: Mapping[str, str]) -> dict[str, WriteResult]:
    """Write the files that are not there yet, and say what became of each."""
    for name in files:
        parent = next(parent for parent in (folder / name).parents if parent.exists())
        if not parent.is_dir():
            raise ShadergenError("the project needs a folder, and this is a file", Location(parent))
    return {name: _write(folder / name, text.encode()) for name, text in files.items()}


def _write(path: Path, data: bytes) -> WriteResult:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.open("xb").close()
    except FileExistsError:
        return "same" if file_sha256(path) == sha256(data) else "kept"
    try:
        with naming(path):
            path.write_bytes(data)
    except BaseException:
        # The next `init` would keep a part of a file as the user's own.
        path.unlink()
        raise
    return "wrote"


def _starter() -> dict[str, str]:
    root = _HERE / "starter"
    paths = sorted(path for path in root.glob("*/*") if path.is_file())
    return {path.relative_to(root).as_posix(): read_text(path) for path in paths}


def _own_url() -> str:
    """The git URL and commit that pip installed this shadergen from, if it did."""
    try:
        record = importlib.metadata.distribution("shadergen").read_text("direct_url.json")
        origin = json.loads(record or "{}")
        url = f"{origin['vcs_info']['vcs']}+{origin['url']}@{origin['vcs_info']['commit_id']}"
    except (importlib.metadata.PackageNotFoundError, KeyError):
        return ""
    return url if _PLAIN_URL.fullmatch(url) else ""
