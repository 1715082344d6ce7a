"""Reading users' files, and remembering what was read."""

# ruff: noqa: PTH113, PTH114

from __future__ import annotations

import contextlib
import hashlib
import io
import os
import re
import stat
from collections.abc import Iterator, Mapping, Set
from pathlib import Path

from shadergen import limits
from shadergen.diagnostics import LimitError, Location, ShadergenError

_PATH_LENGTH = 260
_PLAIN_PATH = re.compile(r"[\w@+-][\w.@+-]*(/[\w@+-][\w.@+-]*)*", re.ASCII)


def sha256(data: bytes | str) -> str:
    raw = data.encode(errors="surrogatepass") if isinstance(data, str) else data
    return hashlib.sha256(raw).hexdigest()


def file_sha256(path: Path | str) -> str | None:
    """The hash of a file's bytes, or None where there is no such file."""
    if not os.path.isfile(path):
        return None
    with Path(path).open("rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_text(path: Path, limit: int = limits.SHADER_BYTES) -> str:
    """UTF-8 text with any BOM dropped and every line ended by a bare newline."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ShadergenError("this is not a regular file", Location(path))
        with path.open("rb") as file:
            data = file.read(min(limit, status.st_size) + 1)
    except OSError as error:
        raise ShadergenError(f"cannot read this file: {error.strerror}", Location(path)) from None
    if len(data) > limit:
        raise LimitError(f"this file is over the size limit of {limit:,} bytes", Location(path))
    try:
        return io.StringIO(data.decode("utf-8-sig"), newline=None).read()
    except UnicodeDecodeError as error:
        where = Location(path, error.object.count(b"\n", 0, error.start) + 1)
        raise ShadergenError("this file is not UTF-8; save it as UTF-8", where) from None


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Give this path to a system error that has none, such as a full disk's."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


def write_whole(path: Path, data: bytes) -> None:
    """Replace a file in one step, so that a full disk or a kill leaves what it held before."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ShadergenError("this is not a regular file", Location(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        partial.write_bytes(data)
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def refuse_merge_conflict(path: Path, way_out: str) -> None:
    """Check that a file holds none of the markers that Git leaves for a conflict."""
    with contextlib.suppress(OSError), path.open("rb") if path.is_file() else io.BytesIO() as file:
        for number, line in enumerate(file, 1):
            if line.startswith(b"<<<<<<< "):
                message = "this file has an unresolved merge conflict"
                raise ShadergenError(message, Location(path, number), [way_out])


def is_plain_path(name: str) -> bool:
    """Whether a name is a relative path that goes only downward, on any system."""
    return len(name) <= _PATH_LENGTH and bool(_PLAIN_PATH.fullmatch(name))


def inside(folder: Path, name: str) -> Path:
    """The path of a name from a manifest or lock file, which must not lead outside its folder."""
    if not is_plain_path(name):
        raise ShadergenError(f"`{name}` is not a plain path inside this folder", Location(folder))
    path = str(folder)
    for part in name.split("/"):
        path += os.sep + part
        if os.path.islink(path):
            message = "this is a link, which shadergen does not follow"
            raise ShadergenError(message, Location(Path(path)))
    return folder / name


def lies_under(path: Path, folders: Set[Path]) -> bool:
    """Whether a path is one of these, or is inside one. The time does not grow with their count."""
    return path in folders or any(parent in folders for parent in path.parents)


def path_from(folder: Path, path: Path) -> Path | None:
    """An absolute path relative to a folder, or None if it lies elsewhere.

    Either may have been spelt through a link, as /tmp is one on macOS.
    """
    if path.is_relative_to(folder):
        return path.relative_to(folder)
    real = Path(os.path.realpath(folder))
    for each in (Path(os.path.realpath(path.parent), path.name), Path(os.path.realpath(path))):
        if each.is_relative_to(real):
            return each.relative_to(real)
    return None


def library_folder() -> Path:
    """The folder that holds the shipped `specs/` and `templates/`: in a wheel, or a checkout."""
    package = Path(__file__).resolve().parent
    return package.parents[1] if package.parent.name == "codegen" else package / "library"


def _digest(path: str, text: str) -> str:
    return sha256(f"{os.path.realpath(path)}\0{text}")


class Inputs:
    """Every file that a piece of work read, and every place where it looked and found none.

    `seen` holds a digest of each file's text and of where its path really leads. A file that is
    absent has None, and one that was refused as a link to elsewhere has the empty string.
    """

    def __init__(self) -> None:
        self.seen: dict[str, str | None] = {}
        self._texts: dict[Path, str] = {}

    def read(self, path: Path, limit: int = limits.SHADER_BYTES) -> str:
        """The same text each time, so that a save during a build cannot mix two versions."""
        if path not in self._texts:
            self._texts[path] = read_text(path, limit)
            self.seen.setdefault(str(path), _digest(str(path), self._texts[path]))
        return self._texts[path]

    def find(self, name: str, folders: list[Path], roots: list[Path] | None = None) -> Path | None:
        """The first `folder/name` that exists. It must lie under a root: by default, a folder."""
        if not name.isprintable() or len(name) > _PATH_LENGTH:
            return None
        for folder in folders:
            path = folder / name
            if os.path.isfile(path):
                target, allowed = path.resolve(), roots or folders
                # Resolving the roots is slow, and is needed only where one of them is a link.
                if lies_under(target, set(allowed)) or any(
                    target.is_relative_to(root.resolve()) for root in allowed
                ):
                    return path
                self.seen.setdefault(str(path), "")
                raise OutsideError(f"`{name}` lies outside the search folders; add its own with -I")
            self.seen.setdefault(str(path), None)
        return None


class OutsideError(ShadergenError):
    """A name that leads out of the folders in which it may be looked up."""


class Disk:
    """The input files as they are now. Ops share most of theirs, so each is read only once."""

    def __init__(self) -> None:
        self._digests: dict[str, str | None] = {}

    def matches(self, seen: Mapping[str, str | None]) -> bool:
        """Whether the disk still looks as `Inputs.seen` found it."""
        try:
            # A link that was refused is looked at afresh by every build.
            return all(known != "" and self._now(path) == known for path, known in seen.items())
        except ShadergenError:
            return False

    def _now(self, path: str) -> str | None:
        if path not in self._digests:
            self._digests[path] = (
                _digest(path, read_text(Path(path))) if os.path.isfile(path) else None
            )
        return self._digests[path]


def check_format(found: int, what: str, where: Location, newest: int = 1) -> None:
    """Refuse a file of a format that no release up to this one wrote. `what` names its kind."""
    if not 1 <= found <= newest:
        known = "format 1" if newest == 1 else f"formats 1 to {newest}"
        advice = "; upgrade shadergen" if found > newest else ""
        message = f"this {what} has format {found}, and this shadergen reads {known}{advice}"
        raise ShadergenError(message, where)
