"""Reading users' files, and remembering what was read."""

from __future__ import annotations

import hashlib
import io
import re
from pathlib import Path

from shadergen import limits
from shadergen.diagnostics import LimitError, Location, ShadergenError

_PLAIN_PATH = re.compile(r"[\w@+-][\w.@+-]*(/[\w@+-][\w.@+-]*)*", re.ASCII)


def sha256(data: bytes | str) -> str:
    raw = data.encode(errors="surrogatepass") if isinstance(data, str) else data
    return hashlib.sha256(raw).hexdigest()


def file_sha256(path: Path) -> str | None:
    """The hash of a file's bytes, or None where there is no such file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_text(path: Path, limit: int = limits.SHADER_BYTES) -> str:
    """UTF-8 text with any BOM dropped and every line ended by a bare newline."""
    try:
        with path.open("rb") as file:
            data = file.read(min(limit, path.stat().st_size) + 1)
    except OSError as error:
        raise ShadergenError(f"cannot read this file: {error.strerror}", Location(path)) from None
    if len(data) > limit:
        raise LimitError(f"this file is over the size limit of {limit:,} bytes", Location(path))
    try:
        return io.StringIO(data.decode("utf-8-sig"), newline=None).read()
    except UnicodeDecodeError as error:
        where = Location(path, data.count(b"\n", 0, error.start) + 1)
        raise ShadergenError("this file is not UTF-8; save it as UTF-8", where) from None


def inside(folder: Path, name: str) -> Path:
    """`folder/name`, for a name from a manifest or lock file, which must not lead outside it."""
    path = folder / name
    if not _PLAIN_PATH.fullmatch(name) or len(name) > 250:
        raise ShadergenError(f"`{name}` is not a plain path inside this folder", Location(folder))
    for part in (path, *path.parents[: name.count("/")]):
        if part.is_symlink():
            raise ShadergenError("this is a link, which shadergen does not follow", Location(part))
    return path


def library_folder() -> Path:
    """The folder that holds the shipped `specs/` and `templates/`: in a wheel, or a checkout."""
    package = Path(__file__).resolve().parent
    return package.parents[1] if package.parent.name == "codegen" else package / "library"


class Inputs:
    """Every file that a piece of work read, and every place where it looked and found none."""

    def __init__(self) -> None:
        self.seen: dict[str, str | None] = {}

    def read(self, path: Path, limit: int = limits.SHADER_BYTES) -> str:
        text = read_text(path, limit)
        self.seen.setdefault(str(path), sha256(text))
        return text

    def find(self, name: str, folders: list[Path], roots: list[Path] | None = None) -> Path | None:
        """The first `folder/name` that exists. It must lie under a root: by default, a folder."""
        if not name.isprintable() or len(name) > 250:
            return None
        allowed = [root.resolve() for root in roots or folders]
        for folder in folders:
            path = folder / name
            if not path.is_file():
                self.seen.setdefault(str(path), None)
            elif any(path.resolve().is_relative_to(root) for root in allowed):
                return path
            else:
                raise OutsideError(f"`{name}` lies outside the search folders; add its own with -I")
        return None


class OutsideError(ShadergenError):
    """A name that leads out of the folders in which it may be looked up."""


def unchanged(seen: dict[str, str | None]) -> bool:
    """Whether the disk still looks as `Inputs.seen` found it."""
    try:
        return all(
            (sha256(read_text(Path(path))) if Path(path).is_file() else None) == digest
            for path, digest in seen.items()
        )
    except (ShadergenError, OSError):
        return False
