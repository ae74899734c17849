"""A method is the whole description of a run: its settings, corpora and stages.

configs/methods has ours. Options fill one in, and nothing else is consulted after that.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from itertools import filterfalse
from pathlib import Path
from typing import Any

import catalogue

from ..corpora.described import SPECIAL
from ..corpora.languages import MAX_LANGUAGES, is_code, plain_code
from ..defaults import DEFAULT_ENCODER, DEFAULT_MAX_TARGET, DEFAULT_SAMPLES
from ..errors import DenkdError, check_range
from ..formats.labels import parted
from ..formats.reading import Several, listed
from ..stages.base import Stage, kinds
from ..stages.configs import SHIPPED, composed, merged, naming

ROLES = ("source_teacher", "teacher", "tuned_teacher", "model")
_SHIPPED = SHIPPED / "methods"
LABELS = "spacy-denkd.label.v1"
TRAINS = "spacy-denkd.train.v1"
_ABOUT_A_STAGE = ("like", "full_size", "temporary")  # the run reads these, and not the stage


@dataclass(frozen=True)
class Settings:
    """Each is also an option of `denkd train`."""

    lang: Several = ""
    lang_column: str | None = None
    encoder: Several = DEFAULT_ENCODER  # the student's is the one of them that reads the text best
    more_encoders: Several = None  # for teachers alone
    most_teachers: int = 0  # of those that the encoders get. 0 is all.
    configs: str | None = None
    student: str = "student"
    overrides: Mapping[str, Any] = field(default_factory=dict)
    max_target: int = DEFAULT_MAX_TARGET
    samples: int = DEFAULT_SAMPLES
    seed: int = 0
    as_given: bool = False
    uner: str | None = None
    zero_shot: bool = False
    source_model: str | None = None
    teacher_model: Several = None
    labels: Several = None
    knows: Several = None
    patterns: Several = None
    map: Several | Mapping[str, str] = None
    ignore: Several = None
    text_column: Several = None
    input_format: Several = None
    join_lines: bool = False
    encoding: Several = None

    def __post_init__(self) -> None:
        check_range("samples", self.samples, 0, 1000)
        check_range("seed", self.seed, 0, 2**32 - 1)
        check_range("max_target", self.max_target, 0)
        for lang in filterfalse(is_code, self.langs):
            raise DenkdError(f'"{lang}" is not a language code. Codes look like es or zh-yue.')
        check_range("The number of languages", len(self.langs), 0, MAX_LANGUAGES)
        if len(set(map(plain_code, self.langs))) < len(self.langs):
            raise DenkdError(f"--lang has a language twice: {', '.join(self.langs)}.")

    @property
    def langs(self) -> list[str]:
        return parted(listed(self.lang))

    @property
    def outside_models(self) -> list[str]:
        return list(dict.fromkeys([*listed(self.source_model), *listed(self.teacher_model)]))

    @property
    def encoders(self) -> list[str]:
        return [*listed(self.encoder), *listed(self.more_encoders)]


@dataclass(frozen=True)
class Method:
    path: Path
    settings: Settings
    corpora: dict[str, dict[str, Any]]
    blocks: dict[str, dict[str, Any]]  # each stage's settings
    outputs: dict[str, str]  # the stage that plays each of the ROLES
    overrides: dict[str, Any]

    @property
    def name(self) -> str:
        return self.path.stem

    def with_settings(self, **given: Any) -> "Method":
        """One that is None stays as the method has it."""
        own: dict[str, Any] = {name: x for name, x in given.items() if x is not None}
        own |= {name: str(x) for name, x in own.items() if isinstance(x, Path)}
        own |= {name: list(map(str, x)) for name, x in own.items() if isinstance(x, list | tuple)}
        own["overrides"] = {**self.settings.overrides, **own.get("overrides", {})}
        return replace(self, settings=replace(self.settings, **own))

    def with_inputs(self, name: str, inputs: Sequence[str]) -> "Method":
        if name not in self.corpora:
            known = ", ".join(self.corpora)
            raise DenkdError(f'{self.name} has no corpus "{name}". It has: {known}.')
        own = {"inputs": list(inputs), "counts_as": None}
        # A teacher may have learnt any source by heart but the default ones.
        moved = [x for x, y in self.blocks.items() if y.get("spread") and name in ("source", "dev")]
        blocks = merged(self.blocks, {x: {"gold": "dev", "spread": False} for x in moved})
        return replace(self, corpora=merged(self.corpora, {name: own}), blocks=blocks)

    def with_option(self, name: str) -> "Method":
        """With the stages and settings that an option such as --gold brings."""
        option = composed(SHIPPED / "options" / f"{name}.cfg")
        new = {x: block for x, block in option["stages"].items() if "@stages" in block}
        changes = {x: block for x, block in option["stages"].items() if x not in new}
        if not {self.blocks.get(x, {}).get("@stages") for x in changes} <= {TRAINS, LABELS}:
            raise DenkdError(
                f"--{name} needs a method that trains a student, with the stages of prose. "
                f"{self.name} is not one."
            )
        return replace(
            self,
            blocks=new | merged(self.blocks, changes),
            outputs=self.outputs | option.get("outputs", {}),
            overrides=self.overrides | option.get("overrides", {}),
        )

    def without_dev(self) -> "Method":
        """For a run with no labelled text to score on. Its configs must still read something."""
        changes: Any = {TRAINS: {"dev": "target"}, "spacy-denkd.calibrate.v1": {"gold": None}}
        blocks = {name: x | changes.get(x["@stages"], {}) for name, x in self.blocks.items()}
        return replace(self, blocks=blocks)

    def originals(self, stage: str) -> list[str]:
        """Those that it is `like`, the furthest first, and itself."""
        like = self.blocks.get(stage, {}).get("like")
        return [*(self.originals(like) if like and like != stage else ()), stage]

    def stages(self) -> dict[str, Stage]:
        """New ones, each after those that it reads."""
        stages = {name: self.stage(name) for name in self.blocks}
        graph = {name: stage.inputs.values() for name, stage in stages.items()}
        read = {name for names in graph.values() for name in names} - stages.keys()
        lacking = {x.partition("@")[0] for name in read for x in name.split("+")} - {*self.corpora}
        if unknown := sorted(lacking | ({*self.outputs.values()} - stages.keys())):
            raise DenkdError(
                f'{self.path} names "{unknown[0]}", which is not one of its stages. It has: '
                f"{', '.join(stages)}. Its corpora are: {', '.join(self.corpora)}."
            )
        try:
            return {x: stages[x] for x in TopologicalSorter(graph).static_order() if x in stages}
        except CycleError as error:
            circle = " → ".join(error.args[1])
            raise DenkdError(f"In {self.path}, stages read each other: {circle}.") from error

    def to_str(self) -> str:
        """As a file that --method takes."""
        plain = {"settings": asdict(self.settings), "corpora": self.corpora, "stages": self.blocks}
        lines = []
        for section, values in (
            plain | {"outputs": self.outputs, "overrides": self.overrides}
        ).items():
            lines += ["", f"[{section}]"]
            for name, value in values.items():
                text = json.dumps(value, ensure_ascii=False, default=str)
                # In a config, $ begins a variable.
                lines.append(
                    f"{name} = {text if 'overrides' in (section, name) else _escaped(text)}"
                )
        return "\n".join(lines[1:])

    def stage(self, name: str) -> Stage:
        with naming(f"[stages.{name}] in {self.path}"):
            if name in self.corpora:
                raise ValueError("it has the name of a corpus. Rename it.")
            settings = {x: y for x, y in self.blocks[name].items() if x not in _ABOUT_A_STAGE}
            try:
                kind = kinds.get(settings.pop("@stages", ""))
            except catalogue.RegistryError as error:
                known = ", ".join(kinds.get_all())
                raise ValueError(f"@stages must be one of: {known}.") from error
            stage = kind(**settings)
            stage.is_temporary = self.blocks[name].get("temporary", False)
            return stage


def upstream(stages: Mapping[str, Stage], wanted: Iterable[str]) -> list[str]:
    """These stages and all that they read, in their order."""
    found = set(wanted)
    for name in reversed(list(stages)):
        found.update(stages[name].inputs.values() if name in found else ())
    return [name for name in stages if name in found]


def load_method(name: str) -> Method:
    """One of ours by its name, or a user's own .cfg."""
    path = Path(name) if name.endswith(".cfg") else _SHIPPED / f"{name.lower()}.cfg"
    if not path.is_file():
        known = ", ".join(sorted(path.stem for path in _SHIPPED.glob("*.cfg")))
        raise DenkdError(f'There is no method "{name}". Name a .cfg file, or one of: {known}.')
    config = composed(path, _SHIPPED)
    sections = ("settings", "corpora", "stages", "outputs", "overrides")
    settings, given, blocks, outputs, overrides = (config.pop(x, {}) for x in sections)
    if config or not blocks or outputs.keys() - set(ROLES):
        raise DenkdError(
            f"{path} is not a method. It needs [stages], or an [overlay] on a method, and may have "
            f"[{'], ['.join(sections)}]. docs/architecture.md has an example."
        )
    with naming(str(path)):
        corpora: dict[str, Any] = {name: {} for name in ("source", "target", *SPECIAL)}
        corpora |= {x: y if isinstance(y, dict) else {"inputs": y} for x, y in given.items()}
        for stage, block in blocks.items():
            block = blocks[stage] = (blocks[block["like"]] if "like" in block else {}) | block
            if block.get("config", "").endswith(".cfg"):
                block["config"] = str((path.parent / block["config"]).absolute())
        outputs.setdefault("model", list(blocks)[-1])
        return Method(path, Settings(**settings), corpora, blocks, outputs, overrides)


def _escaped(text: str) -> str:
    return text.replace("$", "\\u0024")
