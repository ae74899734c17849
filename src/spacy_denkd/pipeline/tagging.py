"""What it takes to tag, which needs no torch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.scorer import get_ner_prf
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import Model

from ..errors import DenkdError, check_choice, check_format
from ..text.tags import Floats, tag_names
from .decoding import DECODINGS, Lattice, Prediction, set_entities

FORMAT_VERSION = 3

Pipe = TypeVar("Pipe", bound=TrainablePipe)


class TagPipe(TrainablePipe):
    """Entities from tag scores, however those are worked out."""

    description = "denkd_teacher or denkd_ner component"

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        *,
        decoding: str,
        overwrite: bool = False,
        scorer: Callable | None = get_ner_prf,
    ) -> None:
        check_choice("decoding", decoding, DECODINGS)
        self.vocab = vocab
        self.model = model
        self.name = name
        self.decoding = decoding
        self.overwrite = overwrite
        self.scorer = scorer
        # Only what training decides is stored here: settings come from the config.
        self.cfg: dict[str, Any] = {"format": FORMAT_VERSION, "labels": [], "clean_edges": True}

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.cfg["labels"])

    @property
    def label_data(self) -> list[str]:
        return list(self.labels)

    @property
    def stored_tags(self) -> int | None:
        """How many the weights have, if there are any."""
        raise NotImplementedError

    def tag_scores(self, docs: Sequence[Doc]) -> Floats:
        """Log-probabilities, (tokens of all docs, tags)."""
        raise NotImplementedError

    def lattice(self, docs: Sequence[Doc]) -> Lattice:
        scores, clean = self.tag_scores(docs), self.cfg["clean_edges"]
        return Lattice(docs, scores, self.labels, overwrite=self.overwrite, clean=clean)

    def predict(self, docs: Iterable[Doc]) -> list[Prediction]:
        docs = list(docs)
        return self.lattice(docs).decode(self.decoding) if docs else []

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[Prediction]) -> None:
        for doc, prediction in zip(docs, predictions, strict=True):
            set_entities(doc, prediction.entities, overwrite=self.overwrite)

    def from_disk(self, path: Any, *, exclude: Iterable[str] = ()) -> "TagPipe":
        with self._reading(f"The model in {path}"):
            return super().from_disk(path, exclude=exclude)

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> "TagPipe":
        with self._reading(f'The stored model of "{self.name}"'):
            return super().from_bytes(bytes_data, exclude=exclude)

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        """Name the cause when stored data cannot be read. `cfg` is read before the weights."""
        remedy = "Copy or install the pipeline again, and load it with the config it came with."
        try:
            yield
        except DenkdError:
            raise
        except Exception as error:  # msgpack, safetensors and torch each raise their own
            check_format(what, self.cfg["format"], FORMAT_VERSION)
            raise DenkdError(
                f"{what} is truncated, damaged or of another architecture. {remedy}"
            ) from error
        check_format(what, self.cfg["format"], FORMAT_VERSION)
        self.cfg.pop("name_openings", None)  # names from the text of an earlier release's teacher
        if self.cfg["format"] < 3:  # it goes on finding the entities that it found then
            self.cfg["clean_edges"] = False
        self.cfg["format"] = FORMAT_VERSION  # the one in which it will be saved
        if self.stored_tags not in (None, len(tag_names(self.labels))):
            raise DenkdError(f"{what} has lost its list of labels. {remedy}")


def find_component(nlp: Language, kind: type[Pipe]) -> Pipe:
    """The last component of `nlp` that is of this class."""
    for _, component in reversed(nlp.pipeline):
        if isinstance(component, kind):
            return component
    raise DenkdError(
        f"The pipeline {nlp.path or nlp.meta['name']} has no {getattr(kind, 'description', '')}. "
        f"Its components are: {', '.join(nlp.pipe_names) or 'none'}."
    )
