"""A recipe's stages, joined to their data and to each other. Every entry point runs these."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..errors import DenkdError
from ..stages.base import Stage, StoredCorpus
from ..stages.training import TrainingStage
from ..support.fingerprints import fingerprint
from .recipe import Recipe


@dataclass(frozen=True)
class Plan:
    stages: dict[str, Stage]  # in order, by name
    roles: dict[str, Stage]  # the model, and the teachers that it is made from

    @property
    def model(self) -> Stage:
        return self.roles["model"]

    @property
    def used(self) -> list[Stage]:
        return in_order([self.model])


def plan(
    recipe: Recipe,
    corpora: Mapping[str, StoredCorpus],
    *,
    lang: str,
    place: Callable[[str, Stage], Path],
) -> Plan:
    """`place` gives the path of a stage's output, from its name and the stage with its key."""
    stages, outputs = recipe.new_stages(), recipe.method.outputs
    known: dict[str, Stage | StoredCorpus] = {**corpora, **stages}
    names = {outputs.get("source_teacher"): "source_teacher"}
    names |= {outputs.get("teacher"): f"{lang}_teacher", outputs["model"]: lang}
    for name, stage in stages.items():
        if missing := sorted(set(stage.inputs.values()) - known.keys()):
            raise DenkdError(
                f'The stage {name} reads "{missing[0]}", which this run was not given.'
            )
        if isinstance(stage, TrainingStage) and stage.sized_by:
            sentences = getattr(known[stage.sized_by], "sentences", None)
            if sentences is not None:
                stage.scale_steps(sentences)
        stage.bind({part: known[x] for part, x in stage.inputs.items()}, recipe.options)
        stage.name = names.get(name, name)
        if name == outputs["model"]:
            stage.key = fingerprint(stage.key, lang)  # its name is that of the package
        stage.output = place(name, stage)
    used = in_order([stages[outputs["model"]]])
    return Plan(stages, {role: stages[x] for role, x in outputs.items() if stages[x] in used})


def keyed_name(name: str, stage: Stage) -> str:
    return f"{name}-{stage.key}{stage.suffix}"


def in_order(wanted: Iterable[Stage], *, only_due: bool = False) -> list[Stage]:
    """These stages and all that they need, each after its needs.

    A finished stage needs nothing to be due, so users may delete what it was made from.
    """
    found: dict[Path, Stage] = {}

    def visit(stage: Stage | StoredCorpus) -> None:
        if not isinstance(stage, Stage) or stage.output in found:
            return
        if not (only_due and stage.is_finished):
            for need in stage.needs.values():
                visit(need)
            found[stage.output] = stage

    for stage in wanted:
        visit(stage)
    return list(found.values())
