"""Run chains of stages, each stage once however many chains hold it."""

import sys
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ..cluster import Cluster
from ..errors import DenkdError
from ..training.stages import Stage, finish

Name = TypeVar("Name", bound=Hashable)


def run_here(chains: Mapping[Name, Sequence[Stage]]) -> Iterator[tuple[Name, str | None]]:
    """Each chain as it ends, with its fault if it had one."""
    faults: dict[Path, str | None] = {}
    for name, chain in chains.items():
        fault = None
        for stage in _due(chain):
            if stage.output not in faults:
                faults[stage.output] = _attempt(stage, fault)
            fault = faults[stage.output]
        yield name, fault


def run_on(
    cluster: Cluster, chains: Mapping[Name, Sequence[Stage]]
) -> Iterator[tuple[Name, str | None]]:
    """The same, with each stage a Ray task that waits for the one before it."""
    ray = cluster.ray
    task = ray.remote(**cluster.resources)(_attempt)
    tasks: dict[Path, Any] = {}
    ending: dict[Any, list[Name]] = {}
    for name, chain in chains.items():
        last = None
        for stage in _due(chain):
            if stage.output not in tasks:
                tasks[stage.output] = task.remote(stage, last)
            last = tasks[stage.output]
        ending.setdefault(last, []).append(name)
    yield from ((name, None) for name in ending.pop(None, []))
    while ending:
        [last], _ = ray.wait(list(ending))
        try:
            fault = ray.get(last)
        except ray.exceptions.RayError as error:  # its workers kept dying
            fault = _one_line(error)
        yield from ((name, fault) for name in ending.pop(last))


def _due(chain: Sequence[Stage]) -> list[Stage]:
    """A chain with its result needs none of its models, so users may delete those."""
    return [] if chain[-1].is_finished else [stage for stage in chain if not stage.is_finished]


def _attempt(stage: Stage, earlier_fault: str | None) -> str | None:
    if earlier_fault:
        return earlier_fault
    if not stage.output.parent.is_dir():
        return f"{stage.output.parent} is missing. With Ray, every node must have it at that path."
    try:
        finish(stage)
    except (Exception, SystemExit) as error:  # whatever it was, the other cells go on
        fault = f"{stage.title}: {_one_line(error)}"
        print(f"Failed. {fault}", file=sys.stderr)
        return fault
    return None


def _one_line(error: BaseException) -> str:
    text = " ".join(str(error).split())[:300]
    return text if isinstance(error, DenkdError) else f"{type(error).__name__}: {text}"
