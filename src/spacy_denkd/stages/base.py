"""What every kind of stage has. docs/architecture.md shows how to add one.

A stage's key is a fingerprint of all that it depends on. Its output carries the key and
appears in one rename, so an output that is there with the right key is finished.
"""

import gc
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import catalogue
import srsly
from spacy.language import Language

from ..defaults import DEFAULT_SAMPLES
from ..models.devices import use_device
from ..pipeline.privacy import save_pipeline
from ..pipeline.tokenizer import pipeline_meta
from ..support.files import lock_of
from ..support.fingerprints import fingerprint
from ..support.progress import msg

KEY = "denkd_key"
# `spacy package` prints this under its table of the meta's scores.
_SOURCE_SCORES = (
    "The accuracy is on development sentences in the source language. It does not tell how well "
    "the pipeline does in its target language."
)

kinds = catalogue.create("spacy_denkd", "stages", entry_points=True)


@dataclass(frozen=True)
class Options:
    """What a run sets for all of its stages."""

    samples: int = DEFAULT_SAMPLES
    seed: int = 0
    gpu_id: int = -1
    plain: bool = False  # label without dropout too, even if no stage of this method reads it
    arithmetic: str | None = None  # for the keys that another kind of machine gives its stages


@dataclass(frozen=True)
class Stored:
    """An input that no stage of this run makes: a corpus, or another run's output."""

    output: Path
    key: str
    sentences: int | None = None  # if given, the number of steps follows it
    is_source: bool = False  # so what is made from it alone may be shared between runs


@dataclass(eq=False)
class Stage:
    version: ClassVar[int] = 1  # raise it when the same settings give another result
    suffix: ClassVar[str] = ""
    may_read: ClassVar[tuple[str, ...]] = ()  # what a run gives it unasked, if it has that

    title: str
    inputs: dict[str, str]  # for each part that an input plays, the name of a corpus or stage
    needs: Mapping[str, "Stage | Stored"] = field(init=False, repr=False)
    options: Options = field(init=False, repr=False)
    key: str = field(init=False, repr=False)
    output: Path = field(init=False, repr=False)
    name: str = field(init=False, repr=False)  # for a pipeline's meta
    is_temporary: bool = field(default=False, init=False)  # its output goes once it has been read

    def bind(self, needs: Mapping[str, "Stage | Stored"], options: Options) -> None:
        self.needs, self.options = needs, options
        keys = {part: need.key for part, need in needs.items() if self.depends_on(part)}
        self.key = fingerprint(type(self).__name__, self.version, self.settings(), keys)

    @property
    def is_source(self) -> bool:
        return all(need.is_source for part, need in self.needs.items() if self.depends_on(part))

    def depends_on(self, part: str) -> bool:
        return True

    def settings(self) -> Any:
        """All but its inputs that decides the result, as JSON can hold it."""
        return None

    def run(self) -> None:
        raise NotImplementedError

    def stored_key(self) -> str | None:
        """The key inside an output whose name does not carry it."""
        return None

    @property
    def is_finished(self) -> bool:
        try:
            return self.output.exists() and (
                self.key in self.output.name or self.key == self.stored_key()
            )
        except (OSError, ValueError, KeyError):
            return False

    def finish(self) -> None:
        """Run, unless it is finished."""
        # Runs that share a folder may reach the same stage together. The second one waits.
        with lock_of(self.output):
            if not self.is_finished:
                msg.divider(self.title)
                gc.collect()  # a pipeline holds cycles, so the last stage's is still in memory
                use_device(self.options.gpu_id)
                self.run()


def joined_corpus(names: str | list[str] | None) -> str | None:
    """A list of corpora is read as one, which has this name."""
    return "+".join(names) if isinstance(names, list) else names


class PipelineStage(Stage):
    """Its output is a pipeline's folder."""

    def stored_key(self) -> str | None:
        meta: Any = srsly.read_json(self.output / "meta.json")
        return meta[KEY]

    def save(self, nlp: Language, folder: Path) -> None:
        nlp.meta.update({**pipeline_meta(self.name), KEY: self.key, "notes": _SOURCE_SCORES})
        save_pipeline(nlp, folder)
