import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from ..errors import DenkdError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name to write a file or folder under. It becomes `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _scratch(path) as folder:
        new = folder / "new"
        try:
            yield new
        except OSError as error:
            if not error.filename or folder.name in str(error.filename):
                error.filename = str(path)
            raise
        if path.is_dir() and not new.is_dir():
            raise DenkdError(f"{path} is a folder. Name a file to write.")
        keep_modes(path, new)
        if path.is_dir():
            path.rename(folder / "old")
        new.replace(path)


def keep_modes(old: Path, new: Path) -> None:
    """What its owner has closed to others stays closed."""
    for path in [new, *new.rglob("*")]:
        before = old / path.relative_to(new)
        if before.exists() and before.is_dir() == path.is_dir():
            shutil.copymode(before, path)


@contextmanager
def _scratch(path: Path) -> Iterator[Path]:
    """A folder beside `path`. Its name is fixed, so it takes the place of a killed command's."""
    folder = path.with_name(f".{path.name}.partial")

    def empty() -> None:
        if (folder / "old").is_dir() and not path.exists():  # stopped between the two renames
            (folder / "old").rename(path)
        for part in list(folder.iterdir()):
            if part.is_dir():
                shutil.rmtree(part)
            elif part.name != "lock":
                part.unlink()

    folder.mkdir(mode=0o700, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / "lock", timeout=0))
        except Timeout:  # another command is writing the same path
            name = stack.enter_context(TemporaryDirectory(dir=path.parent, prefix=folder.name))
            yield Path(name)
            return
        try:
            empty()
            yield folder
        finally:
            empty()
            stack.close()
            with suppress(OSError):
                (folder / "lock").unlink(missing_ok=True)
                folder.rmdir()


def lock_of(output: Path) -> BaseFileLock:
    output.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(output.with_name(f".{output.name}-lock"))


@contextmanager
def alone(output: Path) -> Iterator[None]:
    """Two commands on one output would share the work that each keeps for resuming."""
    lock = lock_of(output)
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise DenkdError(f"Another command is writing {output}. Wait, or name another.") from error
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text + "\n", encoding="utf-8")


def write_json(path: Path, data: Any) -> None:
    write_text(path, json.dumps(data, indent=2, ensure_ascii=False))


def megabytes(folder: Path) -> int:
    size = 0
    for path in folder.rglob("*"):
        with suppress(OSError):  # another run may be changing it
            size += path.stat().st_size if path.is_file() else 0
    return round(size / 1e6)
