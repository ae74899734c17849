from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from .errors import DenkdError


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
