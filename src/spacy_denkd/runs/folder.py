"""The folder of a run. docs/formats.md has its layout."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..errors import DenkdError, check_format
from ..support.files import write_json
from .methods import ROLES

VERSIONS = {"train": 1, "experiment": 2}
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
        update_state(folder, command)
        yield


def read_state(folder: Path, command: str = "train") -> dict[str, Any]:
    path = folder / _MARKERS[command]
    if not path.exists():
        return {"format": VERSIONS[command]}
    try:
        state = json.loads(path.read_text(encoding="utf-8"))
        version = int(state["format"])
    except (ValueError, KeyError, TypeError) as error:
        raise DenkdError(f"{path} is damaged. Name a new folder.") from error
    check_format(str(path), version, VERSIONS[command])
    return state


def update_state(folder: Path, command: str = "train", **values: Any) -> None:
    write_json(folder / _MARKERS[command], read_state(folder, command) | values)


def record_outputs(
    folder: Path, outputs: Mapping[str, Path], seconds: Mapping[str, float], machine: Any
) -> None:
    """Say where a run's pipelines are, for `denkd evaluate`. The folder may be moved."""
    state, root, places = read_state(folder), folder.resolve(), {}
    for role, path in outputs.items():
        path = path.resolve()
        places[role] = str(path.relative_to(root) if path.is_relative_to(root) else path)
    if "model" not in outputs:  # it ran only some of its stages
        places = state.get("outputs", {}) | places
    timed = {"seconds": {**state.get("seconds", {}), **seconds}, "machine": machine}
    update_state(folder, outputs=places, **(timed if seconds else {}))


def read_outputs(folder: Path) -> dict[str, Path]:
    """A run's pipelines by role, the furthest last. None, if this is no run's folder."""
    state = read_state(folder)
    if "outputs" not in state and "source_teacher" in state:  # from version 0.1
        places = {"source_teacher": state["source_teacher"], "teacher": "teacher", "model": "model"}
    else:
        places = state.get("outputs", {})
    found = {role: folder / places[role] for role in ROLES if role in places}
    return {role: path for role, path in found.items() if path.exists()}  # a cache may be emptied
