"""The options of `denkd train` fill in a method."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import DenkdError
from ..formats.reading import Several, listed
from .methods import Method, load_method

Name = str | Path
Names = Name | Sequence[Name] | None


class Filling:
    def __init__(
        self,
        inputs: Mapping[str, Names],
        corpus: Several | Mapping[str, Names],
        encoder: Names,
        no_sources: bool,
        settings: dict[str, Any],
    ) -> None:
        self.inputs = {name: _as_list(x) for name, x in inputs.items()}
        if isinstance(corpus, Mapping):
            self.inputs |= {name: _as_list(x) for name, x in corpus.items()}
        for pair in () if isinstance(corpus, Mapping) else listed(corpus):
            name, _, input = pair.partition("=")
            self.inputs.setdefault(name, []).extend(_as_list(input))
        if encoders := _as_list(encoder):
            settings |= {"encoder": encoders[0], "more_encoders": encoders[1:]}
        if isinstance(knows := settings.get("knows"), Mapping):
            settings["knows"] = [f"{name}={','.join(listed(x))}" for name, x in knows.items()]
        self.settings = settings | {"patterns": _as_list(settings.get("patterns")) or None}
        has_names = self.inputs["names"] or self.settings["patterns"]
        self.is_alone = no_sources and not self.inputs["source"]
        given = {"no-sources": self.is_alone, "gold": self.inputs["gold"], "names": has_names}
        given["labels"] = bool(settings.get("source_model") and settings.get("labels"))
        self.options = [name for name, value in given.items() if value]
        if self.is_alone and not (self.options[1:] or settings.get("teacher_model")):
            raise DenkdError(
                "--no-sources leaves nothing to learn from. Give --teacher-model, --gold, --names, "
                "--patterns or --source."
            )
        if self.is_alone and settings.get("source_model"):
            raise DenkdError("--source-model has no text under --no-sources. Give --source.")

    def __call__(self, name: str) -> Method:
        method = load_method(name).with_settings(**self.settings)
        is_relabelled = self.settings.get("source_model") and not self.settings.get("labels")
        if self.inputs["source"] or is_relabelled or self.is_alone:
            method = method.with_inputs("dev", [])  # the default one goes with the default source
        if is_relabelled:
            method = method.with_inputs("source", ["en_ewt"])
        for part, given in self.inputs.items():
            method = method.with_inputs(part, given) if given else method
        for option in self.options:
            method = method.with_option(option)
        return method.without_dev() if self.is_alone and not self.inputs["dev"] else method


def _as_list(names: Names) -> list[str]:
    return [str(x) for x in ([names] if isinstance(names, str | Path) else names or []) if x]
