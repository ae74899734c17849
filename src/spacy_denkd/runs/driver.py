"""A method's stages, joined to their data and run in a folder. Every entry point comes here."""

import shutil
import time
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import DenkdError
from ..stages.base import Options, Stage, Stored
from ..stages.training import TrainingStage
from ..support.fingerprints import fingerprint
from .configuring import Configured
from .methods import upstream


@dataclass(frozen=True)
class Plan:
    stages: dict[str, Stage]  # in order, by name
    roles: dict[str, Stage]  # the model, and the teachers that it is made from

    @property
    def last(self) -> Stage:
        return [*self.stages.values()][-1]

    @property
    def due(self) -> list[Stage]:
        kept = (stage for role, stage in self.roles.items() if role != "source_teacher")
        read = {id(need) for stage in self.stages.values() for need in stage.needs.values()}
        return in_order([*(x for x in self.stages.values() if id(x) not in read), *kept])

    def run(self) -> dict[str, float]:
        """Returns the seconds of each stage that was due."""
        names, seconds = {stage.output: name for name, stage in self.stages.items()}, {}
        for stage in self.due:
            start = time.monotonic()
            stage.finish()
            seconds[names[stage.output]] = round(time.monotonic() - start, 1)
            for need in stage.needs.values():
                if isinstance(need, Stage) and need.is_temporary and not self._is_needed(need):
                    shutil.rmtree(need.output, ignore_errors=True)
        return seconds

    def _is_needed(self, stage: Stage) -> bool:
        """Stages with the same key have one output."""
        needs = (need for x in self.due for need in x.needs.values())
        lasting = (x for x in self.stages.values() if not x.is_temporary)
        return any(x.output == stage.output for x in (*needs, *lasting))


def plan(
    run: Configured,
    given: Mapping[str, Stored],
    work: Path,
    *,
    until: Sequence[str] = (),
    cache: Path | None = None,
    places: Mapping[str, Path] = {},
    **options: Any,
) -> Plan:
    """`given` has the corpora, and the outputs that stand in for stages.

    An output goes to the place of its role, or to `cache` if it is a teacher that knows only the
    sources, or else to `work`. There it has its key in its name.
    """
    settings, outputs = run.method.settings, run.method.outputs
    stages = {name: deepcopy(x) for name, x in run.stages.items() if name not in given}
    stages = {name: stages[name] for name in upstream(stages, until or [outputs["model"]])}
    roles = {name: role for role, name in outputs.items() if name in stages}
    lang = package_language(settings.langs)
    names = {"source_teacher": "source_teacher", "teacher": f"{lang}_teacher", "model": lang}
    known: dict[str, Stage | Stored] = {**given, **stages}
    for name, stage in stages.items():
        if missing := sorted(set(stage.inputs.values()) - known.keys()):
            raise DenkdError(f'The stage {name} reads "{missing[0]}", which this run lacks.')
        needs, role = {part: known[x] for part, x in stage.inputs.items()}, roles.get(name, "")
        needs |= {part: given[part] for part in stage.may_read if part in given}
        if is_trained := isinstance(stage, TrainingStage):
            stage.scale_steps({part: getattr(x, "sentences", None) for part, x in needs.items()})
        stage.bind(needs, Options(settings.samples, settings.seed, **options))
        stage.name = names.get(role, name)
        if role == "model":
            stage.key = fingerprint(stage.key, lang)  # its name is that of the package
        if role in places:
            stage.output = places[role]
        elif cache and is_trained and stage.is_source and role != "model":
            stage.output = keyed(cache, "teacher", stage)
        else:
            stage.output = keyed(work, name, stage)
    return Plan(stages, {role: stages[name] for name, role in roles.items()})


def package_language(langs: Sequence[str]) -> str:
    return "multi" if langs[1:] else "".join(langs) or "xx"


def keyed(folder: Path, name: str, stage: Stage) -> Path:
    """Another method may have made the same thing under another name."""
    end = f"-{stage.key}{stage.suffix}"
    return next(folder.glob(f"[!.]*{end}"), folder / f"{name}{end}")


def in_order(wanted: Iterable[Stage]) -> list[Stage]:
    """The unfinished ones of these stages and of what those need, each after its needs.

    A finished stage needs nothing, so users may delete what it was made from.
    """
    found: dict[Path, Stage] = {}

    def visit(stage: Stage | Stored) -> None:
        if isinstance(stage, Stage) and stage.output not in found and not stage.is_finished:
            for need in stage.needs.values():
                visit(need)
            found[stage.output] = stage

    for stage in wanted:
        visit(stage)
    return list(found.values())
