import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from glob import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import BaseFileLock, FileLock

from ..errors import DenkdError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name to write a file or folder under. It becomes `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        new = Path(folder, "new")
        yield new
        if path.is_dir():
            if not new.is_dir():
                raise DenkdError(f"{path} is a folder. Name a file to write.")
            path.rename(Path(folder, "old"))
        new.replace(path)


def clear_leftovers(output: Path) -> None:
    """Remove what a killed run had half written under `output`'s temporary names."""
    for path in output.parent.glob(f".{escape(output.name)}.*"):
        shutil.rmtree(path, ignore_errors=True)


def lock_of(output: Path) -> BaseFileLock:
    output.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(output.with_name(f".{output.name}-lock"))


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text + "\n", encoding="utf-8")


def write_json(path: Path, data: Any) -> None:
    write_text(path, json.dumps(data, indent=2, ensure_ascii=False))


def megabytes(folder: Path) -> int:
    return round(sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6)
