"""Make several results, with each stage run once however many of them need it."""

import sys
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from ..errors import DenkdError
from ..stages.base import Stage
from .cluster import Cluster
from .driver import in_order

Name = TypeVar("Name", bound=Hashable)


def run_here(wanted: Mapping[Name, Stage]) -> Iterator[tuple[Name, str | None]]:
    """Each result as it ends, with its fault if it had one."""
    faults: dict[Path, str | None] = {}
    for name, last in wanted.items():
        for stage in in_order([last]):
            if stage.output not in faults:
                faults[stage.output] = _attempt(stage, *_earlier(stage, faults))
        yield name, faults.get(last.output)


def run_on(cluster: Cluster, wanted: Mapping[Name, Stage]) -> Iterator[tuple[Name, str | None]]:
    """The same, with each stage a Ray task that waits for those that it needs."""
    ray = cluster.ray
    task = ray.remote(**cluster.resources)(_attempt)
    tasks: dict[Path, Any] = {}
    for stage in in_order(wanted.values()):
        tasks[stage.output] = task.remote(stage, *_earlier(stage, tasks))
    ending: dict[Any, list[Name]] = {}
    for name, stage in wanted.items():
        ending.setdefault(tasks.get(stage.output), []).append(name)
    yield from ((name, None) for name in ending.pop(None, []))
    while ending:
        [last], _ = ray.wait(list(ending))
        try:
            fault = ray.get(last)
        except ray.exceptions.RayError as error:  # its workers kept dying
            fault = _one_line(error)
        yield from ((name, fault) for name in ending.pop(last))


def _earlier(stage: Stage, results: Mapping[Path, Any]) -> list[Any]:
    return [results[need.output] for need in stage.needs.values() if need.output in results]


def _attempt(stage: Stage, *earlier_faults: str | None) -> str | None:
    if any(earlier_faults):
        return next(filter(None, earlier_faults))
    if not stage.output.parent.is_dir():
        return f"{stage.output.parent} is missing. With Ray, every node must have it at that path."
    try:
        stage.finish()
    except (Exception, SystemExit) as error:  # whatever it was, the other cells go on
        fault = f"{stage.title}: {_one_line(error)}"
        print(f"Failed. {fault}", file=sys.stderr)
        return fault
    return None


def _one_line(error: BaseException) -> str:
    text = " ".join(str(error).split())[:300]
    return text if isinstance(error, DenkdError) else f"{type(error).__name__}: {text}"
