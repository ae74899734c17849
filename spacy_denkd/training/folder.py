"""The folder of a run. docs/formats.md has its layout."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from glob import escape
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..errors import DenkdError, check_format
from ..files import write_json

FORMAT_VERSION = 1
_LOCK = ".denkd-lock"
# The file that marks a folder as each command's own.
_MARKERS = {"train": "denkd-run.json", "experiment": "denkd-experiment.json"}


def check_folder(folder: Path, command: str = "train") -> None:
    """Refuse a place that is neither free nor an earlier run's."""
    marker = _MARKERS[command]
    if (folder / marker).is_file():
        read_state(folder, command)
    elif folder.exists() and (
        not folder.is_dir()
        or any(not path.name.startswith((_LOCK, f".{marker}.")) for path in folder.iterdir())
    ):
        raise DenkdError(
            f"{folder} exists and `denkd {command}` did not make it. Name a new folder."
        )


@contextmanager
def claimed(folder: Path, command: str = "train") -> Iterator[None]:
    """Make the folder ours, and keep a second run out of it meanwhile."""
    check_folder(folder, command)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout as error:
        raise DenkdError(f"Another run is using {folder}. Wait, or name a new folder.") from error
    with lock:
        write_json(folder / _MARKERS[command], read_state(folder, command))
        yield


def read_state(folder: Path, command: str = "train") -> dict[str, Any]:
    path = folder / _MARKERS[command]
    if not path.exists():
        return {"format": FORMAT_VERSION}
    try:
        state = json.loads(path.read_text(encoding="utf-8"))
        version = int(state["format"])
    except (ValueError, KeyError, TypeError) as error:
        raise DenkdError(f"{path} is damaged. Name a new folder.") from error
    check_format(str(path), version, FORMAT_VERSION)
    return state


def update_state(folder: Path, **values: Any) -> None:
    write_json(folder / _MARKERS["train"], read_state(folder) | values)


def clear_leftovers(output: Path) -> None:
    """Remove what a killed run had half written under `output`'s temporary names."""
    for path in output.parent.glob(f".{escape(output.name)}.*"):
        shutil.rmtree(path, ignore_errors=True)
