"""A method is a file that lists stages. configs/methods has ours."""

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import catalogue

from ..errors import DenkdError
from ..stages.base import Stage, kinds
from ..stages.configs import SHIPPED, composed, naming

CORPORA = ("source", "dev", "target")
ROLES = ("source_teacher", "teacher", "model")
_SHIPPED = SHIPPED / "methods"


@dataclass(frozen=True)
class Method:
    path: Path
    blocks: dict[str, dict[str, Any]]  # each stage's settings
    outputs: dict[str, str]  # the stage that plays each of the ROLES
    overrides: dict[str, Any]

    @property
    def name(self) -> str:
        return self.path.stem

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
