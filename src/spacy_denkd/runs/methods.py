"""A method is a file that lists stages. configs/methods has ours."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import catalogue

from ..errors import DenkdError
from ..stages.base import Stage, kinds
from ..stages.configs import ADDITIONS, SHIPPED, composed, merged, naming

CORPORA: tuple[str, ...] = ("source", "dev", "target", "gold", "most_gold", "names")
CORPORA += ("prose_source", "prose_target")  # which the workflow `all` has
ROLES = ("source_teacher", "teacher", "tuned_teacher", "model")
_SHIPPED = SHIPPED / "methods"
_TRAINS_OR_LABELS = {"spacy-denkd.train.v1", "spacy-denkd.label.v1"}


@dataclass(frozen=True)
class Method:
    path: Path
    blocks: dict[str, dict[str, Any]]  # each stage's settings
    outputs: dict[str, str]  # the stage that plays each of the ROLES
    overrides: dict[str, Any]
    # For a stage of a further teacher: the stage that it copies, and its encoder.
    copies: dict[str, tuple[str, str]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.path.stem

    def origin(self, stage: str) -> str:
        """The stage that another teacher's is a copy of, or else the same one."""
        return self.copies[stage][0] if stage in self.copies else stage

    def with_addition(self, name: str) -> "Method":
        """With the stages and settings that an option such as --gold brings."""
        addition = composed(ADDITIONS / f"{name}.cfg")
        changed = {x for x, block in addition["stages"].items() if "@stages" not in block}
        is_trained = {self.blocks.get(x, {}).get("@stages") for x in changed} <= _TRAINS_OR_LABELS
        if not is_trained:
            raise DenkdError(
                f"--{name} needs a method that trains a student, with the stages of denkd. "
                f"{self.name} is not one."
            )
        return replace(
            self,
            blocks=merged(self.blocks, addition["stages"]),
            outputs=self.outputs | addition.get("outputs", {}),
            overrides=self.overrides | addition["overrides"],
        )

    def with_teachers(self, encoders: Sequence[str]) -> "Method":
        """The models that label the first round are each trained on these encoders too."""
        stages = self.stages()

        def upstream(names: Iterable[str]) -> set[str]:
            own = {name for name in names if name in stages}
            return own.union(*(upstream(stages[name].inputs.values()) for name in own))

        used = upstream([self.outputs["model"]])
        first = next((x for x in stages if x in used and "models" in self.blocks[x]), None)
        if first is None:
            raise DenkdError(f"In {self.name}, no teacher labels the text. Give one --encoder.")
        blocks, copies = deepcopy(self.blocks), {}
        copied = upstream(models := self.blocks[first]["models"])
        for number, encoder in enumerate(encoders, 2):
            for name in filter(copied.__contains__, stages):
                block = {**self.blocks[name], "title": f"{stages[name].title} ({number})"}
                for part in {"start_from", "lower_layers_from"} & block.keys():
                    block[part] += f"_{number}"
                blocks[f"{name}_{number}"], copies[f"{name}_{number}"] = block, (name, encoder)
            blocks[first]["models"] += [f"{name}_{number}" for name in models]
        return replace(self, blocks=blocks, copies=copies)

    def stages(self) -> dict[str, Stage]:
        """New ones, each after those that it reads."""
        stages = {name: self._stage(name) for name in self.blocks}
        graph = {name: stage.inputs.values() for name, stage in stages.items()}
        read = {name for names in graph.values() for name in names} - set(CORPORA)
        if unknown := sorted({*read, *self.outputs.values()} - stages.keys()):
            raise DenkdError(
                f'{self.path} names "{unknown[0]}", which is not one of its stages. It has: '
                f"{', '.join(stages)}. The corpora are: {', '.join(CORPORA)}."
            )
        try:
            return {x: stages[x] for x in TopologicalSorter(graph).static_order() if x in stages}
        except CycleError as error:
            circle = " → ".join(error.args[1])
            raise DenkdError(f"In {self.path}, stages read each other: {circle}.") from error

    def _stage(self, name: str) -> Stage:
        with naming(f"[stages.{name}] in {self.path}"):
            if name in CORPORA:
                raise ValueError("it has the name of a corpus. Rename it.")
            settings = dict(self.blocks[name])
            try:
                kind = kinds.get(settings.pop("@stages", ""))
            except catalogue.RegistryError as error:
                raise ValueError(
                    f"@stages must be one of: {', '.join(kinds.get_all())}."
                ) from error
            return kind(**settings)


def load_method(name: str) -> Method:
    """One of ours by its name, or a user's own .cfg."""
    path = Path(name) if name.endswith(".cfg") else _SHIPPED / f"{name.lower()}.cfg"
    if not path.is_file():
        known = ", ".join(sorted(path.stem for path in _SHIPPED.glob("*.cfg")))
        raise DenkdError(f'There is no method "{name}". Name a .cfg file, or one of: {known}.')
    config = composed(path, _SHIPPED)
    match config.pop("method", None):  # the form of version 0.1
        case {"distil": bool(distil)}:
            chain = composed(_SHIPPED / ("denkd.cfg" if distil else "ftdt.cfg"), _SHIPPED)
            config = chain | {"overrides": {}} | config
    blocks, outputs = config.pop("stages", {}), config.pop("outputs", {})
    method = Method(path, blocks, outputs, config.pop("overrides", {}))
    if config or not blocks or "model" not in outputs or outputs.keys() - set(ROLES):
        raise DenkdError(
            f"{path} is not a method. It needs [stages], and [outputs] with a model, or an "
            "[overlay] on a method that has them. docs/architecture.md has an example."
        )
    return method
